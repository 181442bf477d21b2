"""A scheduler's end of the processes that it starts."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from sitecomb.model.options import Options
from sitecomb.model.run import Occasion
from sitecomb.spiders.child import Order, Report, as_values

_GRACE = 10.0


class Child:
    def __init__(
        self,
        path: Path,
        options: Options,
        project: str | None = None,
        occasion: Occasion | None = None,
        until: float | None = None,
    ) -> None:
        descriptor, name = tempfile.mkstemp(prefix="sitecomb-")
        os.close(descriptor)
        self._report, self.began = Path(name), time.monotonic()
        level = logging.getLogger("sitecomb").getEffectiveLevel()
        order = Order(str(path), as_values(options), name, level, project, occasion or Occasion(), until)
        # -P keeps a file in the working folder from hiding a library. Its own session keeps Ctrl-C for us.
        command = [sys.executable, "-P", "-u", "-m", "sitecomb.spiders.child"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(order) + b"\n")
            self._process.stdin.flush()

    def poll(self) -> Report | None:
        """What it has to say, once it has ended."""
        if (status := self._process.poll()) is None:
            return None
        try:
            return msgspec.json.decode(self._report.read_bytes(), type=Report)
        except (OSError, ValueError):
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            return Report(error=f"its process {how}")
        finally:
            self._clean_up()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def end(self, grace: float = _GRACE) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self._process.kill()
        self._process.wait()
        self._clean_up()

    def _clean_up(self) -> None:
        self._report.unlink(missing_ok=True)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
