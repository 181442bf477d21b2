"""How a project stands."""

from itertools import islice

from msgspec import Struct

from sitecomb.engine.summary import Summary, cause, summarise
from sitecomb.model.outcome import Note
from sitecomb.model.request import State
from sitecomb.model.run import Run
from sitecomb.store.projects import Storage, choose_run, open_store

_FAILURES_LISTED = 20


class Failure(Struct):
    url: str
    error: str | None


class Status(Struct):
    run: Run
    summary: Summary
    running: bool
    failures: list[Failure]  # the first few: an export has them all
    warnings: list[Note]


def project_status(project: str, *, storage: Storage = None, run: int | None = None) -> Status:
    """Of one run, by default the latest. It may be read while the crawl goes on."""
    with open_store(storage, project) as store:
        chosen = choose_run(store, run, finished=False)
        failed = islice(store.rows(chosen.id, [State.FAILED]), _FAILURES_LISTED)
        return Status(
            chosen,
            summarise(store, chosen),
            running=chosen.finished_at is None and store.is_locked(),
            failures=[Failure(row.request.url, cause(row)) for row in failed],
            warnings=[note for note in store.notes(chosen.id) if note.is_warning],
        )
