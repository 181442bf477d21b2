"""Which requests to claim next, and when the run is over. Hosts come first, URLs second."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from sitecomb.engine.plan import Plan
from sitecomb.engine.queues import HostQueues, Queues
from sitecomb.engine.redirects import reopen_loops
from sitecomb.engine.throttle import Throttle
from sitecomb.model.errors import StoreError
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest, QueueType, State
from sitecomb.model.run import Run, RunState
from sitecomb.model.urls import host_of
from sitecomb.store.store import Store
from sitecomb.store.values import Backlog, Want

Event = TypeVar("Event", bound=Struct)

HANDLER_PAUSE = "handler "  # a handler's pause is stored like a host's, under this prefix and its name
UNLIMITED = frozenset({QueueType.BEGUN, QueueType.CHECK, QueueType.CALL})  # these go on at the page limit
LONGEST_PAUSE = 15 * 60.0  # if only longer pauses remain, the process ends and leaves the run unfinished
_SHORT_PAUSE = 5.0
_CHECK_PATIENCE = 120.0  # links stay unchecked on a host that asks for more waiting than this
_SITEMAPS_AT_ONCE = 4
_CLAIM_ORDER = (QueueType.CALL, QueueType.BEGUN, QueueType.NEW, QueueType.CHECK)


class Frontier:
    """The run's queue as one process sees it. The requests are in the store, and this knows which queues hold any.

    `ClusterFrontier` is the same for a run that several workers share.
    """

    is_coordinator = True  # whether this worker does what must be done once, such as opening messages
    was_frozen = False  # whether other workers may have taken this one for dead

    def __init__(self, plan: Plan, store: Store, run: Run) -> None:
        settings = run.settings
        policies = {name: handler.policy for name, handler in plan.handlers.items()}
        total = plan.options.total_concurrency
        self.throttle = Throttle(settings.concurrency, settings.delay, time.monotonic, total, policies)
        self.changed = asyncio.Event()  # set when something may have become claimable
        self._store = store
        self._run = run.id
        self._is_spider = run.job.is_spider
        self._next_run_at = settings.until
        self._dates_first = settings.changed_only
        self._page_limit = settings.max_pages
        # An audit may have left some checks, which are not for a run that asks for none.
        self._queue_types = set(QueueType) if settings.checks else set(QueueType) - {QueueType.CHECK}

        self._queues = Queues(self.throttle)
        self._may_be_stale = False  # whether `_queues` may have fallen out of step with the store
        self._due: dict[QueueType, float] = {}  # when the next delayed request of each type is ready
        self._elsewhere: set[QueueType] = set()  # the types of which other workers hold leases
        self._budget = math.inf  # what is left of the page limit
        # Under a depth limit a level is finished before the next, so each page gets its shortest route.
        self._level = None if run.job.max_depth is None else 0
        self._pages_out = 0
        self._sitemaps_out: Counter[str] = Counter()
        self._checks_made: Counter[str] = Counter()
        self._pages_turn: set[str] = set()  # hosts whose last claim was a sitemap
        self._must_stay_unfinished = False

        self._restore_pauses()
        self._refresh()

    def add(self, new_requests: Sequence[NewRequest], scope_roots: Sequence[str] = ()) -> int:
        """Store requests, and roots of the scope. Returns how many were queued."""
        queued = self._store.add(self._run, new_requests, scope_roots)
        self.expect(new_requests)
        self.changed.set()
        return queued

    def expect(self, new_requests: Iterable[NewRequest]) -> None:
        """Note requests that have just been stored."""
        for new in new_requests:
            queue_type = new.queue_type
            is_too_soon = queue_type is QueueType.NEW and self._level is not None and new.request.depth > self._level
            if not new.reason and not is_too_soon and self._takes(new.request.handler):
                self._queues.add(host_of(new.request.url), queue_type, new.request.handler)

    def requeue(self, which: Callable[..., int], *arguments: object) -> int:
        """Give requests another turn, by a method of `store.requeue`. Returns how many."""
        count = which(self._run, *arguments)
        self._refresh()
        return count

    def claim(self) -> list[Lease]:
        """Lease all that may start now."""
        if self._due and min(self._due.values()) <= time.time():
            self._refresh()
        leases: list[Lease] = []
        while True:
            while wants := self._wants():
                leases += self._lease(wants)
            if self._pages_out or self._sitemaps_out:
                return leases
            if self._may_be_stale:  # a host is not worth waiting for unless the store has something for it
                self._reload()
            elif not self._go_deeper():
                return leases

    def fetched(self, lease: Lease) -> None:
        """Free the slot of a request that has been fetched."""
        self.throttle.fetched(lease.host)
        if lease.request.handler in self.throttle.handlers.spaced:
            self.throttle.handlers.fetched(lease.request.handler)
        self.changed.set()

    def commit(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Store outcomes. Returns those that the store accepted, because their leases still held."""
        receipt = self._store.commit(self._run, outcomes, reopen_loops)
        self._may_be_stale = True
        for outcome in outcomes:
            self._note_end(outcome)
        for outcome in receipt.accepted:
            self.expect(outcome.new_requests)
            self._note_retry(outcome)
        return receipt.accepted

    def leave_unfinished(self) -> None:
        """Make the run end as unfinished, however little is left, so that it can be resumed."""
        self._must_stay_unfinished = True

    def ending(self) -> RunState | None:
        """The state to leave the run in, or None while there is more to do."""
        ending = None if self._pages_out else self._ending()
        return RunState.UNFINISHED if ending and self._must_stay_unfinished else ending

    def seconds_to_wait(self) -> float | None:
        """Seconds until the mere passing of time may let a request start."""
        waits = [due - time.time() for due in self._due.values()]
        if self.throttle.capacity > 0:
            waits += [wait for host, _ in self._queues for wait in self._queues.waits(host)]
            if self._wants():  # a pause has ended just after the claim
                waits.append(0)
        return max(0.001, min(waits)) if waits else None

    # Methods that matter only with several workers. `ClusterFrontier` overrides them.

    def heartbeat(self) -> None:
        """Show other workers that this one is alive."""

    def publish(self, event: Struct) -> None:
        """Send an event to the other workers. Call this before the commit that relies on the event."""

    def subscribe(self, kind: type[Event], apply: Callable[[Event], object]) -> None:
        """Call `apply` with each event of this kind that another worker publishes."""

    def leave_to_others(self, handler: str, error: StoreError) -> None:
        """Take no more requests of a handler that this worker cannot serve. With no others, the error is raised."""
        raise error

    def close(self) -> None:
        """Release what the frontier holds, after the last commit."""

    def _takes(self, handler: str) -> bool:
        """Whether this worker takes a handler's requests. A lone process takes all, and fails those with no handler."""
        return True

    def _lease(self, wants: list[Want]) -> list[Lease]:
        leases = []
        for want, claimed in zip(wants, self._store.claim(self._run, wants, self._page_limit), strict=True):
            self._note_claim(want, claimed)
            leases += claimed
        return leases

    def _refresh(self, with_level: bool = False) -> Backlog:
        backlog = self._store.backlog(self._run, time.time(), with_level)
        self._due = {queue_type: due for queue_type, due in backlog.due.items() if queue_type in self._queue_types}
        self._budget = (self._page_limit or math.inf) - backlog.spent
        self._elsewhere = backlog.elsewhere
        for host, queue_type, handler in backlog.ready:
            if queue_type in self._queue_types and self._takes(handler):
                self._queues.add(host, queue_type, handler)
        return backlog

    def _reload(self) -> None:
        self._queues.clear()
        self._may_be_stale = False
        self._refresh()

    def _restore_pauses(self) -> None:
        for name, end in self._store.hosts.paused(time.time()).items():
            throttle = self.throttle.handlers if name.startswith(HANDLER_PAUSE) else self.throttle
            throttle.pause(name.removeprefix(HANDLER_PAUSE), end - time.time())

    # What to claim.

    def _wants(self, among: Container[str] | None = None) -> list[Want]:
        """What to ask the store for now: at most one queue type for each host that is ready."""
        wants: list[Want] = []
        capacity = self.throttle.capacity
        budget = 0 if self._pages_wait_for_dates() else self._budget
        offered: set[str] = set()
        for host, queues in self._queues:
            if capacity <= 0:
                break
            if among is not None and host not in among:
                continue
            if want := self._want(host, queues, capacity, budget, offered):
                wants.append(want)
                offered.update(want.handlers)
                capacity -= want.count
                if want.queue_type is QueueType.NEW:
                    budget -= want.count
        return wants

    def _want(self, host: str, queues: HostQueues, capacity: int, budget: float, offered: set[str]) -> Want | None:
        pages = None
        for queue_type in _CLAIM_ORDER:
            most = int(min(capacity, budget)) if queue_type is QueueType.NEW else capacity
            if queue_type in queues and most > 0:
                pages = self._queues.want(host, queue_type, most, offered)
            if pages:
                pages.max_depth = self._level if queue_type is QueueType.NEW else None
                break
        if QueueType.SITEMAP in queues and self._budget > 0 and self._is_sitemaps_turn(host, pages is not None):
            return self._queues.want(host, QueueType.SITEMAP, 1, offered) or pages
        return pages

    def _is_sitemaps_turn(self, host: str, do_pages_wait: bool) -> bool:
        """While pages wait too, sitemaps are read one at a time and take turns with them."""
        reading = self._sitemaps_out[host]
        if do_pages_wait:
            return not reading and host not in self._pages_turn
        return reading < _SITEMAPS_AT_ONCE

    def _pages_wait_for_dates(self) -> bool:
        """Whether new pages wait for the sitemaps, so as to have their dates."""
        if not self._dates_first:
            return False
        if self._sitemaps_out or QueueType.SITEMAP in (*self._due, *self._elsewhere):
            return True
        hosts = (host for host, queues in self._queues if QueueType.SITEMAP in queues)
        return not all(self.throttle.is_out_of_reach(host, LONGEST_PAUSE) for host in hosts)

    def _go_deeper(self) -> bool:
        """Under a depth limit: go to the level that other workers are on, or to the next once all else is done."""
        if self._level is None or any(self._hosts_worth_waiting_for()):
            return False
        backlog = self._refresh(with_level=True)
        has_retries = self._due and not self._leaves_retries_to_next_run()
        has_other_work = any(queues.keys() != {QueueType.NEW} for _, queues in self._hosts_worth_waiting_for())
        must_wait = (has_retries or has_other_work) and not backlog.elsewhere
        if must_wait or (backlog.level or 0) <= self._level:
            return False
        self._level = backlog.level
        return True

    # Keeping count.

    def _note_claim(self, want: Want, leases: list[Lease]) -> None:
        self._queues.claimed(want, leases)
        if not leases:
            return
        if want.queue_type is QueueType.SITEMAP:
            self._sitemaps_out[want.host] += len(leases)
            self._pages_turn.add(want.host)
            return
        self._pages_out += len(leases)
        self._pages_turn.discard(want.host)
        if want.queue_type is QueueType.CHECK:
            self._checks_made[want.host] += len(leases)
        elif want.queue_type is QueueType.NEW:
            self._budget -= len(leases)

    def _note_end(self, outcome: Outcome) -> None:
        lease = outcome.lease
        self.throttle.committed(lease.host)
        if lease.request.handler in self.throttle.handlers.spaced:
            self.throttle.handlers.committed(lease.request.handler)
        if lease.queue_type is QueueType.SITEMAP:
            self._sitemaps_out -= Counter([lease.host])
            return
        self._pages_out -= 1
        if lease.queue_type is QueueType.NEW and not outcome.tried:
            self._budget += 1

    def _note_retry(self, outcome: Outcome) -> None:
        """If the outcome's request is to be made again, note its queue or its due time."""
        lease = outcome.lease
        if outcome.state is State.QUEUED and self._takes(lease.request.handler):
            self._queues.add(lease.host, lease.queue_type, lease.request.handler)
        elif outcome.due:
            queue_type = QueueType.BEGUN if lease.queue_type is QueueType.NEW else lease.queue_type
            self._due[queue_type] = min(outcome.due, self._due.get(queue_type, math.inf))

    # When the run is over.

    def _ending(self) -> RunState | None:
        waiting = dict(self._hosts_worth_waiting_for())
        due = {} if self._leaves_retries_to_next_run() else self._due
        if not (waiting or due or self._sitemaps_out):
            return RunState.FINISHED

        if self._budget <= 0:  # only what the page limit does not count goes on
            waiting = {host: queues for host, queues in waiting.items() if not UNLIMITED.isdisjoint(queues)}
            if not UNLIMITED.isdisjoint(due):
                return None
            if not waiting:
                return RunState.LIMITED
        elif self._sitemaps_out or due:
            return None

        longest = LONGEST_PAUSE
        if self._next_run_at is not None:  # a spider does not keep its next tick waiting for one host's pause
            longest = max(_SHORT_PAUSE, self._next_run_at - time.time())
        is_none_in_reach = all(self.throttle.is_out_of_reach(host, longest) for host in waiting)
        return RunState.UNFINISHED if is_none_in_reach else None

    def _leaves_retries_to_next_run(self) -> bool:
        """Whether a spider's retries are better left to its next run."""
        if not (self._is_spider and self._due):
            return False
        now = time.time()
        return max(now, min(self._due.values())) >= (self._next_run_at or now + LONGEST_PAUSE)

    def _hosts_worth_waiting_for(self) -> Iterator[tuple[str, HostQueues]]:
        """The hosts that have requests, except hosts that have only link checks and are too slow for them."""
        for host, queues in self._queues:
            asked = max(self.throttle.pause_left(host), self.throttle.crawl_delay(host) * self._checks_made[host])
            if queues.keys() != {QueueType.CHECK} or asked <= _CHECK_PATIENCE:
                yield host, queues
