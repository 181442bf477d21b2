"""Calling a user's function in the user's own thread, from the worker's."""

import asyncio
import inspect
from collections.abc import Callable, Collection
from typing import Any

from msgspec.structs import replace

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Effects, Handler
from sitecomb.formats.page import Page
from sitecomb.model.request import Request
from sitecomb.model.response import Response
from sitecomb.spiders.context import Context

Function = Callable[[Context], Any]


def bridged(function: Function, names: Collection[str], crawl: Crawl) -> Handler:
    """Call this on the loop that the function is to run on."""
    home = asyncio.get_running_loop()

    async def call_at_home(context: Context) -> None:
        if crawl.stopped_by:
            raise asyncio.CancelledError
        try:
            crawl.interrupts.breaking_in = True
            try:
                result = function(context)
            finally:
                crawl.interrupts.breaking_in = False
            if inspect.isawaitable(result):
                await result
        except (KeyboardInterrupt, SystemExit) as stop:
            crawl.stop(stop)
            raise asyncio.CancelledError from None
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling() and crawl.stopped_by:
                raise
            raise RuntimeError("the handler was cancelled") from error

    async def call(request: Request, response: Response, page: Page) -> Effects:
        effects = Effects()
        context = Context(replace(request), response, page, effects, names)
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call_at_home(context), home))
        return effects

    return Handler(call)
