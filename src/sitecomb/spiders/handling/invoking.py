"""Making a user's functions, be they plain, async or generators, into the engine's handlers and hooks."""

import inspect
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Iterator, Mapping
from functools import partial
from typing import Any, Protocol

from sitecomb.engine.exchange import Exchange
from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import Message
from sitecomb.model.request import Request
from sitecomb.plugins.user_hooks import ProgramHooks
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.marks import Function, Table

log = logging.getLogger("sitecomb")

Work = Coroutine[Any, Any, None]  # what is left to be awaited of an async function


class Caller(Protocol):
    """Where a user's function runs."""

    async def __call__(self, function: Callable[[], Work | None], afterwards: Callable[[], None] | None = None) -> None:
        """Call `function`, await the work that it returns, and then call `afterwards`."""


async def call_here(function: Callable[[], Work | None], afterwards: Callable[[], None] | None = None) -> None:
    """The `Caller` for a pipeline that runs in the user's own thread."""
    if work := function():
        await work
    if afterwards:
        afterwards()


class Invoker:
    """The function of one of the engine's handlers. It saves what the user's function returns or yields."""

    def __init__(self, table: Table, name: str, project: str, caller: Caller) -> None:
        self._table = table
        self._name = name
        self._project = project
        self._caller = caller
        self._function = table.functions[name]
        self._dataset = table.marks[name].dataset
        self._is_async = inspect.iscoroutinefunction(self._function)
        self._has_warned = False

    def __call__(self, exchange: Exchange) -> Awaitable[None]:
        """Call the user's function with a new context, and then free the page's tree in the thread that parsed it."""
        context = Context(exchange, self._table, self._project)
        page = exchange.page
        return self._caller(partial(self._begin, context), page.release if page else None)

    def _begin(self, context: Context) -> Work | None:
        if self._is_async:
            return self._finish(context, None)
        result = self._call(context)
        if result is not None and (inspect.isawaitable(result) or inspect.isasyncgen(result)):  # behind a wrapper
            return self._finish(context, result)
        self._save(context, result)
        return None

    def _call(self, context: Context) -> Any:
        message = Message.of(context.request)
        return self._function(context, message.payload) if message else self._function(context)

    async def _finish(self, context: Context, begun: Awaitable[Any] | AsyncIterable[Any] | None) -> None:
        result = begun or self._call(context)
        if isinstance(result, AsyncIterable):
            async for each in result:
                self._save_one(context, each)
        else:
            self._save(context, await result)

    def _save(self, context: Context, result: Any) -> None:
        are_several = isinstance(result, list | Iterator) or type(result) is tuple  # a named tuple is one item
        for each in result if are_several else [result]:
            self._save_one(context, each)

    def _save_one(self, context: Context, item: Any) -> None:
        if item is None:
            return
        if self._dataset:
            context.save(item, self._dataset)
        elif not self._has_warned and not isinstance(item, str | int):
            self._has_warned = True
            hint = "call ctx.save(item), or add @schedule.return_result()"
            log.warning("%s returned a %s, which is not saved: %s.", self._name, type(item).__name__, hint)


def hooks_of(table: Table, project: str, caller: Caller) -> ProgramHooks:
    """A program's `before_request` and `after_response` functions, as their plug-ins call them."""

    async def before_request(function: Function, request: Request) -> None:
        await caller(partial(_begin_hook, function, request))

    async def after_response(function: Function, exchange: Exchange) -> None:
        await caller(partial(_begin_hook, function, Context(exchange, table, project)))

    return ProgramHooks(
        [partial(before_request, function) for function in table.before_request],
        [partial(after_response, function) for function in table.after_response],
    )


def _begin_hook(function: Function, argument: object) -> Work | None:
    result = function(argument)
    if inspect.isawaitable(result):
        return _finish_hook(result)
    _check_hook_result(result)
    return None


async def _finish_hook(begun: Awaitable[Any]) -> None:
    _check_hook_result(await begun)


def _check_hook_result(result: object) -> None:
    if isinstance(result, Mapping):
        raise UsageError("what a hook returns is not used: change request.headers, or call ctx.save")
