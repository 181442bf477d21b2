"""HTTP/1.1 and HTTP/2, directly or through a proxy."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any

import wreq

from sitecomb.fetch.certificates import CertificateFaults
from sitecomb.fetch.clients import Client, Clients, Route
from sitecomb.fetch.cookies import CookieJars
from sitecomb.fetch.faults import (
    ERRORS,
    UNTRUSTED,
    WRONG_LOGIN,
    explain,
    fault_of_proxy,
    local_shortage,
    requires_http1,
)
from sitecomb.fetch.network import AddressGuard
from sitecomb.fetch.protocol import Locator, Reply
from sitecomb.fetch.proxies import Proxies, Proxy
from sitecomb.formats.compression import CODINGS, Decompressor
from sitecomb.model.errors import RequestError, ShortageError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import HTTP_METHODS, Request
from sitecomb.model.response import Headers
from sitecomb.model.urls import host_of, hostname_of, origin_of

_MISDIRECTED = 421
_MOST_MISDIRECTED = 10_000
_METHODS = {name: getattr(wreq.Method, name) for name in HTTP_METHODS}

_MAX_CODINGS = 4  # of one body
_UNSUPPORTED_CODINGS = frozenset({"compress", "x-compress", "dcb", "dcz", "aes128gcm", "exi", "pack200-gzip"})
_STEPS_PER_TURN = 64  # of decompression, before other tasks get to run


class _DeadProxyError(Exception):
    """The proxy itself has failed, so nothing has reached the site."""


class HttpFetcher(Locator):
    """The built-in `Fetcher`. It connects only to addresses that the guard has passed."""

    def __init__(self, guard: AddressGuard, cookies: CookieJars, proxies: Proxies, authorities: Sequence[str]) -> None:
        """`authorities` are certificates to trust beside the system's."""
        self._guard = guard
        self._cookies = cookies
        self._proxies = proxies
        self._has_proxies = bool(proxies)
        self._lookups = guard.lookups
        self._clients = Clients(authorities)
        self._certificate_faults = CertificateFaults(authorities)
        self._misdirected: set[str] = set()  # URLs whose next request needs a connection of its own

    async def locate(self, request: Request, timeout: float) -> str | None:
        """Look up the request's host if it is due, and give its address and port. `fetch` raises any error."""
        hostname = hostname_of(request.url)
        answer = await self._lookups.current(hostname, timeout)
        return answer.server and answer.server + host_of(request.url).removeprefix(hostname)

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        """Send one request, through a proxy if there is one for its URL."""
        proxies = self._proxies.for_url(request.url, request.session) if self._has_proxies else None
        if proxies:
            return self._send_through(proxies, request, headers)
        return self._send(request, headers, None)

    def close(self) -> None:
        """Close every connection."""
        self._clients.clear()

    @asynccontextmanager
    async def _send(self, request: Request, headers: Mapping[str, str], proxy: Proxy | None) -> AsyncIterator[Reply]:
        route = Route(origin_of(request.url), request.verify, proxy)
        hostname = hostname_of(request.url)
        client = self._clients.get(route, self._lookups.latest(hostname))
        if not client or request.url in self._misdirected:
            client = await self._new_client(request, route)

        arguments = self._arguments(request, headers)
        has_answered = False
        self._clients.begin_request(route, client)
        try:
            async with client.library.request(_METHODS[request.method], request.url, **arguments) as response:
                has_answered = True
                status = response.status.as_int()
                if status >= 400:
                    self._note_error_status(request, status, route, client)
                received = Headers([(str(name, "latin-1"), str(value, "latin-1")) for name, value in response.headers])
                body = _read_body(response, received)
                certificate = partial(_certificate_of, response) if request.url.startswith("https:") else None
                try:
                    yield Reply(status, received, body, certificate=certificate)
                finally:
                    await body.aclose()
            return
        except asyncio.CancelledError:  # a time-out. Later requests must not queue on a stalled HTTP/2 connection
            self._distrust(route, client)
            raise
        except ERRORS as error:
            if requires_http1(error):
                self._clients.http1_origins.add(route.origin)
            if has_answered or not requires_http1(error):
                raise await self._error_for(error, route, client) from None
        finally:
            client.busy -= 1

        # The server has refused to handle the request over HTTP/2, so sending it again is safe.
        self._clients.drop(route, client)
        async with self._send(request, headers, proxy) as reply:
            yield reply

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
            arguments["cookie_provider"] = self._cookies.of(request.session).jar(request.url, given)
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

    async def _new_client(self, request: Request, route: Route) -> Client:
        hostname = hostname_of(request.url)
        # Only a socks5:// proxy is given an address. Any other looks the name up itself.
        proxy_resolves = route.proxy is not None and not route.proxy.url.startswith("socks5://")
        answer = self._lookups.latest(hostname) or await self._lookups.current(hostname)
        try:
            addresses = await self._guard.addresses(hostname, proxy_resolves)
        except (RequestError, ShortageError):
            self._lookups.doubt(hostname)
            raise

        if request.url in self._misdirected:
            self._misdirected.remove(request.url)
            return self._clients.new(route, hostname, answer, addresses)
        client = self._clients.get(route, answer)  # another request may have made one meanwhile
        if not client:
            client = self._clients.new(route, hostname, answer, addresses)
            self._clients.keep(route, client)
        return client

    def _note_error_status(self, request: Request, status: int, route: Route, client: Client) -> None:
        if status == _MISDIRECTED:  # this connection cannot serve the URL, and another may
            if len(self._misdirected) >= _MOST_MISDIRECTED:
                self._misdirected.clear()
            self._misdirected.add(request.url)
            self._distrust(route, client)
        else:  # a host that has moved may leave a server behind, which no longer knows it
            self._lookups.doubt(hostname_of(request.url), is_slight=status < 500)

    def _distrust(self, route: Route, client: Client) -> None:
        """Give the route's next request a new connection, and new addresses if its host has moved."""
        self._clients.drop(route, client)
        self._lookups.doubt(hostname_of(f"{route.origin}/"))

    async def _error_for(self, error: Exception, route: Route, client: Client) -> Exception:
        """The error to raise for one of the library's."""
        if shortage := local_shortage(error):
            self._clients.clear()  # idle connections are what we can spare
            return shortage
        if cause := fault_of_proxy(error):
            return _DeadProxyError(cause)

        self._distrust(route, client)
        ours = explain(error)
        can_ask_again = client.addresses and not route.proxy  # nothing may go round a proxy
        if ours.reason is Reason.CERTIFICATE and can_ask_again:
            cause = await self._certificate_faults.cause(route.origin, client.addresses[0])
        return RequestError(f"{UNTRUSTED}: {cause}", Reason.CERTIFICATE) if cause else ours


def _certificate_of(response: wreq.Response) -> bytes:
    tls = response.tls_info
    return bytes((tls and tls.peer_certificate()) or b"")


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
