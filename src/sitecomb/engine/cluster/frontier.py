"""A frontier that other workers add to, take from and finish."""

import logging
import time
from collections.abc import Callable, Collection

from sitecomb.engine.cluster.slots import Slots
from sitecomb.engine.frontier import COUNTED, Frontier
from sitecomb.engine.throttle import HandlerThrottle, Throttle
from sitecomb.model.cluster import ClusterEvent, Member
from sitecomb.model.request import CHECK_HANDLER, SITEMAP_HANDLER, Lease
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store
from sitecomb.store.values import Backlog, Want

log = logging.getLogger("sitecomb")

OWN_HANDLERS = (SITEMAP_HANDLER, CHECK_HANDLER)

_FIRST_POLL, _LONGEST_POLL = 0.01, 0.25
_POLL_SHARE = 20  # looking takes no more than this part of the time
_SLOT_RETRY = 0.005


class SharedFrontier(Frontier):
    def __init__(
        self,
        store: Store,
        run: Run,
        throttle: Throttle,
        handlers: HandlerThrottle,
        on_add: Callable[[], None],
        me: Member,
        known: Collection[str],
    ) -> None:
        """`known` are the handlers that this process has. It takes only those that `me` lists."""
        assert store.cluster
        self._cluster, self._me, self._known = store.cluster, me, {*known, *OWN_HANDLERS}
        self._slots = Slots(store.cluster, me.id, throttle, handlers)
        self.others = [member for member in store.cluster.members() if member.id != me.id]
        self.left_alone: set[str] = set()  # the handlers of waiting requests that this worker does not take
        self._mentioned: set[str] = set()
        self._poll, self._next_poll = _FIRST_POLL, 0.0
        super().__init__(store, run, throttle, handlers, on_add)

    def publish(self, news: ClusterEvent) -> None:
        self._cluster.publish(news)

    def claim(self) -> list[Lease]:
        if time.monotonic() >= self._next_poll:
            self._refresh()
        leases = super().claim()
        self._poll = _FIRST_POLL if leases else self._poll
        self.free_slots()
        return leases

    def give_up(self, handler: str) -> None:
        """Take no more of its requests."""
        self._me.handlers = [name for name in self._me.handlers if name != handler]
        self._queues.clear()
        self._refresh()

    def free_slots(self) -> None:
        if self._slots.has_spare:
            with self._slots.sharing(()):
                pass

    def ending(self) -> RunState | None:
        """What this worker knows may be a moment old, so an end is believed only on a new look."""
        if not self._ending_for_all():
            return None
        self._queues.clear()
        self._refresh()
        return self._ending_for_all()

    def patience(self) -> float | None:
        poll = _SLOT_RETRY if self._slots.has_spare else max(0.001, self._next_poll - time.monotonic())
        return min(poll, super().patience() or poll)

    def _ending_for_all(self) -> RunState | None:
        if self._elsewhere or any(name in other.handlers for other in self.others for name in self.left_alone):
            return None
        ending = super().ending()
        if ending and self.left_alone:
            if self._me.is_leader:  # which stands by for its own workers
                return None
            return RunState.UNFINISHED
        return ending

    def _lease(self, wants: list[Want]) -> list[Lease]:
        with self._slots.sharing(want.host for want in wants) as hosts:
            return super()._lease(granted) if (granted := self._wants(among=hosts)) else []

    def _takes(self, handler: str) -> bool:
        """The leader also takes those that no worker has, and fails them as a lone process would."""
        if handler in self._me.handlers:
            return True
        if handler not in self._known:
            if self._me.is_leader and not any(handler in other.handlers for other in self.others):
                return True
            if handler not in self._mentioned:
                self._mentioned.add(handler)
                log.warning("This worker has no handler %s, and leaves its requests to others.", handler)
        return False

    def _refresh(self, with_level: bool = False) -> Backlog:
        began = time.monotonic()
        backlog = super()._refresh(with_level)
        queue_types = self._queue_types if self._budget > 0 else self._queue_types & COUNTED
        waiting = {name for _, queue_type, name in backlog.ready if queue_type in queue_types}
        self.left_alone = {name for name in waiting if not self._takes(name)}
        rest = _LONGEST_POLL if self._pages_out else self._poll
        self._poll = min(_LONGEST_POLL, 2 * self._poll)
        self._next_poll = began + max(rest, _POLL_SHARE * (time.monotonic() - began))
        return backlog
