"""One throttle's share of what all workers together may ask of a host."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from sitecomb.engine.frontier import HANDLER_PAUSE
from sitecomb.engine.throttle import HostState, Throttle
from sitecomb.model.cluster import Pace, SharedHost
from sitecomb.store.cluster import Cluster

# Seconds until a host that others had is asked for again.
_FIRST_LOOK = 0.005
_LONGEST_LOOK = 0.25


class Slots:
    """A request needs a slot of its host from its claim until it is fetched.

    Only one worker at a time crawls a host that has a delay, or has not answered yet. That worker's own throttle then
    keeps the delay exactly, however long after the claim a request goes out. A handler with a delay counts as a host.
    """

    def __init__(self, cluster: Cluster, worker: int, throttle: Throttle) -> None:
        self._cluster = cluster
        self._worker = worker
        self._throttle = throttle
        self._held: dict[str, int] = {}
        self._last_shared: dict[str, HostState] = {}
        self._look_intervals: dict[str, float] = {}

    @property
    def has_spare(self) -> bool:
        """Whether this worker holds more slots than it needs."""
        return bool(self._spare())

    def free_spare(self) -> None:
        """Give back the slots that this worker no longer needs."""
        if self.has_spare:
            with self.sharing(()):
                pass

    @contextmanager
    def sharing(self, hosts: Iterable[str]) -> Iterator[set[str]]:
        """Bring the throttle up to date, and yield the hosts that may be claimed for.

        On exit, hold the slots in use.
        """
        wanted = set(hosts)
        spaced = {HANDLER_PAUSE + name for name in self._throttle.handlers.spaced} if wanted else set()
        asked_at = time.monotonic()
        with self._cluster.holding(wanted | spaced | self._spare()) as (now, shared):
            # A time that is converted between our clock and the database's errs on the late side, both ways.
            ahead = now - asked_at
            behind = time.monotonic() - now
            for name, host in shared.items():
                self._merge_into_shared(name, host.pace, ahead)
                self._adopt_shared(name, host, behind)
            for name in (wanted | spaced) - shared.keys():  # another worker is looking at it
                self._state(name).elsewhere = math.inf
                self._look_later(name)

            yield wanted & shared.keys()
            for name, host in shared.items():
                self._hold(name, host)

    def _spare(self) -> set[str]:
        return {name for name, count in self._held.items() if count != self._state(name).fetching}

    def _merge_into_shared(self, name: str, pace: Pace, ahead: float) -> None:
        """Add to the shared pace what this worker has learnt since it last did."""
        ours = self._state(name)
        ceiling = self._throttle.ceiling
        if pace.ceiling != ceiling:
            pace.limit = 0
            pace.ceiling = ceiling
        pace.crawl_delay = max(pace.crawl_delay, ours.crawl_delay)
        before = self._last_shared.get(name)
        if before is None:
            return

        if ours.last_start != before.last_start:
            pace.last_start = max(pace.last_start, ours.last_start + ahead)
        if ours.last_delayed_start != before.last_delayed_start:
            pace.last_delayed_start = max(pace.last_delayed_start, ours.last_delayed_start + ahead)
        has_slowed_most = ours.backoff.delay > max(before.backoff.delay, pace.backoff.delay)
        if has_slowed_most or pace.backoff == before.backoff:  # or else another worker has newer news
            pace.backoff = ours.backoff.copy()

        if not pace.limit:
            # By the end of a request, the host's robots.txt has been read.
            has_ended_one = ours.early_times and ours.fetching < self._held.get(name, 0)
            pace.limit = ours.limit if has_ended_one else 0
        elif ours.limit < before.limit:
            pace.limit = min(pace.limit, ours.limit)
        else:
            pace.limit = min(ceiling, pace.limit + ours.limit - before.limit)

    def _adopt_shared(self, name: str, host: SharedHost, behind: float) -> None:
        """Make the shared pace this worker's own."""
        ours = self._state(name)
        pace = host.pace
        ours.limit = pace.limit or ours.limit
        ours.crawl_delay = pace.crawl_delay
        ours.backoff = pace.backoff.copy()
        ours.paused_until = max(ours.paused_until, host.paused_until + behind)
        if self._worker not in host.slots:  # otherwise no other worker has sent a delayed request since
            if pace.last_start:
                ours.last_start = max(ours.last_start, pace.last_start + behind)
            ours.last_delayed_start = max(ours.last_delayed_start, pace.last_delayed_start + behind)

        others = sum(host.slots.values()) - host.slots.get(self._worker, 0)
        is_for_one_worker = name.startswith(HANDLER_PAUSE) or not pace.limit or self._throttle.delay(name)
        ours.elsewhere = math.inf if others and is_for_one_worker else others
        self._look_later(name)
        self._last_shared[name] = replace(ours, backoff=ours.backoff.copy())

    def _hold(self, name: str, host: SharedHost) -> None:
        if count := self._state(name).fetching:
            self._held[name] = count
            host.slots[self._worker] = count
            self._look_intervals.pop(name, None)
        else:
            self._held.pop(name, None)
            host.slots.pop(self._worker, None)

    def _look_later(self, name: str) -> None:
        state = self._state(name)
        if state.elsewhere:
            interval = min(_LONGEST_LOOK, 2 * self._look_intervals.get(name, _FIRST_LOOK / 2))
            self._look_intervals[name] = interval
            state.elsewhere_until = time.monotonic() + interval

    def _state(self, name: str) -> HostState:
        throttle = self._throttle.handlers if name.startswith(HANDLER_PAUSE) else self._throttle
        return throttle.state(name.removeprefix(HANDLER_PAUSE))
