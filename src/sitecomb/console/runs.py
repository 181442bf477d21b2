"""Projects and runs as the console shows and steers them."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

from msgspec import Struct, field

from sitecomb.console.jobs import Jobs
from sitecomb.console.launcher import Launcher
from sitecomb.model.cluster import Member
from sitecomb.model.errors import NotFoundError, SitecombError, UsageError
from sitecomb.model.options import parse_headers
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Action, HostTrouble, Stats
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.status import SpiderStatus, spider_status, troubles_of, workers_on
from sitecomb.reports.view import RunView
from sitecomb.spiders.scheduling.scheduler import Scheduler
from sitecomb.spiders.site import can_resume, retry_failed
from sitecomb.spiders.steering import steer_crawl, steer_spider
from sitecomb.store.projects import Storage, choose_run, open_store, project_names
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise

Phase = Literal["new", "starting", "running", "paused", "stopped", "finished", "limited", "unreadable"]
SpiderAction = Literal["run", "pause", "resume"]

T = TypeVar("T")

_RUNS_OFFERED = 30


class Standing(Struct):
    """How a run stands. A project that has none yet has only a name and a phase."""

    project: str
    phase: Phase
    run: int | None = None
    start: str | None = None
    began: float | None = None
    ended: float | None = None
    limits: list[str] = []
    stats: Stats | None = field(default=None, name="pulse")
    actions: list[Action] = []  # what the run can be told to do now
    headers: list[str] = []  # the headers whose values must be given again to resume the run
    error: str | None = None
    spider: SpiderStatus | None = None
    workers: list[Member] = []
    troubles: list[HostTrouble] = []

    @property
    def is_moving(self) -> bool:
        """Whether a process is on the run, or about to be."""
        return self.phase in ("starting", "running", "paused")


class RunLine(Struct):
    """A run, as a project's history lists it."""

    run: int
    began: float
    state: RunState


class Runs:
    """The projects of one storage, and their runs."""

    def __init__(self, storage: Storage, launcher: Launcher, scheduler: Scheduler | None) -> None:
        self.storage = storage
        self.launcher = launcher
        self._scheduler = scheduler
        self._jobs = Jobs()

    def spider_errors(self) -> dict[str, str]:
        """Why a spider's file could not be loaded, by the file's name."""
        return self._scheduler.errors if self._scheduler else {}

    @contextmanager
    def viewing(self, project: str, number: int | None) -> Iterator[RunView]:
        """Open a run for reading: the one with that number, or else the latest."""
        with self.opening(project) as store:
            yield RunView(store, choose_run(store, number, finished=False))

    @contextmanager
    def opening(self, project: str) -> Iterator[Store]:
        """Open a project's store, or raise NotFoundError."""
        if project not in project_names(self.storage):  # `open_store` would name a folder of this machine
            raise NotFoundError(f"there is no project {project}")
        with open_store(self.storage, project) as store:
            yield store

    def everything(self) -> list[Standing]:
        """Each project's latest run: first those that are moving, and then the newest."""
        found = []
        for project in project_names(self.storage):
            try:
                with open_store(self.storage, project) as store:
                    found.append(self._standing(store, None))
            except SitecombError as error:
                found.append(Standing(project, "unreadable", error=str(error)))
        return sorted(found, key=lambda each: (not each.is_moving, -(each.began or 0)))

    def standing(self, project: str, number: int | None = None) -> Standing:
        """How a run stands, by default the project's latest."""
        with self.opening(project) as store:
            return self._standing(store, number)

    def check_exists(self, project: str) -> None:
        """Raise NotFoundError if there is no such project, or StoreError if it cannot be opened."""
        with self.opening(project):
            pass

    def history(self, project: str) -> list[RunLine]:
        """A project's latest runs, the newest first."""
        with self.opening(project) as store:
            return [RunLine(run.id, run.started_at, run.state) for run in reversed(store.runs.latest(_RUNS_OFFERED))]

    def summary(self, project: str, number: int) -> Summary:
        """A run's summary. Raises NotReadyError until it has been worked out."""

        def work() -> Summary:
            with self.viewing(project, number) as view:
                return summarise(view.store, view.run)

        return self.answer("summary", project, number, work)

    def answer(self, what: object, project: str, number: int, work: Callable[[], T]) -> T:
        """What `work` says about a run. It is kept under the name `what`, until the run changes."""
        with self.viewing(project, number) as view:
            stamp = stamp_of(view.store, view.run)
            is_moving = not view.run.finished_at and view.store.is_locked()
        return self._jobs.answer((what, project, number), stamp, work, is_moving)

    def forget(self, what: object, project: str, number: int) -> None:
        """Drop an answer that `answer` has kept."""
        self._jobs.forget((what, project, number))

    def steer(self, project: str, number: int, action: Action, headers: Iterable[str] = ()) -> None:
        """Tell a run to pause, resume, stop or retry. `headers` are the secret headers that a stopped crawl needs."""
        standing = self.standing(project, number)
        if action not in standing.actions:
            raise UsageError(f"run {number} of {project} is {standing.phase}, so it cannot be told to {action}")

        if standing.is_moving:
            steer_crawl(project, action, storage=self.storage)
        elif not standing.spider:
            with self.viewing(project, number) as view:
                run = view.run
            self.launcher.resume(project, run, action is Action.RETRY, parse_headers(headers))
        elif action is Action.RETRY:
            asyncio.run(retry_failed(project, storage=self.storage, run=number))
        else:
            steer_spider(project, "run", storage=self.storage)

    def steer_schedule(self, project: str, action: SpiderAction) -> None:
        """Tell a spider's scheduler to run it now, to pause it or to resume it."""
        self.check_exists(project)
        steer_spider(project, action, storage=self.storage)

    def _standing(self, store: Store, number: int | None) -> Standing:
        launched = self.launcher.run_of(store.project)  # the run that a child of this console is on
        standing = Standing(store.project, "new", spider=spider_status(store))
        run = _find_run(store, number or launched)
        standing.error = self.launcher.error_of(store.project, run.id if run else number or 1)

        if run:
            _describe_run(standing, store, run, is_launched=launched == run.id)
        elif launched and number in (None, launched):
            standing.phase = "starting"
            standing.run = launched
        elif number and not standing.error:
            choose_run(store, number)  # this raises an error that says why there is no such run
        return standing


def _find_run(store: Store, number: int | None) -> Run | None:
    """The run with that number, or with no number the latest."""
    if number:
        return store.runs.get(number)
    return next(iter(store.runs.latest(1)), None)


def _describe_run(standing: Standing, store: Store, run: Run, is_launched: bool) -> None:
    stats = store.runs.stats(run.id)
    standing.run = run.id
    standing.start = run.start
    standing.began = run.started_at
    standing.ended = run.finished_at
    standing.limits = run.limits
    standing.stats = stats

    is_busy = store.is_locked()
    if is_busy and _is_the_busy_run(store, run):
        standing.phase = "paused" if stats.is_paused else "running"
        standing.actions = _actions_while_moving(stats)
        standing.workers = workers_on(store, run.id)
    elif is_launched:  # its process is just beginning, or just ending
        standing.phase = "running"
    else:
        standing.phase = _phase_at_rest(run)
        if not is_busy and _can_go_on(run, standing.spider):
            standing.actions = _actions_at_rest(run, stats)
        if standing.actions and not standing.spider:
            standing.headers = run.settings.secret_names
    standing.troubles = troubles_of(store, run, standing.is_moving)


def _is_the_busy_run(store: Store, run: Run) -> bool:
    """Whether the project's lock is held for this run. Of several unfinished runs, it is the last to be heard from."""
    if run.finished_at:
        return False
    unfinished = [each for each in store.runs.latest(_RUNS_OFFERED) if not each.finished_at]
    if len(unfinished) < 2:
        return True
    last_heard = max(unfinished, key=lambda each: max(store.runs.stats(each.id).at, each.started_at))
    return last_heard.id == run.id


def _phase_at_rest(run: Run) -> Phase:
    if run.state is RunState.LIMITED:
        return "limited"
    return "finished" if run.finished_at else "stopped"


def _can_go_on(run: Run, spider: SpiderStatus | None) -> bool:
    """Whether anything could resume the run: a spider needs its scheduler, and a crawl must need no program."""
    return spider.is_scheduled if spider else can_resume(run)


def _actions_while_moving(stats: Stats) -> list[Action]:
    actions = [Action.RESUME if stats.is_paused else Action.PAUSE, Action.STOP]
    if stats.failed:
        actions.append(Action.RETRY)
    return actions


def _actions_at_rest(run: Run, stats: Stats) -> list[Action]:
    actions = []
    if not run.finished_at:
        actions.append(Action.RESUME)
    if stats.failed:
        actions.append(Action.RETRY)
    return actions
