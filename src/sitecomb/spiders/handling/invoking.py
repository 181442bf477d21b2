"""Calling a user's function, be it plain, async or a generator, and saving what it gives."""

import inspect
import logging
from collections.abc import AsyncIterable, Awaitable, Coroutine, Iterator
from typing import Any

from sitecomb.model.outcome import Message
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.marks import Table

log = logging.getLogger("sitecomb")


class Invoker:
    def __init__(self, table: Table, name: str) -> None:
        self._function, self._dataset, self._name = table.functions[name], table.marks[name].dataset, name
        self._is_async, self._warned = inspect.iscoroutinefunction(self._function), False

    def __call__(self, context: Context) -> Coroutine[Any, Any, None] | None:
        """An async function's work is returned, to be awaited."""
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
        if result is not None:
            for each in result if isinstance(result, list | Iterator) or type(result) is tuple else [result]:
                self._save_one(context, each)

    def _save_one(self, context: Context, item: Any) -> None:
        if item is None:
            return
        if self._dataset:
            context.save(item, self._dataset)
        elif not self._warned and not isinstance(item, str | int):
            self._warned = True
            hint = "call ctx.save(item), or add @schedule.return_result()"
            log.warning("%s returned a %s, which is not saved: %s.", self._name, type(item).__name__, hint)
