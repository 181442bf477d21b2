"""Who may use the console. Every request passes here first."""

import secrets
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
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
    "referrer-policy": "same-origin",  # with none at all, browsers would hide the Origin of our own forms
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
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _answer(self, request: Request) -> Response | None:
        """In place of the console's own, if it may not have that."""
        headers, is_read = request.headers, request.method in ("GET", "HEAD")
        host = headers.get("host", "").lower()
        # Another site can point its own name at this address, which is called DNS rebinding.
        if self._loopback_only and not is_loopback(_hostname(host)):
            return PlainTextResponse("This console answers only to localhost and 127.0.0.1.\n", 403)
        is_foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
        is_visit = is_read and headers.get("sec-fetch-dest") == "document"
        if is_foreign or (headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_visit):
            return PlainTextResponse("Another site may not use this console.\n", 403)
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > _LARGEST_BODY:
            return PlainTextResponse("A request needs a Content-Length of 64 KiB at most.\n", 413)
        return self._check_token(request, self._token, host) if self._token else None

    def _check_token(self, request: Request, token: str, host: str) -> Response | None:
        def is_right(given: str) -> bool:
            return secrets.compare_digest(given.encode(errors="replace"), token.encode())

        cookie = f"sitecomb-{host.rpartition(':')[2] if host[-1:].isdigit() else ''}"  # cookies ignore ports
        if request.method == "GET" and is_right(request.query_params.get("token", "")):
            answer = RedirectResponse(_without_token(request), 303)  # which takes the token out of the address bar
            answer.set_cookie(cookie, token, httponly=True, samesite="lax")
            return answer
        if is_right(request.cookies.get(cookie, "")) or is_right(
            request.headers.get("authorization", "").removeprefix("Bearer ")
        ):
            return None
        message = "This console needs its token. Open the address that `sitecomb serve` printed when it started.\n"
        return PlainTextResponse(message, 401, {"www-authenticate": "Bearer"})


def _without_token(request: Request) -> str:
    """The path and query that were asked for, spelled so that no browser can read another host in them."""
    sent = request.scope.get("raw_path") or quote(request.scope["path"]).encode()
    # A browser takes `//host` for another host, and `/\host` too. So one slash leads, and a backslash is quoted.
    path = "/" + quote(sent.partition(b"?")[0], safe="/%:@").lstrip("/")
    query = urlencode([(name, value) for name, value in request.query_params.multi_items() if name != "token"])
    return f"{path}?{query}" if query else path


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or "" if "@" not in host else ""
    except ValueError:
        return ""
