"""One crawl from start to end.

The worker runs in a thread of its own. The caller's thread is left for handlers, so one that blocks
holds up no download, and objects that are tied to that thread or to its event loop keep working.
"""

import asyncio
import concurrent.futures
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sitecomb import system
from sitecomb.engine.cluster.reconnecting import Work, patiently, work_in_cluster
from sitecomb.engine.control import Control
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import PluginSet
from sitecomb.engine.runs import open_run
from sitecomb.engine.worker import Worker
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.errors import StoreAwayError, UsageError
from sitecomb.model.request import NewRequest
from sitecomb.model.run import Run, RunState
from sitecomb.model.stats import Progress
from sitecomb.processes.garbage import collecting_seldom
from sitecomb.processes.interrupts import Interrupts
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise

log = logging.getLogger("sitecomb")

T = TypeVar("T")

_PROGRESS_INTERVAL = 0.2


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a new event loop, for a program that has no loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        coroutine.close()
        raise UsageError("an event loop is running here already: use `await run()` in place of run_sync()")
    with collecting_seldom(), asyncio.Runner(loop_factory=system.new_event_loop) as runner:
        return runner.run(coroutine)


class Crawl:
    """Carries out a plan on a store."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self.interrupts = Interrupts(self.stop)
        self.stopped_by: BaseException | None = None
        self.run_id: int | None = None  # known once the run has been begun or resumed
        self._plan = plan
        self._store = store
        self._control: Control | None = None
        self._task: asyncio.Task[Any] | None = None
        self._worker: Worker | None = None
        self._begun: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._result: concurrent.futures.Future[Run] = concurrent.futures.Future()
        for future in (self._begun, self._result):
            future.set_running_or_notify_cancel()  # so that a cancelled waiter cannot cancel the future

    async def run(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        deliver: Callable[[Store, Run, Summary], None] | None = None,
        on_end: Callable[[Summary], Awaitable[None]] | None = None,
    ) -> Summary:
        """Crawl, let `deliver` write the results, and await `on_end`. A crash before that leaves the run to resume."""
        if not self._plan.joins:
            self._store.lock(beside_workers=True)
        try:
            with self.interrupts.catching():
                run = await self.drive(on_progress)
                self.interrupts.raises_at_once = True
                summary = await patiently(lambda: summarise(self._store, run))
                if deliver:
                    deliver(self._store, run, summary)
                if on_end:
                    await on_end(summary)
                self.interrupts.raises_at_once = False
        except (KeyboardInterrupt, asyncio.CancelledError):
            if not self._plan.joins:
                log.warning("Stopped, with everything so far stored. %s.", self._how_to_go_on())
            raise
        if not self._plan.joins and run.finished_at:
            await patiently(lambda: Soundness(self._store).record(run, summary.collapse))
            await patiently(lambda: self._store.runs.update(run))
        return summary

    async def drive(self, on_progress: Callable[[Progress], None] | None = None) -> Run:
        """Run the worker's thread to its end.

        Unlike `run`, this takes no lock, catches no signal and saves no state.
        """
        thread = threading.Thread(target=self._thread, name="sitecomb", daemon=True)
        thread.start()
        result = asyncio.wrap_future(self._result)
        result.add_done_callback(lambda done: done.cancelled() or done.exception())  # it is raised below
        try:
            while not result.done():
                await asyncio.wait([result], timeout=_PROGRESS_INTERVAL)
                if on_progress and not result.done() and self._control:
                    on_progress(self._control.progress)
        except BaseException as error:
            self.stop(error)
            raise
        finally:
            result.cancel()
            concurrent.futures.wait([self._result])  # the store is the worker's until then
            thread.join(1)
        if self.stopped_by:
            raise self.stopped_by
        return self._result.result()

    def stop(self, cause: BaseException) -> None:
        """From any thread: make `run` raise `cause` once what has finished is stored."""
        if self.stopped_by is None:
            self.stopped_by = cause
            if self._task:
                with suppress(RuntimeError):  # it has ended by itself
                    self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def add(self, new_requests: Sequence[NewRequest]) -> bool:
        """Queue requests from the caller's loop. Returns False if the crawl ended first."""
        while not self._result.done():
            with suppress(StoreAwayError):
                if await self._offer(new_requests):
                    return True
            await asyncio.sleep(_PROGRESS_INTERVAL / 10)  # a worker that has lost its place is replaced
        return False

    async def _offer(self, new_requests: Sequence[NewRequest]) -> bool:
        added: concurrent.futures.Future[bool] = concurrent.futures.Future()

        def add_there() -> None:
            try:
                added.set_result(bool(self._worker and self._worker.add(new_requests)))
            except Exception as error:
                added.set_exception(error)

        with suppress(Exception):  # the worker never began, or its loop has closed
            await asyncio.wrap_future(self._begun)
            assert self._task
            self._task.get_loop().call_soon_threadsafe(add_there)
        either: list[concurrent.futures.Future[Any]] = [added, self._result]
        await asyncio.to_thread(concurrent.futures.wait, either, return_when=concurrent.futures.FIRST_COMPLETED)
        return added.done() and added.result()

    def _thread(self) -> None:
        with asyncio.Runner(loop_factory=system.new_event_loop) as runner:
            try:
                self._result.set_result(runner.run(self._work()))
            except BaseException as error:
                self._result.set_exception(RuntimeError("the crawl was stopped") if self.stopped_by else error)
            finally:
                if not self._begun.done():
                    self._begun.set_exception(RuntimeError("the crawl did not begin"))

    async def _work(self) -> Run:
        self._task = asyncio.current_task()
        if self.stopped_by:
            raise asyncio.CancelledError
        plugins = self._plan.plugins(self._plan)
        with self._plan.open_fetcher() as fetcher:
            async with plugins.opened(self._store):
                run = await open_run(self._store, self._plan, fetcher, plugins)
                self.run_id = run.id
                work = partial(self._work_as_one_worker, fetcher, plugins)
                if self._store.cluster:
                    return await work_in_cluster(self._plan, self._store, run, work)
                return await self._work_alone(run, work)

    async def _work_alone(self, run: Run, work: Work) -> Run:
        self._store.requeue.leased(run.id)  # we hold the lock, so whoever leased them is gone
        run.state = await work(run, Frontier(self._plan, self._store, run), Control(self._store, run.id))
        run.finished_at = None if run.state is RunState.UNFINISHED else time.time()
        return run

    async def _work_as_one_worker(
        self, fetcher: Fetcher, plugins: PluginSet, run: Run, frontier: Frontier, control: Control
    ) -> RunState:
        self._worker = Worker(self._plan, self._store, run, fetcher, frontier, control, plugins)
        self._control = control
        if not self._begun.done():
            self._begun.set_result(None)
        return await self._worker.work()

    def _how_to_go_on(self) -> str:
        cluster = self._store.cluster
        with suppress(StoreAwayError):
            if cluster and cluster.members() and not self._plan.stands_by:
                return "Its workers carry on, and `sitecomb export` writes the run once they have finished it"
        if self._plan.options.fresh:
            return "To resume, run the same command again, without --fresh"
        return "To resume, run the same command again"
