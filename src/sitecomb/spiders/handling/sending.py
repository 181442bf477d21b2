"""The URL, method, headers and body of a request that a handler makes."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from sitecomb.engine.exchange import Exchange
from sitecomb.model.addresses import looks_like_url, parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import checked_headers
from sitecomb.model.outcome import Message, Note, NoteKind
from sitecomb.model.request import FORM_TYPE, HIGHEST_PRIORITY, HTTP_METHODS, JSON_TYPE, Request, Source
from sitecomb.model.urls import resolve

_NOTES_A_PAGE = 5


def new_request(exchange: Exchange, url: str, handler: str, priority: int) -> Request | None:
    """Make a handler's request for a URL. A link such as mailto: gives None, so that the page keeps its other links."""
    parent = exchange.request
    if not isinstance(url, str):
        raise UsageError(f"a URL must be a string, not {url!r}")
    if parent.source is Source.CALL:
        return _request_of_call(parent, url, handler, priority)

    if resolved := _resolve(exchange, url):
        depth = parent.depth + 1
        return Request(resolved, {}, priority, depth, handler=handler, source=Source.DISPATCH, session=parent.session)
    notes = exchange.effects.notes
    if len(notes) < _NOTES_A_PAGE:
        notes.append(Note(parent.url, None, f"did not request {url[:100]!r}, which is no HTTP URL", NoteKind.BAD_URL))
    return None


def mark_again(request: Request, exchange: Exchange, goes_ahead: bool) -> None:
    """Give a request a key of its own, so that it is not dropped as a repeat.

    The mark names the row that dispatches it. So a replay of that row gives the same key, and queues nothing twice.
    """
    times = exchange.effects.times_again
    times[request.url] = times.get(request.url, 0) + 1
    request.again = f"{exchange.lease.id}.{times[request.url]}"
    request.depth = exchange.request.depth  # trying again leads no deeper
    if goes_ahead:  # or every queued page would be sent with the old token before the new one is fetched
        request.priority = min(request.priority + 1, HIGHEST_PRIORITY)


def fill_in(
    request: Request,
    method: str | None,
    headers: Mapping[str, str] | None,
    form: Any,
    json: Any,
    body: bytes | str | None,
) -> None:
    """Set a request's method, headers and body. A body makes the default method POST. A GET's form joins its query."""
    given = [each for each in (form, json, body) if each is not None]
    if len(given) > 1:
        raise UsageError("a request has one body: give form, json or body")
    request.method = str(method or ("POST" if given else "GET")).upper()
    if request.method not in HTTP_METHODS:
        raise UsageError(f"{method!r} is not an HTTP method: choose from {', '.join(HTTP_METHODS)}")
    request.headers = checked_headers(headers or {})
    request.body = _encoded(form, json, body)

    if request.method in ("GET", "HEAD") and given:
        if form is None:
            raise UsageError(f"a {request.method} request has no body: give another method")
        if request.body:
            request.url += ("&" if "?" in request.url else "?") + request.body.decode()
        request.body = None
    elif form is not None or json is not None:
        request.headers.setdefault("content-type", JSON_TYPE if form is None else FORM_TYPE)
    elif request.method in ("POST", "PUT", "PATCH"):
        request.body = request.body or b""  # so that its length is sent


def _resolve(exchange: Exchange, url: str) -> str | None:
    if exchange.response and exchange.response.is_html and (page := exchange.page):
        return next(iter(page.resolve([url])), None)
    return resolve(url, exchange.request.url)


def _request_of_call(call: Request, url: str, handler: str, priority: int) -> Request:
    """Make a request that a call dispatches. A call has no page, so the URL must be absolute."""
    address = parse_address(url)
    if address.scheme_guessed and looks_like_url(url):
        raise UsageError(f"{url!r} needs its scheme: write it like {address.url}")
    message = Message.of(call)
    is_spiders_own = not message or message.hosts is None  # no page has had a hand in it
    source = Source.START if is_spiders_own else Source.DISPATCH
    return Request(address.url, {}, priority, handler=handler, source=source, headers=dict(address.headers))


def _encoded(form: Any, json: Any, body: bytes | str | None) -> bytes | None:
    try:
        if isinstance(form, Mapping):
            form = {name: value for name, value in form.items() if value is not None}
        if form is not None:
            return urlencode(form, doseq=True).encode()
        if json is not None:
            return msgspec.json.encode(json)
        if isinstance(body, str):
            return body.encode()
        return None if body is None else bytes(memoryview(body))
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot send this body: {error}") from None
