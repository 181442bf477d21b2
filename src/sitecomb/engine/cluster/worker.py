"""A worker among others. It lasts as long as its place in the crew: one that loses that is replaced."""

import logging
import os
import socket
import time
from collections import deque

from sitecomb.engine.cluster.frontier import OWN_HANDLERS, SharedFrontier
from sitecomb.engine.control import BEAT
from sitecomb.engine.downloader import Downloader
from sitecomb.engine.plan import Plan
from sitecomb.engine.worker import Worker
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.cluster import GRACE, LEASE_TIME, Member
from sitecomb.model.errors import FolderNotSharedError
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import CHECK_HANDLER, PAGE_QUEUES, Lease, State
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_RATE_BEATS = 12


class RunChangedError(Exception):
    """The run has ended, or has been resumed with other settings."""


def member_for(plan: Plan, run: Run) -> Member:
    return Member(0, f"{socket.gethostname()}:{os.getpid()}", run.id, not plan.joins, _taken_by(plan))


def _taken_by(plan: Plan) -> list[str]:
    return [CHECK_HANDLER] if plan.stands_by and plan.stands_by() else [*plan.handlers, *OWN_HANDLERS]


class SharedWorker(Worker):
    """The first of the crew is its head, which does what must be done once: it opens messages, and ends the run."""

    frontier: SharedFrontier

    def __init__(self, plan: Plan, store: Store, run: Run, fetcher: Fetcher, me: Member) -> None:
        assert store.cluster
        self._plan, self._store, self._run, self._cluster, self._me = plan, store, run, store.cluster, me
        super().__init__(plan, store, run, fetcher)
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_BEATS)
        self._next_beat, self._was_silent = 0.0, False
        self._refused: dict[str, str] = {}  # the handlers that it leaves to others, each with the cause
        self.problem: str | None = None  # why it has left the run unfinished
        if self.frontier.others:
            self._steering.is_paused = store.runs.pulse(run.id).is_paused

    def relieve(self, earlier: "SharedWorker") -> None:
        """Go on from this process's last worker. A lost database is no fault of the request that it had in hand."""
        self._steering.heeded, self._steering.is_paused = earlier._steering.heeded, earlier._steering.is_paused
        if earlier._steps.suspects and (lease := earlier._steps.suspects.struck) and not earlier._was_silent:
            self._store.strike(lease.id, None)

    def _new_frontier(self, plan: Plan, store: Store, run: Run, downloader: Downloader) -> SharedFrontier:
        return SharedFrontier(store, run, self._throttle, downloader.handlers, self._wake.set, self._me, plan.handlers)

    def _beat(self) -> None:
        if (now := time.monotonic()) >= self._next_beat:
            self._next_beat, me = now + BEAT * 0.9, self._me
            self._counts.append((now, me.pages))
            then, before = self._counts[0]
            me.rate = round((me.pages - before) / (now - then), 1) if now > then else 0
            me.handlers = [name for name in _taken_by(self._plan) if name not in self._refused]
            self._cluster.beat(me)
            self._throttle.good_until = now + GRACE
            if self._store.runs.standing(self._run.id) != (RunState.UNFINISHED, self._run.settings):
                raise RunChangedError
            members = self._cluster.members()
            self.frontier.others = [member for member in members if member.id != me.id]
            self._steering.is_head = not members or members[0].id == me.id
            self._hear()
        super()._beat()
        if self._steering.is_paused:
            self.frontier.free_slots()

    def _claim(self) -> list[Lease]:
        if leases := super()._claim():
            self._hear()  # what they rely on was told before they were queued
        return leases

    def _hear(self) -> None:
        for news in self._cluster.receive():
            self._gate.receive(news)
            self._steps.receive(news)
            self._logins.receive(news)

    async def _find_more(self, ending: RunState) -> bool:
        self._hear()
        if not self._steering.is_head and ending is not RunState.UNFINISHED:
            await self._rest(self.frontier.patience())
            return True
        if ending is RunState.UNFINISHED and self.frontier.left_alone:
            lacked = f"no worker has the handler {', '.join(sorted(self.frontier.left_alone))}"
            causes = (
                f"some requests save files, and {self._refused[name]}"
                for name in self.frontier.left_alone & {*self._refused}
            )
            self.problem = next(causes, lacked)
        return self._gate.take_back_all() or await super()._find_more(ending)

    def _refuse(self, lease: Lease, error: FolderNotSharedError) -> None:
        """Leave this request, and all the others of its handler, to the workers that have the folder."""
        name = lease.request.handler
        if not self._refused:
            log.error("This worker leaves the requests that save files to others: %s.", error)
        self._refused[name] = str(error)
        self.frontier.give_up(name)
        self._finished.append(Outcome(lease, State.QUEUED, tried=False))

    def _report(self, outcome: Outcome) -> None:
        self._me.pages += outcome.lease.queue_type in PAGE_QUEUES and outcome.state in (State.DONE, State.FAILED)
        super()._report(outcome)

    def _wind_up(self) -> None:
        self._was_silent = time.monotonic() > self._next_beat + LEASE_TIME
        super()._wind_up()
        self.frontier.free_slots()
