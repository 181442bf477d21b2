"""Making a user's functions, be they plain, async or generators, into the engine's handlers and hooks."""

import inspect
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from sitecomb.engine.exchange import Effects, Exchange, Work
from sitecomb.model.errors import Drop, UsageError
from sitecomb.model.outcome import Count, Message
from sitecomb.model.request import Request
from sitecomb.plugins.user_hooks import ProgramHooks
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.functions import Function, result_of
from sitecomb.spiders.handling.items import as_label
from sitecomb.spiders.handling.marks import Table

log = logging.getLogger("sitecomb")


class _RetryWantedError(Exception):
    """Ends a function that has called `ctx.retry`, so that its effects are dropped as after any error."""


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
    """The function of one of the engine's handlers. It saves what the user's function returns or yields.

    `more` are arguments to pass after the context.
    """

    def __init__(self, table: Table, name: str, project: str, caller: Caller, more: Sequence[object] = ()) -> None:
        self._more = more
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
        begin = partial(self._begin, context, exchange.effects)
        return self._caller(partial(exchange.run_handler, begin), page.release if page else None)

    def _begin(self, context: Context, effects: Effects) -> Work | None:
        if self._is_async:
            return self._finish(context, effects, None)
        result = self._call(context)
        if result is not None and (inspect.isawaitable(result) or inspect.isasyncgen(result)):  # behind a wrapper
            return self._finish(context, effects, result)
        self._save(context, result)
        return _conclude(self._table, effects)

    def _call(self, context: Context) -> Any:
        message = Message.of(context.request)
        return self._function(context, message.payload) if message else self._function(context, *self._more)

    async def _finish(
        self, context: Context, effects: Effects, begun: Awaitable[Any] | AsyncIterable[Any] | None
    ) -> None:
        result = begun or self._call(context)
        if isinstance(result, AsyncIterable):
            async for each in result:
                self._save_one(context, each)
        else:
            self._save(context, await result)
        if work := _conclude(self._table, effects):
            await work

    def _save(self, context: Context, result: Any) -> None:
        are_several = isinstance(result, list | Iterator) or type(result) is tuple  # a named tuple is one item
        for each in result if are_several else [result]:
            self._save_one(context, each)

    def _save_one(self, context: Context, item: Any) -> None:
        if item is None:
            return
        if isinstance(item, Request):  # as a spider for Scrapy would yield it
            raise UsageError(f"{self._name} gave a Request, which is no item: queue it with ctx.dispatch(handler, url)")
        if self._dataset:
            context.save(item, self._dataset)
        elif not self._has_warned and not isinstance(item, str | int):
            self._has_warned = True
            hint = "call ctx.save(item), or add @schedule.return_result()"
            log.warning("%s returned a %s, which is not saved: %s.", self._name, type(item).__name__, hint)


def hooks_of(table: Table, project: str, caller: Caller) -> ProgramHooks:
    """A program's functions for the hooks of a request, as their plug-ins call them."""

    async def with_request(function: Function, request: Request) -> None:
        await caller(partial(_begin_hook, partial(function, request), lambda: None))

    async def with_context(function: Function, exchange: Exchange, *more: object) -> None:
        call = partial(function, Context(exchange, table, project), *more)
        begin = partial(_begin_hook, call, partial(_conclude, table, exchange.effects))
        await caller(partial(exchange.run_handler, begin))

    return ProgramHooks(
        [partial(with_request, function) for function in table.hooks.before_request],
        [partial(with_context, function) for function in table.hooks.after_response],
        [partial(with_context, function) for function in table.hooks.on_error],
    )


def _begin_hook(call: Callable[[], Any], conclude: Callable[[], Work | None]) -> Work | None:
    result = call()
    if inspect.isawaitable(result):
        return _finish_hook(result, conclude)
    _check_hook_result(result)
    return conclude()


async def _finish_hook(begun: Awaitable[Any], conclude: Callable[[], Work | None]) -> None:
    _check_hook_result(await begun)
    if work := conclude():
        await work


def _check_hook_result(result: object) -> None:
    if isinstance(result, Mapping):
        raise UsageError("what a hook returns is not used: change request.headers, or call ctx.save")


def _conclude(table: Table, effects: Effects) -> Work | None:
    """Do what waits for a function to return. So `on_item` never sees the items of an attempt that is dropped."""
    if effects.retry:
        raise _RetryWantedError
    return _pass_drafts(table, effects) if effects.drafts else None


async def _pass_drafts(table: Table, effects: Effects) -> None:
    """Pass each saved item through `on_item`, and keep or count what comes of it."""
    drafts = effects.drafts
    effects.drafts = []
    for draft in drafts:
        item = draft.item
        try:
            for function in table.hooks.on_item:
                item = await result_of(function, item, draft.dataset)
                if item is None:
                    raise UsageError("on_item returned None: return the item, or raise Drop(reason)")
        except Drop as drop:
            effects.counts.append(Count(as_label(drop.reason), is_drop=True))
        else:
            effects.items.append(table.items.item_of(item, draft.dataset, draft.key))
