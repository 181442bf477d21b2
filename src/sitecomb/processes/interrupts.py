"""Turning Ctrl-C and SIGTERM into an orderly stop."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from sitecomb import system
from sitecomb.model.errors import Interrupted


class Interrupts:
    """Calls `on_signal` for each signal. The second signal also raises Interrupted, wherever the main thread is."""

    def __init__(self, on_signal: Callable[[Interrupted], None]) -> None:
        self._on_signal = on_signal
        self._has_caught = False
        # Set this around code that may block the main thread for long, so that the first signal raises too.
        self.raises_at_once = False

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Handle the signals within the block.

        A program that has its own SIGTERM handler keeps them all, and stops a crawl by cancelling it.
        """
        earlier_handlers = {}
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            for number in system.STOP_SIGNALS:
                earlier_handlers[number] = signal.signal(number, self._catch)

        try:
            yield
        finally:
            for number, handler in earlier_handlers.items():
                signal.signal(number, handler)

    def _catch(self, number: int, frame: FrameType | None) -> None:
        is_repeated = self._has_caught
        self._has_caught = True
        sys.excepthook = partial(_exit_quietly, sys.excepthook)

        self._on_signal(Interrupted())
        if is_repeated or self.raises_at_once:
            raise Interrupted


def _exit_quietly(earlier_hook: Callable[..., Any], kind: type[BaseException], *details: Any) -> None:
    """Exit without a traceback, which would only bury the printed advice on how to resume."""
    if issubclass(kind, Interrupted):
        sys.exit(130)
    earlier_hook(kind, *details)
