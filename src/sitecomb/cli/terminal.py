"""What people read: answers on standard output, and messages and progress on standard error."""

import json
import logging
import os
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from sitecomb import system
from sitecomb.formats.printable import printable
from sitecomb.model.stats import Progress

_ERASE_LINE = "\r\x1b[K"
_RATE_WINDOW = 25  # the rate is averaged over this many updates
_PLAIN_INTERVAL = 10.0  # seconds between lines of progress in a log

_lock = threading.RLock()  # the worker logs from its own thread


def say(*lines: str) -> None:
    """Print messages on standard error, in place of any progress line."""
    erase = _ERASE_LINE if _is_live() else ""
    for line in lines:
        _write(f"{erase}{printable(line)}\n")


def show(text: str) -> None:
    """Print an answer for people on standard output."""
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def show_json(value: object) -> None:
    """Print one line of JSON on standard output."""
    print(json.dumps(msgspec.to_builtins(value)), flush=True)  # in ASCII, so that no control character is left


def show_log() -> None:
    """Print sitecomb's log as messages."""
    logger = logging.getLogger("sitecomb")
    logger.handlers = [_LogHandler()]
    logger.setLevel(logging.INFO)


def be_quiet() -> None:
    """Print only the errors of the log."""
    logging.getLogger("sitecomb").setLevel(logging.ERROR)


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class ProgressLine:
    """One line that rewrites itself on a terminal, and elsewhere a plain line now and then."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque(maxlen=_RATE_WINDOW)
        self._last_plain = time.monotonic()

    def show(self, progress: Progress) -> None:
        """Show the latest counts, the recent rate, and the host that is in the worst trouble."""
        now = time.monotonic()
        rate = self._rate(now, progress.done)
        decimals = 0 if rate >= 10 else 1
        line = f"{progress.done:,} done, {progress.queued:,} queued, {progress.failed:,} failed"
        line += f", {rate:,.{decimals}f} pages/s"
        if progress.troubles:
            worst, *others = progress.troubles
            line += f"; {worst.condition}: {printable(worst.host)}"
            if others:
                line += f", and {len(others):,} more in trouble"

        if _is_live():
            _write(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
        elif now - self._last_plain >= _PLAIN_INTERVAL:
            self._last_plain = now
            say(line)

    def _rate(self, now: float, done: int) -> float:
        self._samples.append((now, done))
        then, done_then = self._samples[0]
        return (done - done_then) / (now - then) if now > then else 0


def erase_line() -> None:
    """Take the progress line off the terminal."""
    if _is_live():
        _write(_ERASE_LINE)


@contextmanager
def stopping_at_closed_pipe() -> Iterator[None]:
    """Leave the block quietly if standard output is closed. `| head` does that when it has had enough."""
    try:
        yield
    except OSError as error:
        if not system.is_closed_pipe(error):
            raise
        drop_output()


def drop_output() -> None:
    """Discard what is left of standard output. Python would otherwise try to write it at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _is_live() -> bool:
    return system.takes_escape_codes(sys.stderr)


def _write(text: str) -> None:
    with _lock:
        sys.stderr.write(text)
        sys.stderr.flush()
