"""`ctx.finish`: once a handler has ended the run, the requests that wait are skipped."""

from collections.abc import Sequence

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType

_ENDED = "the spider ended the run: "


class Finishing(Plugin):
    """Empties the queue of a run that has a finish reason, so that the run ends as any other does.

    The reason is committed with its request, so the store tells it to other workers and to a process that resumes.
    """

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._frontier = engine.frontier
        self._reason: str | None = None

    def admit(self, exchange: Exchange) -> None:
        """Skip a request that was queued after the finish, by work that had waited for the end."""
        if self._reason and exchange.lease.queue_type is not QueueType.CALL:
            exchange.skip(Reason.RUN_FINISHED, _ENDED + self._reason)

    def on_start(self) -> None:
        """Go on with a finish that a crash has cut short."""
        self._skip_rest_if_finished()

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Skip what waits. Requests that were on their way are still handled, and may have queued more."""
        if self._reason or any(outcome.finish_reason for outcome in outcomes):
            self._skip_rest_if_finished()

    def on_heartbeat(self) -> None:
        """Look whether another worker has ended the run."""
        if self._store.cluster:
            self._skip_rest_if_finished()

    def _skip_rest_if_finished(self) -> None:
        self._reason = self._store.runs.finish_reason(self._run)
        if self._reason:
            self._frontier.requeue(self._store.requeue.skip_rest, _ENDED + self._reason)
