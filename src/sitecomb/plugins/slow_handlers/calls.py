"""One call of a handler, which the worker's thread can look at and interrupt while it runs in the user's thread."""

import asyncio
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from sitecomb import system
from sitecomb.engine.exchange import Work

# In seconds of processor time.
_FIRST_NUDGE = 0.25
_NUDGE_INTERVAL = 0.02


class _Overdue(BaseException):
    """Raised inside a handler. It is no Exception, so that the handler's own `except Exception` lets it pass."""


class Alarm:
    """Raises in the main thread by a signal, which also ends a sleep or a wait for a socket or a lock."""

    def __init__(self) -> None:
        self._calls: set[HandlerCall] = set()
        self._stop: Callable[[], None] | None = None

    @staticmethod
    def can_reach(thread: int) -> bool:
        """Whether the thread can be sent the signal."""
        return system.HAS_ALARM and thread == threading.main_thread().ident

    @contextmanager
    def armed(self, call: "HandlerCall") -> Iterator[None]:
        """Catch the signal during a call, if this thread can get it.

        A timer sends it too, while the process is busy. A runaway regular expression holds the GIL, and lets the
        worker's thread run only when it stops for a signal.
        """
        if not self.can_reach(threading.get_ident()):
            yield
            return
        if not self._calls:
            self._stop = system.start_alarm(self._on_signal, _FIRST_NUDGE, _NUDGE_INTERVAL)
        self._calls.add(call)
        try:
            yield
        finally:
            self._calls.remove(call)
            if self._stop and not self._calls:
                self._stop()

    def ring(self, thread: int) -> None:
        """From any thread: interrupt the overdue call that is executing, if there is one."""
        system.ring_alarm(thread)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if any(call.is_overdue and call.is_beneath(frame) for call in self._calls):
            raise _Overdue


class HandlerCall:
    """A call of a handler for one URL. It can be interrupted only if it has a `limit`, in seconds."""

    def __init__(self, handler: str, url: str, limit: float | None, alarm: Alarm) -> None:
        self.handler = handler
        self.url = url
        self.seconds = 0.0  # that it has run, less the time for which other handlers have blocked its thread
        self.is_overdue = False
        self.thread: int | None = None  # None until it begins
        self._limit = limit
        self._alarm = alarm
        self._frame: FrameType | None = None  # of ours, from which the user's code is being called
        self._cancel: Callable[[], object] | None = None  # set while it is an async function
        self._leaving = threading.Lock()

    def run(self, begin: Callable[[], Work | None]) -> Work | None:
        """In the user's thread: call the handler. Returns what is left to be awaited."""
        self.thread = threading.get_ident()
        if self._limit is None:
            work = self._call(begin)
            self._frame = getattr(work, "cr_frame", None)
            return work

        try:
            with self._alarm.armed(self):
                work = self._call(begin)
        except _Overdue as error:
            raise self._too_slow(error) from None
        if work is None:
            return None
        limited = self._await(work)
        weakref.finalize(limited, work.close)  # a stop may drop it before it has begun
        return limited

    def end(self) -> None:
        """Let go of the handler's frame. It holds the page, and would be part of a cycle that is freed only late."""
        self._frame = None
        self._cancel = None

    def is_beneath(self, frame: FrameType | None) -> bool:
        """Whether a frame that is executing belongs to this call."""
        while frame and frame is not self._frame:
            frame = frame.f_back
        return frame is not None

    def interrupt(self) -> None:
        """From the worker's thread: make the call raise TimeoutError, as far as Python allows."""
        assert self.thread
        self.is_overdue = True
        if self._alarm.can_reach(self.thread):
            self._alarm.ring(self.thread)
        if cancel := self._cancel:
            with suppress(RuntimeError):  # its loop has closed
                cancel()
        elif not self._alarm.can_reach(self.thread):
            self._raise_in_thread(self.thread)

    def _raise_in_thread(self, thread: int) -> None:
        """Raise at the thread's next line of Python. The lock keeps the error from landing after the call."""
        import ctypes  # slow to import

        with self._leaving:
            if self._frame and not self._cancel:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Overdue))

    def _call(self, begin: Callable[[], Work | None]) -> Work | None:
        try:
            self._frame = sys._getframe()
            return begin()
        finally:
            with self._leaving:
                self._frame = None

    async def _await(self, work: Work) -> None:
        loop = asyncio.get_running_loop()

        def expire() -> None:
            with suppress(RuntimeError):  # the handler has ended, or has been cancelled already
                deadline.reschedule(0)

        try:
            with self._alarm.armed(self):
                async with asyncio.timeout(None) as deadline:
                    self._cancel = lambda: loop.call_soon_threadsafe(expire)
                    self._frame = getattr(work, "cr_frame", None)
                    await work
        except _Overdue as error:
            raise self._too_slow(error) from None
        except TimeoutError as error:
            if deadline.expired() and error.__context__:
                raise self._too_slow(error.__context__) from None
            raise

    def _too_slow(self, interruption: BaseException) -> TimeoutError:
        """The error for the handler's request. Its traceback shows where the handler was."""
        error = TimeoutError(f"the handler {self.handler} passed its time limit of {self._limit:g} s")
        return error.with_traceback(interruption.__traceback__)
