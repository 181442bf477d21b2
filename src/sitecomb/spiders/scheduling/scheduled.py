"""One spider under a scheduler: whether it is time for a run, and what came of the last."""

import logging
import math
import time
from contextlib import ExitStack
from pathlib import Path

from sitecomb.formats.dates import local_time
from sitecomb.model.errors import ProjectBusyError
from sitecomb.model.options import Options
from sitecomb.model.request import QueueType, State
from sitecomb.model.run import RunState, Trigger
from sitecomb.spiders.processes.children import Child
from sitecomb.spiders.processes.orders import Found, Order, Report, as_values
from sitecomb.spiders.scheduling.timetable import (
    ASKED,
    HELD,
    MOST_MISSED,
    Trouble,
    describe_in,
    due_ticks,
    note_trouble,
)
from sitecomb.store import mail
from sitecomb.store.projects import open_store

log = logging.getLogger("sitecomb")

_LOOK_INTERVAL = 0.5
_LATE = 2.0
_FOR_EVER = 1e12  # JSON has no infinity
_FIRST_REST, _LONGEST_REST = 1.0, 300.0


class Scheduled:
    def __init__(self, path: Path, found: Found, options: Options, now: float) -> None:
        self.path, self.project, self.storage, self._options = path, found.timetable.project, found.storage, options
        self.child: Child | None = None
        self.is_dropped = False  # its file no longer has it, and its last run is left to end
        self._rest, self._not_before, self._next_look = _FIRST_REST, 0.0, 0.0
        self._given_up = 0  # an unfinished run that waits for a host, and is left to the next tick
        with ExitStack() as opening:
            self._store = opening.enter_context(open_store(found.storage, self.project, create=True))
            if not self._store.take_schedule():
                raise ProjectBusyError(f"another scheduler has the project {self.project}")
            self.update(found, now)
            self._opened = opening.pop_all()

    def close(self) -> None:
        self._opened.close()

    def update(self, found: Found, now: float) -> None:
        self._timetable, self._not_before, self._next_tick = found.timetable, 0.0, -math.inf
        self._is_edited = True
        describe_in(self._store, self._timetable)
        note_trouble(self._store, None)
        is_due = due_ticks(self._store, self._timetable, now)
        if tick := self._timetable.next_after(now):
            log.info("%s: next run %s.", self.project, "now" if is_due else f"at {local_time(tick)}")
        else:
            log.info("%s has no cron%s.", self.project, ", and waits for messages" * self._timetable.takes_messages)

    def complain(self, message: str) -> None:
        note_trouble(self._store, Trouble(time.time(), message))

    def rest(self, cause: str | None) -> None:
        """Leave it alone for a while that grows, so that a fault that stays costs little."""
        log.error("%s: %s. It is tried again in %g s.", self.project, cause, self._rest)
        self._not_before, self._rest = time.monotonic() + self._rest, min(2 * self._rest, _LONGEST_REST)

    def step(self, now: float) -> None:
        if self.child and (report := self.child.poll()):
            self.child, self._next_look = None, 0
            self._conclude(report, now)
        if self.child and now >= self._next_tick + _LATE:
            log.warning("%s: its run is still going, so the next one waits.", self.project)
            self._next_tick = math.inf
        if self.child or self.is_dropped or time.monotonic() < self._not_before:
            return
        if now >= self._next_tick or time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _LOOK_INTERVAL
            self._next_tick = self._timetable.next_after(now) or math.inf
            if (occasion := self._occasion(now)) and not self._store.is_locked() and self._store.take_schedule():
                self._begin(occasion, now)

    def _begin(self, occasion: Trigger, now: float) -> None:
        # A tick that is waiting already ends the run as soon as it holds only retries.
        wait = 0 if not occasion.tick and due_ticks(self._store, self._timetable, now) else self._next_tick - now
        if missed := occasion.missed:
            count = (
                f"{missed:,}{' or more' * (missed >= MOST_MISSED)} missed {'tick is' if missed == 1 else 'ticks are'}"
            )
            log.warning("%s: %s merged into this run.", self.project, count)
        until = time.time() + min(wait, _FOR_EVER)
        self.child = Child(Order(str(self.path), as_values(self._options), self.project, occasion, until))

    def _occasion(self, now: float) -> Trigger | None:
        timetable, runs = self._timetable, self._store.runs.latest(1)
        last = runs[-1] if runs and runs[-1].job.is_spider else None
        state, is_unfinished = self._store.state, last and last.state is RunState.UNFINISHED
        if state.recall(ASKED, bool) and not self._store.is_locked():
            state.remember(ASKED, False)
            return Trigger(() if is_unfinished else timetable.entries)
        if state.recall(HELD, bool):
            return None
        if last and is_unfinished and last.id != self._given_up:
            return Trigger()
        # A `start` with no cron is run once: when the spider is new, or has been edited since it failed.
        once = tuple(name for name in timetable.entries if name not in dict(timetable.crons))
        is_edited, self._is_edited = self._is_edited, False
        failed = self._store.pages.rows(last.id, [State.FAILED], QueueType.CALL) if last and is_edited else ()
        if once and (not last or any(row.request.handler in once for row in failed)):
            return Trigger(once)
        has_mail = timetable.takes_messages and self._store.state.count_unread()
        retried = map(self._store.runs.get, self._store.runs.with_delays(due_by=time.time()))
        has_work = has_mail or any(run and run.job.is_spider and run.finished_at for run in retried)
        return due_ticks(self._store, timetable, now) or (Trigger() if has_work else None)

    def _conclude(self, report: Report, now: float) -> None:
        if report.was_stopped:  # it is left to the next tick
            self._given_up = self._store.runs.latest(1)[0].id
            self._store.state.remember(ASKED, False)
        if report.was_busy or report.was_stopped:
            return
        if not (summary := report.summary):
            self.rest(report.error)
            self.complain(report.error or "")
            mail.deliver(self._store, self.storage)
            return
        for found in report.found:  # a module that it imports may have changed its cron
            if found.timetable.project == self.project and found.timetable != self._timetable:
                self.update(found, now)
        self._rest, self._given_up = _FIRST_REST, summary.run if summary.state is RunState.UNFINISHED else 0
        note_trouble(self._store, None)
        counts = f"{summary.done:,} done, {summary.failed:,} failed, {summary.items:,} saved"
        log.info("%s %s: run %d %s: %s.", local_time(time.time()), self.project, summary.run, summary.state, counts)
        for problem in summary.problems:
            log.error("%s: run %d is incomplete: %s.", self.project, summary.run, problem)
