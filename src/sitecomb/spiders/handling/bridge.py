"""Calling a user's functions in the user's own thread, from the worker's."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.exchange import Work

Returned = asyncio.Future[BaseException | None]  # the error that the function raised, if any


class Bridge:
    """Runs a user's functions on the user's loop. Make the bridge on that loop, and use `call` on the worker's."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._user_loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

    async def call(self, function: Callable[[], Work | None], afterwards: Callable[[], None] | None = None) -> None:
        """Call `function` on the user's loop, and await its work. `afterwards` runs there too, even after an error."""
        returned: Returned = asyncio.get_running_loop().create_future()
        self._user_loop.call_soon_threadsafe(self._call, function, _Call(self._crawl, returned, afterwards))
        if error := await returned:
            raise error

    async def close(self) -> None:
        """Cancel the async functions that a stop has left running."""
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    def _call(self, function: Callable[[], Work | None], call: "_Call") -> None:
        if self._crawl.stopped_by or call.returned.cancelled():
            return
        try:
            self._crawl.interrupts.raises_at_once = True
            try:
                work = function()
            finally:
                self._crawl.interrupts.raises_at_once = False
        except BaseException as error:
            call.finish(error)
            return
        if work is None:
            call.finish(None)
            return

        task = self._user_loop.create_task(call.finish_after(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # a stop may cancel the task before it has begun


class _Call:
    """One call in progress, which carries its end or its error back to the worker's loop."""

    def __init__(self, crawl: Crawl, returned: Returned, afterwards: Callable[[], None] | None) -> None:
        self.returned = returned
        self._crawl = crawl
        self._afterwards = afterwards

    async def finish_after(self, work: Work) -> None:
        try:
            await work
        except asyncio.CancelledError as error:
            # Cancelled from outside, the program is shutting down, and the request is left for a resume.
            task = asyncio.current_task()
            is_from_outside = task and task.cancelling()
            self.finish(error if is_from_outside else RuntimeError("the handler was cancelled"))
        except BaseException as error:
            self.finish(error)
        else:
            self.finish(None)

    def finish(self, error: BaseException | None) -> None:
        if error and not isinstance(error, Exception):  # Ctrl-C or sys.exit() is meant for the whole program
            self._crawl.stop(error)
            return
        if self._afterwards:
            self._afterwards()
        with suppress(RuntimeError):  # the worker has ended
            self.returned.get_loop().call_soon_threadsafe(self._settle, error)

    def _settle(self, error: BaseException | None) -> None:
        if not self.returned.done():
            self.returned.set_result(error)
