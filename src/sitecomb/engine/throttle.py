"""How many requests each host gets, and how soon. It only keeps count, and never waits."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from msgspec import Struct

from sitecomb.model.policy import Policy
from sitecomb.model.stats import HostPace

TOTAL_AT_ONCE = 128
_FIRST_LIMIT, _TOP_LIMIT = 2, 8
_QUICK = 0.2
_EARLY_ANSWERS = 5
_FIRST_BACKOFF, _TOP_BACKOFF = 0.1, 5.0
_JITTER, _LEAST_JITTER = 0.08, 0.05  # of a gap; in seconds


class HostState(Struct):
    limit: float
    fetching: int = 0  # claimed, and not yet fetched
    sending: int = 0  # on the wire
    unfinished: int = 0  # claimed, and not yet committed
    crawl_delay: float = 0.0
    backoff: float = 0.0
    last_start: float = -math.inf
    last_unhurried: float = -math.inf
    paused_until: float = -math.inf
    halved_at: float = -math.inf
    early: list[float] = []
    elsewhere: float = 0  # the slots that other workers had when we last looked
    elsewhere_until: float = -math.inf  # when to look again


class Throttle:
    def __init__(
        self, concurrency: int | None, delay: float, clock: Callable[[], float], total: int | None = None
    ) -> None:
        self._floor = concurrency or _FIRST_LIMIT
        self.ceiling = concurrency or _TOP_LIMIT
        self._delay = delay
        self._clock = clock
        self._hosts: defaultdict[str, HostState] = defaultdict(partial(HostState, self._floor))
        self._total, self._fetching, self._unfinished = total or max(TOTAL_AT_ONCE, self.ceiling), 0, 0
        self._crowd = max(1, self._total // self._floor)
        self.good_until = math.inf  # after which other workers may have been given our slots

    @property
    def capacity(self) -> int:
        """How many more requests may be claimed in all."""
        return min(self._total - self._fetching, 2 * self._total - 1 - self._unfinished)

    def state(self, host: str) -> HostState:
        return self._hosts[host]

    def allowance(self, host: str, ignores_delay: bool = False) -> int:
        """How many requests may be claimed for the host now."""
        state = self._hosts[host]
        if self.wait(host, ignores_delay):
            return 0
        # With too few slots to go round, a host gets one until it has answered a page, so stalled ones hoard none.
        limit = 1 if len(state.early) < 2 and len(self._hosts) > self._crowd else int(state.limit)
        ours = limit - state.elsewhere if self.taken_for(host) else limit
        # Slow handlers hold fetching back too, which bounds memory and the work that a crash repeats.
        free = int(max(0, min(ours - state.fetching, 2 * limit - 1 - state.unfinished)))
        return min(free, int(state.fetching <= state.sending)) if self.gap(host, ignores_delay) else free

    def wait(self, host: str, ignores_delay: bool = False) -> float:
        """Seconds until the next request may be sent to the host."""
        state = self._hosts[host]
        ours = -math.inf if ignores_delay else state.last_unhurried + self._delay
        return max(
            0.0, max(state.paused_until, state.last_start + self.gap(host, ignores_delay=True), ours) - self._clock()
        )

    def taken_for(self, host: str) -> float:
        """Seconds for which we go on believing that other workers have slots of the host."""
        state = self._hosts[host]
        return max(0.0, state.elsewhere_until - self._clock()) if state.elsewhere else 0.0

    def pause_left(self, host: str) -> float:
        return max(0.0, self._hosts[host].paused_until - self._clock())

    def crawl_delay(self, host: str) -> float:
        return self._hosts[host].crawl_delay

    def gap(self, host: str, ignores_delay: bool = False) -> float:
        """With `hurried`, only the gap that the host itself asks for."""
        state = self._hosts[host]
        return max(0 if ignores_delay else self._delay, state.crawl_delay, state.backoff)

    def waits(self) -> dict[str, float]:
        """Those that the hosts themselves still ask for."""
        return {host: wait for host in self._hosts if (wait := self.wait(host, ignores_delay=True))}

    def slowest(self, count: int) -> list[HostPace]:
        asked = (host for host, state in self._hosts.items() if state.last_start > -math.inf or self.pause_left(host))
        hosts = heapq.nlargest(
            count, asked, key=lambda host: (self.pause_left(host) + self.gap(host), self._hosts[host].last_start)
        )
        return [HostPace(host, int(self._hosts[host].limit), self.gap(host), self.pause_left(host)) for host in hosts]

    def claimed(self, host: str, count: int) -> None:
        state = self._hosts[host]
        state.fetching += count
        state.unfinished += count
        self._fetching += count
        self._unfinished += count

    def fetched(self, host: str) -> None:
        self._hosts[host].fetching -= 1
        self._fetching -= 1

    def committed(self, host: str) -> None:
        self._hosts[host].unfinished -= 1
        self._unfinished -= 1

    def sending(self, host: str, ignores_delay: bool = False) -> float:
        """A request goes out. Returns the time, which `answered` and `overloaded` take back."""
        state = self._hosts[host]
        state.sending += 1
        state.last_start = self._clock()
        state.last_unhurried = state.last_unhurried if ignores_delay else state.last_start
        return state.last_start

    def sent(self, host: str) -> None:
        self._hosts[host].sending -= 1

    def answered(self, host: str, started: float) -> None:
        state = self._hosts[host]
        took = self._clock() - started
        if state.last_start == started:  # the server saw it a little later, and the gap is the server's
            state.last_start += min(took, gap := self.gap(host), max(_LEAST_JITTER, _JITTER * gap))
            state.last_unhurried = state.last_start if state.last_unhurried == started else state.last_unhurried
        state.backoff = state.backoff * 0.9 if state.backoff > _FIRST_BACKOFF / 4 else 0.0
        usual = sorted(state.early)[_EARLY_ANSWERS // 2] if len(state.early) == _EARLY_ANSWERS else 0.0
        if not usual:
            state.early = [*state.early, took][-_EARLY_ANSWERS:]
        if state.limit < self._floor or took < max(_QUICK, 2 * usual):
            state.limit = min(self.ceiling, state.limit + 1 / state.limit)
        else:
            state.limit = max(self._floor, state.limit - 1 / state.limit)

    def overloaded(self, host: str, started: float, back_off: bool = False) -> None:
        """A 429, a 503 or a time-out. With `back_off`, requests are spaced out as well."""
        state = self._hosts[host]
        if started < state.halved_at:  # it was sent at the old pace, which has been answered for
            return
        state.halved_at = self._clock()
        state.limit = max(1.0, state.limit / 2)
        if back_off:
            state.backoff = min(_TOP_BACKOFF, max(_FIRST_BACKOFF, 2 * state.backoff))

    def pause(self, host: str, seconds: float) -> None:
        state = self._hosts[host]
        state.paused_until = max(state.paused_until, self._clock() + seconds)

    def set_crawl_delay(self, host: str, seconds: float) -> None:
        state = self._hosts[host]
        state.crawl_delay = max(state.crawl_delay, seconds)  # its http and https origins may differ


class HandlerThrottle(Throttle):
    """The same sums for the handlers that have a gap of their own, with each in the place of a host."""

    def __init__(self, policies: Mapping[str, Policy], clock: Callable[[], float]) -> None:
        super().__init__(TOTAL_AT_ONCE, 0, clock)
        self.spaced = {name for name, policy in policies.items() if policy.interval}
        self.ignores_delay = {name for name, policy in policies.items() if policy.ignores_delay}
        for name in self.spaced:
            self.set_crawl_delay(name, policies[name].interval)
