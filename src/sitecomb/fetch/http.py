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

_Way = tuple[str, bool, Proxy | None]  # a hostname, whether its certificate is checked, and the proxy


class _DeadProxyError(Exception):
    pass


class HttpFetcher:
    """Keeps one client for each host, pinned to the addresses that the guard has passed."""

    def __init__(self, guard: AddressGuard, cookies: CookieJars, proxies: Proxies, authorities: Sequence[str]) -> None:
        """`authorities` are certificates to trust beside the system's."""
        self._guard, self._cookies, self._proxies = guard, cookies, proxies
        self._clients: OrderedDict[_Way, wreq.Client] = OrderedDict()
        try:
            self._authorities = wreq.CertStore(pem_certs=authorities or None, default_paths=True)
        except ERRORS:
            raise UsageError("a certificate of the CA bundle is damaged") from None
        self._runtime = wreq.Runtime(workers=1)  # one keeps up with Python, and more only cost CPU

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        if self._proxies and (proxies := self._proxies.for_url(request.url)):
            return self._through(proxies, request, headers)
        return self._send(request, headers, None)

    @asynccontextmanager
    async def _through(
        self, proxies: list[Proxy], request: Request, headers: Mapping[str, str]
    ) -> AsyncIterator[Reply]:
        """A proxy that is dead has sent nothing, so the next is tried at once."""
        for proxy in proxies:
            has_answered = False
            try:
                async with self._send(request, headers, proxy) as reply:
                    if reply.status == 407:
                        raise _DeadProxyError(WRONG_LOGIN)
                    has_answered = True
                    self._proxies.answered(proxy)
                    yield reply
                    return
            except _DeadProxyError as error:
                self._proxies.rest(proxy, cause := str(error))
            except (RequestError, asyncio.CancelledError) as error:  # the latter is how a time-out arrives
                if not has_answered and getattr(error, "transient", True):
                    self._proxies.faltered(proxy)
                raise
        raise self._proxies.all_down(proxies[-1], cause)

    @asynccontextmanager
    async def _send(self, request: Request, headers: Mapping[str, str], proxy: Proxy | None) -> AsyncIterator[Reply]:
        way = hostname_of(request.url), request.verify, proxy
        client = self._clients.get(way) or await self._connect(way)
        self._clients.move_to_end(way)
        headers = dict(headers)
        more: dict[str, Any] = {} if request.body is None else {"body": request.body}
        if request.uses_jar:
            # Sent as a header, the crawl's own cookies would shut out the site's. Those of one request are meant to.
            is_for_all = "=" in headers.get("cookie", "") and "cookie" not in request.headers
            more["cookie_provider"] = self._cookies.jar(request.url, headers.pop("cookie") if is_for_all else None)
        try:
            async with client.request(_METHODS[request.method], request.url, headers=headers, **more) as response:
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
                self._clients.pop(way, None)  # the host may have moved, so look it up again
            raise explain(error) from None

    def close(self) -> None:
        self._clients.clear()  # only dropping a client closes its sockets

    async def _connect(self, way: _Way) -> wreq.Client:
        hostname, verify, proxy = way
        # Only a socks5:// proxy takes an address. Any other looks the name up itself, and may know more names than we.
        is_by_name = proxy is not None and not proxy.url.startswith("socks5://")
        addresses = await self._guard.addresses(hostname, is_by_name)
        if way not in self._clients:  # another request may have been quicker
            pinned = wreq.DnsOptions(system_dns=True)
            if addresses:
                pinned.add_resolve(hostname, addresses)
            self._clients[way] = self._new_client(pinned, verify, proxy)
            if len(self._clients) > _MAX_CLIENTS:
                self._clients.popitem(last=False)
        return self._clients[way]

    def _new_client(self, pinned: wreq.DnsOptions, verify: bool, proxy: Proxy | None) -> wreq.Client:
        route: dict[str, Any] = {"proxies": [wreq.Proxy.all(proxy.url)]} if proxy else {"no_proxy": True}
        return wreq.Client(
            runtime=self._runtime,
            dns_options=pinned,
            **route,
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


_MAX_LAYERS = 4
_NOT_SUPPORTED = frozenset({"compress", "x-compress", "dcb", "dcz", "aes128gcm", "exi", "pack200-gzip"})


def decompressors(values: list[str]) -> list[Decompressor]:
    """Outermost first. A name that is no coding at all, such as `utf-8`, is ignored as browsers do."""
    names = [name.strip().lower().replace("x-gzip", "gzip") for value in values for name in value.split(",")]
    layers = [name for name in reversed(names) if name in CODINGS]
    if len(layers) > _MAX_LAYERS or _NOT_SUPPORTED.intersection(names):
        raise RequestError(f"cannot undo the content coding {', '.join(values)[:80]!r}")
    return [Decompressor(name) for name in layers]


def decompress(layers: list[Decompressor], chunk: bytes) -> Iterator[bytes]:
    """The pieces that a chunk holds. An empty one follows each step, so that the caller keeps control."""
    if not layers:
        yield chunk
        return
    for piece in layers[0].feed(chunk):
        yield from decompress(layers[1:], piece)
        yield b""
