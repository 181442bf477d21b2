"""The worker loop: commit what has finished, claim what may start, and wait for either."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from sitecomb.engine.control import BEAT, Control
from sitecomb.engine.downloader import Downloader
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.handlers import explain
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.logins import Logins
from sitecomb.engine.plan import Plan
from sitecomb.engine.steps import Steps
from sitecomb.engine.throttle import Throttle
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.errors import FolderNotSharedError, ProxyDownError, SitecombError, StoreError, UsageError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CALLS, MESSAGE_HANDLER, PAGE_QUEUES, Lease, NewRequest, QueueType, State
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Progress
from sitecomb.store import mail
from sitecomb.store.sql.columns import pack
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_FAILURES_SHOWN = 10
_MAIL_INTERVAL = 0.5
_GATHERING_TURNS = 8


class Worker:
    def __init__(self, plan: Plan, store: Store, run: Run, fetcher: Fetcher) -> None:
        settings = run.settings
        self._throttle = throttle = Throttle(
            settings.concurrency, settings.delay, time.monotonic, plan.options.total_concurrency
        )
        self._logins = Logins(plan, store, run)
        downloader = Downloader(plan, run.origins, fetcher, throttle, store.hosts.pause)
        downloader.on_body = self._logins.sending
        self._wake = asyncio.Event()
        self.frontier = self._new_frontier(plan, store, run, downloader)
        self._steering = Control(store, run.id, self.frontier, throttle)
        self._gate = LinkFilter(store, run, self.frontier, self._logins)
        self._steps = Steps(plan, store, run, throttle, downloader, self._gate, self.frontier)
        self._follow_ups = [partial(follow_up, store, run) for follow_up in plan.follow_ups]
        self._deliver = partial(mail.deliver, store, plan.options.storage)
        self._is_spider, self._requeuing = run.job.is_spider, store.requeue
        self._next_mail = 0 if self._is_spider and MESSAGE_HANDLER in plan.handlers else math.inf
        self._tasks: set[asyncio.Task[None]] = set()
        self._finished: list[Outcome] = []
        self._batch: list[Outcome] = []
        self._packing: asyncio.Future[object] | None = None
        self._broken: SitecombError | None = None
        self._failures = 0
        self.is_over = False

    @property
    def progress(self) -> Progress:
        return self._steering.progress

    async def work(self) -> RunState:
        """Returns the state that the run has reached. Cancelled, it keeps what has finished."""
        self._steps.files.publish(sweep=True)
        self._deliver()
        try:
            while not self._broken:
                self._store_finished()
                self._beat()
                if self._steering.is_paused:
                    await self._rest(None)
                    continue
                for lease in self._claim():
                    task = asyncio.create_task(self._take(lease))
                    self._tasks.add(task)
                    task.add_done_callback(self._tasks.discard)
                if not (ending := self.frontier.ending()):
                    await self._rest(self.frontier.patience())
                elif not await self._find_more(ending):
                    return RunState.UNFINISHED if self._steps.login_watch.lost else ending
            raise self._broken
        finally:
            self.is_over = True
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, *filter(None, [self._packing]), return_exceptions=True)
            with suppress(StoreError):  # they are simply done again
                self._wind_up()
            await self._steps.close()

    def add(self, new_requests: Sequence[NewRequest]) -> bool:
        """Queue requests from outside, unless the work is over."""
        if not self.is_over:
            self.frontier.add(new_requests)
        return not self.is_over

    def _new_frontier(self, plan: Plan, store: Store, run: Run, downloader: Downloader) -> Frontier:
        store.requeue.leased(run.id)  # we hold the lock, so whoever leased them is gone
        return Frontier(store, run, self._throttle, downloader.handlers, on_add=self._wake.set)

    def _beat(self) -> None:
        self._steering.beat()

    def _claim(self) -> list[Lease]:
        if self._next_mail <= time.monotonic():
            self._open_messages()
        return self.frontier.claim()

    def _wind_up(self) -> None:
        self._commit(self._batch + self._finished)
        self._steering.report(is_last=True)
        if self._is_spider:
            self.frontier.keep_pace()

    async def _find_more(self, ending: RunState) -> bool:
        """Queue what had to wait until all else was done. Returns False once there is no such thing."""
        if ending is RunState.UNFINISHED:
            return False
        if await self._steps.login_watch.finish():
            return True
        if self._steps.login_watch.lost:
            return False
        requeue, again, renderer = self.frontier.requeue, self._requeuing, self._steps.renderer
        if self._is_spider and requeue(again.held):  # it has logged in by now
            return True
        if self._steps.trust.is_lost and requeue(again.unasked):
            return True
        if renderer and renderer.kinds.needy and requeue(again.plain, renderer.kinds.needy):
            return True
        if self._next_mail < math.inf and self._open_messages():
            return True
        if not self._follow_ups:
            return False
        for new_requests in self._follow_ups.pop(0)():
            if new_requests:
                self.frontier.add(new_requests)
            self._beat()
            await asyncio.sleep(0)  # so that it can be stopped
        return True

    def _open_messages(self) -> bool:
        self._next_mail = time.monotonic() + _MAIL_INTERVAL
        return self._steering.is_head and self.frontier.open_messages()

    async def _take(self, lease: Lease) -> None:
        try:
            outcome = await self._steps.take(lease, on_fetched=self._wake.set)
            self._finished.append(outcome)
        except FolderNotSharedError as error:
            self._refuse(lease, error)
        except (StoreError, ProxyDownError, UsageError) as error:  # none of which is this request's fault
            self._broken = error
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # a page that trips a parser, even into a panic, fails alone
            self._finished.append(Outcome(lease, State.FAILED, Reason.UNREADABLE, explain(error)))
        self._wake.set()

    def _refuse(self, lease: Lease, error: FolderNotSharedError) -> None:
        self._broken = error

    def _store_finished(self) -> None:
        """A batch is compressed on the second core while the next is fetched, and then committed."""
        if not self._packing or self._packing.done():
            batch, self._batch, self._finished = self._batch, self._finished, []
            self._commit(batch)
            if self._batch:
                self._packing = asyncio.get_running_loop().run_in_executor(None, pack, self._batch)
                self._packing.add_done_callback(lambda _: self._wake.set())

    def _commit(self, outcomes: list[Outcome]) -> None:
        if news := self._logins.save():
            self.frontier.publish(news)
        for outcome in outcomes:
            outcome.new_requests = self._gate.review(outcome.new_requests)
        for outcome in self.frontier.commit(outcomes) if outcomes else ():
            self._gate.remember(outcome)
            self._report(outcome)
        if any(outcome.files for outcome in outcomes):
            self._steps.files.publish()
        if any(outcome.messages for outcome in outcomes):
            self._deliver()

    async def _rest(self, seconds: float | None) -> None:
        self._wake.clear()
        timer = asyncio.get_running_loop().call_later(min(seconds or BEAT, BEAT), self._wake.set)
        await self._wake.wait()
        timer.cancel()
        # Storage is paid for by the batch, so answers that have already arrived may join this one.
        for _ in range(_GATHERING_TURNS):
            if self._wake.is_set():
                self._wake.clear()
                await asyncio.sleep(0)
                await asyncio.sleep(0)

    def _report(self, outcome: Outcome) -> None:
        for note in outcome.notes:
            if note.is_warning:
                log.warning("%s", note)
        if outcome.state is State.FAILED and outcome.lease.queue_type in (*PAGE_QUEUES, QueueType.CALL):
            self._failures += 1
            if self._failures <= _FAILURES_SHOWN:
                log.warning(
                    "%s failed: %s", outcome.lease.request.url.removeprefix(CALLS), (outcome.detail or "").rstrip()
                )
            elif self._failures == _FAILURES_SHOWN + 1:
                log.warning("More pages are failing. Each is stored with its reason.")
