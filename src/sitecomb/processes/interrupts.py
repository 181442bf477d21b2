"""Turning Ctrl-C and SIGTERM into an orderly stop."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from sitecomb.model.errors import Interrupted


class Interrupts:
    def __init__(self, on_signal: Callable[[Interrupted], None]) -> None:
        self._on_signal = on_signal
        self._caught = False
        # Set around code that may block the main thread for long, so that a signal breaks into it.
        self.breaking_in = False

    @contextmanager
    def catching(self) -> Iterator[None]:
        """A program that has its own SIGTERM handler keeps both signals, and stops a crawl by cancelling it."""
        taken = {}
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            taken = {number: signal.signal(number, self._catch) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, earlier in taken.items():
                signal.signal(number, earlier)

    def _catch(self, number: int, frame: FrameType | None) -> None:
        again, self._caught = self._caught, True
        sys.excepthook = partial(_exit_quietly, sys.excepthook)
        self._on_signal(Interrupted())
        if again or self.breaking_in:
            raise Interrupted


def _exit_quietly(earlier_hook: Callable[..., Any], kind: type[BaseException], *details: Any) -> None:
    """The way to resume has been printed, and a traceback would only bury it."""
    if issubclass(kind, Interrupted):
        sys.exit(130)
    earlier_hook(kind, *details)
