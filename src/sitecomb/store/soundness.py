"""Whether a finished run has collapsed: lost over half of the pages of the last good run.

A run is *good* if it got pages and has not collapsed, or if the user has accepted it with `--force`. Each run is
compared with the last good one, so a second collapse in a row is still a collapse.
"""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason
from sitecomb.model.run import Run
from sitecomb.store.lost_pages import Collapse, find_collapse
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.store import Store

_MOST_UNJUDGED = 10  # how far back runs are judged that have no stored verdict, such as an older release's


class _Verdict(Struct):
    """What is stored of a run, as a note. A resumed or replayed run has other counts, and is judged again."""

    counts: tuple[int, int]  # done and failed
    has_pages: bool
    collapse: Collapse | None = None
    is_accepted: bool = False


class Soundness:
    """Judges the finished runs of one project. Only `record` and `accept` write to the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._verdicts: dict[int, _Verdict] = {}
        self._depth = 0

    def collapse(self, run: Run) -> Collapse | None:
        """What the run has lost, if it has collapsed."""
        return self._verdict(run).collapse

    def is_good(self, run: Run) -> bool:
        """Whether later runs may be compared with this one."""
        verdict = self._verdict(run)
        if verdict.collapse and not verdict.is_accepted:
            return False
        return verdict.has_pages and not self.was_abandoned(run)

    def was_abandoned(self, run: Run) -> bool:
        """Whether a spider's run never came to its end, and was only marked as finished when the next took over."""
        if not run.job.is_spider or self._stored(run):
            return False
        return any(tally.reason is Reason.HANDED_ON for tally in self._store.pages.tallies(run.id))

    def last_good_run(self, run: Run) -> Run | None:
        """The last good run of the same task before this one. A run with further limits is only the second choice."""
        limited = None
        for earlier in self._earlier_runs(run):
            has_further_limits = not set(earlier.limits) <= set(run.limits)
            if (limited and has_further_limits) or not self.is_good(earlier):
                continue
            if not has_further_limits:
                return earlier
            limited = earlier
        return limited

    def record(self, run: Run, collapse: Collapse | None) -> None:
        """Store what `collapse` gave for a run that is finishing, so that it outlasts the runs before it."""
        if self._stored(run) is None:
            self._keep(run, _Verdict(self._counts(run), self._store.compare.has_answered(run.id), collapse))

    def accept(self, run: Run) -> None:
        """Take a collapsed run for the site as it now is. Later runs are compared with it."""
        verdict = self._verdict(run)
        if verdict.collapse and not verdict.is_accepted:
            verdict.is_accepted = True
            self._keep(run, verdict)

    def _earlier_runs(self, run: Run) -> Iterator[Run]:
        """The finished runs of the same task before this one, latest first."""
        for earlier in self._store.runs.before(run.id, RECENT_RUNS):
            if not earlier.finished_at or earlier.task != run.task:
                continue
            yield earlier

            # The run that a collapse was measured by may lie behind any number of bad runs.
            stored = self._stored(earlier)
            if stored and stored.collapse and (good := self._store.runs.get(stored.collapse.earlier)):
                yield good

    def _verdict(self, run: Run) -> _Verdict:
        if run.id not in self._verdicts:
            self._verdicts[run.id] = self._stored(run) or self._judge(run)
        return self._verdicts[run.id]

    def _judge(self, run: Run) -> _Verdict:
        verdict = _Verdict(self._counts(run), self._store.compare.has_answered(run.id))
        if run.is_only_for_messages or self._depth >= _MOST_UNJUDGED:
            return verdict

        self._depth += 1
        earlier = self.last_good_run(run)
        self._depth -= 1
        if earlier:
            verdict.collapse = find_collapse(self._store, earlier, run)
        return verdict

    def _counts(self, run: Run) -> tuple[int, int]:
        progress = self._store.runs.progress(run.id)
        return progress.done, progress.failed

    def _stored(self, run: Run) -> _Verdict | None:
        message = self._store.runs.last_note(run.id, NoteKind.VERDICT)
        verdict = msgspec.json.decode(message, type=_Verdict) if message else None
        return verdict if verdict and verdict.counts == self._counts(run) else None

    def _keep(self, run: Run, verdict: _Verdict) -> None:
        self._store.runs.add_note(run.id, Note("", None, msgspec.json.encode(verdict).decode(), NoteKind.VERDICT))
