"""How a project stands."""

import time
from collections.abc import Iterator
from itertools import chain, islice

from msgspec import Struct

from sitecomb.model.cluster import Member
from sitecomb.model.outcome import Note
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.run import Run
from sitecomb.model.stats import Condition, HostTrouble, SlowHandler
from sitecomb.plugins.slow_handlers.plugin import slow_handlers
from sitecomb.spiders.scheduling.timetable import PAUSED, Trouble, load_timetable, load_trouble
from sitecomb.store.projects import Storage, choose_run, open_store, runs_of_note
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, cause, summarise

_FAILURES_LISTED = 20


class Failure(Struct):
    """A request that failed, and why."""

    url: str  # for a tick or a message, the method's name
    error: str | None
    run: int
    traceback: str | None = None


class SpiderStatus(Struct):
    """A spider's schedule, and whether it is being kept."""

    crons: list[str]
    next_run: float | None
    is_scheduled: bool  # whether a scheduler is running it
    trouble: Trouble | None
    is_paused: bool


class Status(Struct):
    """How a project stands. One that has only been scheduled, or sent messages, has no run or summary yet."""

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
    slow_handlers: list[SlowHandler] = []  # those that are running, and have been on one URL for some seconds
    troubles: list[HostTrouble] = []


def project_status(project: str, *, storage: Storage = None, run: int | None = None) -> Status:
    """The status of a project and of one run, by default the latest. It may be read while the crawl goes on."""
    with open_store(storage, project) as store:
        status = Status(store.project, unread_messages=store.state.count_unread(), spider=spider_status(store))
        has_no_run = not run and not store.runs.latest(1)
        if has_no_run and (status.spider or status.unread_messages):
            return status

        chosen = choose_run(store, run, finished=False)
        status.run = chosen
        status.summary = summarise(store, chosen)
        status.running = chosen.finished_at is None and store.is_locked()
        status.workers = workers_on(store, chosen.id)
        if status.running:
            workers = [member.id for member in status.workers] or [0]
            status.slow_handlers = [slow for worker in workers for slow in slow_handlers(store, worker)]
        status.troubles = troubles_of(store, chosen, status.running)
        status.failures = recent_failures(store, None if status.spider and not run else chosen.id)
        status.warnings = [note for note in store.runs.notes(chosen.id) if note.is_warning]
        status.datasets = {name: store.items.count(None, name) for name in store.items.datasets()}
        return status


def workers_on(store: Store, run: int) -> list[Member]:
    """The cluster's workers that are on this run."""
    return [member for member in store.cluster.members() if member.run == run] if store.cluster else []


def troubles_of(store: Store, run: Run, is_running: bool) -> list[HostTrouble]:
    """The hosts that keep a run unfinished, and while it is running also those that are slowed. The worst are first."""
    troubles = [] if run.finished_at else store.health.troubles(run.id)
    return [each for each in troubles if is_running or each.condition is not Condition.SLOWED]


def recent_failures(store: Store, run: int | None) -> list[Failure]:
    """The first few failures of one run, or with no run given, of the runs of note."""
    return list(islice(_failures(store, [run] if run else runs_of_note(store)), _FAILURES_LISTED))


def _failures(store: Store, runs: list[int]) -> Iterator[Failure]:
    """The latest failure of each request."""
    seen = set()
    for run in runs:
        failed_calls = store.pages.rows(run, [State.FAILED], QueueType.CALL)
        for row in chain(failed_calls, store.pages.rows(run, [State.FAILED])):
            request = row.request
            if (request.url, request.handler) in seen:
                continue
            seen.add((request.url, request.handler))

            name = request.handler if request.source is Source.CALL else request.url
            traceback = (row.detail or "").partition("\n")[2]
            yield Failure(name, cause(row), run, traceback or None)


def spider_status(store: Store) -> SpiderStatus | None:
    """The status of the project's spider. None if it has never been scheduled."""
    timetable = load_timetable(store)
    if not timetable:
        return None
    crons = [f"{method}: {cron}" for method, cron in timetable.crons]
    return SpiderStatus(
        crons,
        timetable.next_after(time.time()),
        store.is_scheduled(),
        load_trouble(store),
        bool(store.state.recall(PAUSED, bool)),
    )
