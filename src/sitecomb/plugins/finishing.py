"""`ctx.finish`: once a handler has ended the run, the requests that wait are skipped."""

from collections.abc import Sequence

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.outcome import Outcome


class Finishing(Plugin):
    """Empties the queue of a run that has a finish reason, so that the run ends as any other does.

    The reason is committed with its request, so the store tells it to other workers and to a process that resumes.
    """

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._frontier = engine.frontier
        self._reason: str | None = None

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
            self._frontier.requeue(self._store.requeue.skip_rest, f"the spider ended the run: {self._reason}")
