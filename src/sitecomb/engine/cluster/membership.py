"""A worker's place among the others. It lasts as long as the worker's connection to the database."""

import os
import socket
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from sitecomb.engine.plan import Plan
from sitecomb.model.cluster import ClusterEvent, Member
from sitecomb.model.request import CHECK_HANDLER, SITEMAP_HANDLER
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store

OWN_HANDLERS = (SITEMAP_HANDLER, CHECK_HANDLER)
_RATE_HEARTBEATS = 12


class RunChangedError(Exception):
    """The run has ended, or has been resumed with other settings."""


def member_for(plan: Plan, run: Run) -> Member:
    """This process, as the other workers will see it."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    return Member(0, name, run.id, not plan.joins, _handlers_taken(plan), since=time.time())


class Membership:
    """Reports for this worker, knows the others, and carries events between them."""

    def __init__(self, plan: Plan, store: Store, run: Run, me: Member) -> None:
        assert store.cluster
        self.me = me
        self.refused: dict[str, str] = {}  # the handlers that this worker leaves to others, each with the cause
        self._plan = plan
        self._store = store
        self._run = run
        self._cluster = store.cluster
        self._members = store.cluster.members()
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_HEARTBEATS)
        self._subscribers: dict[str, list[Callable[[Any], object]]] = defaultdict(list)

    @property
    def others(self) -> list[Member]:
        """The other workers, as they were at the last heartbeat."""
        return [member for member in self._members if member.id != self.me.id]

    @property
    def is_first(self) -> bool:
        """Whether this worker is the leader or, if there is none, the eldest."""
        return not self._members or self._members[0].id == self.me.id

    def is_taken_by_another(self, handler: str) -> bool:
        """Whether any other worker takes this handler's requests."""
        return any(handler in other.handlers for other in self.others)

    def refuse(self, handler: str, cause: str) -> None:
        """Take this handler's requests no more."""
        self.refused[handler] = cause
        self.me.handlers = [name for name in self.me.handlers if name != handler]

    def report(self) -> None:
        """Store this worker's heartbeat. Raises StoreAwayError if the other workers have evicted it."""
        me = self.me
        now = time.monotonic()
        self._counts.append((now, me.pages))
        then, pages_then = self._counts[0]
        me.rate = round((me.pages - pages_then) / (now - then), 1) if now > then else 0
        me.handlers = [name for name in _handlers_taken(self._plan) if name not in self.refused]
        self._cluster.heartbeat(me)

    def look_around(self) -> None:
        """Read who else is working, and what they have published. Raises RunChangedError."""
        if self._store.runs.state_and_settings(self._run.id) != (RunState.UNFINISHED, self._run.settings):
            raise RunChangedError
        self._members = self._cluster.members()
        self.apply_events()

    def publish(self, event: Struct) -> None:
        """Send an event to the other workers, with the name of its class as the topic."""
        self._cluster.publish(ClusterEvent(type(event).__name__, event))

    def subscribe(self, kind: type[Struct], apply: Callable[[Any], object]) -> None:
        """Have `apply_events` call `apply` with each event of this class."""
        self._subscribers[kind.__name__].append(lambda fields: apply(msgspec.convert(fields, kind)))

    def apply_events(self) -> None:
        """Apply the events that other workers have published since the last call."""
        for event in self._cluster.receive():
            for apply in self._subscribers[event.topic]:
                apply(event.fields)


def _handlers_taken(plan: Plan) -> list[str]:
    if plan.stands_by and plan.stands_by():
        return [CHECK_HANDLER]
    return [*plan.handlers, *OWN_HANDLERS]
