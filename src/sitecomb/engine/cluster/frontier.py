"""A frontier that other workers add to, take from and finish."""

import logging
import time
from collections.abc import Callable, Sequence

from msgspec import Struct

from sitecomb.engine.cluster.membership import OWN_HANDLERS, Membership
from sitecomb.engine.cluster.slots import Slots
from sitecomb.engine.frontier import UNLIMITED, Event, Frontier
from sitecomb.engine.plan import Plan
from sitecomb.model.cluster import GRACE, LEASE_TIME, Member
from sitecomb.model.errors import StoreError
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import PAGE_QUEUES, Lease, State
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store
from sitecomb.store.values import Backlog, Want

log = logging.getLogger("sitecomb")

_FIRST_POLL = 0.01
_LONGEST_POLL = 0.25
_POLL_SHARE = 20  # looking at the store takes no more than this part of the time
_SLOT_RETRY = 0.005


class ClusterFrontier(Frontier):
    """A frontier that polls the store for other workers' work, and claims only for hosts whose slots it can get."""

    def __init__(self, plan: Plan, store: Store, run: Run, me: Member) -> None:
        assert store.cluster
        self._membership = Membership(plan, store, run, me)
        self._me = me
        self._known_handlers = {*plan.handlers, *OWN_HANDLERS}
        self._mentioned_handlers: set[str] = set()
        self._left_to_others: set[str] = set()  # the handlers of waiting requests that this worker does not take
        self._poll_interval = _FIRST_POLL
        self._next_poll = 0.0
        self._last_heartbeat = time.monotonic()
        super().__init__(plan, store, run)
        self._slots = Slots(store.cluster, me.id, self.throttle)

    @property
    def problem(self) -> str | None:
        """Why requests are left that no worker will make."""
        if not self._left_to_others or any(map(self._membership.is_taken_by_another, self._left_to_others)):
            return None
        for name, cause in self._membership.refused.items():
            if name in self._left_to_others:
                return f"some requests save files, and {cause}"
        return f"no worker has the handler {', '.join(sorted(self._left_to_others))}"

    def heartbeat(self) -> None:
        """Report that this worker is alive, and read the news of the other workers.

        Raises StoreAwayError if this worker has lost its place, and RunChangedError if the run has changed.
        """
        now = time.monotonic()
        self._membership.report()
        self._last_heartbeat = now
        self.throttle.good_until = now + GRACE
        self._membership.look_around()
        self.is_coordinator = self._membership.is_first
        self._slots.free_spare()

    def publish(self, event: Struct) -> None:
        """Send an event to the other workers. Call this before the commit that relies on the event."""
        self._membership.publish(event)

    def subscribe(self, kind: type[Event], apply: Callable[[Event], object]) -> None:
        """Call `apply` with each event of this kind that another worker publishes."""
        self._membership.subscribe(kind, apply)

    def leave_to_others(self, handler: str, error: StoreError) -> None:
        """Take no more requests of a handler that this worker cannot serve."""
        if not self._membership.refused:
            log.error("This worker leaves the requests that save files to others: %s.", error)
        self._membership.refuse(handler, str(error))
        self._reload()

    def claim(self) -> list[Lease]:
        """Lease all that may start now."""
        if time.monotonic() >= self._next_poll:
            self._refresh()
        leases = super().claim()
        self._slots.free_spare()
        if leases:
            self._poll_interval = _FIRST_POLL
            self._membership.apply_events()  # what these requests rely on was published before they were queued
        return leases

    def commit(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Store outcomes, and count this worker's pages."""
        accepted = super().commit(outcomes)
        ended = (each for each in accepted if each.state in (State.DONE, State.FAILED))
        self._me.pages += sum(each.lease.queue_type in PAGE_QUEUES for each in ended)
        return accepted

    def ending(self) -> RunState | None:
        """The state to leave the run in, or None. Only the coordinator finishes a run.

        What a worker knows may be a moment old, so it reads the store again first.
        """
        if not self._ending_for_all():
            return None
        self._reload()
        ending = self._ending_for_all()
        if ending:
            self._membership.apply_events()
        return ending if self.is_coordinator or ending is RunState.UNFINISHED else None

    def seconds_to_wait(self) -> float | None:
        """Seconds until a request may start, or it is time to look at the store."""
        poll = _SLOT_RETRY if self._slots.has_spare else max(0.001, self._next_poll - time.monotonic())
        return min(poll, super().seconds_to_wait() or poll)

    def close(self) -> None:
        """Give back the slots that this worker still holds."""
        self.was_frozen = time.monotonic() > self._last_heartbeat + LEASE_TIME
        self._slots.free_spare()

    def _ending_for_all(self) -> RunState | None:
        if self._elsewhere or any(map(self._membership.is_taken_by_another, self._left_to_others)):
            return None
        ending = super().ending()
        if ending and self._left_to_others:
            return None if self._me.is_leader else RunState.UNFINISHED  # a leader stands by for its own workers
        return ending

    def _lease(self, wants: list[Want]) -> list[Lease]:
        with self._slots.sharing(want.host for want in wants) as hosts:
            granted = self._wants(among=hosts)
            return super()._lease(granted) if granted else []

    def _takes(self, handler: str) -> bool:
        """The leader also takes the requests that no worker has a handler for, and fails them."""
        if handler in self._me.handlers:
            return True
        if handler in self._known_handlers:
            return False
        if self._me.is_leader and not self._membership.is_taken_by_another(handler):
            return True
        if handler not in self._mentioned_handlers:
            self._mentioned_handlers.add(handler)
            log.warning("This worker has no handler %s, and leaves its requests to others.", handler)
        return False

    def _refresh(self, with_level: bool = False) -> Backlog:
        began = time.monotonic()
        backlog = super()._refresh(with_level)
        queue_types = self._queue_types if self._budget > 0 else self._queue_types & UNLIMITED
        waiting = {name for _, queue_type, name in backlog.ready if queue_type in queue_types}
        self._left_to_others = {name for name in waiting if not self._takes(name)}

        interval = _LONGEST_POLL if self._pages_out else self._poll_interval
        self._poll_interval = min(_LONGEST_POLL, 2 * self._poll_interval)
        self._next_poll = began + max(interval, _POLL_SHARE * (time.monotonic() - began))
        return backlog
