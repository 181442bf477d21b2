"""Which proxy a request goes through. Where there is one, no request ever goes around it."""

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

_FIRST_REST, _LONGEST_REST = 5.0, 300.0
_FAULTS = 3  # in a row, of requests that may as well have been the site's
_LONGEST_OUTAGE = 60.0


class Proxy(Struct, eq=False):
    url: str
    faults: int = 0
    rest: float = 0
    rests_until: float = -math.inf

    def __repr__(self) -> str:
        return without_login(self.url)


class Proxies:
    """Those given, in turn. With none given, the one that the environment names for the URL."""

    def __init__(self, given: Sequence[str]) -> None:
        self._turns = [Proxy(url) for url in given if url != DIRECT]
        self._variables = {} if given else _variables()
        self._by_scheme = {
            scheme: Proxy(proxy_url(text, f"the variable {scheme}_proxy"))
            for scheme, text in self._variables.items()
            if scheme in ("http", "https", "all")
        }
        self._last_answer: float | None = None
        self._down_since = math.inf

    def __bool__(self) -> bool:
        return bool(self._turns or self._by_scheme)

    def for_url(self, url: str) -> list[Proxy]:
        """In the order to try them: those that rest come last. Empty if it is to go directly."""
        if self._turns:
            now = time.monotonic()
            order = sorted(self._turns, key=lambda proxy: max(now, proxy.rests_until))
            self._turns.remove(order[0])
            self._turns.append(order[0])
            return order
        proxy = self._by_scheme.get(url.partition(":")[0]) or self._by_scheme.get("all")
        return [proxy] if proxy and not self._is_exempt(url) else []

    def answered(self, proxy: Proxy) -> None:
        proxy.faults, proxy.rest, proxy.rests_until = 0, 0, -math.inf
        self._last_answer, self._down_since = time.monotonic(), math.inf

    def faltered(self, proxy: Proxy) -> None:
        """A request through it has failed. One that hangs, or drops every connection, shows only in this way."""
        proxy.faults += 1
        if proxy.faults >= _FAULTS and len(self._turns) > 1:
            self.rest(proxy, "its requests keep failing")

    def rest(self, proxy: Proxy, cause: str) -> None:
        if (now := time.monotonic()) >= proxy.rests_until:
            proxy.rest = min(_LONGEST_REST, 2 * proxy.rest or _FIRST_REST)
            proxy.rests_until = now + proxy.rest
            if len(self._turns) > 1 or self._last_answer:
                log.warning("The proxy %r is rested for %g s: %s.", proxy, proxy.rest, cause)

    def all_down(self, proxy: Proxy, cause: str) -> ProxyDownError:
        """Proxies that have worked are waited for."""
        self._down_since = min(self._down_since, now := time.monotonic())
        which = (
            f"no proxy can be used, the last being {proxy!r}" if self._turns[1:] else f"cannot use the proxy {proxy!r}"
        )
        is_final = self._last_answer is None or now > self._down_since + _LONGEST_OUTAGE
        return ProxyDownError(f"{which}: {cause}. No request went around it, and the run can be resumed", is_final)

    def _is_exempt(self, url: str) -> bool:
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        return bool(proxy_bypass_environment(host_of(url), self._variables))


def _variables() -> dict[str, str]:
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return {}
    from urllib.request import getproxies_environment  # slow to import

    return getproxies_environment()
