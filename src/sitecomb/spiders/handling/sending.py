"""The method, headers and body of a request that a handler makes."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from sitecomb.model.errors import UsageError
from sitecomb.model.options import checked_headers
from sitecomb.model.request import FORM_TYPE, HTTP_METHODS, JSON_TYPE, Request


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
