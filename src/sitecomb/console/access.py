"""Who may use the console. Every request passes here first."""

import secrets
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitecomb.model.urls import is_loopback

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",  # with no-referrer, browsers would hide the Origin of our own forms
    "cache-control": "no-store",
}
_LARGEST_BODY = 64 * 1024


class Access:
    """Middleware that refuses other sites, requests without the `token`, and with `loopback_only` other Hosts."""

    def __init__(self, app: ASGIApp, token: str | None, loopback_only: bool) -> None:
        self._app = app
        self._token = token
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse the request or pass it on, and add the security headers to either answer."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        """The answer to give in place of the console's, or None to let the request through."""
        host = request.headers.get("host", "").lower()
        # Another site can point its own name at this address, which is called DNS rebinding.
        if self._loopback_only and not is_loopback(_hostname(host)):
            return _refusal(request, 403, "This console answers only to localhost and 127.0.0.1.")
        if _is_from_another_site(request, host):
            return _refusal(request, 403, "Another site may not use this console.")
        if not _has_small_body(request.headers):
            return _refusal(request, 413, "A request needs a Content-Length of 64 KiB at most.")
        return _check_token(request, self._token, host) if self._token else None


def wants_json(request: Request) -> bool:
    """Whether a program has made the request, and not a browser that follows a link into the API."""
    return request.scope["path"].startswith("/api/") and "text/html" not in request.headers.get("accept", "")


def _is_from_another_site(request: Request, host: str) -> bool:
    """Following a link from another site to a page of the console does not count."""
    headers = request.headers
    if "origin" in headers and headers["origin"].partition("//")[2] != host:
        return True

    is_visit = request.method in ("GET", "HEAD") and headers.get("sec-fetch-dest") == "document"
    is_cross_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    return is_cross_site and not is_visit


def _has_small_body(headers: Headers) -> bool:
    if "transfer-encoding" in headers:
        return False
    length = headers.get("content-length", "0")
    return length.isdecimal() and int(length) <= _LARGEST_BODY


def _check_token(request: Request, token: str, host: str) -> Response | None:
    """The token may come in the query, which is exchanged for a cookie, or in that cookie, or as a bearer token."""

    def is_right(given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), token.encode())

    # Cookies ignore ports, so the port goes in the cookie's name.
    port = host.rpartition(":")[2] if host[-1:].isdigit() else ""
    cookie = f"sitecomb-{port}"
    if request.method == "GET" and is_right(request.query_params.get("token", "")):
        answer = RedirectResponse(_without_token(request), 303)  # this takes the token out of the address bar
        answer.set_cookie(cookie, token, httponly=True, samesite="lax")
        return answer

    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    has_bearer = scheme.lower() == "bearer" and is_right(bearer.strip())
    if has_bearer or is_right(request.cookies.get(cookie, "")):
        return None

    message = "This console needs its token. Open the address that `sitecomb serve` printed when it started."
    refusal = _refusal(request, 401, message)
    refusal.headers["www-authenticate"] = "Bearer"
    return refusal


def _refusal(request: Request, status: int, message: str) -> Response:
    if wants_json(request):
        return JSONResponse({"error": message, "fields": {}}, status)
    return PlainTextResponse(f"{message}\n", status)


def _without_token(request: Request) -> str:
    """The path and query that were asked for, spelled so that no browser can read another host in them."""
    sent = request.scope.get("raw_path") or quote(request.scope["path"]).encode()
    # A browser takes `//host` for another host, and `/\host` too. So one slash leads, and a backslash is quoted.
    path = "/" + quote(sent.partition(b"?")[0], safe="/%:@").lstrip("/")
    query = urlencode([(name, value) for name, value in request.query_params.multi_items() if name != "token"])
    return f"{path}?{query}" if query else path


def _hostname(host: str) -> str:
    if "@" in host:
        return ""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
