"""Calling a user's function in the user's own thread, from the worker's."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Effects
from sitecomb.formats.page import Page
from sitecomb.model.request import Request
from sitecomb.model.response import Response
from sitecomb.spiders.context import Context

log = logging.getLogger("sitecomb")

Function = Callable[[Context], Any]
Returned = asyncio.Future[BaseException | None]  # the error that the function raised, if any


class Bridge:
    """Make it on the loop that the function is to run on, and call it on the worker's."""

    def __init__(self, function: Function, handlers: Collection[str], crawl: Crawl) -> None:
        self._function, self._handlers, self._crawl = function, handlers, crawl
        self._home = asyncio.get_running_loop()
        self._warned = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, request: Request, response: Response, page: Page) -> Effects:
        effects, returned = Effects(), asyncio.get_running_loop().create_future()
        context = Context(replace(request), response, page, effects, self._handlers)
        self._home.call_soon_threadsafe(self._call, context, returned)
        if error := await returned:
            raise error
        return effects

    async def close(self) -> None:
        """Cancel the async handlers that a stop has left running."""
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    def _call(self, context: Context, returned: Returned) -> None:
        if self._crawl.stopped_by or returned.cancelled():
            return
        try:
            self._crawl.interrupts.breaking_in = True
            try:
                result = self._function(context)
            finally:
                self._crawl.interrupts.breaking_in = False
        except BaseException as error:
            self._finish(context, returned, error)
            return
        if inspect.isawaitable(result):
            task = self._home.create_task(self._await(result, context, returned))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            if inspect.iscoroutine(result):  # a stop may cancel the task before it has begun
                task.add_done_callback(lambda _: result.close())
        else:
            self._note(result)
            self._finish(context, returned, None)

    async def _await(self, result: Awaitable[Any], context: Context, returned: Returned) -> None:
        try:
            self._note(await result)
        except asyncio.CancelledError as error:
            # Cancelled from outside, the program is shutting down, and the request is left for a resume.
            outside = (task := asyncio.current_task()) and task.cancelling()
            self._finish(context, returned, error if outside else RuntimeError("the handler was cancelled"))
        except BaseException as error:
            self._finish(context, returned, error)
        else:
            self._finish(context, returned, None)

    def _note(self, result: object) -> None:
        if isinstance(result, dict) and not self._warned:
            self._warned = True
            log.warning("A handler returned a dict, which is not saved: call ctx.save(item).")

    def _finish(self, context: Context, returned: Returned, error: BaseException | None) -> None:
        if error and not isinstance(error, Exception):  # Ctrl-C or sys.exit() is meant for the whole program
            self._crawl.stop(error)
            return
        context.page.release()
        with suppress(RuntimeError):  # the worker has ended
            returned.get_loop().call_soon_threadsafe(_settle, returned, error)


def _settle(returned: Returned, error: BaseException | None) -> None:
    if not returned.done():
        returned.set_result(error)
