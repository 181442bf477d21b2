"""The child's side of a `Supervisor`: it reads one order, carries it out, and leaves a report."""

import io
import os
import shutil
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import TypeVar

import msgspec
from msgspec import Struct

from sitecomb import system

Order = TypeVar("Order")


class ChildReport(Struct):
    """What came of a child's order. The supervisor makes one, with only an error, for a child that has left none."""

    error: str | None = None


def serve(order_type: type[Order] | UnionType, carry_out: Callable[[Order], ChildReport]) -> None:
    """Be the `main` of a supervised child.

    The order comes on standard input, where no other process can read its secrets. The report goes to a file.
    """
    system.prepare_streams()
    pipe = io.FileIO(os.dup(0))  # unbuffered, so that reading the order leaves what follows it
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    report_path, order = msgspec.json.decode(pipe.readline(), type=tuple[str, msgspec.Raw])
    report_file = Path(report_path)
    threading.Thread(target=_obey_parent, args=(pipe, report_file), daemon=True).start()

    report = carry_out(msgspec.json.decode(order, type=order_type))
    report_file.write_bytes(msgspec.json.encode(report))


def _obey_parent(pipe: io.FileIO, report_file: Path) -> None:
    """Stop in good order when a byte comes. Exit at once when the pipe closes, as it does however the parent dies."""
    while pipe.read(1):
        system.terminate_self()
    shutil.rmtree(report_file.parent, ignore_errors=True)
    os._exit(128 + signal.SIGTERM)
