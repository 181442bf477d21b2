"""Looking up hosts, and keeping a public crawl away from private addresses."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network

from sitecomb.fetch.lookups import IpAddress, Lookups, ask_system
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

_NAT64 = IPv6Network("64:ff9b::/96")
_LOCAL_NAME = re.compile(r"[^.]*\.?|.*\.(?:local|localhost|localdomain|internal|intranet|lan|home|corp|arpa|svc)\.?")


class Resolver:
    """Finds the addresses of hosts, with the system's resolver. Give a subclass to a crawl as `resolver`.

    Override `resolve` to give a name other addresses, or `is_private` to change which addresses count as private.

        class Staging(Resolver):
            async def resolve(self, hostname):
                if hostname == "example.com":
                    return [ip_address("10.0.0.5")]
                return await super().resolve(hostname)
    """

    async def resolve(self, hostname: str) -> list[IpAddress]:
        """The addresses of a name. Raises OSError if it has none, and TimeoutError if that cannot be known just now."""
        return await ask_system(hostname)

    def is_private(self, address: IpAddress) -> bool:
        """Whether an address is off the public internet, so that a crawl of a public site must not reach it."""
        if isinstance(address, IPv6Address):  # it may only wrap the IPv4 address that would be reached
            if address in _NAT64:
                address = IPv4Address(address.packed[-4:])
            else:
                address = address.ipv4_mapped or address.sixtofour or address
        return not address.is_global or address.is_multicast or getattr(address, "is_site_local", False)


class AddressGuard:
    """Decides which addresses a crawl may connect to.

    A host that the user named may be private. Any other host may be private only if every named host is.
    With `public_only`, none may.
    """

    def __init__(self, resolver: Resolver, named_hostnames: Iterable[str], public_only: bool = False) -> None:
        self.lookups = Lookups(resolver.resolve)
        self._resolver = resolver
        self._public_only = public_only
        # Whether each named host is private, or None until it is looked up.
        # The first answer stands, so that DNS cannot move a public host to a private address later.
        self._named: dict[str, bool | None] = dict.fromkeys(named_hostnames)

    def trust(self, hostnames: Iterable[str]) -> None:
        """Add to the hosts that the user named."""
        for hostname in hostnames:
            self._named.setdefault(hostname)

    async def addresses(self, hostname: str, proxy_resolves: bool = False) -> list[IpAddress]:
        """The addresses of a host that the crawl may connect to. Raises RequestError if the host is not allowed.

        A proxy that resolves names chooses among the addresses itself, so all of them must pass. It may also know a
        name that we cannot find. Then only the name is judged, and the list is empty.
        """
        try:
            found = await self._look_up(hostname)
        except RequestError:
            is_named = hostname in self._named and not self._public_only
            is_allowed = is_named or not _LOCAL_NAME.fullmatch(hostname)
            if proxy_resolves and is_allowed:
                return []
            raise

        private = [address for address in found if self._resolver.is_private(address)]
        if not private or await self._may_be_private(hostname):
            return found

        public = [address for address in found if address not in private]
        if public and not proxy_resolves:
            return public
        why = "only public ones may be crawled" if self._public_only else "the crawl began on a public one"
        raise RequestError(f"{hostname} has the private address {private[0]}, and {why}", Reason.PRIVATE_ADDRESS)

    async def _look_up(self, hostname: str) -> list[IpAddress]:
        answer = self.lookups.latest(hostname) or await self.lookups.current(hostname)
        found = answer.found(hostname)
        if hostname in self._named and self._named[hostname] is None:
            self._named[hostname] = all(map(self._resolver.is_private, found))
        return found

    async def _may_be_private(self, hostname: str) -> bool:
        if self._public_only:
            return False
        return self._named.get(hostname) or await self._all_named_are_private()

    async def _all_named_are_private(self) -> bool:
        for hostname in self._named:
            if self._named[hostname] is None:
                try:
                    await self.lookups.current(hostname)
                    await self._look_up(hostname)
                except RequestError:
                    return False
            if not self._named[hostname]:
                return False
        return bool(self._named)
