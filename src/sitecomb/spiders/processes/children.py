"""A parent's end of the processes that it starts."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from sitecomb.spiders.processes.orders import Order, Report

_GRACE = 10.0


class Child:
    def __init__(self, order: Order) -> None:
        self._report, self.began = Path(tempfile.mkdtemp(prefix="sitecomb-"), "report"), time.monotonic()
        order.report_to, order.log_level = str(self._report), logging.getLogger("sitecomb").getEffectiveLevel()
        # -P keeps a file in the working folder from hiding a library. Its own session keeps Ctrl-C for us.
        command = [sys.executable, "-P", "-u", "-m", "sitecomb.spiders.processes.child"]
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        except OSError:
            self._report.parent.rmdir()
            raise
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(order) + b"\n")
            self._process.stdin.flush()

    def poll(self) -> Report | None:
        """What it has to say, once it has ended."""
        with suppress(OSError):  # a thread that the spider has left must not keep its next run waiting
            if time.time() - self._report.stat().st_mtime > _GRACE:
                self._process.kill()
        if (status := self._process.poll()) is None:
            return None
        try:
            return msgspec.json.decode(self._report.read_bytes(), type=Report)
        except (OSError, ValueError):
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            return Report(error=f"its process {how}", died=True)
        finally:
            self._clean_up()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def end(self, grace: float = _GRACE) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        with suppress(AttributeError, OSError):  # and whatever it has started, where there are process groups
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._clean_up()

    def _clean_up(self) -> None:
        shutil.rmtree(self._report.parent, ignore_errors=True)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()


def stop_all(children: Collection[Child]) -> None:
    """In good order, and side by side."""
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.end()
