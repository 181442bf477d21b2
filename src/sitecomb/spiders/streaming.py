"""A run's items as an async iterator, each as soon as it is committed."""

import asyncio
import weakref
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import msgspec

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.model.outcome import Outcome
from sitecomb.store.projects import open_store

if TYPE_CHECKING:
    from sitecomb.spiders.program import Program

Run = Callable[[], Coroutine[Any, Any, object]]

_MOST_UNREAD = 500  # pages. The crawl waits while so many have items that the reader has not taken
_READER_POLL = 0.02

_stopping: set[asyncio.Task[Any]] = set()  # the runs whose readers have left, until they have let go of their stores


def stream_items(program: "Program", run: Run, dataset: str | None) -> AsyncIterator[dict[str, Any]]:
    """Give the items of `run`, which runs the program. The run stops when the reader leaves."""
    stream = _Stream(program, dataset)
    items = stream.items(run)
    # After a `break`, Python closes the generator only some turns of the loop later. The next run may begin sooner.
    weakref.finalize(items, stream.stop).atexit = False
    return items


async def wait_for_stopped_streams() -> None:
    """Wait until the runs of the streams that were left have ended, since they hold their projects' locks."""
    loop = asyncio.get_running_loop()
    if tasks := [task for task in _stopping if task.get_loop() is loop and task is not asyncio.current_task()]:
        await asyncio.wait(tasks)


class _Stream(Plugin):
    """Carries committed items from the worker's thread to the reader's. Make it anywhere, and read it on one loop."""

    def __init__(self, program: "Program", dataset: str | None) -> None:
        self._program = program
        self._dataset = dataset
        self._unread: deque[tuple[int, list[str]]] = deque()  # each request's id and items
        self._is_live = False  # the reader has had what was stored before this process began
        self._is_shared = False  # other workers may save items too
        self._given: set[int] = set()  # of a shared run: the requests whose items the reader has had
        self._changed = asyncio.Event()
        self._task: asyncio.Task[BaseException | None] | None = None

    async def items(self, run: Run) -> AsyncGenerator[dict[str, Any], None]:
        """Yield what a resumed run had stored, then each new item, and last what other workers have saved."""
        self._program.stream = self
        task = self._task = asyncio.create_task(_error_of(run))
        task.add_done_callback(lambda _: self._changed.set())
        try:
            await self._changed.wait()
            for item in self._stored():
                yield item
            self._is_live = True
            while self._unread or not task.done():
                if not self._unread:
                    self._changed.clear()
                    await self._changed.wait()
                for item in self._take_unread():
                    yield item
            if error := task.result():
                raise error
            if self._is_shared:
                for item in self._stored():
                    yield item
        finally:
            self.stop()
            await asyncio.wait([task])

    def stop(self) -> None:
        """Stop the run, which can then be resumed."""
        task = self._task
        if task and not (task.done() or task.cancelling()):
            task.cancel()
            _stopping.add(task)
            task.add_done_callback(_stopping.discard)

    def on_start(self) -> None:
        """Tell the reader that the run is known."""
        self._wake_reader()

    async def on_outcome(self, exchange: Exchange) -> None:
        """Hold a commit back while the reader is far behind, or reads the store and might find its items there too."""
        while not self._is_live or len(self._unread) >= _MOST_UNREAD:  # the reader is on another thread's loop
            await asyncio.sleep(_READER_POLL)

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Hand over the items that have just been stored."""
        for outcome in outcomes:
            if wanted := [item.json for item in outcome.items if self._dataset in (None, item.dataset)]:
                self._unread.append((outcome.lease.id, wanted))
        if self._unread:
            self._wake_reader()

    def _wake_reader(self) -> None:
        assert self._task
        self._task.get_loop().call_soon_threadsafe(self._changed.set)

    def _take_unread(self) -> Iterator[dict[str, Any]]:
        while self._unread:
            request, items = self._unread.popleft()
            yield from self._give(request, items)

    def _stored(self) -> Iterator[dict[str, Any]]:
        """Yield the run's stored items that the reader has not had."""
        program = self._program
        if program.run_id is None:
            return
        with open_store(program.plan.options.storage, program.project) as store:
            self._is_shared = store.cluster is not None
            datasets = [self._dataset] if self._dataset else store.items.datasets()
            for request, rows in groupby(store.items.with_requests(program.run_id, datasets), itemgetter(0)):
                if request not in self._given:
                    yield from self._give(request, [json for _, json in rows])

    def _give(self, request: int, items: list[str]) -> Iterator[dict[str, Any]]:
        if self._is_shared:
            self._given.add(request)
        return map(msgspec.json.decode, items)


async def _error_of(run: Run) -> BaseException | None:
    """Run, and return what was raised. A task that raised KeyboardInterrupt would end the reader's loop."""
    try:
        await run()
    except BaseException as error:
        return error
    return None
