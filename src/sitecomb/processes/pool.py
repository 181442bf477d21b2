"""The process pool: it runs a function on every core, and in the caller's process whenever that is better.

The pool only saves time. A job may run twice or in any process, so its function must have no side effects.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self, TypeVar

from sitecomb.model.limits import KIB, MIB
from sitecomb.processes import pool_child

log = logging.getLogger("sitecomb")

Job = TypeVar("Job")
Result = TypeVar("Result")

LARGEST_JOB = 2 * MIB  # a larger job stays in the caller, so that two large pages are never parsed at once

_BATCH_BYTES = 256 * KIB
_LEAST_JOB_BYTES = 8 * KIB  # a smaller job counts as this much, which bounds the number of jobs in a batch
_BACKLOG_BYTES = MIB  # a child with this much to do is given no more
_READ_AHEAD_BYTES = 4 * MIB  # for each process: how far `map` may get ahead of the results that it has yielded
_PIPE_BYTES = MIB
_START_AFTER = 0.1  # `map` starts a child each time that the caller's process has worked for so many seconds
_TIMEOUT = 10.0  # a child that keeps the caller waiting for so many seconds is taken to be frozen


def spare_cores() -> int:
    """Count the children that are worth having: one for each core but the caller's."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or getattr(sys, "frozen", False):
        return 0  # in a frozen or embedding program, `sys.executable` would start that program again
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) - 1
    return (os.cpu_count() or 1) - 1


class Pool:
    """Child processes that start when there is work for them, and end with the pool or its process.

    A function must be defined at the top of an importable module. Its job and its result must be picklable.
    A child that dies or freezes is not replaced. Use a pool from one thread.
    """

    def __init__(self) -> None:
        self._children: list[_Child] = []
        self._starts_left = spare_cores()
        self._seconds_worked = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def is_starting(self) -> bool:
        """Whether a child has been started that cannot take work yet."""
        return any(child.is_starting for child in self._children)

    def map(
        self, function: Callable[[Job], Result], jobs: Iterable[Job], *, size: Callable[[Job], int]
    ) -> Iterator[Result]:
        """Yield `function(job)` for each job, lazily and in order. `size` gives the bytes of a job.

        `jobs` is read in the caller's thread, a few MiB ahead. An error of `function` is raised in its job's turn.
        """
        pending: deque[_Batch] = deque()
        for batch in _batches(function, jobs, size):
            if not self._send(batch):
                self._run_here(batch)
            pending.append(batch)

            while pending and (pending[0].done.is_set() or self._is_too_far_ahead(pending)):
                yield from pending.popleft().collect()

        while pending:
            yield from pending.popleft().collect()

    async def offer(self, function: Callable[[Job], Result], job: Job, *, size: int) -> Result | None:
        """Return `function(job)` from a child, or None if no child has room for the job or the job fails there.

        This neither runs the function in the caller's process nor starts a child: see `grow`.
        """
        loop = asyncio.get_running_loop()
        answered = asyncio.Event()
        batch = _Batch(function, on_done=lambda: loop.call_soon_threadsafe(answered.set))
        batch.add(job, size)
        if not self._send(batch):
            return None

        deadline = loop.call_later(_TIMEOUT, batch.give_up)
        try:
            await answered.wait()
        finally:
            deadline.cancel()
        return batch.results[0] if batch.results else None

    def grow(self, function: Callable[[Any], Any]) -> None:
        """Start a child if a core is spare. The child takes work once it has imported the function's module."""
        if self._starts_left <= 0:
            return
        self._starts_left -= 1
        try:
            self._children.append(_Child(function))
        except (OSError, RuntimeError) as error:  # no process, or no thread
            log.debug("Going on without another process: %s", error)
            self._starts_left = 0

    def close(self) -> None:
        """End the children at once. They hold nothing that could be lost."""
        self._starts_left = 0
        for child in self._children:
            child.kill()
        while self._children:
            self._children.pop().join()

    def _send(self, batch: "_Batch") -> bool:
        """Give the batch to the child that has least to do. Return False if no child takes it."""
        free = [child for child in self._children if child.has_room]
        if not free or batch.has_large_job:
            return False
        return min(free, key=lambda child: child.backlog).send(batch)

    def _run_here(self, batch: "_Batch") -> None:
        started = time.monotonic()
        batch.finish(pool_child.run_jobs(batch.function, batch.jobs))
        self._seconds_worked += time.monotonic() - started

        if self._seconds_worked >= _START_AFTER:
            self._seconds_worked = 0.0
            self.grow(batch.function)

    def _is_too_far_ahead(self, pending: Iterable["_Batch"]) -> bool:
        return sum(batch.size for batch in pending) > _READ_AHEAD_BYTES * (len(self._children) + 1)


class _Batch:
    """Jobs that travel together, and their results."""

    def __init__(self, function: Callable[[Any], Any], on_done: Callable[[], object] | None = None) -> None:
        self.function = function
        self.jobs: list[Any] = []
        self.results: list[Any] = []  # fewer than the jobs, if a job raised or the child ended
        self.size = 0
        self.has_large_job = False
        self.child: _Child | None = None
        self.done = threading.Event()
        self._on_done = on_done

    def add(self, job: Any, size: int) -> None:
        self.jobs.append(job)
        self.size += max(size, _LEAST_JOB_BYTES)
        self.has_large_job |= size > LARGEST_JOB

    def finish(self, results: list[Any]) -> None:
        self.results = results
        self.done.set()
        if self._on_done:
            with suppress(RuntimeError):  # the event loop has been closed
                self._on_done()

    def give_up(self) -> None:
        """Kill the child if it still has this batch. That finishes all of the child's batches."""
        if self.child and not self.done.is_set():
            self.child.kill()

    def collect(self) -> Iterator[Any]:
        """Wait for the results and yield them. A job that has no result is run here, where its error is raised."""
        if not self.done.wait(_TIMEOUT):
            self.give_up()
        results = self.results
        yield from results
        for job in self.jobs[len(results) :]:
            yield self.function(job)


def _batches(function: Callable[[Job], Any], jobs: Iterable[Job], size: Callable[[Job], int]) -> Iterator[_Batch]:
    batch = _Batch(function)
    for job in jobs:
        batch.add(job, size(job))
        if batch.size >= _BATCH_BYTES:
            yield batch
            batch = _Batch(function)
    if batch.jobs:
        yield batch


class _Child:
    """The parent's end of one process. Each pipe has a thread, because Windows cannot poll a pipe."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.backlog = 0  # the bytes of the batches that await an answer
        self.is_starting = True
        self._has_ended = False
        self._unanswered: deque[_Batch] = deque()
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        self._lock = threading.Lock()

        self._process = _start_process()
        self._reader = threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True)
        self._writer = threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True)
        is_greeted = self.send(_Batch(function))  # the answer to this empty batch says that the child is ready
        try:
            self._reader.start()
            self._writer.start()
        except RuntimeError:
            self.kill()
            raise
        if not is_greeted:
            self.kill()

    @property
    def has_room(self) -> bool:
        return not (self.is_starting or self._has_ended) and self.backlog < _BACKLOG_BYTES

    def send(self, batch: _Batch) -> bool:
        """Queue the batch without waiting. Return False if it cannot be pickled, or if the child has ended."""
        try:
            message = pickle.dumps((batch.function, batch.jobs), pickle.HIGHEST_PROTOCOL)
        except Exception:  # pickle raises errors of many kinds
            return False

        with self._lock:
            if self._has_ended:
                return False
            batch.child = self
            self.backlog += batch.size
            self._unanswered.append(batch)
        self._unsent.put(message)
        return True

    def kill(self) -> None:
        self._process.kill()

    def join(self) -> None:
        self._process.wait()
        self._reader.join(1)
        self._writer.join(1)

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while message := self._unsent.get():
                pipe.write(message)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with suppress(Exception), pipe:  # an answer that is cut short can raise anything in pickle
            while True:
                results = pickle.load(pipe)
                with self._lock:
                    batch = self._unanswered.popleft()
                    self.backlog -= batch.size
                self.is_starting = False
                batch.finish(results)

        log.debug("A process of the pool has ended.")
        with self._lock:
            self._has_ended = True
        self.is_starting = False
        self._unsent.put(None)
        while self._unanswered:
            self._unanswered.popleft().finish([])


def _start_process() -> "subprocess.Popen[bytes]":
    """Start a child without multiprocessing, which would run the user's script again."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {pool_child.__name__} as child; child.serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,  # this and the next line keep Ctrl-C for the parent, on POSIX and on Windows
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    if sys.platform == "linux":
        import fcntl

        # With wide pipes, the child does not wait while the parent's threads wait for the GIL.
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process
