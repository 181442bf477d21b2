"""How a project stands, in full."""

from itertools import islice

from msgspec import Struct

from sitecomb.model.cluster import Member
from sitecomb.model.outcome import Note
from sitecomb.model.phases import Diagnosis, Phase
from sitecomb.model.request import Source, State
from sitecomb.model.run import Run
from sitecomb.model.stats import HostTrouble, SlowHandler
from sitecomb.reports.standing import ScheduledCrawl, SpiderStatus, standing_of
from sitecomb.store.diagnosis import cause
from sitecomb.store.projects import Storage, choose_run, open_store, runs_of_note
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise
from sitecomb.store.values import Row

FAILURES_LISTED = 20


class Failure(Struct):
    """A request that failed, and why."""

    url: str  # for a tick or a message, the method's name
    error: str | None
    run: int
    traceback: str | None = None
    is_waiting: bool = False  # it will be made again in the spider's next run


class Status(Struct):
    """How a project stands. One that has only been scheduled, or sent messages, has no run or summary yet."""

    project: str
    phase: Phase = Phase.NEW
    diagnosis: Diagnosis | None = None  # why the run has failed, or cannot go on
    next_step: str | None = None
    run: Run | None = None
    summary: Summary | None = None
    running: bool = False
    failures: list[Failure] = []  # the first few: an export has them all
    warnings: list[Note] = []
    datasets: dict[str, int] = {}  # from all runs
    unread_messages: int = 0
    spider: SpiderStatus | None = None
    schedule: ScheduledCrawl | None = None
    workers: list[Member] = []
    slow_handlers: list[SlowHandler] = []  # those that are running, and have been on one URL for some seconds
    troubles: list[HostTrouble] = []


def project_status(project: str, *, storage: Storage = None, run: int | None = None) -> Status:
    """The status of a project and of one run, by default the latest. It may be read while the crawl goes on."""
    with open_store(storage, project) as store:
        unread = store.state.count_unread()
        if not run and not store.runs.latest(1):
            standing = standing_of(store)
            if standing.spider or unread:
                return Status(store.project, standing.phase, unread_messages=unread, spider=standing.spider)

        chosen = choose_run(store, run, finished=False)
        standing = standing_of(store, chosen.id)
        return Status(
            store.project,
            phase=standing.phase,
            diagnosis=standing.diagnosis,
            next_step=standing.next_step,
            run=chosen,
            summary=summarise(store, chosen),
            running=standing.phase in (Phase.RUNNING, Phase.PAUSED),
            failures=recent_failures(store, None if standing.spider and not run else chosen.id),
            warnings=[note for note in store.runs.notes(chosen.id) if note.is_warning],
            datasets={name: store.items.count(None, name) for name in store.items.datasets()},
            unread_messages=unread,
            spider=standing.spider,
            schedule=standing.schedule,
            workers=standing.workers,
            slow_handlers=standing.slow_handlers,
            troubles=standing.troubles,
        )


def recent_failures(store: Store, run: int | None) -> list[Failure]:
    """The first few failures of one run. With no run given, those of recent runs that no later run has mended."""
    runs = [run] if run else runs_of_note(store)
    failures = (
        _failure(row, number)
        for number in runs
        for row in store.pages.failures(number, FAILURES_LISTED, unmended=not run)
    )
    return list(islice(failures, FAILURES_LISTED))


def _failure(row: Row, run: int) -> Failure:
    request = row.request
    name = request.handler if request.source is Source.CALL else request.url
    traceback = (row.detail or "").partition("\n")[2]
    return Failure(name, cause(row), run, traceback or None, is_waiting=row.state is State.DELAYED)
