"""The process pool: it runs a function on every core, and in the caller's process whenever that is better.

The pool only saves time. A job may run twice or in any process, so its function must have no side effects.
"""

import asyncio
import logging
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO, Any, Self, TypeVar

from sitecomb import system
from sitecomb.model.limits import KIB, MIB
from sitecomb.processes.pool_child import ANSWER_HEADER, run_jobs, spare_cores, start_process
from sitecomb.processes.threaded_pipes import READ_BYTES, ThreadedPipes

log = logging.getLogger("sitecomb")

Job = TypeVar("Job")
Result = TypeVar("Result")
_OpenPipes = Callable[[IO[bytes], IO[bytes], Callable[[bytes], None]], "ThreadedPipes | _PolledPipes"]

LARGEST_JOB = 2 * MIB  # a larger job stays in the caller, so that two large pages are never parsed at once

_BATCH_BYTES = 256 * KIB
_LEAST_JOB_BYTES = 8 * KIB  # a smaller job counts as this much, which bounds the number of jobs in a batch
_MAP_BACKLOG = MIB  # a child with so many bytes to do gets no more. At its end, `map` has to wait for them
_OFFER_BACKLOG = 2 * MIB
_READ_AHEAD_BYTES = 4 * MIB  # for each process: how far `map` may get ahead of the results that it has yielded
_START_AFTER = 0.1  # `map` starts a child each time that the caller's process has worked for so many seconds
_TIMEOUT = 10.0  # a child that keeps the caller waiting for so many seconds is taken to be frozen


class Pool:
    """Child processes that start when there is work for them, and end with the pool or its process.

    A function must be defined at the top of an importable module. Its job and its result must be picklable.
    Use a pool from one thread: either with `map`, or on an event loop with `grow` and `offer`.
    A child that dies or freezes is not replaced.
    """

    def __init__(self) -> None:
        self._children: list[_Child] = []
        self._starts_left = spare_cores()
        self._seconds_worked = 0.0
        self._turn = asyncio.Lock()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()  # calls that the pipes' threads leave for `map`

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
            while not self._inbox.empty():
                self._inbox.get()()
            if not self._send(batch, _MAP_BACKLOG):
                self._run_here(batch)
            pending.append(batch)

            while pending and (pending[0].is_done or self._is_too_far_ahead(pending)):
                yield from self._collect(pending.popleft())

        while pending:
            yield from self._collect(pending.popleft())

    async def offer(self, function: Callable[[Job], Result], job: Job, *, size: int) -> Result | None:
        """Return `function(job)` from a child, or None if no child has room for the job or the job fails there."""
        backlogs = [child.backlog for child in self._children if child.is_ready]
        if backlogs and min(backlogs) >= _OFFER_BACKLOG:
            # Decline only one job in each turn of the loop, so that the children are fed while the caller does it.
            async with self._turn:
                await asyncio.sleep(0)

        batch = _Batch(function)
        batch.add(job, size)
        if not self._send(batch, _OFFER_BACKLOG):
            return None

        answered = asyncio.Event()
        batch.on_done = answered.set
        deadline = asyncio.get_running_loop().call_later(_TIMEOUT, batch.give_up)
        try:
            await answered.wait()
        finally:
            deadline.cancel()
        return batch.results[0] if batch.results else None

    def grow(self, function: Callable[[Any], Any]) -> None:
        """Start a child for `offer` if a core is spare. It takes work once it has imported the function's module."""
        if system.CAN_POLL_PIPES:
            self._start(function, _PolledPipes)
        else:
            self._start(function, partial(ThreadedPipes, post=asyncio.get_running_loop().call_soon_threadsafe))

    def close(self) -> None:
        """End the children at once. They hold nothing that could be lost."""
        self._starts_left = 0
        while self._children:
            self._children.pop().end()

    def _start(self, function: Callable[[Any], Any], open_pipes: _OpenPipes) -> None:
        if self._starts_left <= 0:
            return
        self._starts_left -= 1
        try:
            self._children.append(_Child(function, open_pipes))
        except (OSError, RuntimeError) as error:  # no process, or no thread
            log.debug("Going on without another process: %s", error)
            self._starts_left = 0

    def _send(self, batch: "_Batch", max_backlog: int) -> bool:
        """Give the batch to the child that has least to do. Return False if no child takes it."""
        free = [child for child in self._children if child.is_ready and child.backlog < max_backlog]
        if not free or batch.has_large_job:
            return False
        return min(free, key=lambda child: child.backlog).send(batch)

    def _run_here(self, batch: "_Batch") -> None:
        started = time.monotonic()
        batch.finish(run_jobs(batch.function, batch.jobs))
        self._seconds_worked += time.monotonic() - started

        if self._seconds_worked >= _START_AFTER:
            self._seconds_worked = 0.0
            self._start(batch.function, partial(ThreadedPipes, post=self._inbox.put))

    def _is_too_far_ahead(self, pending: Iterable["_Batch"]) -> bool:
        return sum(batch.size for batch in pending) > _READ_AHEAD_BYTES * (len(self._children) + 1)

    def _collect(self, batch: "_Batch") -> Iterator[Any]:
        """Wait for the results and yield them. A job that has no result is run here, where its error is raised."""
        while not batch.is_done:
            try:
                self._inbox.get(timeout=_TIMEOUT)()
            except Empty:
                batch.give_up()

        yield from batch.results
        for job in batch.jobs[len(batch.results) :]:
            yield batch.function(job)


class _Batch:
    """Jobs that travel together, and their results."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.jobs: list[Any] = []
        self.results: list[Any] = []  # fewer than the jobs, if a job raised or the child ended
        self.size = 0
        self.has_large_job = False
        self.is_done = False
        self.child: _Child | None = None
        self.on_done: Callable[[], None] | None = None

    def add(self, job: Any, size: int) -> None:
        self.jobs.append(job)
        self.size += max(size, _LEAST_JOB_BYTES)
        if size > LARGEST_JOB:
            self.has_large_job = True

    def finish(self, results: list[Any]) -> None:
        self.results = results
        self.is_done = True
        if self.on_done:
            self.on_done()

    def give_up(self) -> None:
        """End the child if it still has this batch."""
        if self.child and not self.is_done:
            self.child.end()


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
    """The parent's end of one process, which answers its batches in order."""

    def __init__(self, function: Callable[[Any], Any], open_pipes: _OpenPipes) -> None:
        self.backlog = 0  # the bytes of the batches that await an answer
        self.is_ready = False
        self._has_ended = False
        self._unanswered: deque[_Batch] = deque()
        self._received = bytearray()

        self._process = start_process()
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._pipes = open_pipes(self._process.stdin, self._process.stdout, self._receive)
        except BaseException:
            self._process.kill()
            raise

        if not self.send(_Batch(function)):  # the answer to this empty batch says that the child is ready
            self.end()

    @property
    def is_starting(self) -> bool:
        return not self.is_ready and not self._has_ended

    def send(self, batch: _Batch) -> bool:
        """Send the batch without waiting. Return False if it cannot be pickled."""
        try:
            message = pickle.dumps((batch.function, batch.jobs), pickle.HIGHEST_PROTOCOL)
        except Exception:  # pickle raises errors of many kinds
            return False

        batch.child = self
        self.backlog += batch.size
        self._unanswered.append(batch)
        self._pipes.write(message)
        return True

    def end(self) -> None:
        """Kill the process, and finish its batches without results."""
        if self._has_ended:
            return
        self._has_ended = True
        self.is_ready = False
        self._process.kill()
        self._process.wait()
        self._pipes.close()
        while self._unanswered:
            self._unanswered.popleft().finish([])

    def _receive(self, chunk: bytes) -> None:
        if not chunk:
            log.debug("A process of the pool has ended.")
            self.end()
        self._received += chunk

        while len(self._received) >= ANSWER_HEADER.size and not self._has_ended:
            end = ANSWER_HEADER.size + ANSWER_HEADER.unpack_from(self._received)[0]
            if len(self._received) < end:
                return
            results = []
            with suppress(Exception):  # a result that cannot be unpickled is made again by the caller
                results = pickle.loads(self._received[ANSWER_HEADER.size : end])
            del self._received[:end]

            batch = self._unanswered.popleft()
            self.backlog -= batch.size
            self.is_ready = True
            batch.finish(results)


class _PolledPipes:
    """Pipes that the event loop serves. With `ThreadedPipes`, passing the GIL around slows a crawl by a tenth."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes], on_data: Callable[[bytes], None]) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self._unsent: deque[memoryview] = deque()
        self._loop = asyncio.get_running_loop()
        system.unblock_pipe(stdin)
        self._loop.add_reader(stdout.fileno(), lambda: on_data(os.read(stdout.fileno(), READ_BYTES)))

    def write(self, message: bytes) -> None:
        self._unsent.append(memoryview(message))
        if len(self._unsent) == 1 and not self._flush():
            self._loop.add_writer(self._stdin.fileno(), self._resume_writing)

    def close(self) -> None:
        self._loop.remove_reader(self._stdout.fileno())
        self._loop.remove_writer(self._stdin.fileno())
        self._stdout.close()
        self._stdin.close()

    def _resume_writing(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._stdin.fileno())

    def _flush(self) -> bool:
        """Write what fits into the pipe. Return whether that was everything."""
        try:
            while self._unsent:
                written = os.write(self._stdin.fileno(), self._unsent[0])
                self._unsent[0] = self._unsent[0][written:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            return False
        except OSError:  # the child has ended, which the reader reports
            self._unsent.clear()
        return True
