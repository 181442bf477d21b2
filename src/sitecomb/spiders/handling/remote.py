"""A Playwright object, used from a handler's loop though it lives on the worker's."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

_LONGEST_CALL = 60.0  # seconds to wait for a call, in case the worker's loop has ended


class Remote:
    """Stands in for a Playwright object, and makes each call on the object's own loop."""

    def __init__(self, target: Any, loop: asyncio.AbstractEventLoop) -> None:
        self.__target = target
        self.__loop = loop

    def __getattr__(self, name: str) -> Any:
        if not inspect.isroutine(getattr(type(self.__target), name, None)):
            return self.__call_on_loop(lambda: getattr(self.__target, name))
        method = getattr(self.__target, name)
        return lambda *given, **named: self.__call_on_loop(
            lambda: method(*map(Remote.__plain, given), **{key: Remote.__plain(each) for key, each in named.items()})
        )

    def __aenter__(self) -> Any:
        return self.__call_on_loop(self.__target.__aenter__)

    def __aexit__(self, *error: object) -> Any:
        return self.__call_on_loop(lambda: self.__target.__aexit__(*error))

    def __repr__(self) -> str:
        return repr(self.__target)

    def __call_on_loop(self, call: Callable[[], Any]) -> Any:
        """Make a call on the object's loop, and wait for it. Even a call that is not async may touch that loop."""
        if asyncio.get_running_loop() is self.__loop:  # in a callback that the handler gave
            return call()
        result: Future[Any] = Future()

        def make() -> None:
            try:
                result.set_result(call())
            except Exception as error:
                result.set_exception(error)

        self.__loop.call_soon_threadsafe(make)
        return self.__wrapped(result.result(_LONGEST_CALL))

    def __wrapped(self, value: Any) -> Any:
        if inspect.isawaitable(value):
            return self.__awaited(value)
        if isinstance(value, list):
            return [self.__wrapped(each) for each in value]
        return Remote(value, self.__loop) if type(value).__module__.startswith("playwright.") else value

    async def __awaited(self, work: Awaitable[Any]) -> Any:
        return self.__wrapped(await on_loop(work, self.__loop))

    @staticmethod
    def __plain(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(Remote.__plain, value)]
        return value.__target if isinstance(value, Remote) else value


async def on_loop(work: Awaitable[Any], loop: asyncio.AbstractEventLoop) -> Any:
    """Await `work` on another thread's loop, and return its result."""

    async def there() -> Any:
        return await work

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(there(), loop))
