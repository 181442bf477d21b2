"""Projects and runs as the console shows and steers them. The library says how they stand."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, TypeVar

from msgspec import Struct

from sitecomb.console.forms import GoingOn
from sitecomb.console.jobs import Jobs
from sitecomb.console.launcher import Launcher
from sitecomb.model.errors import NotFoundError, SitecombError, UsageError
from sitecomb.model.options import Options, parse_headers
from sitecomb.model.phases import Phase
from sitecomb.model.run import Check, Run, RunState
from sitecomb.model.stats import Action
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.standing import Standing, standing_of
from sitecomb.reports.view import RunView
from sitecomb.spiders.processes.orders import CrawlSite
from sitecomb.spiders.scheduling.scheduler import Scheduler
from sitecomb.spiders.site import retry_failed, with_changes
from sitecomb.spiders.steering import steer_crawl, steer_spider
from sitecomb.store.diagnosis import failure_of
from sitecomb.store.projects import Storage, choose_run, open_store, project_names
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise

SpiderAction = Literal["run", "pause", "resume", "retry"]

T = TypeVar("T")

_RUNS_OFFERED = 30


class RunLine(Struct):
    """A run, as a project's history lists it."""

    run: int
    began: float
    state: RunState
    has_failed: bool


class Runs:
    """The projects of one storage and of a scheduler's spiders, and their runs."""

    def __init__(self, storage: Storage, launcher: Launcher, scheduler: Scheduler | None) -> None:
        self.storage = storage
        self.launcher = launcher
        self._scheduler = scheduler
        self._jobs = Jobs()

    def storage_of(self, project: str) -> Storage:
        """Where a project is kept. A spider may have a storage of its own."""
        return self._spider_storages().get(project, self.storage)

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
        storage = self.storage_of(project)
        if project not in project_names(storage):  # `open_store` would name a folder of this machine
            raise NotFoundError(f"there is no project {project}")
        with open_store(storage, project) as store:
            yield store

    def everything(self) -> list[Standing]:
        """Each project's latest run: first those that are moving, and then the newest."""
        found = []
        for project in dict.fromkeys([*project_names(self.storage), *self._spider_storages()]):
            try:
                with suppress(NotFoundError), open_store(self.storage_of(project), project) as store:
                    found.append(self._standing(store, None))
            except SitecombError as error:
                found.append(Standing(project, Phase.UNREADABLE, error=str(error)))
        return sorted(found, key=lambda each: (not each.is_moving, -(each.began or 0)))

    def standing(self, project: str, number: int | None = None) -> Standing:
        """How a run stands: by default the one that is going, or else the project's latest."""
        with self.opening(project) as store:
            return self._standing(store, number)

    def check_exists(self, project: str) -> None:
        """Raise NotFoundError if there is no such project, or StoreError if it cannot be opened."""
        with self.opening(project):
            pass

    def stored(self, project: str, number: int) -> Run:
        """A run as it is stored."""
        with self.viewing(project, number) as view:
            return view.run

    def history(self, project: str) -> list[RunLine]:
        """A project's latest runs, the newest first."""
        with self.opening(project) as store:
            latest = reversed(store.runs.latest(_RUNS_OFFERED))
            return [RunLine(run.id, run.started_at, run.state, bool(failure_of(store, run))) for run in latest]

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

    def steer(self, project: str, number: int, action: Action, given: GoingOn | None = None) -> None:
        """Tell a run to pause, resume, stop or retry. `given` is for a crawl that no process is on."""
        given = given or GoingOn()
        standing = self.standing(project, number)
        if action not in standing.actions:
            why = f". {standing.next_step}" if standing.next_step else ""
            raise UsageError(f"run {number} of {project} is {standing.phase}, so it cannot be told to {action}{why}")

        run = self.stored(project, number)
        is_launched = not standing.is_moving and not run.job.is_spider
        changes = given.changes()
        if changes and not (is_launched and action is Action.RESUME):
            raise UsageError(f"only a crawl that has stopped or ended can be resumed with another {min(changes)}")

        storage = self.storage_of(project)
        if standing.is_moving:
            steer_crawl(project, action, storage=storage)
        elif is_launched:
            if action is Action.RESUME and run.state is RunState.LIMITED:
                changes.setdefault("max_pages", None)
            with_changes(Options(), run, changes)  # this refuses a wrong one here, where the user can be told
            order = CrawlSite(project, run=number, retry=action is Action.RETRY, changes=changes, options={})
            self.launcher.go_on(run, order, given.all_headers())
        elif action is Action.RETRY:
            asyncio.run(retry_failed(project, storage=storage, run=number))
        else:
            steer_spider(project, "run", storage=storage)

    def check_links(self, project: str, number: int, checks: Iterable[Check], headers: Iterable[str] = ()) -> None:
        """Carry a stored run on, to make these checks as well as its own."""
        run = self.stored(project, number)
        if not run.job.needs_no_program:
            raise UsageError(f"run {number} of {project} needs its own command or program to check links")
        order = CrawlSite(project, run=number, checks=tuple(checks), options={})
        self.launcher.go_on(run, order, parse_headers(headers))

    def steer_schedule(self, project: str, action: SpiderAction) -> None:
        """Tell a spider's scheduler to run it now, to pause it, to resume it, or to retry what has failed."""
        if not self.standing(project).spider:
            raise UsageError(f"the project {project} is no spider's")
        if action == "retry":
            asyncio.run(retry_failed(project, storage=self.storage_of(project), crawl=False))
        else:
            steer_spider(project, action, storage=self.storage_of(project))

    def _spider_storages(self) -> dict[str, Storage]:
        return self._scheduler.storages if self._scheduler else {}

    def _standing(self, store: Store, number: int | None) -> Standing:
        launch = self.launcher.launch_of(store.project)
        try:
            standing = standing_of(store, number, launch)
        except NotFoundError:
            if not self.launcher.error_of(store.project, number):
                raise
            standing = Standing(store.project, Phase.FAILED, number)  # its process ended before the run began
        standing.error = self.launcher.error_of(store.project, standing.run)
        return standing
