"""The worker loop: commit what has finished, claim what may start, and wait for either."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from sitecomb.engine.control import HEARTBEAT, Control
from sitecomb.engine.downloader import Downloader
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.fetching import Fetching
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.parts import Engine
from sitecomb.engine.pipeline import Pipeline
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import Hooks, PluginSet
from sitecomb.engine.retries import explain
from sitecomb.engine.robots import robots_cache
from sitecomb.engine.scope import RunScope
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.errors import ProxyDownError, ShortageError, SitecombError, StoreError, UsageError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CALLS, PAGE_QUEUES, Lease, NewRequest, QueueType, State
from sitecomb.model.run import Run, RunState
from sitecomb.store.sql.columns import pack
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_FAILURES_SHOWN = 10
_GATHERING_TURNS = 8
_FAULTS = (StoreError, ProxyDownError, ShortageError, UsageError)  # no single request's: they end the work


class Worker:
    """Takes a run's requests from its frontier, passes each through the pipeline, and stores them in batches."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        run: Run,
        fetcher: Fetcher,
        frontier: Frontier,
        control: Control,
        plugins: PluginSet,
    ) -> None:
        self._frontier = frontier
        self._control = control
        self._link_filter = LinkFilter(run.job, store.runs.scope_roots(run.id))
        self._scope = RunScope(store, run, frontier, self._link_filter)
        plan.access.jars.restore(store.hosts.cookies(run.id))  # first, since the user may have saved newer ones
        downloader = Downloader(plan, run.origins, fetcher, frontier.throttle, store.hosts.pause)
        engine = Engine(
            plan=plan,
            store=store,
            run=run,
            frontier=frontier,
            throttle=frontier.throttle,
            downloader=downloader,
            robots=robots_cache(plan, store, run, downloader),
            link_filter=self._link_filter,
            scope=self._scope,
            heartbeat=self._heartbeat,
        )

        self._hooks = Hooks(plugins.for_worker(engine))
        self._link_filter.wanters = self._hooks.wants
        downloader.on_send = self._hooks.on_send
        self._pipeline = Pipeline(run, plan.handlers, self._link_filter, self._hooks, Fetching(engine, self._hooks))

        self._tasks: set[asyncio.Task[None]] = set()
        self._finished: list[Outcome] = []
        self._batch: list[Outcome] = []  # being compressed, and next to be committed
        self._packing: asyncio.Future[object] | None = None
        self._fault: SitecombError | None = None
        self._failures = 0
        self._next_heartbeat = 0.0
        self._is_over = False

    async def work(self) -> RunState:
        """Run the loop, and return the state that the run has reached. A cancelled worker stores what has finished."""
        for hook in self._hooks.on_start:
            hook()
        try:
            while not self._fault:
                self._store_finished()
                self._heartbeat()
                if self._control.is_paused:
                    await self._wait_for_change(None)
                    continue

                for lease in self._frontier.claim():
                    self._start(lease)
                ending = self._frontier.ending()
                if ending is None:
                    await self._wait_for_change(self._frontier.seconds_to_wait())
                elif ending is RunState.UNFINISHED or not await self._queue_deferred_work():
                    return ending
            raise self._fault
        finally:
            await self._wind_up()

    def add(self, new_requests: Sequence[NewRequest]) -> bool:
        """Queue requests from outside. Returns False if the work is over."""
        if not self._is_over:
            self._frontier.add(new_requests)
        return not self._is_over

    def _start(self, lease: Lease) -> None:
        task = asyncio.create_task(self._process(lease))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _process(self, lease: Lease) -> None:
        exchange = self._pipeline.exchange_for(lease)
        try:
            await self._guarded(self._pipeline.process, exchange)
            if exchange.outcome.state is State.FAILED:
                for hook in self._hooks.on_failure:
                    await self._guarded(hook, exchange)
            self._finished.append(exchange.outcome)
        except _FAULTS as error:
            self._fault = error
        self._frontier.changed.set()

    async def _guarded(self, work: Callable[[Exchange], Awaitable[object]], exchange: Exchange) -> None:
        """Do some work on an exchange. A page that trips a parser, even into a panic, fails alone."""
        try:
            await work(exchange)
        except (*_FAULTS, asyncio.CancelledError):
            raise
        except BaseException as error:
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.UNREADABLE, explain(error)))

    def _heartbeat(self) -> None:
        now = time.monotonic()
        if now < self._next_heartbeat:
            return
        self._next_heartbeat = now + HEARTBEAT * 0.9
        self._control.heartbeat(self._frontier)
        if not self._control.is_paused:
            for hook in self._hooks.on_heartbeat:
                hook()

    async def _queue_deferred_work(self) -> bool:
        """Queue the work that had to wait until all else was done. Returns False once there is none."""
        if self._scope.requeue_newly_in_scope():
            return True
        for hook in self._hooks.on_idle:
            if await hook():
                return True
        return False

    def _store_finished(self) -> None:
        """Commit the batch that has been compressed, and have another thread compress the next during fetching."""
        if self._packing and not self._packing.done():
            return
        packed = self._batch
        self._batch = self._finished
        self._finished = []
        self._commit(packed)
        if self._batch:
            self._packing = asyncio.get_running_loop().run_in_executor(None, pack, self._batch)
            self._packing.add_done_callback(lambda _: self._frontier.changed.set())

    def _commit(self, outcomes: list[Outcome]) -> None:
        for hook in self._hooks.before_commit:
            hook()
        if not outcomes:
            return
        if self._scope.widened_hosts:
            for outcome in outcomes:
                outcome.new_requests = self._scope.review(outcome.new_requests)

        accepted = self._frontier.commit(outcomes)
        for outcome in accepted:
            self._link_filter.remember(outcome)
            if outcome.lease.queue_type is QueueType.SITEMAP and outcome.state is State.DONE and not outcome.page:
                self._scope.note_sitemap(outcome.lease.request.url)
            self._log(outcome)
        for hook in self._hooks.after_commit:
            hook(accepted)

    async def _wait_for_change(self, seconds: float | None) -> None:
        """Sleep until the frontier changes, for `seconds` or one heartbeat at most."""
        changed = self._frontier.changed
        changed.clear()
        timer = asyncio.get_running_loop().call_later(min(seconds or HEARTBEAT, HEARTBEAT), changed.set)
        await changed.wait()
        timer.cancel()
        # Storage is paid for by the batch, so answers that have already arrived may join this one.
        for _ in range(_GATHERING_TURNS):
            if changed.is_set():
                changed.clear()
                await asyncio.sleep(0)
                await asyncio.sleep(0)

    async def _wind_up(self) -> None:
        self._is_over = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, *filter(None, [self._packing]), return_exceptions=True)

        with suppress(StoreError):  # those requests are simply made again
            self._commit(self._batch + self._finished)
            self._control.report(self._frontier, is_last=True)
        with suppress(StoreError):
            self._frontier.close()
        for hook in self._hooks.close:
            await hook()

    def _log(self, outcome: Outcome) -> None:
        for note in outcome.notes:
            if note.is_warning:
                log.warning("%s", note)
        if outcome.state is not State.FAILED or outcome.lease.queue_type not in (*PAGE_QUEUES, QueueType.CALL):
            return
        self._failures += 1
        if self._failures <= _FAILURES_SHOWN:
            what = outcome.lease.request.url.removeprefix(CALLS)
            log.warning("%s failed: %s", what, (outcome.detail or "").rstrip())
        elif self._failures == _FAILURES_SHOWN + 1:
            log.warning("More pages are failing. Each is stored with its reason.")
