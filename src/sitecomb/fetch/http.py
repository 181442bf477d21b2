"""HTTP/1.1 and HTTP/2, directly or through a proxy."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import wreq

from sitecomb.fetch.cookies import CookieJars
from sitecomb.fetch.faults import ERRORS, WRONG_LOGIN, explain, fault_of_proxy
from sitecomb.fetch.network import AddressGuard
from sitecomb.fetch.protocol import Reply
from sitecomb.fetch.proxies import Proxies, Proxy
from sitecomb.formats.compression import CODINGS, Decompressor
from sitecomb.model.errors import RequestError, UsageError
from sitecomb.model.limits import KIB
from sitecomb.model.request import HTTP_METHODS, Request
from sitecomb.model.response import Headers
from sitecomb.model.urls import hostname_of

_MAX_CLIENTS = 256
_MAX_HEADER_BYTES = 256 * KIB
_DEFAULT_HEADERS = {
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ", ".join(CODINGS),
}
_METHODS = {name: getattr(wreq.Method, name) for name in HTTP_METHODS}

_MAX_CODINGS = 4  # of one body
_UNSUPPORTED_CODINGS = frozenset({"compress", "x-compress", "dcb", "dcz", "aes128gcm", "exi", "pack200-gzip"})
_STEPS_PER_TURN = 64  # of decompression, before other tasks get to run

_Route = tuple[str, bool, Proxy | None]  # a hostname, whether its certificate is checked, and the proxy


class _DeadProxyError(Exception):
    """The proxy itself has failed, so nothing has reached the site."""


class HttpFetcher:
    """The built-in `Fetcher`. It keeps one client for each host, pinned to the addresses that the guard has passed."""

    def __init__(self, guard: AddressGuard, cookies: CookieJars, proxies: Proxies, authorities: Sequence[str]) -> None:
        """`authorities` are certificates to trust beside the system's."""
        self._guard = guard
        self._cookies = cookies
        self._proxies = proxies
        self._has_proxies = bool(proxies)
        self._clients: OrderedDict[_Route, wreq.Client] = OrderedDict()  # the least recently used comes first
        try:
            self._authorities = wreq.CertStore(pem_certs=authorities or None, default_paths=True)
        except ERRORS:
            raise UsageError("a certificate of the CA bundle is damaged") from None
        self._runtime = wreq.Runtime(workers=1)  # one thread keeps up with Python, and more only cost CPU

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        """Send one request, through a proxy if there is one for its URL."""
        proxies = self._proxies.for_url(request.url) if self._has_proxies else None
        if proxies:
            return self._send_through(proxies, request, headers)
        return self._send(request, headers, None)

    def close(self) -> None:
        """Close every connection."""
        self._clients.clear()  # only dropping a client closes its sockets

    @asynccontextmanager
    async def _send(self, request: Request, headers: Mapping[str, str], proxy: Proxy | None) -> AsyncIterator[Reply]:
        route = (hostname_of(request.url), request.verify, proxy)
        client = self._clients.get(route) or await self._connect(route)
        self._clients.move_to_end(route)

        arguments = self._arguments(request, headers)
        try:
            async with client.request(_METHODS[request.method], request.url, **arguments) as response:
                received = Headers([(str(name, "latin-1"), str(value, "latin-1")) for name, value in response.headers])
                body = _read_body(response, received)
                try:
                    yield Reply(response.status.as_int(), received, body)
                finally:
                    await body.aclose()
        except ERRORS as error:
            if cause := fault_of_proxy(error):
                raise _DeadProxyError(cause) from None
            if isinstance(error, wreq.ConnectionError):
                self._clients.pop(route, None)  # the host may have moved, so look it up again
            raise explain(error) from None

    def _arguments(self, request: Request, headers: Mapping[str, str]) -> dict[str, Any]:
        """The headers, body and cookie jar of a request, as the client takes them."""
        headers = dict(headers)
        arguments: dict[str, Any] = {"headers": headers}
        if request.body is not None:
            arguments["body"] = request.body
        if request.uses_jar:
            # A Cookie header shuts out the cookies that the site sets. A request's own header is meant to do that.
            # A header that was given for the whole crawl is not, so its cookies go into a jar.
            is_for_crawl = "=" in headers.get("cookie", "") and "cookie" not in request.headers
            given = headers.pop("cookie") if is_for_crawl else None
            arguments["cookie_provider"] = self._cookies.jar(request.url, given)
        return arguments

    @asynccontextmanager
    async def _send_through(
        self, proxies: list[Proxy], request: Request, headers: Mapping[str, str]
    ) -> AsyncIterator[Reply]:
        """Use the first proxy that is alive. A dead one has sent nothing, so the next is tried at once."""
        for proxy in proxies:
            has_answered = False
            try:
                async with self._send(request, headers, proxy) as reply:
                    if reply.status == 407:
                        raise _DeadProxyError(WRONG_LOGIN)
                    has_answered = True
                    self._proxies.note_success(proxy)
                    yield reply
                    return
            except _DeadProxyError as error:
                cause = str(error)
                self._proxies.rest(proxy, cause)
            except (RequestError, asyncio.CancelledError) as error:  # a time-out arrives as a cancellation
                if not has_answered and getattr(error, "transient", True):
                    self._proxies.note_failure(proxy)
                raise
        raise self._proxies.all_down(proxies[-1], cause)

    async def _connect(self, route: _Route) -> wreq.Client:
        hostname, verify, proxy = route
        # Only a socks5:// proxy is given an address. Any other looks the name up itself.
        proxy_resolves = proxy is not None and not proxy.url.startswith("socks5://")
        addresses = await self._guard.addresses(hostname, proxy_resolves)

        if route not in self._clients:  # another request may have connected meanwhile
            pinned = wreq.DnsOptions(system_dns=True)
            if addresses:
                pinned.add_resolve(hostname, addresses)
            self._clients[route] = self._new_client(pinned, verify, proxy)
            if len(self._clients) > _MAX_CLIENTS:
                self._clients.popitem(last=False)
        return self._clients[route]

    def _new_client(self, pinned: wreq.DnsOptions, verify: bool, proxy: Proxy | None) -> wreq.Client:
        proxying: dict[str, Any] = {"proxies": [wreq.Proxy.all(proxy.url)]} if proxy else {"no_proxy": True}
        return wreq.Client(
            runtime=self._runtime,
            dns_options=pinned,
            **proxying,
            tls_verify=self._authorities if verify else False,
            tls_verify_hostname=verify,
            redirect=wreq.redirect.Policy.none(),
            headers=_DEFAULT_HEADERS,
            orig_headers=["Host", "User-Agent", "Accept", "Accept-Encoding", "Authorization", "Cookie"],
            # `_read_body` decompresses, in pieces that are small enough to stop a bomb.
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
    """The chunks of a body, with its content codings undone."""
    layers = _decompressors(headers.get_all("content-encoding"))
    async with response.stream() as stream:
        async for chunk in stream:
            if isinstance(chunk, wreq.HeaderMap):  # trailers
                continue
            for steps, piece in enumerate(_decompress(layers, bytes(chunk)), 1):
                if piece:
                    yield piece
                if steps % _STEPS_PER_TURN == 0:
                    await asyncio.sleep(0)  # so that a bomb cannot hold off other requests, or its own time-out

    for layer in layers:
        layer.close()


def _decompressors(values: list[str]) -> list[Decompressor]:
    """One for each content coding, outermost first. Like browsers, it ignores a name that is no coding: `utf-8`."""
    names = [name.strip().lower().replace("x-gzip", "gzip") for value in values for name in value.split(",")]
    codings = [name for name in reversed(names) if name in CODINGS]
    if len(codings) > _MAX_CODINGS or _UNSUPPORTED_CODINGS.intersection(names):
        raise RequestError(f"cannot undo the content coding {', '.join(values)[:80]!r}")
    return [Decompressor(coding) for coding in codings]


def _decompress(layers: list[Decompressor], chunk: bytes) -> Iterator[bytes]:
    """The pieces that a chunk holds. An empty piece follows each step, so that the caller keeps control."""
    if not layers:
        yield chunk
        return
    for piece in layers[0].feed(chunk):
        yield from _decompress(layers[1:], piece)
        yield b""
