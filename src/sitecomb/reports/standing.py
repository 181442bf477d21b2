"""How a run stands, why, and what can be done next. `status`, the API and the console all ask here.

The answer costs about the same for a run of any size.
"""

import time

from msgspec import Struct, field

from sitecomb.formats.dates import local_time
from sitecomb.model.cluster import Member
from sitecomb.model.phases import Diagnosis, Phase
from sitecomb.model.request import State
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import RUN_REQUESTED, Action, Condition, HostTrouble, SlowHandler, Stats
from sitecomb.plugins.slow_handlers.plugin import slow_handlers
from sitecomb.spiders.scheduling.crawls import load_crawl_schedule
from sitecomb.spiders.scheduling.timetable import PAUSED, Trouble, load_timetable, load_trouble
from sitecomb.store.diagnosis import failure_of, obstacles_of, pauses
from sitecomb.store.projects import busy_run, choose_run
from sitecomb.store.store import Store


class SpiderStatus(Struct):
    """A spider's schedule, and whether it is being kept."""

    crons: list[str]
    next_run: float | None
    is_scheduled: bool  # whether a scheduler is running it
    trouble: Trouble | None
    is_paused: bool
    is_starting: bool = False  # a user has asked for a run, which has not begun yet

    @property
    def idle_cause(self) -> str | None:
        """Why no tick will run the spider, if none will."""
        if not self.is_scheduled:
            has_lost_file = self.trouble and self.trouble.is_dropped
            return "Not until its file can be loaded" if has_lost_file else "No scheduler is running"
        return "Paused" if self.is_paused else None


class Launch(Struct, frozen=True):
    """A process that the caller has started for a run. It may not have reached the store yet, or may have left it."""

    run: int
    at: float


class ScheduledCrawl(Struct):
    """When a console crawls a site again."""

    cron: str
    zone: str | None
    next_run: float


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
    diagnosis: Diagnosis | None = None  # why the run has failed, or cannot go on
    next_step: str | None = None  # what the user must do or wait for, where no action says it
    other_run: int | None = None  # the project's run that is going, and keeps this one from going on
    actions: list[Action] = []  # what the run can be told to do now
    headers: list[str] = []  # the headers whose values must be given again to resume the run
    error: str | None = None  # why the run's process has died, or why its store cannot be opened
    spider: SpiderStatus | None = None
    schedule: ScheduledCrawl | None = None
    workers: list[Member] = []
    troubles: list[HostTrouble] = []
    slow_handlers: list[SlowHandler] = []  # those that are running, and have been on one URL for some seconds

    @property
    def is_moving(self) -> bool:
        """Whether a process is on the run, or about to be."""
        return self.phase in (Phase.STARTING, Phase.RUNNING, Phase.PAUSED)


def standing_of(store: Store, number: int | None = None, launch: Launch | None = None) -> Standing:
    """How a run stands: the one with that number, or else the one that is going, or else the latest."""
    # A run is asked for, is busy, and has ended. Reading in that order misses no run that moves on meanwhile.
    standing = Standing(store.project, Phase.NEW, spider=_spider_status(store), schedule=_scheduled_crawl(store))
    busy = busy_run(store)
    going = _run_going(store, busy, launch, standing.spider)

    standing.run = number or going or next((run.id for run in store.runs.latest(1)), None)
    run = store.runs.get(standing.run) if standing.run else None
    if run:
        _describe(standing, store, run)
    elif number and number != going:
        choose_run(store, number)  # this raises an error that says why there is no such run

    is_busy = run and busy and busy.id == run.id == going
    if run and is_busy and not run.finished_at:
        _describe_going(standing, store, run)
    elif going and going == standing.run and (launch or not is_busy):
        is_ending = launch and standing.stats and standing.stats.at > launch.at
        standing.phase = Phase.RUNNING if is_ending else Phase.STARTING
    elif run:
        _describe_at_rest(standing, store, run)
        _offer_steps(standing, store, run, other_run=going if going != run.id else None)
    return standing


def _run_going(store: Store, busy: Run | None, launch: Launch | None, spider: SpiderStatus | None) -> int | None:
    """The run that a process is on, or is about to begin or resume."""
    if launch:
        return launch.run
    if busy:
        return busy.id
    if spider and spider.is_starting:
        unfinished = (run.id for run in store.runs.latest(1) if not run.finished_at)
        return next(unfinished, store.next_run())
    return None


def _spider_status(store: Store) -> SpiderStatus | None:
    """None if the project is no spider's."""
    timetable = load_timetable(store)
    if not timetable:
        return None
    is_scheduled = store.is_scheduled()
    return SpiderStatus(
        crons=[f"{method}: {cron}" for method, cron in timetable.crons],
        next_run=timetable.next_after(time.time()),
        is_scheduled=is_scheduled,
        trouble=load_trouble(store),
        is_paused=bool(store.state.recall(PAUSED, bool)),
        is_starting=is_scheduled and bool(store.state.recall(RUN_REQUESTED, bool)),
    )


def _scheduled_crawl(store: Store) -> ScheduledCrawl | None:
    schedule = load_crawl_schedule(store)
    if not schedule:
        return None
    return ScheduledCrawl(schedule.cron.expression, schedule.cron.zone, schedule.due_at)


def _describe(standing: Standing, store: Store, run: Run) -> None:
    standing.start = run.start
    standing.began = run.started_at
    standing.ended = run.finished_at
    standing.limits = run.limits
    standing.stats = store.runs.stats(run.id)


def _describe_going(standing: Standing, store: Store, run: Run) -> None:
    assert standing.stats
    is_paused = standing.stats.is_paused
    standing.phase = Phase.PAUSED if is_paused else Phase.RUNNING
    standing.actions = [Action.RESUME if is_paused else Action.PAUSE, Action.STOP]
    if standing.stats.failed:
        standing.actions.append(Action.RETRY)

    standing.troubles = store.health.troubles(run.id)
    standing.workers = store.cluster.members() if store.cluster else []
    workers = [member.id for member in standing.workers] or [0]
    standing.slow_handlers = [slow for worker in workers for slow in slow_handlers(store, worker)]


def _describe_at_rest(standing: Standing, store: Store, run: Run) -> None:
    if not run.finished_at:
        standing.phase = Phase.STOPPED
        standing.troubles = [each for each in store.health.troubles(run.id) if each.condition is not Condition.SLOWED]
        standing.diagnosis = next(obstacles_of(store, run), None)
        return

    standing.diagnosis = failure_of(store, run)
    is_waiting = run.job.is_spider and run.id in store.runs.with_delays()
    standing.phase = Phase.at_rest(run.state, has_failed=bool(standing.diagnosis), is_waiting=is_waiting)


def _offer_steps(standing: Standing, store: Store, run: Run, other_run: int | None) -> None:
    """Say how a run that no process is on can go on."""
    actions = _actions_at_rest(standing, store, run)
    if other_run:
        if actions or not run.finished_at:
            standing.other_run = other_run
            standing.next_step = f"This run can go on once run {other_run} has ended"
    elif run.job.is_spider and standing.spider:
        standing.actions = actions
        standing.next_step = _next_step_of_spider(standing.phase, standing.spider, store.runs.hold(run.id))
    elif run.job.needs_no_program:
        standing.actions = actions
        standing.headers = run.settings.secret_names if actions else []
        standing.next_step = _wait_for_hosts(store) if standing.phase is Phase.FAILED else None
    elif not run.finished_at:
        standing.next_step = "This run needs its own command or program. Start that again, and it resumes"


def _actions_at_rest(standing: Standing, store: Store, run: Run) -> list[Action]:
    if run.job.is_spider:
        may_resume = not run.finished_at and bool(standing.spider and standing.spider.is_scheduled)
        may_retry = any(row.state is State.FAILED for row in store.pages.failures(run.id, 1, unmended=True))
    else:
        may_resume = run.state is not RunState.FINISHED
        may_retry = bool(standing.stats and standing.stats.failed)
    return [action for action, is_open in ((Action.RESUME, may_resume), (Action.RETRY, may_retry)) if is_open]


def _next_step_of_spider(phase: Phase, spider: SpiderStatus, hold: Action | None) -> str | None:
    if phase not in (Phase.STOPPED, Phase.WAITING):
        return None
    if not spider.is_scheduled:
        return "What is left waits until the spider is run again"
    if spider.is_paused:
        return "Its schedule is paused. What is left waits until you resume the schedule, or run the spider now"
    if phase is Phase.WAITING:
        return "The requests that are left wait for its next run"
    if hold:
        told = "paused" if hold is Action.PAUSE else "stopped"
        return f"It was {told}, and waits until you resume it or its next tick takes it over"
    return None


def _wait_for_hosts(store: Store) -> str | None:
    until = max(pauses(store).values(), default=None)
    return f"The site has asked not to be crawled until {local_time(until)}" if until else None
