"""A process of the pool: how it is started, and what it runs.

It reads pickled batches of jobs from standard input, and answers each with its pickled results on standard output.
"""

import os
import pickle
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sitecomb import system
from sitecomb.model.limits import MIB
from sitecomb.processes.garbage import collecting_seldom

ANSWER_HEADER = struct.Struct("!Q")  # the length of the answer that follows

_PIPE_BYTES = MIB
_PARENT_CHECK_INTERVAL = 0.5


def spare_cores() -> int:
    """Count the children that are worth having: one for each core but the parent's."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or getattr(sys, "frozen", False):
        return 0  # in a frozen or embedding program, `sys.executable` would start that program again
    return system.usable_cores() - 1


def start_process() -> "subprocess.Popen[bytes]":
    """Start a child without multiprocessing, which would run the user's script again."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve({os.getpid()})"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        **system.APART_FROM_CTRL_C,
    )
    # Wide pipes keep the child at work while the parent is too busy to serve them.
    for pipe in filter(None, (process.stdin, process.stdout)):
        system.widen_pipe(pipe, _PIPE_BYTES)
    return process


@collecting_seldom()
def serve(parent: int) -> None:
    """Answer batches until the parent closes the pipe or dies. After any other fault, the parent does the work."""
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not get among the answers

    with suppress(EOFError):
        while True:
            function, jobs = pickle.load(sys.stdin.buffer)
            answer = pickle.dumps(run_jobs(function, jobs), pickle.HIGHEST_PROTOCOL)
            answers.write(ANSWER_HEADER.pack(len(answer)) + answer)
            answers.flush()


def run_jobs(function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """Return the results up to the first job that raises. The pool's caller repeats that job, and so gets the error."""
    results = []
    with suppress(Exception):
        for job in jobs:
            results.append(function(job))
    return results


def _exit_with_parent(parent: int) -> None:
    """End the process in the middle of a long batch, when it would not notice that its pipe has closed."""
    while system.has_parent(parent):
        time.sleep(_PARENT_CHECK_INTERVAL)
    os._exit(1)
