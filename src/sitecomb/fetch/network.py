"""Looking up hosts, and keeping a public crawl away from private addresses."""

import asyncio
import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

IpAddress = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_LOCAL_NAME = re.compile(r"[^.]*\.?|.*\.(?:local|localhost|localdomain|internal|intranet|lan|home|corp|arpa|svc)\.?")


class Resolver:
    """The system's resolver. Subclass it to give names other addresses, or addresses another class."""

    async def resolve(self, hostname: str) -> list[IpAddress]:
        """The addresses of a name. Raises OSError if it has none."""
        found = await asyncio.get_running_loop().getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(ip_address(address[0]) for *_, address in found))

    def is_private(self, address: IpAddress) -> bool:
        if isinstance(address, IPv6Address):  # it may only wrap the IPv4 address that would be reached
            if address in _NAT64:
                address = IPv4Address(address.packed[-4:])
            else:
                address = address.ipv4_mapped or address.sixtofour or address
        return not address.is_global or address.is_multicast or getattr(address, "is_site_local", False)


class AddressGuard:
    """Private addresses are open to hosts that the user named, and to all if every named host is private."""

    def __init__(self, resolver: Resolver, named_hostnames: Iterable[str], public_only: bool = False) -> None:
        self._resolver, self._public_only = resolver, public_only
        # Whether each is private. Its first answer stands, so that DNS cannot move it inside later.
        self._named: dict[str, bool | None] = dict.fromkeys(named_hostnames)

    def name(self, hostnames: Iterable[str]) -> None:
        for hostname in hostnames:
            self._named.setdefault(hostname)

    async def addresses(self, hostname: str, is_by_name: bool = False) -> list[IpAddress]:
        """The addresses of a host that the crawl may connect to.

        A proxy that is given the name chooses among them itself, so all must pass. It may also know a name that we
        cannot find, and then only the name can be judged.
        """
        try:
            found = await self._look_up(hostname)
        except RequestError:
            is_named = hostname in self._named and not self._public_only
            if is_by_name and (is_named or not _LOCAL_NAME.fullmatch(hostname)):
                return []
            raise
        public = [address for address in found if not self._resolver.is_private(address)]
        if public == found or (
            not self._public_only and (self._named.get(hostname) or await self._started_in_private())
        ):
            return found
        if not public or is_by_name:
            why = "only public ones may be crawled" if self._public_only else "the crawl began on a public one"
            raise RequestError(
                f"{hostname} has the private address {next(each for each in found if each not in public)}, and {why}",
                Reason.PRIVATE_ADDRESS,
            )
        return public

    async def _look_up(self, hostname: str) -> list[IpAddress]:
        try:
            found = [ip_address(hostname.strip("[]"))]
        except ValueError:
            try:
                found = [ip_address(each) for each in await self._resolver.resolve(hostname)]
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", None) or error
                raise RequestError(f"cannot find the host {hostname}: {cause}", Reason.NETWORK, True) from None
        if self._named.get(hostname, False) is None:
            self._named[hostname] = all(map(self._resolver.is_private, found))
        return found

    async def _started_in_private(self) -> bool:
        for hostname in self._named:
            if self._named[hostname] is None:
                try:
                    await self._look_up(hostname)
                except RequestError:
                    return False
            if not self._named[hostname]:
                return False
        return bool(self._named)
