"""Turning Ctrl-C and SIGTERM into an orderly stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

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
        self._on_signal(Interrupted())
        if again or self.breaking_in:
            raise Interrupted
