"""How a project stands."""

import time
from collections.abc import Iterator
from itertools import chain, islice

from msgspec import Struct

from sitecomb.model.cluster import Member
from sitecomb.model.outcome import Note
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.run import Run
from sitecomb.spiders.scheduling.timetable import HELD, Trouble, timetable_in, trouble_in
from sitecomb.store.projects import Storage, choose_run, open_store, runs_of_note
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, cause, summarise

_FAILURES_LISTED = 20


class Failure(Struct):
    url: str  # for a tick or a message, the method's name
    error: str | None
    run: int
    traceback: str | None = None


class SpiderStatus(Struct):
    crons: list[str]
    next_run: float | None
    is_scheduled: bool  # whether a scheduler is running it
    trouble: Trouble | None
    is_paused: bool


class Status(Struct):
    """A project that has only been scheduled, or sent messages, has no run or summary yet."""

    project: str
    run: Run | None = None
    summary: Summary | None = None
    running: bool = False
    failures: list[Failure] = []  # the first few: an export has them all
    warnings: list[Note] = []
    datasets: dict[str, int] = {}  # from all runs
    unread_messages: int = 0
    spider: SpiderStatus | None = None
    workers: list[Member] = []


def project_status(project: str, *, storage: Storage = None, run: int | None = None) -> Status:
    """Of one run, by default the latest. It may be read while the crawl goes on."""
    with open_store(storage, project) as store:
        status = Status(store.project, unread_messages=store.state.count_unread(), spider=spider_status(store))
        if not run and not store.runs.latest(1) and (status.spider or status.unread_messages):
            return status
        status.run = chosen = choose_run(store, run, finished=False)
        status.summary, status.running = summarise(store, chosen), chosen.finished_at is None and store.is_locked()
        status.workers = workers_on(store, chosen.id)
        status.failures = recent_failures(store, None if status.spider and not run else chosen.id)
        status.warnings = [note for note in store.runs.notes(chosen.id) if note.is_warning]
        status.datasets = {name: store.items.count(None, name) for name in store.items.datasets()}
        return status


def workers_on(store: Store, run: int) -> list[Member]:
    return [member for member in store.cluster.members() if member.run == run] if store.cluster else []


def recent_failures(store: Store, run: int | None) -> list[Failure]:
    """The first few of one run, or of those of note."""
    return list(islice(_failures(store, [run] if run else runs_of_note(store)), _FAILURES_LISTED))


def _failures(store: Store, runs: list[int]) -> Iterator[Failure]:
    """Each request's latest."""
    seen = set()
    for run in runs:
        for row in chain(store.pages.rows(run, [State.FAILED], QueueType.CALL), store.pages.rows(run, [State.FAILED])):
            if (key := (row.request.url, row.request.handler)) not in seen:
                seen.add(key)
                name = row.request.handler if row.request.source is Source.CALL else row.request.url
                yield Failure(name, cause(row), run, (row.detail or "").partition("\n")[2] or None)


def spider_status(store: Store) -> SpiderStatus | None:
    if not (timetable := timetable_in(store)):
        return None
    crons = [f"{method}: {cron}" for method, cron in timetable.crons]
    return SpiderStatus(
        crons,
        timetable.next_after(time.time()),
        store.is_scheduled(),
        trouble_in(store),
        bool(store.state.recall(HELD, bool)),
    )
