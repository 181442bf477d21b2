"""Which requests to claim next, and when the run is over. Hosts come first, URLs second."""

import math
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from sitecomb.engine.queues import Lanes, Queues
from sitecomb.engine.redirects import reopen_loops
from sitecomb.engine.throttle import HandlerThrottle, Throttle
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest, QueueType, State
from sitecomb.model.run import Run, RunState
from sitecomb.model.urls import host_of
from sitecomb.store.store import Store
from sitecomb.store.values import Backlog, Want

HANDLER_PAUSE = "handler "  # before its name, where the pause of a host has that host

_SITEMAPS_AT_ONCE = 4
_IN_TURN = (QueueType.CALL, QueueType.BEGUN, QueueType.NEW, QueueType.CHECK)
COUNTED = frozenset(
    {QueueType.BEGUN, QueueType.CHECK, QueueType.CALL}
)  # the lanes that go on when the page limit is reached
_CHECK_PATIENCE = 120.0  # links stay unchecked on a host that asks for more waiting than this
_SHORT_PAUSE = 5.0
_LONGEST_PAUSE = 15 * 60.0  # with nothing else to do, a longer one ends the process and not the run


class Frontier:
    def __init__(
        self,
        store: Store,
        run: Run,
        throttle: Throttle,
        handlers: HandlerThrottle,
        on_add: Callable[[], None],
    ) -> None:
        self._store, self._run, self._throttle, self._handlers, self._on_add = store, run.id, throttle, handlers, on_add
        self._is_spider, self._until = run.job.is_spider, run.settings.until
        self._page_limit = run.settings.max_pages
        self._budget = math.inf  # what is left of it
        # Under a depth limit a level is finished before the next, so each page gets its shortest route.
        self._level = None if run.job.max_depth is None else 0
        self._dates_first = run.settings.changed_only
        self._queue_types = (
            set(QueueType) if run.settings.checks else set(QueueType) - {QueueType.CHECK}
        )  # an audit may have left some
        self._checked: Counter[str] = Counter()
        self._queues = Queues(throttle, handlers)
        self._due: dict[QueueType, float] = {}
        self._pages_out = 0
        self._sitemaps_out: Counter[str] = Counter()
        self._pages_turn: set[str] = set()  # hosts whose last claim was a sitemap
        self._unchecked = False  # whether `_queues` may have fallen out of step with the store
        self._elsewhere: set[QueueType] = set()  # the lanes in which other workers hold leases
        for name, end in store.hosts.paused(time.time()).items():
            owner = handlers if name.startswith(HANDLER_PAUSE) else throttle
            owner.pause(name.removeprefix(HANDLER_PAUSE), end - time.time())
        self._refresh()

    def add(self, new_requests: Sequence[NewRequest], scope_roots: Sequence[str] = ()) -> int:
        """Returns how many were queued."""
        queued = self._store.add(self._run, new_requests, scope_roots)
        self._expect(new_requests)
        self._on_add()
        return queued

    def publish(self, news: ClusterEvent) -> None:
        """To the run's other workers, before the commit that relies on it. A lone process has none."""

    def open_messages(self) -> bool:
        """Queue a call for each new message. Returns whether there were any."""
        new_requests = self._store.state.open_messages(self._run)
        self._expect(new_requests)
        return bool(new_requests)

    def keep_pace(self) -> None:
        """Store the gaps that are still running, since a spider's next run may begin at once."""
        for host, wait in self._throttle.waits().items():
            if wait < _LONGEST_PAUSE:
                self._store.hosts.pause(host, time.time() + wait)
        for name, wait in self._handlers.waits().items():
            self._store.hosts.pause(HANDLER_PAUSE + name, time.time() + wait)

    def requeue(self, which: Callable[..., int], *arguments: object) -> int:
        """By a method of `store.requeue`. Returns how many."""
        count = which(self._run, *arguments)
        self._refresh()
        return count

    def claim(self) -> list[Lease]:
        if self._due and min(self._due.values()) <= time.time():
            self._refresh()
        leases: list[Lease] = []
        while True:
            while wants := self._wants():
                leases += self._lease(wants)
            if self._pages_out or self._sitemaps_out:
                return leases
            if self._unchecked:  # a host is not worth waiting for unless the store has something for it
                self._queues.clear()
                self._unchecked = False
                self._refresh()
            elif not self._go_deeper():
                return leases

    def commit(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Returns those that the store accepted."""
        receipt = self._store.commit(self._run, outcomes, reopen_loops)
        self._unchecked = True
        for outcome in outcomes:
            lease = outcome.lease
            self._throttle.committed(lease.host)
            if lease.request.handler in self._handlers.spaced:
                self._handlers.committed(lease.request.handler)
            if lease.queue_type is QueueType.SITEMAP:
                self._sitemaps_out -= Counter([lease.host])
            else:
                self._pages_out -= 1
                self._budget += lease.queue_type is QueueType.NEW and not outcome.tried
        for outcome in receipt.accepted:
            lease = outcome.lease
            self._expect(outcome.new_requests)
            if outcome.state is State.QUEUED and self._takes(lease.request.handler):
                self._queues.add(lease.host, lease.queue_type, lease.request.handler)
            elif outcome.due:
                queue_type = QueueType.BEGUN if lease.queue_type is QueueType.NEW else lease.queue_type
                self._due[queue_type] = min(outcome.due, self._due.get(queue_type, math.inf))
        return receipt.accepted

    def ending(self) -> RunState | None:
        """The state that the run is left in, once there is nothing more to do now."""
        if self._pages_out:
            return None
        waiting, due = dict(self._awaited()), {} if self._hands_on() else self._due
        if not (waiting or due or self._sitemaps_out):
            return RunState.FINISHED
        if self._budget <= 0:  # only what was counted already goes on
            waiting = {
                host: queue_types for host, queue_types in waiting.items() if not COUNTED.isdisjoint(queue_types)
            }
            if not COUNTED.isdisjoint(due):
                return None
            if not waiting:
                return RunState.LIMITED
        elif self._sitemaps_out or due:
            return None
        # A spider does not keep its next tick waiting for one host's pause.
        longest = _LONGEST_PAUSE if self._until is None else max(_SHORT_PAUSE, self._until - time.time())
        return RunState.UNFINISHED if all(self._throttle.pause_left(host) > longest for host in waiting) else None

    def patience(self) -> float | None:
        """Seconds until the mere passing of time may let a request start."""
        waits = [due - time.time() for due in self._due.values()]
        if self._throttle.capacity > 0:
            waits += [wait for host, _ in self._queues for wait in self._queues.waits(host)]
            waits += [0] * bool(self._wants())  # a pause has ended just after the claim
        return max(0.001, min(waits)) if waits else None

    def _lease(self, wants: list[Want]) -> list[Lease]:
        leases = []
        for want, claimed in zip(wants, self._store.claim(self._run, wants, self._page_limit), strict=True):
            self._note_claim(want, claimed)
            leases += claimed
        return leases

    def _go_deeper(self) -> bool:
        """Under a depth limit: to the level that other workers are on, or to the next once all else is done."""
        if self._level is None or any(self._awaited()):
            return False
        backlog = self._refresh(with_level=True)
        has_retries = self._due and not self._hands_on()
        has_others = any(queue_types.keys() != {QueueType.NEW} for _, queue_types in self._awaited())
        if (backlog.level or 0) <= self._level or ((has_retries or has_others) and not backlog.elsewhere):
            return False
        self._level = backlog.level
        return True

    def _wants(self, among: Container[str] | None = None) -> list[Want]:
        wants: list[Want] = []
        capacity, budget, hold, offered = self._throttle.capacity, self._budget, self._holds_pages(), set[str]()
        for host, queue_types in self._queues:
            if capacity <= 0:
                break
            if among is not None and host not in among:
                continue
            if want := self._want(host, queue_types, capacity, 0 if hold else budget, offered):
                wants.append(want)
                offered.update(want.handlers)
                capacity -= want.count
                budget -= want.count if want.queue_type is QueueType.NEW else 0
        return wants

    def _want(self, host: str, queue_types: Lanes, capacity: int, budget: float, offered: set[str]) -> Want | None:
        pages = None
        for queue_type in _IN_TURN:
            most = int(min(capacity, budget)) if queue_type is QueueType.NEW else capacity
            if queue_type in queue_types and most > 0 and (pages := self._queues.want(host, queue_type, most, offered)):
                pages.max_depth = self._level if queue_type is QueueType.NEW else None
                break
        if QueueType.SITEMAP in queue_types and self._budget > 0:
            # While pages wait too, sitemaps are read one at a time and take turns with them.
            reading = self._sitemaps_out[host]
            if (not reading and host not in self._pages_turn) if pages else reading < _SITEMAPS_AT_ONCE:
                return self._queues.want(host, QueueType.SITEMAP, 1, offered) or pages
        return pages

    def _note_claim(self, want: Want, leases: list[Lease]) -> None:
        host, count = want.host, len(leases)
        self._queues.claimed(want, leases)
        if not count:
            return
        if want.queue_type is QueueType.SITEMAP:
            self._sitemaps_out[host] += count
            self._pages_turn.add(host)
        else:
            self._pages_out += count
            self._pages_turn.discard(host)
            if want.queue_type is QueueType.CHECK:
                self._checked[host] += count
            self._budget -= count if want.queue_type is QueueType.NEW else 0

    def _hands_on(self) -> bool:
        """Whether a spider's retries are better left to its next run."""
        if not (self._is_spider and self._due):
            return False
        now = time.time()
        return max(now, min(self._due.values())) >= (self._until or now + _LONGEST_PAUSE)

    def _expect(self, new_requests: Iterable[NewRequest]) -> None:
        for new in new_requests:
            queue_type = new.queue_type
            too_soon = queue_type is QueueType.NEW and self._level is not None and new.request.depth > self._level
            if not new.reason and not too_soon and self._takes(new.request.handler):
                self._queues.add(host_of(new.request.url), queue_type, new.request.handler)

    def _takes(self, handler: str) -> bool:
        """A lone process takes every request, and fails those whose handler is gone."""
        return True

    def _refresh(self, with_level: bool = False) -> Backlog:
        backlog = self._store.backlog(self._run, time.time(), with_level)
        self._due = {queue_type: due for queue_type, due in backlog.due.items() if queue_type in self._queue_types}
        self._budget, self._elsewhere = (self._page_limit or math.inf) - backlog.spent, backlog.elsewhere
        for host, queue_type, handler in backlog.ready:
            if queue_type in self._queue_types and self._takes(handler):
                self._queues.add(host, queue_type, handler)
        return backlog

    def _holds_pages(self) -> bool:
        """Whether new pages wait for the sitemaps, so as to have their dates."""
        if not self._dates_first:
            return False
        hosts = (host for host, queue_types in self._queues if QueueType.SITEMAP in queue_types)
        is_near = (self._throttle.pause_left(host) <= _LONGEST_PAUSE for host in hosts)
        return bool(self._sitemaps_out) or QueueType.SITEMAP in (*self._due, *self._elsewhere) or any(is_near)

    def _awaited(self) -> Iterator[tuple[str, Lanes]]:
        for host, queue_types in self._queues:
            asked = max(self._throttle.pause_left(host), self._throttle.crawl_delay(host) * self._checked[host])
            if queue_types.keys() != {QueueType.CHECK} or asked <= _CHECK_PATIENCE:
                yield host, queue_types
