"""Keeping the waits of retries and pauses as long as they were meant to be, when the clock is set back."""

import logging
import time
from collections.abc import Sequence

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.outcome import Outcome

log = logging.getLogger("sitecomb")

_LAST_WAIT = "last wait set at"  # the memo that holds when a due time was last stored, by the store's clock
_LEAST_STEP = 2.0
_SETTLING = 1.0  # seconds in which outcomes from before a step are stored, and a database's clock is read again


class ClockSteps(Plugin):
    """Due times are stored by the wall clock, so that they outlast a process. They move with each step back."""

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._frontier = engine.frontier
        self._lead = self._lead_now()
        self._stepped_at: float | None = None  # when a step was seen that has not been made up for yet

    def on_start(self) -> None:
        """Make up for a step back since the last process."""
        last_wait = self._store.state.recall(_LAST_WAIT, float) or 0
        step = last_wait - self._store.now()
        if step > _LEAST_STEP:
            self._make_up_for(step)

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Store the time at which a wait has been set."""
        if any(outcome.due for outcome in outcomes):
            self._store.state.remember(_LAST_WAIT, time.monotonic() + self._lead)

    def on_heartbeat(self) -> None:
        """Make up for a step back since the last heartbeat."""
        step = self._lead - self._lead_now()
        if step <= _LEAST_STEP:
            self._lead -= step
            self._stepped_at = None
        elif self._stepped_at is None:
            self._stepped_at = time.monotonic()
        elif time.monotonic() > self._stepped_at + _SETTLING:
            self._lead -= step
            self._stepped_at = None
            self._make_up_for(step)

    def _lead_now(self) -> float:
        """How far the store's clock is ahead of the monotonic clock. Only a step changes that much."""
        return self._store.now() - time.monotonic()

    def _make_up_for(self, step: float) -> None:
        if not self._frontier.is_coordinator:
            return
        log.info("The clock has gone back by %.0f s, so retries and pauses end that much earlier by it.", step)
        self._store.state.remember(_LAST_WAIT, self._store.now())
        self._frontier.requeue(self._store.requeue.sooner, step)
