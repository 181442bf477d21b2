"""One spider under a scheduler: whether it is time for a run, and what came of the last."""

import logging
import math
import time
from contextlib import ExitStack
from pathlib import Path

from sitecomb.formats.dates import local_time
from sitecomb.model.errors import ProjectBusyError, SitecombError
from sitecomb.model.options import Options
from sitecomb.model.request import QueueType, State
from sitecomb.model.run import Run, RunState, Trigger
from sitecomb.model.stats import RUN_REQUESTED
from sitecomb.processes.supervisor import Supervisor
from sitecomb.spiders.processes.orders import LoadedSpider, Report, RunSpider, as_values
from sitecomb.spiders.scheduling.timetable import (
    MAX_MISSED,
    PAUSED,
    Trouble,
    due_ticks,
    load_timetable,
    note_trouble,
    save_timetable,
)
from sitecomb.spiders.watching.courier import Courier
from sitecomb.store import mail
from sitecomb.store.projects import open_store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

_CHECK_INTERVAL = 0.5  # between two ticks, the store is checked this often for other reasons to run
_OVERRUN_WARNING = 2.0  # a run that is still going so many seconds after the next tick gets a warning
_REST_AFTER_FAULT = 2.0  # seconds between tries to open a store that cannot be used
_FOR_EVER = 1e12  # JSON has no infinity
_FIRST_BACKOFF = 1.0  # the back-off after a failure, which doubles with each further one
_LONGEST_BACKOFF = 300.0


class ScheduledSpider:
    """Holds a project's schedule lock, and starts a child for each of its runs."""

    def __init__(
        self, path: Path, loaded: LoadedSpider, options: Options, supervisor: Supervisor[Path | str, Report], now: float
    ) -> None:
        self.path = path
        self.project = loaded.project
        self.storage = loaded.storage
        self.is_dropped = False  # its file no longer has it, and its last run is left to end
        self._options = options
        self._supervisor = supervisor
        self._backoff = _FIRST_BACKOFF
        self._not_before = 0.0
        self._next_check = 0.0
        self._postponed_run = 0  # an unfinished run that waits for a host, and is left to the next tick
        self._fault: str | None = None  # what keeps the store from being used
        self._opened = ExitStack()
        self._open(loaded, now)

    @property
    def is_running(self) -> bool:
        """Whether a child is doing one of the spider's runs."""
        return self.project in self._supervisor

    def close(self) -> None:
        """Close the store, which releases the schedule lock."""
        self._opened.close()

    def update(self, loaded: LoadedSpider, now: float) -> None:
        """Take the timetable of a spider that has just been loaded, and log when it runs next."""
        self._loaded = loaded
        self._timetable = loaded.timetable
        self._courier.post_to(loaded.notify)
        self._arguments = loaded.arguments
        self._not_before = 0.0
        self._next_tick = -math.inf
        self._is_edited = True
        save_timetable(self._store, self._timetable)
        note_trouble(self._store, None)

        is_due = due_ticks(self._store, self._timetable, now)
        if tick := self._timetable.next_after(now):
            log.info("%s: next run %s.", self.project, "now" if is_due else f"at {local_time(tick)}")
        elif self._timetable.takes_messages:
            log.info("%s has no cron, and waits for messages.", self.project)
        else:
            log.info("%s has no cron.", self.project)

    def note_error(self, message: str) -> None:
        """Store why the spider cannot run, for `status` and the console to show."""
        note_trouble(self._store, Trouble(time.time(), message))
        self._courier.note_error(message)

    def step(self, now: float) -> None:
        """Note the end of the current run, and start the next one if it is due."""
        if self._fault and time.monotonic() < self._next_check:
            return
        try:
            self._step(now)
        except (SitecombError, OSError) as error:  # such as a full disk, or a database that is away
            if str(error) != self._fault:
                log.error("%s: %s. It is tried again every %g s.", self.project, error, _REST_AFTER_FAULT)
            self._fault = str(error)
            self._next_check = time.monotonic() + _REST_AFTER_FAULT
        else:
            self._fault = None

    def _open(self, loaded: LoadedSpider, now: float) -> None:
        """Open the store in place of any that was open, and take the schedule lock."""
        self.close()
        with ExitStack() as opening:
            self._store = opening.enter_context(open_store(self.storage, self.project, create=True))
            if not self._store.take_schedule():
                raise ProjectBusyError(f"another scheduler has the project {self.project}")
            self._courier = Courier(self._store, self.storage, self._options)
            if not self._fault or not load_timetable(self._store):
                self.update(loaded, now)
            self._courier.post_to(loaded.notify)
            self._opened = opening.pop_all()

    def _step(self, now: float) -> None:
        is_time_to_check = time.monotonic() >= self._next_check
        if is_time_to_check:
            self._next_check = time.monotonic() + _CHECK_INTERVAL
            self._keep_store(now)

        if report := self._supervisor.poll(self.project):
            is_time_to_check = True
            self._finish_run(report, now)
        if self.is_running:
            self._warn_if_overrun(now)
            return

        self._courier.step()
        if not self.is_dropped and (is_time_to_check or now >= self._next_tick):
            self._next_tick = self._timetable.next_after(now) or math.inf
            trigger = self._next_trigger(now)
            if trigger and self._may_start_run():
                self._start_run(trigger, now)

    def _keep_store(self, now: float) -> None:
        """Open the store again after a fault, and start afresh if the project has been deleted."""
        if self._fault:
            self._open(self._loaded, now)
            return

        self._store.take_schedule()  # a lost connection takes the lock with it
        if not self._store.is_scheduled() or not load_timetable(self._store):
            self._supervisor.kill(self.project)  # its run writes to a store that nobody can read or steer
            self._postponed_run = 0
            self._open(self._loaded, now)

    def _warn_if_overrun(self, now: float) -> None:
        if now >= self._next_tick + _OVERRUN_WARNING:
            log.warning("%s: its run is still going, so the next one waits.", self.project)
            self._next_tick = math.inf

    def _may_start_run(self) -> bool:
        return not self._store.is_locked() and self._store.take_schedule()

    def _next_trigger(self, now: float) -> Trigger | None:
        """Return the most pressing reason to run now, if there is one. An empty trigger calls none of the methods."""
        last = self._last_run()
        unfinished = last if last and last.state is RunState.UNFINISHED else None

        if self._store.state.recall(RUN_REQUESTED, bool):
            return Trigger() if unfinished else Trigger(self._timetable.entries)
        if self._store.state.recall(PAUSED, bool) or time.monotonic() < self._not_before:
            return None
        if unfinished and self._store.runs.hold(unfinished.id):
            return due_ticks(self._store, self._timetable, now)
        if unfinished and unfinished.id != self._postponed_run:
            return Trigger()
        if trigger := self._one_off_trigger(last) or due_ticks(self._store, self._timetable, now):
            return trigger
        return Trigger() if self._has_mail() or self._has_due_retries() else None

    def _last_run(self) -> Run | None:
        """Return the project's latest run, if it was this spider's."""
        return next(filter(self._is_own, self._store.runs.latest(1)), None)

    def _is_own(self, run: Run) -> bool:
        """Whether a run is a spider's with the same arguments. No other is resumed or taken over."""
        return run.job.is_spider and run.job.arguments == self._arguments

    def _one_off_trigger(self, last: Run | None) -> Trigger | None:
        """A `start` with no cron is run once: when the spider is new, or has been edited since that method failed."""
        was_edited = self._is_edited
        self._is_edited = False
        methods = self._timetable.entries_without_cron
        if not methods:
            return None
        if not last:
            return Trigger(methods)
        if not was_edited:
            return None

        failed_calls = self._store.pages.rows(last.id, [State.FAILED], QueueType.CALL)
        has_failed = any(row.request.handler in methods for row in failed_calls)
        return Trigger(methods) if has_failed else None

    def _has_mail(self) -> bool:
        return self._timetable.takes_messages and self._store.state.count_unread() > 0

    def _has_due_retries(self) -> bool:
        """Whether a finished run of the spider has delayed requests whose time has come."""
        runs = filter(None, map(self._store.runs.get, self._store.runs.with_delays(due_by=time.time())))
        return any(self._is_own(run) and run.finished_at for run in runs)

    def _start_run(self, trigger: Trigger, now: float) -> None:
        # From the next tick on, the run ends as soon as it holds only retries. That tick may be waiting already.
        is_tick_waiting = not trigger.tick and due_ticks(self._store, self._timetable, now)
        wait = 0 if is_tick_waiting else self._next_tick - now
        until = time.time() + min(wait, _FOR_EVER)

        if trigger.missed:
            log.warning("%s: %s merged into this run.", self.project, _describe_missed(trigger.missed))
        order = RunSpider(str(self.path), self.project, trigger, until, options=as_values(self._options))
        self._supervisor.start(self.project, order)

    def _finish_run(self, report: Report, now: float) -> None:
        has_finished = report.summary and report.summary.state is not RunState.UNFINISHED
        if not has_finished and not report.was_busy:
            self._store.state.forget(RUN_REQUESTED)  # or what has just been cut short would be tried again at once

        if report.summary:
            self._update_if_changed(report.spiders, now)
            self._note_summary(report.summary)
        elif report.failure and not report.was_busy:
            self._back_off(report.failure)
            self.note_error(report.failure)
            mail.deliver(self._store, self.storage)

    def _back_off(self, cause: str) -> None:
        """Start no run for a while that grows with each failure, so that a lasting fault costs little."""
        log.error("%s: %s. It is tried again in %g s.", self.project, cause, self._backoff)
        self._not_before = time.monotonic() + self._backoff
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)

    def _update_if_changed(self, spiders: list[LoadedSpider], now: float) -> None:
        """A module that the spider's file imports may have changed its cron."""
        for loaded in spiders:
            if loaded.project == self.project and loaded.timetable != self._timetable:
                self.update(loaded, now)

    def _note_summary(self, summary: Summary) -> None:
        self._backoff = _FIRST_BACKOFF
        self._postponed_run = summary.run if summary.state is RunState.UNFINISHED else 0
        note_trouble(self._store, None)

        counts = f"{summary.done:,} done, {summary.failed:,} failed, {summary.items:,} saved"
        log.info("%s %s: run %d %s: %s.", local_time(time.time()), self.project, summary.run, summary.phase, counts)
        for problem in summary.problems:
            log.error("%s: run %d is incomplete: %s.", self.project, summary.run, problem)
        for warning in summary.warnings:
            log.warning("%s: %s.", self.project, warning)


def _describe_missed(count: int) -> str:
    if count == 1:
        return "1 missed tick is"
    if count >= MAX_MISSED:
        return f"{count:,} or more missed ticks are"
    return f"{count:,} missed ticks are"
