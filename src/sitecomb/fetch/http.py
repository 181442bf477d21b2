"""HTTP/1.1 and HTTP/2. This is the only file that knows the HTTP library."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import wreq

from sitecomb.fetch.codings import ACCEPT_ENCODING, decompress, decompressors
from sitecomb.fetch.network import AddressGuard
from sitecomb.fetch.protocol import Reply
from sitecomb.model.errors import RequestError
from sitecomb.model.limits import KIB
from sitecomb.model.reasons import Reason
from sitecomb.model.request import HTTP_METHODS, Request
from sitecomb.model.response import Headers, SetCookie
from sitecomb.model.urls import hostname_of, origin_of

_MAX_CLIENTS = 256
_MAX_HEADER_BYTES = 256 * KIB
_DEFAULT_HEADERS = {
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ACCEPT_ENCODING,
}
_METHODS = {name: getattr(wreq.Method, name) for name in HTTP_METHODS}
_ERRORS = (
    wreq.ConnectionError,
    wreq.ConnectionResetError,
    wreq.TlsError,
    wreq.RequestError,
    wreq.BodyError,
    wreq.DecodingError,
    wreq.TimeoutError,
    wreq.BuilderError,
)
_CAUSES = {
    "IncompleteBody": "the connection closed before the whole body had come",
    "UnexpectedEof": "the connection closed before the whole body had come",
    "IncompleteMessage": "the connection closed with no answer",
    "TooLarge": "the headers of the answer are too large",
    "Parse(": "the answer is not HTTP",
    "WRONG_VERSION_NUMBER": "the server does not speak TLS on this port",
}


class CookieJars:
    def __init__(self) -> None:
        self._shared = wreq.Jar()
        self._own: dict[str, wreq.Jar] = {}
        self._restored: dict[str, SetCookie] = {}

    def restore(self, cookies: list[SetCookie]) -> None:
        for cookie in cookies:
            self._restored.pop(cookie.slot, None)
            self._restored[cookie.slot] = cookie
            for jar in filter(None, [self._shared, self._own.get(origin_of(cookie.url))]):
                jar.add(cookie.header, cookie.url)

    def jar(self, url: str, given: str | None) -> wreq.Jar:
        """With the user's cookies, it is one origin's own, since cookies ignore ports."""
        if not given:
            return self._shared
        if (origin := origin_of(url)) not in self._own:
            jar = self._own[origin] = wreq.Jar()
            for pair in given.split(";"):
                jar.add(f"{pair.strip()}; Path=/", origin)
            for cookie in self._restored.values():
                if origin_of(cookie.url) == origin:
                    jar.add(cookie.header, cookie.url)
        return self._own[origin]


class HttpFetcher:
    """Keeps one client for each host, pinned to the addresses that the guard has passed."""

    def __init__(self, guard: AddressGuard, cookies: CookieJars) -> None:
        self._guard, self._cookies = guard, cookies
        self._clients: OrderedDict[tuple[str, bool], wreq.Client] = OrderedDict()
        self._authorities = wreq.CertStore(default_paths=True)
        self._runtime = wreq.Runtime(workers=1)  # one keeps up with Python, and more only cost CPU

    @asynccontextmanager
    async def fetch(self, request: Request, headers: Mapping[str, str]) -> AsyncIterator[Reply]:
        key = hostname_of(request.url), request.verify
        client = self._clients.get(key) or await self._connect(*key)
        self._clients.move_to_end(key)
        headers = dict(headers)
        # Sent as a header, the crawl's own cookies would shut out the site's. Those of one request are meant to.
        is_for_all = "=" in headers.get("cookie", "") and "cookie" not in request.headers
        cookies = self._cookies.jar(request.url, headers.pop("cookie") if is_for_all else None)
        try:
            body_given: dict[str, Any] = {} if request.body is None else {"body": request.body}
            method = _METHODS[request.method]
            async with client.request(
                method, request.url, headers=headers, cookie_provider=cookies, **body_given
            ) as response:
                received = Headers([(str(name, "latin-1"), str(value, "latin-1")) for name, value in response.headers])
                body = _read_body(response, received)
                try:
                    yield Reply(response.status.as_int(), received, body)
                finally:
                    await body.aclose()
        except _ERRORS as error:
            if isinstance(error, wreq.ConnectionError):
                self._clients.pop(key, None)  # the host may have moved, so look it up again
            raise _explain(error) from None

    def close(self) -> None:
        self._clients.clear()  # only dropping a client closes its sockets

    async def _connect(self, hostname: str, verify: bool) -> wreq.Client:
        addresses = await self._guard.addresses(hostname)
        if (hostname, verify) not in self._clients:  # another request may have been quicker
            pinned = wreq.DnsOptions(system_dns=True)
            pinned.add_resolve(hostname, addresses)
            self._clients[hostname, verify] = self._new_client(pinned, verify)
            if len(self._clients) > _MAX_CLIENTS:
                self._clients.popitem(last=False)
        return self._clients[hostname, verify]

    def _new_client(self, pinned: wreq.DnsOptions, verify: bool) -> wreq.Client:
        return wreq.Client(
            runtime=self._runtime,
            dns_options=pinned,
            no_proxy=True,  # a proxy would look the name up again, past the guard
            tls_verify=self._authorities if verify else False,
            tls_verify_hostname=verify,
            redirect=wreq.redirect.Policy.none(),
            headers=_DEFAULT_HEADERS,
            orig_headers=["Host", "User-Agent", "Accept", "Accept-Encoding", "Authorization", "Cookie"],
            gzip=False,
            deflate=False,
            brotli=False,
            zstd=False,
            http1_options=wreq.Http1Options(
                max_headers=1000,
                allow_spaces_after_header_name_in_responses=True,
                allow_obsolete_multiline_headers_in_responses=True,
                ignore_invalid_headers_in_responses=True,
            ),
            http2_options=wreq.Http2Options(max_header_list_size=_MAX_HEADER_BYTES),
        )


async def _read_body(response: wreq.Response, headers: Headers) -> AsyncGenerator[bytes, None]:
    layers = decompressors(headers.get_all("content-encoding"))
    async with response.stream() as stream:
        async for chunk in stream:
            if isinstance(chunk, wreq.HeaderMap):  # trailers
                continue
            for steps, piece in enumerate(decompress(layers, bytes(chunk)), 1):
                if piece:
                    yield piece
                if steps % 64 == 0:
                    await asyncio.sleep(0)  # so that a bomb cannot hold off other requests, or its own time-out
    for layer in layers:
        layer.close()


def _explain(error: Exception) -> RequestError:
    """The library's messages are dumps of Rust values, and its types do not tell the causes apart."""
    text = re.sub(r"uri: \S+", "", str(error))
    if isinstance(error, wreq.BuilderError):
        return RequestError("this address cannot be requested", Reason.NETWORK)
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return RequestError("the server's TLS certificate is not trusted or not for this host", Reason.CERTIFICATE)
    cause = next((cause for sign, cause in _CAUSES.items() if sign in text), None)
    if cause is None:
        detail = re.search(r'(?:message|reason): (?:Some\()?"([^"]+)"', text)
        cause = detail[1].lower().replace("_", " ") if detail else "the connection broke"
    return RequestError(cause, Reason.NETWORK, transient=True)
