"""The child's side of a `Supervisor`: it reads one order, carries it out, and leaves a report."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import TypeVar

import msgspec
from msgspec import Struct

Order = TypeVar("Order")


class ChildReport(Struct):
    """What came of a child's order. The supervisor makes one, with only an error, for a child that has left none."""

    error: str | None = None


def serve(order_type: type[Order] | UnionType, carry_out: Callable[[Order], ChildReport]) -> None:
    """Be the `main` of a supervised child.

    The order comes on standard input, where no other process can read its secrets. The report goes to a file.
    """
    report_path, order = msgspec.json.decode(sys.stdin.buffer.readline(), type=tuple[str, msgspec.Raw])
    report_file = Path(report_path)
    threading.Thread(target=_exit_with_parent, args=(os.dup(0), report_file), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    report = carry_out(msgspec.json.decode(order, type=order_type))
    report_file.write_bytes(msgspec.json.encode(report))


def _exit_with_parent(pipe: int, report_file: Path) -> None:
    """Wait for the pipe to close, which it does however the parent dies."""
    os.read(pipe, 1)
    shutil.rmtree(report_file.parent, ignore_errors=True)
    os._exit(128 + signal.SIGTERM)
