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
    """With a body it is a POST unless `method` says otherwise. The form of a GET goes in its query."""
    given = [each for each in (form, json, body) if each is not None]
    if len(given) > 1:
        raise UsageError("a request has one body: give form, json or body")
    request.method = str(method or ("POST" if given else "GET")).upper()
    if request.method not in HTTP_METHODS:
        raise UsageError(f"{method!r} is not an HTTP method: choose from {', '.join(HTTP_METHODS)}")
    request.headers = checked_headers(headers or {})
    try:
        form = {name: value for name, value in form.items() if value is not None} if isinstance(form, Mapping) else form
        text = urlencode(form, doseq=True) if form is not None else None
        data = msgspec.json.encode(json) if json is not None else body if text is None else text
        request.body = data.encode() if isinstance(data, str) else data and bytes(memoryview(data))
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot send this body: {error}") from None
    if request.method in ("GET", "HEAD") and given:
        if text is None:
            raise UsageError(f"a {request.method} request has no body: give another method")
        request.url, request.body = request.url + ("&" if "?" in request.url else "?") * bool(text) + text, None
    elif form is not None or json is not None:
        request.headers.setdefault("content-type", JSON_TYPE if form is None else FORM_TYPE)
    elif request.method in ("POST", "PUT", "PATCH"):
        request.body = request.body or b""  # so that its length is sent
