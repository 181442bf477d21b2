"""The HTTP library's clients: one for each origin, with no more connections in all than the process may open."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import wreq
from msgspec import Struct

from sitecomb.fetch.certificates import system_authorities
from sitecomb.fetch.faults import ERRORS
from sitecomb.fetch.lookups import Answer, IpAddress
from sitecomb.fetch.proxies import Proxy
from sitecomb.fetch.shortages import SocketBudget
from sitecomb.formats.compression import CODINGS
from sitecomb.model.errors import UsageError
from sitecomb.model.limits import GIB, KIB

_MOST_CLIENTS = 256
_MAX_HEADER_BYTES = 256 * KIB
_DEFAULT_HEADERS = {
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ", ".join(CODINGS),
}


class Route(NamedTuple):
    """The way to an origin. Requests with the same route may share a connection."""

    origin: str
    verify: bool  # whether the certificate is checked
    proxy: Proxy | None


class Client(Struct):
    """The library's client for one route, pinned to the addresses that the guard has passed."""

    library: wreq.Client
    answer: Answer  # the look-up that its addresses came from
    addresses: list[IpAddress]
    busy: int = 0  # requests now
    connections: int = 0  # the most requests that it has had at once, since each may have left a connection open


class Clients:
    """Makes clients, and drops the least recently used. Only dropping a client closes its connections."""

    def __init__(self, authorities: Sequence[str]) -> None:
        """`authorities` are certificates to trust beside the system's."""
        self.http1_origins: set[str] = set()  # those that have refused HTTP/2
        self._kept: OrderedDict[Route, Client] = OrderedDict()  # the least recently used comes first
        self._connections = 0
        trusted = system_authorities()
        try:
            self._authorities = wreq.CertStore(trusted, authorities or None, default_paths=trusted is None)
        except ERRORS:
            raise UsageError("a certificate of the CA bundle is damaged") from None
        self._runtime = wreq.Runtime(workers=1)  # one thread keeps up with Python, and more only cost CPU
        self._most_connections = SocketBudget.of_process().connections

    def get(self, route: Route, answer: Answer | None) -> Client | None:
        """The route's client, unless its host has other addresses by now."""
        client = self._kept.get(route)
        if not client or client.answer is not answer:
            return None
        self._kept.move_to_end(route)
        return client

    def new(self, route: Route, hostname: str, answer: Answer, addresses: list[IpAddress]) -> Client:
        """A client with no connection yet. It serves other requests only once it is given to `keep`."""
        pinned = wreq.DnsOptions(system_dns=True)
        if addresses:
            pinned.add_resolve(hostname, addresses)
        return Client(self._new_library_client(route, pinned), answer, addresses)

    def keep(self, route: Route, client: Client) -> None:
        """Make this the route's client."""
        if old := self._kept.get(route):
            self.drop(route, old)
        self._kept[route] = client

    def begin_request(self, route: Route, client: Client) -> None:
        """Count a request. If it may open a connection, make room for that."""
        client.busy += 1
        if client.busy <= client.connections or self._kept.get(route) is not client:
            return
        client.connections += 1
        self._connections += 1
        while len(self._kept) > _MOST_CLIENTS or self._connections > self._most_connections:
            self.drop(*next(iter(self._kept.items())))

    def drop(self, route: Route, client: Client) -> None:
        """Give the client no more requests, so that the route's next request opens a new connection."""
        if self._kept.get(route) is client:
            del self._kept[route]
            self._connections -= client.connections

    def clear(self) -> None:
        """Drop every client."""
        self._kept.clear()
        self._connections = 0

    def _new_library_client(self, route: Route, pinned: wreq.DnsOptions) -> wreq.Client:
        proxying: dict[str, Any] = {"proxies": [wreq.Proxy.all(route.proxy.url)]} if route.proxy else {"no_proxy": True}
        return wreq.Client(
            runtime=self._runtime,
            dns_options=pinned,
            **proxying,
            tls_verify=self._authorities if route.verify else False,
            tls_verify_hostname=route.verify,
            tls_info=True,
            redirect=wreq.redirect.Policy.none(),
            headers=_DEFAULT_HEADERS,
            orig_headers=["Host", "User-Agent", "Accept", "Accept-Encoding", "Authorization", "Cookie"],
            # The fetcher decompresses, in pieces that are small enough to stop a bomb.
            gzip=False,
            deflate=False,
            brotli=False,
            zstd=False,
            http1_only=route.origin in self.http1_origins,
            http1_options=wreq.Http1Options(
                max_headers=1000,
                allow_spaces_after_header_name_in_responses=True,
                allow_obsolete_multiline_headers_in_responses=True,
                ignore_invalid_headers_in_responses=True,
            ),
            # Unread data uses up a connection's window, and would stall every stream on it. Pushed streams are
            # never read, and a large body may have to wait for memory.
            http2_options=wreq.Http2Options(
                max_header_list_size=_MAX_HEADER_BYTES, enable_push=False, initial_connection_window_size=GIB
            ),
        )
