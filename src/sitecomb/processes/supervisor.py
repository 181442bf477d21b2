"""Starting, watching, restarting and stopping children that live long."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from sitecomb import system
from sitecomb.processes.supervised_child import ChildReport

Key = TypeVar("Key", bound=Hashable)
Report = TypeVar("Report", bound=ChildReport)

_GRACE = 10.0  # the seconds that a child has to exit, once it has reported or has been asked to stop
_EARLY = 5.0  # a child that ends within so many seconds had only just started
_MAX_EARLY_EXITS = 50  # after so many in a row, a child that dies is not restarted


class Supervisor(Generic[Key, Report]):
    """Children that each run a module with one order, and are known by a key. They end when this process does.

    The module must call `supervised_child.serve`. With `restart`, a child that dies without a report is started again.
    """

    def __init__(self, module: str, report_type: type[Report], *, restart: bool = False) -> None:
        self._module = module
        self._report_type = report_type
        self._restart = restart
        self._children: dict[Key, _Child] = {}
        self._early_exits = 0

    def __contains__(self, key: Key) -> bool:
        return key in self._children

    def __len__(self) -> int:
        return len(self._children)

    def start(self, key: Key, order: object) -> None:
        """Start a child under a key that is free. The order must be encodable as JSON."""
        self._children[key] = _Child(self._module, order)

    def age(self, key: Key) -> float:
        """Return the seconds since the child was started."""
        return self._children[key].age

    def poll(self, key: Key) -> Report | None:
        """Return the child's report once it has ended. Its key is then free, unless the child has been restarted."""
        child = self._children.get(key)
        if child is None or child.is_running():
            return None

        del self._children[key]
        self._early_exits = self._early_exits + 1 if child.age < _EARLY else 0
        if report := child.take_report(self._report_type):
            return report

        if self._restart and self._early_exits < _MAX_EARLY_EXITS:
            self.start(key, child.order)
        return self._report_type(error=child.describe_exit())

    def poll_all(self) -> Iterator[tuple[Key, Report]]:
        """Poll every child, and yield the key and the report of each that has ended."""
        for key in list(self._children):
            if report := self.poll(key):
                yield key, report

    def kill(self, key: Key) -> None:
        """End the child at once, if there is one under this key."""
        if child := self._children.pop(key, None):
            child.end(grace=0)

    def close(self) -> None:
        """Ask all children to stop, side by side, and kill those that take too long."""
        for child in self._children.values():
            child.ask_to_stop()
        for child in self._children.values():
            child.end(_GRACE)
        self._children.clear()


class _Child:
    """The parent's end of one process."""

    def __init__(self, module: str, order: object) -> None:
        self.order = order
        self._started_at = time.monotonic()
        self._report_file = Path(tempfile.mkdtemp(prefix="sitecomb-"), "report")

        # -P keeps a file in the working folder from hiding a library.
        command = [sys.executable, "-P", "-u", "-m", module]
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, **system.APART_FROM_CTRL_C)
        except OSError:
            self._report_file.parent.rmdir()
            raise

        assert self._process.stdin
        self._stdin = self._process.stdin  # it stays open, because the child exits when it closes
        self._send(msgspec.json.encode((str(self._report_file), order)) + b"\n")

    @property
    def age(self) -> float:
        return time.monotonic() - self._started_at

    def is_running(self) -> bool:
        """Check the process. One that lingers after its report, as for a thread that a spider has left, is killed."""
        with suppress(OSError):
            if time.time() - self._report_file.stat().st_mtime > _GRACE:
                self._process.kill()
        return self._process.poll() is None

    def take_report(self, report_type: type[Report]) -> Report | None:
        """Read the report of a process that has ended, if it has left one, and clean up."""
        try:
            return msgspec.json.decode(self._report_file.read_bytes(), type=report_type)
        except (OSError, ValueError):
            return None
        finally:
            self._clean_up()

    def describe_exit(self) -> str:
        status = self._process.returncode
        if status < 0:
            return f"its process was killed by signal {-status}"
        return f"its process exited with status {status}"

    def ask_to_stop(self) -> None:
        """Ask through the pipe, since Windows has no signal that one process can send and another can catch."""
        self._send(b"\n")

    def end(self, grace: float) -> None:
        """Wait for the process to exit, and then kill it and whatever it has started."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        system.kill_tree(self._process)
        self._process.wait()
        self._clean_up()

    def _send(self, message: bytes) -> None:
        with suppress(OSError):  # the child has ended, which `poll` reports
            self._stdin.write(message)
            self._stdin.flush()

    def _clean_up(self) -> None:
        shutil.rmtree(self._report_file.parent, ignore_errors=True)
        with suppress(OSError):
            self._stdin.close()
