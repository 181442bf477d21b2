"""The hooks that time each call of a handler."""

import logging
import sys
import time
from contextlib import suppress

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.model.errors import StoreError
from sitecomb.model.request import CALLS
from sitecomb.model.stats import SlowHandler
from sitecomb.plugins.slow_handlers.calls import Alarm, HandlerCall
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_IN_STATUS_AFTER = 5.0
_IN_LOG_AFTER = 15.0
_ALWAYS_IN_LOG_AFTER = 300.0  # once enough shorter calls have been named
_MOST_NAMED = 10
_INTERRUPT_AGAIN_AFTER = 5.0  # time for the handler's own clean-up
_LONGEST_TICK = 1.0  # a longer gap between heartbeats is a pause, and no handler's time


def slow_handlers(store: Store, worker: int) -> list[SlowHandler]:
    """The handlers that a worker last reported as slow. A lone process is worker 0."""
    return store.state.recall(_memo(worker), list[SlowHandler]) or []


class SlowHandlers(Plugin):
    """Names slow handlers in the log and the store, and interrupts those that pass `handler_timeout`.

    Handlers take turns in the user's thread. So a call's time begins when it starts there, and stands still while
    another call blocks the thread.
    """

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._limit = engine.run.settings.handler_timeout
        self._alarm = Alarm()
        self._calls: dict[HandlerCall, None] = {}  # oldest first
        self._begun: list[HandlerCall] = []  # as of the last heartbeat
        self._last_tick = time.monotonic()
        self._named: set[HandlerCall] = set()
        self._times_named = 0
        self._next_interruption: dict[HandlerCall, float] = {}
        self._stored = slow_handlers(engine.store, engine.store.worker)  # a killed process may have left some

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Watch the call until it returns."""
        request = exchange.request
        call = HandlerCall(request.handler, request.url.removeprefix(CALLS), self._limit, self._alarm)
        exchange.run_handler = call.run
        self._calls[call] = None
        try:
            await proceed(exchange)
        finally:
            call.end()
            del self._calls[call]
            self._named.discard(call)
            self._next_interruption.pop(call, None)

    def on_heartbeat(self) -> None:
        """Count the time of the calls that are running, and act on the slow ones."""
        for call in self._count_time():
            self._name_if_slow(call)
            self._interrupt_if_due(call)
        slow = [call for call in self._begun if call.seconds >= _IN_STATUS_AFTER][:_MOST_NAMED]
        self._report([SlowHandler(call.handler, call.url, int(call.seconds)) for call in slow])

    async def close(self) -> None:
        """Leave no handler named in the store."""
        with suppress(StoreError):
            self._report([])

    def _count_time(self) -> list[HandlerCall]:
        """Add the time since the last heartbeat to the calls that have had it, and return them."""
        now = time.monotonic()
        passed = min(now - self._last_tick, _LONGEST_TICK)
        self._last_tick = now
        running = [call for call in self._begun if call in self._calls]
        self._begun = [call for call in self._calls if call.thread]
        if not running:
            return []

        executing = sys._current_frames().get(running[0].thread or 0)
        blocker = next((call for call in self._begun if call.is_beneath(executing)), None)
        charged = [call for call in running if blocker in (None, call)]
        for call in charged:
            call.seconds += passed
        return charged

    def _name_if_slow(self, call: HandlerCall) -> None:
        patience = _IN_LOG_AFTER if self._times_named < _MOST_NAMED else _ALWAYS_IN_LOG_AFTER
        if call.seconds < patience or call in self._named:
            return
        self._named.add(call)
        self._times_named += 1
        hint = "" if self._limit else " To fail such a page, give a time limit with --handler-timeout."
        log.warning("The handler %s has been on %s for %.0f s.%s", call.handler, call.url, call.seconds, hint)

    def _interrupt_if_due(self, call: HandlerCall) -> None:
        if self._limit is not None and call.seconds >= self._next_interruption.get(call, self._limit):
            self._next_interruption[call] = call.seconds + _INTERRUPT_AGAIN_AFTER
            call.interrupt()

    def _report(self, slow: list[SlowHandler]) -> None:
        if slow != self._stored:
            self._store.state.remember(_memo(self._store.worker), slow)
            self._stored = slow


def _memo(worker: int) -> str:
    return f"slow handlers of worker {worker}"
