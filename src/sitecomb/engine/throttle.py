"""How many requests each host gets, and how soon. The throttle only keeps count, and never waits."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial

from msgspec import Struct, field

from sitecomb.model.backoff import Backoff
from sitecomb.model.request import Policy
from sitecomb.model.stats import HostPace

TOTAL_AT_ONCE = 128
_FIRST_LIMIT = 2
_HIGHEST_LIMIT = 8
_QUICK = 0.2  # seconds. An answer within this time always lets the limit grow
_EARLY_ANSWERS = 5  # the median of this many first answers is the host's usual time
_RECENT = 30.0  # seconds. A host that has not been asked for this long no longer counts as slowed
_JITTER = 0.08  # as a fraction of the delay
_LEAST_JITTER = 0.05  # seconds
_BACKOFF_JITTER = 0.008  # seconds. More would keep the rate well under a limit
_LEFT_ALONE_SECONDS = 24 * 3600.0


class HostState(Struct):
    """What the throttle knows of one host. Times are by its clock."""

    limit: float  # how many requests may be made at once
    fetching: int = 0  # claimed, and not yet fetched
    sending: int = 0  # on the wire
    unfinished: int = 0  # claimed, and not yet committed
    crawl_delay: float = 0.0
    backoff: Backoff = field(default_factory=Backoff)
    last_start: float = -math.inf
    last_delayed_start: float = -math.inf  # the last start of a request that keeps the run's own delay
    paused_until: float = -math.inf
    slowed_at: float = -math.inf
    is_held: bool = False  # it is down, and only probes go to it
    is_overdue: bool = False  # it has been held for too long to keep the process waiting
    early_times: list[float] = []
    elsewhere: float = 0  # the slots that other workers had when we last looked
    elsewhere_until: float = -math.inf  # when to look again


class Throttle:
    """A request is `claimed`, then `sending`, `answered`, `rejected` or `failed`, `ended`, `fetched`, `committed`.

    With `ignores_delay`, a request keeps only the delay that its host asks for, and not the run's own.
    """

    def __init__(
        self,
        concurrency: int | None,
        delay: float,
        clock: Callable[[], float],
        total: int | None = None,
        policies: Mapping[str, Policy] | None = None,
    ) -> None:
        self.ceiling = concurrency or _HIGHEST_LIMIT
        self.good_until = math.inf  # after this time, other workers may have been given our slots
        self._floor = concurrency or _FIRST_LIMIT
        self._delay = delay
        self._clock = clock
        self._policies = policies or {}
        self._hosts: defaultdict[str, HostState] = defaultdict(partial(HostState, self._floor))
        self._total = total or max(TOTAL_AT_ONCE, self.ceiling)
        self._most_hosts_served = max(1, self._total // self._floor)
        self._backed_off: set[str] = set()
        self._fetching = 0
        self._unfinished = 0

    @cached_property
    def handlers(self) -> "HandlerThrottle":
        """The throttle for the handlers that have a delay of their own."""
        return HandlerThrottle(self._policies, self._clock)

    @property
    def capacity(self) -> int:
        """How many more requests may be claimed in all."""
        return min(self._total - self._fetching, 2 * self._total - 1 - self._unfinished)

    def state(self, host: str) -> HostState:
        """The host's live state, which the cluster merges with what other workers know."""
        return self._hosts[host]

    def allowance(self, host: str, ignores_delay: bool = False) -> int:
        """How many requests may be claimed for the host now."""
        state = self._hosts[host]
        if state.is_held or self.wait(host, ignores_delay):
            return 0
        # With too few slots to go round, a host gets one until it has answered a page, so stalled ones hoard none.
        is_on_trial = len(state.early_times) < 2 and len(self._hosts) > self._most_hosts_served
        limit = 1 if is_on_trial else int(state.limit)
        ours = limit - state.elsewhere if self.taken_for(host) else limit
        # Slow handlers hold fetching back too, which bounds memory and the work that a crash repeats.
        free = int(max(0, min(ours - state.fetching, 2 * limit - 1 - state.unfinished)))
        if self.delay(host, ignores_delay):
            is_one_waiting = state.fetching > state.sending
            return 0 if is_one_waiting else min(free, 1)
        return free

    def may_send(self, host: str, ignores_delay: bool) -> bool:
        """Whether a request that has been claimed may go out at once."""
        is_ready = not (self._hosts[host].is_held or self.wait(host, ignores_delay))
        return is_ready and self._clock() <= self.good_until

    def wait(self, host: str, ignores_delay: bool = False) -> float:
        """Seconds until the next request may be sent to the host."""
        state = self._hosts[host]
        ready_at = max(state.paused_until, state.last_start + max(state.crawl_delay, state.backoff.delay))
        if not ignores_delay:
            ready_at = max(ready_at, state.last_delayed_start + self._delay)
        return max(0.0, ready_at - self._clock())

    def taken_for(self, host: str) -> float:
        """Seconds for which we go on believing that other workers have slots of the host."""
        state = self._hosts[host]
        return max(0.0, state.elsewhere_until - self._clock()) if state.elsewhere else 0.0

    def pause_left(self, host: str) -> float:
        """Seconds until the host's pause is over."""
        return max(0.0, self._hosts[host].paused_until - self._clock())

    def is_out_of_reach(self, host: str, seconds: float) -> bool:
        """Whether the host is paused for longer than this, or has been down for too long."""
        return self.pause_left(host) > seconds or self._hosts[host].is_overdue

    def crawl_delay(self, host: str) -> float:
        """The Crawl-delay that the host's robots.txt asks for."""
        return self._hosts[host].crawl_delay

    def delay(self, host: str, ignores_delay: bool = False) -> float:
        """The least time between two requests to the host."""
        state = self._hosts[host]
        return max(0 if ignores_delay else self._delay, state.crawl_delay, state.backoff.delay)

    def waits(self) -> dict[str, float]:
        """The waits that the hosts themselves still ask for."""
        waits = {host: self.wait(host, ignores_delay=True) for host in self._hosts}
        return {host: wait for host, wait in waits.items() if wait}

    def slowest(self, count: int) -> list[HostPace]:
        """The pace of the `count` hosts with the longest waits, among hosts that have been asked or paused."""

        def slowness(host: str) -> tuple[float, float]:
            return self.pause_left(host) + self.delay(host), self._hosts[host].last_start

        asked = (host for host, state in self._hosts.items() if state.last_start > -math.inf or self.pause_left(host))
        hosts = heapq.nlargest(count, asked, key=slowness)
        return [HostPace(host, int(self._hosts[host].limit), self.delay(host), self.pause_left(host)) for host in hosts]

    def slowed(self) -> dict[str, Backoff]:
        """The hosts that their errors are slowing down, each with its back-off."""
        recently = self._clock() - _RECENT
        for host in list(self._backed_off):
            state = self._hosts[host]
            if not state.backoff.delay or state.last_start < recently:
                self._backed_off.remove(host)
        return {host: self._hosts[host].backoff for host in self._backed_off}

    @contextmanager
    def extra_slot(self, host: str) -> Iterator[None]:
        """Count a request that is not in the queue, so that other workers leave room for it."""
        self.claimed(host, 1)
        try:
            yield
        finally:
            self.fetched(host)
            self.committed(host)

    def claimed(self, host: str, count: int) -> None:
        """Note that `count` requests have been leased."""
        state = self._hosts[host]
        state.fetching += count
        state.unfinished += count
        self._fetching += count
        self._unfinished += count

    def sending(self, host: str, ignores_delay: bool = False) -> float:
        """Note that a request goes out. Returns the time, to be passed on with the result."""
        state = self._hosts[host]
        state.sending += 1
        state.last_start = self._clock()
        if not ignores_delay:
            state.last_delayed_start = state.last_start
        return state.last_start

    def answered(self, host: str, started: float) -> None:
        """An answer has begun. The limit grows while answers are quick, and shrinks while they are slow."""
        state = self._hosts[host]
        took = self._clock() - started
        if state.last_start == started:  # the server saw it a little later, and the delay is the server's
            delay = max(self._delay, state.crawl_delay)
            jitter = min(delay, max(_LEAST_JITTER, _JITTER * delay))
            state.last_start += min(took, max(jitter, min(state.backoff.delay / 2, _BACKOFF_JITTER)))
            if state.last_delayed_start == started:
                state.last_delayed_start = state.last_start
        if started >= state.slowed_at:
            state.backoff.answered()

        knows_usual = len(state.early_times) == _EARLY_ANSWERS
        usual = sorted(state.early_times)[_EARLY_ANSWERS // 2] if knows_usual else 0.0
        if not usual:
            state.early_times = [*state.early_times, took][-_EARLY_ANSWERS:]
        if state.limit < self._floor or took < max(_QUICK, 2 * usual):
            state.limit = min(self.ceiling, state.limit + 1 / state.limit)
        else:
            state.limit = max(self._floor, state.limit - 1 / state.limit)

    def rejected(self, host: str, started: float) -> None:
        """A 429 or a 503 spaces requests out. It halves the limit too, unless the rate has settled."""
        state = self._hosts[host]
        if self._slow_down(host, started, halves=not state.backoff.ration.is_settled):
            state.backoff.ration.rejected()

    def failed(self, host: str, started: float) -> None:
        """Any other 5xx, a time-out or a broken connection halves the limit, and spaces requests out."""
        state = self._hosts[host]
        if self._slow_down(host, started):
            state.backoff.failed(usual_gap=min(state.early_times, default=0) / state.limit)

    def _slow_down(self, host: str, started: float, halves: bool = True) -> bool:
        """Note an error. Returns False if its request was sent before the last one was noted, and so is old news."""
        state = self._hosts[host]
        if started < state.slowed_at:
            return False
        state.slowed_at = self._clock()
        if halves:
            state.limit = max(1.0, state.limit / 2)
        self._backed_off.add(host)
        return True

    def ended(self, host: str) -> None:
        """Note that a request is off the wire."""
        self._hosts[host].sending -= 1

    def fetched(self, host: str) -> None:
        """Free the slot of a request that has been fetched."""
        self._hosts[host].fetching -= 1
        self._fetching -= 1

    def committed(self, host: str) -> None:
        """Note that a request's outcome has been stored."""
        self._hosts[host].unfinished -= 1
        self._unfinished -= 1

    def pause(self, host: str, seconds: float) -> None:
        """Send the host nothing for at least this long."""
        state = self._hosts[host]
        state.paused_until = max(state.paused_until, self._clock() + seconds)

    def leave_alone(self, host: str) -> None:
        """Send the host nothing more. Its requests stay queued, so the run is left to be resumed."""
        self.pause(host, _LEFT_ALONE_SECONDS)

    def hold(self, host: str, is_overdue: bool = False) -> None:
        """Let no request be claimed for a host that is down. If it `is_overdue`, the process may end without it."""
        state = self._hosts[host]
        state.is_held = True
        state.is_overdue = is_overdue
        state.backoff.discount_outage()

    def release(self, host: str) -> None:
        """Let a host that was held be crawled again."""
        state = self._hosts[host]
        state.is_held = False
        state.is_overdue = False

    def set_crawl_delay(self, host: str, seconds: float) -> None:
        """Raise the host's Crawl-delay. The longest holds, since a host's http and https origins may differ."""
        state = self._hosts[host]
        state.crawl_delay = max(state.crawl_delay, seconds)


class HandlerThrottle(Throttle):
    """Paces the handlers that have a delay of their own, by treating each handler as a host."""

    def __init__(self, policies: Mapping[str, Policy], clock: Callable[[], float]) -> None:
        super().__init__(TOTAL_AT_ONCE, 0, clock)
        self.spaced = {name for name, policy in policies.items() if policy.interval}
        self.ignoring_delay = {name for name, policy in policies.items() if policy.ignores_delay}
        for name in self.spaced:
            self.set_crawl_delay(name, policies[name].interval)
