"""One pacer's share of what all workers together may ask of a host."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from sitecomb.engine.frontier import HANDLER_PAUSE
from sitecomb.engine.throttle import HandlerThrottle, HostState, Throttle
from sitecomb.model.cluster import Pace, SharedHost
from sitecomb.store.cluster import Cluster

_FIRST_LOOK, _LONGEST_LOOK = 0.005, 0.25  # until a host that others had is asked for again


class Slots:
    """A request needs a slot from its claim until it is fetched.

    A host that has a gap, or has not answered yet, is one worker's at a time. That worker's own pacer then keeps
    the gap exactly, however long after the claim a request goes out.
    """

    def __init__(self, cluster: Cluster, worker: int, throttle: Throttle, handlers: HandlerThrottle) -> None:
        self._cluster, self._worker, self._throttle, self._handlers = cluster, worker, throttle, handlers
        self._held: dict[str, int] = {}
        self._seen: dict[str, HostState] = {}  # as each stood after it was last shared
        self._looks: dict[str, float] = {}

    @property
    def has_spare(self) -> bool:
        return bool(self._spare())

    @contextmanager
    def sharing(self, hosts: Iterable[str]) -> Iterator[set[str]]:
        """Bring the pacer up to date, and yield the hosts that may be claimed for. What it then has out is held."""
        wanted = set(hosts)
        spaced = {HANDLER_PAUSE + name for name in self._handlers.spaced} if wanted else set()
        asked_at = time.monotonic()
        with self._cluster.holding(wanted | spaced | self._spare()) as (now, shared):
            # Each way, a time is taken for the latest that it can be.
            ahead, behind = now - asked_at, time.monotonic() - now
            for name, host in shared.items():
                self._give(name, host.pace, ahead)
                self._take(name, host, behind)
            for name in (wanted | spaced) - shared.keys():
                self._state(name).elsewhere = math.inf
                self._look_later(name)
            yield wanted & shared.keys()
            for name, host in shared.items():
                self._hold(name, host)

    def _spare(self) -> set[str]:
        """The hosts of which it holds more slots than it needs."""
        return {name for name, count in self._held.items() if count != self._state(name).fetching}

    def _give(self, name: str, pace: Pace, ahead: float) -> None:
        """Add what this worker has learnt since it last did."""
        ours, seen, ceiling = self._state(name), self._seen.get(name), self._throttle.ceiling
        if pace.ceiling != ceiling:
            pace.limit, pace.ceiling = 0, ceiling
        pace.crawl_delay = max(pace.crawl_delay, ours.crawl_delay)
        if seen is None:
            return
        if ours.last_start != seen.last_start:
            pace.last_start = max(pace.last_start, ours.last_start + ahead)
        if ours.last_unhurried != seen.last_unhurried:
            pace.last_unhurried = max(pace.last_unhurried, ours.last_unhurried + ahead)
        if ours.backoff != seen.backoff:
            pace.backoff = (max if ours.backoff > seen.backoff else min)(pace.backoff, ours.backoff)
        if not pace.limit:  # by the end of a request, its robots.txt has been read
            pace.limit = ours.limit if ours.early and ours.fetching < self._held.get(name, 0) else 0
        elif ours.limit < seen.limit:
            pace.limit = min(pace.limit, ours.limit)
        else:
            pace.limit = min(ceiling, pace.limit + ours.limit - seen.limit)

    def _take(self, name: str, host: SharedHost, behind: float) -> None:
        ours, pace = self._state(name), host.pace
        ours.limit, ours.crawl_delay, ours.backoff = pace.limit or ours.limit, pace.crawl_delay, pace.backoff
        if self._worker not in host.slots:  # otherwise no other has sent one with a gap since
            ours.last_start = max(ours.last_start, pace.last_start + behind) if pace.last_start else ours.last_start
            ours.last_unhurried = max(ours.last_unhurried, pace.last_unhurried + behind)
        ours.paused_until = max(ours.paused_until, host.paused_until + behind)
        others = sum(host.slots.values()) - host.slots.get(self._worker, 0)
        is_for_one = name.startswith(HANDLER_PAUSE) or not pace.limit or self._throttle.gap(name)
        ours.elsewhere = math.inf if others and is_for_one else others
        self._look_later(name)
        self._seen[name] = replace(ours)

    def _hold(self, name: str, host: SharedHost) -> None:
        if count := self._state(name).fetching:
            self._held[name] = host.slots[self._worker] = count
            self._looks.pop(name, None)
        else:
            self._held.pop(name, None)
            host.slots.pop(self._worker, None)

    def _look_later(self, name: str) -> None:
        if (state := self._state(name)).elsewhere:
            self._looks[name] = min(_LONGEST_LOOK, 2 * self._looks.get(name, _FIRST_LOOK / 2))
            state.elsewhere_until = time.monotonic() + self._looks[name]

    def _state(self, name: str) -> HostState:
        owner = self._handlers if name.startswith(HANDLER_PAUSE) else self._throttle
        return owner.state(name.removeprefix(HANDLER_PAUSE))
