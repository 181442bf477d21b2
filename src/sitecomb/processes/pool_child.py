"""A process of the pool. It answers each batch of jobs on standard input with the results, on standard output."""

import gc
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

_PARENT_CHECK_INTERVAL = 0.5


def run_jobs(function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """Return the results up to the first job that raises. The pool's caller repeats that job, and so gets the error."""
    results = []
    with suppress(Exception):
        for job in jobs:
            results.append(function(job))
    return results


def serve() -> None:
    """Answer batches until the parent closes the pipe or dies. After any other fault, the parent does the work."""
    gc.set_threshold(100_000)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not get among the answers

    with suppress(EOFError):
        while True:
            function, jobs = pickle.load(sys.stdin.buffer)
            answers.write(pickle.dumps(run_jobs(function, jobs), pickle.HIGHEST_PROTOCOL))
            answers.flush()


def _exit_with_parent(parent: int) -> None:
    """The closed pipe ends this process between two batches. This ends it in the middle of a long one."""
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_INTERVAL)
    os._exit(1)
