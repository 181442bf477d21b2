"""Projects and runs as the console shows and steers them."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

from msgspec import Struct

from sitecomb.console.jobs import Jobs
from sitecomb.console.launcher import Launcher
from sitecomb.model.cluster import Member
from sitecomb.model.errors import NotFoundError, SitecombError, UsageError
from sitecomb.model.options import parse_headers
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Action, Stats
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.status import SpiderStatus, spider_status, workers_on
from sitecomb.reports.view import RunView
from sitecomb.spiders.scheduling.scheduler import Scheduler
from sitecomb.spiders.site import can_carry_on, retry_failed
from sitecomb.spiders.steering import steer_crawl, steer_spider
from sitecomb.store.projects import Storage, choose_run, open_store, project_names
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise

Phase = Literal["new", "starting", "running", "paused", "stopped", "finished", "limited", "unreadable"]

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
    pulse: Stats | None = None
    actions: list[Action] = []  # that it can be told now
    headers: list[str] = []  # whose values must be given again to carry it on
    error: str | None = None
    spider: SpiderStatus | None = None
    workers: list[Member] = []

    @property
    def is_moving(self) -> bool:
        return self.phase in ("starting", "running", "paused")


class RunLine(Struct):
    run: int
    began: float
    state: RunState


class Runs:
    def __init__(self, storage: Storage, launcher: Launcher, scheduler: Scheduler | None) -> None:
        self.storage, self.launcher, self._jobs, self._scheduler = storage, launcher, Jobs(), scheduler

    def spider_errors(self) -> dict[str, str]:
        return self._scheduler.errors if self._scheduler else {}

    @contextmanager
    def viewing(self, project: str, number: int | None) -> Iterator[RunView]:
        with self.opening(project) as store:
            yield RunView(store, choose_run(store, number, finished=False))

    @contextmanager
    def opening(self, project: str) -> Iterator[Store]:
        if project not in project_names(self.storage):  # and the message names no folder of this machine
            raise NotFoundError(f"there is no project {project}")
        with open_store(self.storage, project) as store:
            yield store

    def everything(self) -> list[Standing]:
        """Each project's latest run, the newest first."""
        found = []
        for project in project_names(self.storage):
            try:
                with open_store(self.storage, project) as store:
                    found.append(self._standing(store, None))
            except SitecombError as error:
                found.append(Standing(project, "unreadable", error=str(error)))
        return sorted(found, key=lambda each: (not each.is_moving, -(each.began or 0)))

    def standing(self, project: str, number: int | None = None) -> Standing:
        with self.opening(project) as store:
            return self._standing(store, number)

    def history(self, project: str) -> list[RunLine]:
        with self.opening(project) as store:
            return [RunLine(run.id, run.started_at, run.state) for run in reversed(store.runs.latest(_RUNS_OFFERED))]

    def summary(self, project: str, number: int) -> Summary:
        def work() -> Summary:
            with self.viewing(project, number) as view:
                return summarise(view.store, view.run)

        return self.answer("summary", project, number, work)

    def answer(self, what: object, project: str, number: int, work: Callable[[], T]) -> T:
        """What `work` says of a run, which is worked out again only once the run has changed."""
        with self.viewing(project, number) as view:
            stamp, is_moving = stamp_of(view.store, view.run), not view.run.finished_at and view.store.is_locked()
        return self._jobs.answer((what, project, number), stamp, work, is_moving)

    def forget(self, what: object, project: str, number: int) -> None:
        self._jobs.forget((what, project, number))

    def steer(self, project: str, number: int, action: Action, headers: Iterable[str] = ()) -> None:
        standing = self.standing(project, number)
        if action not in standing.actions:
            raise UsageError(f"run {number} of {project} is {standing.phase}, so it cannot be told to {action}")
        if standing.is_moving:
            steer_crawl(project, action, storage=self.storage)
        elif not standing.spider:
            with self.viewing(project, number) as view:
                run = view.run
            self.launcher.carry_on(project, run, action is Action.RETRY, parse_headers(headers))
        elif action is Action.RETRY:
            asyncio.run(retry_failed(project, storage=self.storage, run=number))
        else:
            steer_spider(project, "run", storage=self.storage)

    def _standing(self, store: Store, number: int | None) -> Standing:
        project, ours = store.project, self.launcher.run_of(store.project)
        found = Standing(project, "new", spider=spider_status(store))
        run = store.runs.get(number or ours or 0) or (
            None if number or ours else next(iter(store.runs.latest(1)), None)
        )
        found.error = self.launcher.error_of(project, run.id if run else number or 1)
        if run is None:
            if ours and number in (None, ours):
                found.phase, found.run = "starting", ours
            elif number and not found.error:
                choose_run(store, number)  # which says why there is none
            return found
        found.run, found.began, found.ended, found.limits = run.id, run.started_at, run.finished_at, run.limits
        found.start, found.pulse = run.start, store.runs.pulse(run.id)
        is_busy = store.is_locked()
        if is_busy and not run.finished_at and _is_the_busy_one(store, run):
            found.phase = "paused" if found.pulse.is_paused else "running"
            found.actions = [Action.RESUME if found.pulse.is_paused else Action.PAUSE, Action.STOP]
            found.actions += [Action.RETRY] * bool(found.pulse.failed)
            found.workers = workers_on(store, run.id)
        elif ours == run.id:  # its process is just beginning, or just ending
            found.phase = "running"
        else:
            found.phase = "limited" if run.state is RunState.LIMITED else "finished" if run.finished_at else "stopped"
            can_go = not is_busy and (found.spider.is_scheduled if found.spider else can_carry_on(run))
            if can_go:
                found.actions = [Action.RESUME] * (not run.finished_at) + [Action.RETRY] * bool(found.pulse.failed)
            found.headers = run.settings.secret_names if found.actions and not found.spider else []
        return found


def _is_the_busy_one(store: Store, run: Run) -> bool:
    """Of several unfinished runs, the one that was heard from last."""
    unfinished = [each for each in store.runs.latest(_RUNS_OFFERED) if not each.finished_at]
    return (
        len(unfinished) < 2
        or run.id == max(unfinished, key=lambda each: max(store.runs.pulse(each.id).at, each.started_at)).id
    )
