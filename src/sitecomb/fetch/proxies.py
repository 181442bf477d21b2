"""Which proxy a request goes through. Where there is a proxy, no request ever goes around it."""

import logging
import math
import os
import time
from collections.abc import Sequence

from msgspec import Struct

from sitecomb.model.errors import ProxyDownError
from sitecomb.model.proxies import DIRECT, proxy_url, without_login
from sitecomb.model.urls import host_of

log = logging.getLogger("sitecomb")

_MAX_FAILURES = 3  # in a row, of requests whose failure may as well be the site's fault
_FIRST_BACKOFF = 5.0  # seconds; it doubles each time
_LONGEST_BACKOFF = 300.0
_LONGEST_OUTAGE = 60.0  # of all proxies at once, before the crawl gives up


class Proxy(Struct, eq=False):
    """One proxy and its health. Its repr leaves out the password."""

    url: str
    failures: int = 0
    rest: float = 0
    rests_until: float = -math.inf

    def __repr__(self) -> str:
        return without_login(self.url)


class Proxies:
    """Rotates through the proxies that the user gave. With none given, the environment names one for each scheme."""

    def __init__(self, given: Sequence[str]) -> None:
        self._rotation = [Proxy(url) for url in given if url != DIRECT]
        self._in_given_order = tuple(self._rotation)
        self._pinned: dict[str, int] = {}  # for each session, the place of its proxy in the given order
        self._variables = {} if given else _proxy_variables()
        self._by_scheme = {
            scheme: Proxy(proxy_url(text, f"the variable {scheme}_proxy"))
            for scheme, text in self._variables.items()
            if scheme in ("http", "https", "all")
        }
        self._has_worked = False
        self._down_since = math.inf

    def __bool__(self) -> bool:
        return bool(self._rotation or self._by_scheme)

    @property
    def rotates(self) -> bool:
        """Whether there are several proxies to choose from."""
        return len(self._rotation) > 1

    def pin(self, session: str, number: int) -> None:
        """Have a session keep to one proxy. Numbers beyond the last proxy begin again with the first."""
        self._pinned[session] = number % len(self._in_given_order)

    def has_pinned(self, session: str) -> bool:
        """Whether a session has its proxy."""
        return session in self._pinned

    def for_url(self, url: str, session: str | None = None) -> list[Proxy]:
        """The proxies to try in order, with resting ones last. Empty if the request is to go directly."""
        if session and self.has_pinned(session):
            return self._for_session(session)
        if self._rotation:
            order = _resting_last(self._rotation)
            self._rotation.remove(order[0])
            self._rotation.append(order[0])
            return order

        proxy = self._by_scheme.get(url.partition(":")[0]) or self._by_scheme.get("all")
        return [proxy] if proxy and not self._is_exempt(url) else []

    def note_success(self, proxy: Proxy) -> None:
        """A response has come through this proxy, so it is healthy again."""
        proxy.failures = 0
        proxy.rest = 0
        proxy.rests_until = -math.inf
        self._has_worked = True
        self._down_since = math.inf

    def note_failure(self, proxy: Proxy) -> None:
        """A request through this proxy has failed. That is the only sign of a proxy that hangs or drops connections."""
        proxy.failures += 1
        if proxy.failures >= _MAX_FAILURES and self.rotates:
            self.rest(proxy, "its requests keep failing")

    def rest(self, proxy: Proxy, cause: str) -> None:
        """Prefer the other proxies for a while."""
        now = time.monotonic()
        if now < proxy.rests_until:
            return

        proxy.rest = min(_LONGEST_BACKOFF, 2 * proxy.rest or _FIRST_BACKOFF)
        proxy.rests_until = now + proxy.rest
        if self.rotates or self._has_worked:  # otherwise the error that ends the crawl says it
            log.warning("The proxy %r is rested for %g s: %s.", proxy, proxy.rest, cause)

    def all_down(self, last: Proxy, cause: str) -> ProxyDownError:
        """The error for a request that found every proxy dead. If one has ever worked, the crawl waits a while."""
        now = time.monotonic()
        self._down_since = min(self._down_since, now)
        is_final = not self._has_worked or now > self._down_since + _LONGEST_OUTAGE

        if len(self._rotation) > 1:
            problem = f"no proxy can be used, the last being {last!r}"
        else:
            problem = f"cannot use the proxy {last!r}"
        return ProxyDownError(f"{problem}: {cause}. No request went around it, and the run can be resumed", is_final)

    def _for_session(self, session: str) -> list[Proxy]:
        """A session leaves its proxy only if that has failed, and then keeps to the next."""
        given = self._in_given_order
        place = self._pinned[session]
        order = _resting_last(given[place:] + given[:place])
        if order[0] is not given[place]:
            log.warning("The session %s moves to the proxy %r, since %r has failed.", session, order[0], given[place])
            self._pinned[session] = given.index(order[0])
        return order

    def _is_exempt(self, url: str) -> bool:
        """Whether `no_proxy` names the URL's host."""
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        return bool(proxy_bypass_environment(host_of(url), self._variables))


def _resting_last(proxies: Sequence[Proxy]) -> list[Proxy]:
    now = time.monotonic()
    return sorted(proxies, key=lambda proxy: max(now, proxy.rests_until))


def _proxy_variables() -> dict[str, str]:
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return {}
    from urllib.request import getproxies_environment  # slow to import

    return getproxies_environment()
