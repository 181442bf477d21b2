"""Calling a user's function in the user's own thread, from the worker's."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Effects
from sitecomb.formats.page import Page
from sitecomb.model.request import Request
from sitecomb.model.response import Response
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.invoking import Invoker
from sitecomb.spiders.handling.marks import Table

Returned = asyncio.Future[BaseException | None]  # the error that the function raised, if any


class Bridge:
    """Make it on the loop that the function is to run on, and call it on the worker's."""

    def __init__(self, table: Table, name: str, project: str, crawl: Crawl) -> None:
        self._invoke, self._table, self._project, self._crawl = Invoker(table, name), table, project, crawl
        self._home = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, request: Request, response: Response | None, page: Page | None) -> Effects:
        effects, returned = Effects(), asyncio.get_running_loop().create_future()
        context = Context(replace(request), response, page, effects, self._table, self._project)
        self._home.call_soon_threadsafe(self._call, context, page, returned)
        if error := await returned:
            raise error
        return effects

    async def close(self) -> None:
        """Cancel the async handlers that a stop has left running."""
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    def _call(self, context: Context, page: Page | None, returned: Returned) -> None:
        if self._crawl.stopped_by or returned.cancelled():
            return
        try:
            self._crawl.interrupts.breaking_in = True
            try:
                work = self._invoke(context)
            finally:
                self._crawl.interrupts.breaking_in = False
        except BaseException as error:
            self._finish(page, returned, error)
            return
        if work is None:
            self._finish(page, returned, None)
            return
        task = self._home.create_task(self._await(work, page, returned))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # a stop may cancel the task before it has begun

    async def _await(self, work: Coroutine[Any, Any, None], page: Page | None, returned: Returned) -> None:
        try:
            await work
        except asyncio.CancelledError as error:
            # Cancelled from outside, the program is shutting down, and the request is left for a resume.
            outside = (task := asyncio.current_task()) and task.cancelling()
            self._finish(page, returned, error if outside else RuntimeError("the handler was cancelled"))
        except BaseException as error:
            self._finish(page, returned, error)
        else:
            self._finish(page, returned, None)

    def _finish(self, page: Page | None, returned: Returned, error: BaseException | None) -> None:
        if error and not isinstance(error, Exception):  # Ctrl-C or sys.exit() is meant for the whole program
            self._crawl.stop(error)
            return
        if page:
            page.release()
        with suppress(RuntimeError):  # the worker has ended
            returned.get_loop().call_soon_threadsafe(_settle, returned, error)


def _settle(returned: Returned, error: BaseException | None) -> None:
    if not returned.done():
        returned.set_result(error)
