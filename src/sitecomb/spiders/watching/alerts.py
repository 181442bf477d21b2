"""What `--notify` says of a program's run: that it has failed, or that its keyed items have changed."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

from sitecomb.engine.plan import Plan
from sitecomb.model.errors import ProjectBusyError, SitecombError, StoppedError, StoreError
from sitecomb.model.outcome import NoteKind
from sitecomb.model.run import Run
from sitecomb.spiders.watching.item_changes import ItemChange, ItemComparison, runs_before
from sitecomb.spiders.watching.notifications import queue_notification, send_notifications
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary

# A receiver may refuse a large body, and a chat a long text.
_MOST_CHANGES = 100
_MOST_LINES = 10
_LONGEST_LINE = 300


@asynccontextmanager
async def notifying(store: Store, plan: Plan) -> AsyncIterator[None]:
    """Wrap the work on a run. Afterwards send what is in the outbox, with news of any error that ended the work."""
    try:
        yield
    except (ProjectBusyError, StoppedError):
        raise
    except Exception as error:
        if plan.options.notify and not plan.is_unattended:  # a scheduler tells of its children's errors
            with suppress(StoreError):
                note_error(store, str(error) if isinstance(error, SitecombError) else type(error).__name__)
                await send_notifications(store, plan.options, plan.resolver)
        raise
    await send_notifications(store, plan.options, plan.resolver)


async def notify_for_leader(store: Store, plan: Plan, summary: Summary) -> None:
    """In a worker: tell of a finished run whose leader has died. The leader's lock lets only one worker do that."""
    run = store.runs.get(summary.run)
    if not (plan.options.notify and run and run.finished_at) or _has_been_told(store, run):
        return
    try:
        store.lock(beside_workers=True)
    except ProjectBusyError:
        return
    note_ending(store, run, summary)
    Soundness(store).record(run, summary.collapse)
    await send_notifications(store, plan.options, plan.resolver)


def note_ending(store: Store, run: Run, summary: Summary) -> None:
    """Queue one notification, if the run has failed or has changed keyed items. Call it before the run is finished."""
    problems = [] if summary.complete else summary.problems or ["it is unfinished"]
    changes = list(_changes(store, run)) if run.finished_at else []
    if not problems and not changes:
        return

    counts = Counter(change.change for change in changes)
    news = ["failed"] if problems else []
    news += [f"{count:,} {kind}" for kind, count in counts.items()]
    lines = [f"{store.project}, run {run.id}: {', '.join(news)}"]
    lines += first_few([*problems, *(f"warning: {warning}" for warning in summary.warnings)])
    lines += first_few([f"{change.dataset}: {change}" for change in changes[:_MOST_LINES]], len(changes))

    details = {
        "event": "failed" if problems else "changed",
        "run": run.id,
        "problems": problems[:_MOST_CHANGES],
        "warnings": summary.warnings,
        "counts": counts,
        "changes": changes[:_MOST_CHANGES],
    }
    queue_notification(store, f"run begun at {run.started_at:.3f}", lines, details)


def note_error(store: Store, error: str) -> None:
    """Queue a notification of an error that ended a run, or kept one from beginning. A lasting error is told once."""
    last_finished = max((run.finished_at or 0 for run in store.runs.latest(2)), default=0)
    details: dict[str, object] = {"event": "failed", "run": None, "problems": [error]}
    details |= {"warnings": [], "counts": {}, "changes": []}
    queue_notification(store, f"after {last_finished:.3f}", [f"{store.project}: failed", *first_few([error])], details)


def _changes(store: Store, run: Run) -> Iterator[ItemChange]:
    """The changes in every dataset. A first run has none, since there is nothing to compare it with."""
    runs = list(runs_before(store, run))
    told = (each for each in runs if _has_been_told(store, each))
    earlier = next(told, runs[0] if runs else None)
    if earlier is None:
        return
    comparison = ItemComparison(store, earlier, run)
    for dataset in filter(store.item_history.has_keys, store.items.datasets()):
        yield from comparison.changes(dataset)


def _has_been_told(store: Store, run: Run) -> bool:
    """A run gets its verdict after its notification. One that the next tick or workers have ended may lack both."""
    return bool(store.runs.last_note(run.id, NoteKind.VERDICT))


def first_few(lines: list[str], total: int | None = None) -> list[str]:
    """As many of the lines as a chat will take, and a count of the rest of the `total`."""
    shown = [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]]
    more = (total or len(lines)) - len(shown)
    return [*shown, f"and {more:,} more"] if more else shown
