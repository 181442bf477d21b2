"""A spider's calls: its start and cron methods, and its messages. Each is a request that fetches nothing."""

import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.frontier import HANDLER_PAUSE, LONGEST_PAUSE
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.errors import StoreError
from sitecomb.model.outcome import Message, Outcome
from sitecomb.model.request import MESSAGE_HANDLER, QueueType, Source
from sitecomb.model.stats import RUN_REQUESTED
from sitecomb.model.urls import hostname_of, origin_of
from sitecomb.store import mail

_MOST_HOSTS = 50  # the most hosts that one message names
_INBOX_INTERVAL = 0.4


class PlacesNamed(Struct):
    """An event: the run has more start URLs, or trusts more hosts."""

    origins: list[str]
    hosts: list[str]


class Calls(Plugin):
    """Runs a spider's calls. The URLs that the spider's own code dispatches from a call count as start URLs."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._store = engine.store
        self._run = engine.run
        self._guard = engine.plan.access.guard
        self._guard.trust(engine.run.hosts)
        self._origins = set(engine.run.origins)
        engine.frontier.subscribe(PlacesNamed, self._apply_event)

    def on_start(self) -> None:
        """Clear a user's request for a run. It has stood until now, so that a second click asked for nothing more."""
        if not self._run.is_only_for_messages and self._store.state.recall(RUN_REQUESTED, bool):
            self._store.state.forget(RUN_REQUESTED)

    def admit(self, exchange: Exchange) -> None:
        """A call goes straight to its handler."""
        if exchange.lease.queue_type is QueueType.CALL:
            exchange.needs_fetch = False

    async def on_outcome(self, exchange: Exchange) -> None:
        """Add the origins that a call has dispatched to, as start URLs or as trusted hosts."""
        if exchange.lease.queue_type is not QueueType.CALL:
            return
        outcome = exchange.outcome
        received = Message.of(exchange.request)
        if not received or received.hosts is None:
            self._start_from(outcome)
            return
        # A page may have chosen what the message names, so only its sender's hosts are taken on trust.
        if outcome.new_requests:
            self._trust(received.hosts)
        for message in outcome.messages:
            message.hosts = received.hosts

    async def on_idle(self) -> bool:
        """Release the requests taken over from an earlier run, which were held until the spider had logged in again."""
        return self._engine.frontier.requeue(self._store.requeue.held) > 0

    async def close(self) -> None:
        """Store the delays that are still running, since the spider's next run may begin at once."""
        throttle = self._engine.throttle
        waits = {host: wait for host, wait in throttle.waits().items() if wait < LONGEST_PAUSE}
        waits |= {HANDLER_PAUSE + name: wait for name, wait in throttle.handlers.waits().items()}
        with suppress(StoreError):
            for name, wait in waits.items():
                self._store.hosts.pause(name, time.time() + wait)

    def _start_from(self, outcome: Outcome) -> None:
        requests = [new.request for new in outcome.new_requests]
        origins = dict.fromkeys(origin_of(request.url) for request in requests)
        new_origins = [origin for origin in origins if origin not in self._origins]
        starts = sum(request.source is Source.START for request in requests)
        self._engine.scope.add_starts(starts, [f"{origin}/" for origin in new_origins])
        if new_origins:
            self._record_places(PlacesNamed(new_origins, []))

    def _trust(self, hosts: list[str]) -> None:
        trigger = self._run.trigger
        if trigger and (new_hosts := [host for host in hosts if host not in trigger.hosts]):
            self._record_places(PlacesNamed([], new_hosts))

    def _record_places(self, places: PlacesNamed) -> None:
        self._store.runs.widen(self._run.id, places.origins, places.hosts)
        self._engine.frontier.publish(places)
        self._apply(places)

    def _apply_event(self, places: PlacesNamed) -> None:
        self._engine.link_filter.add_roots([f"{origin}/" for origin in places.origins])
        self._apply(places)

    def _apply(self, places: PlacesNamed) -> None:
        self._origins.update(places.origins)
        self._run.origins += places.origins
        if self._run.trigger:
            self._run.trigger.hosts += places.hosts
        self._guard.trust([*places.hosts, *(hostname_of(f"{origin}/") for origin in places.origins)])
        if places.origins:
            self._engine.downloader.trust(places.origins)


class Messages(Plugin):
    """Delivers the messages that handlers send, and turns those that a spider has been sent into calls."""

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._storage = engine.plan.options.storage
        self._run = engine.run
        self._frontier = engine.frontier
        self._has_inbox = engine.run.job.is_spider and MESSAGE_HANDLER in engine.plan.handlers
        self._next_look = 0.0

    def on_start(self) -> None:
        """Deliver what a crash has left in the outbox."""
        mail.deliver(self._store, self._storage)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Mark each message that a page's handler sends with the hosts that this run was started on."""
        if exchange.outcome.messages and exchange.lease.queue_type is not QueueType.CALL:
            hosts = self._run.hosts[:_MOST_HOSTS]
            for message in exchange.outcome.messages:
                message.hosts = hosts

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Deliver what is now in the outbox."""
        if any(outcome.messages for outcome in outcomes):
            mail.deliver(self._store, self._storage)

    def on_heartbeat(self) -> None:
        """Look in the inbox now and then."""
        if time.monotonic() >= self._next_look:
            self._open_inbox()

    async def on_idle(self) -> bool:
        """Look in the inbox once more."""
        return self._open_inbox()

    def _open_inbox(self) -> bool:
        """Turn the inbox's messages into calls. Returns whether there were any."""
        self._next_look = time.monotonic() + _INBOX_INTERVAL
        if not (self._has_inbox and self._frontier.is_coordinator):
            return False
        if self._store.runs.finish_reason(self._run.id):  # what they dispatch would be skipped, so they wait
            return False
        calls = self._store.state.open_messages(self._run.id)
        self._frontier.expect(calls)
        return bool(calls)
