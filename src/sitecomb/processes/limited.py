"""Processes of the pool for work that may hang, crash or eat memory. Such a job never runs in the caller."""

import asyncio
import pickle
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from sitecomb import system
from sitecomb.model.errors import SitecombError
from sitecomb.model.limits import MIB
from sitecomb.processes.pool_child import ANSWER_HEADER, spare_cores, start_process

Job = TypeVar("Job")
Result = TypeVar("Result")


class JobFailedError(SitecombError):
    """A job passed a limit, or crashed. The message says which."""


class LimitedPool:
    """Runs one job at a time in each process, and replaces a process that fails. Only Linux can limit the memory."""

    def __init__(self, seconds: float, memory: int) -> None:
        self._seconds = seconds
        self._memory = memory
        self._idle: list[subprocess.Popen[bytes]] = []
        self._slots = asyncio.Semaphore(max(1, spare_cores()))

    async def run(self, function: Callable[[Job], Result], make_job: Callable[[], Job]) -> Result:
        """Return `function(make_job())`, or raise JobFailedError. A job takes no memory while it waits for its turn."""
        async with self._slots:
            process = self._idle.pop() if self._idle else self._start()
            asking = asyncio.create_task(asyncio.to_thread(_ask, process, function, make_job))
            try:
                results: list[Result] = await asyncio.wait_for(asyncio.shield(asking), self._seconds)
            except TimeoutError:
                raise JobFailedError(f"it takes more than {self._seconds:g} s") from None
            finally:
                if asking.done() and not asking.exception() and asking.result():
                    self._idle.append(process)
                else:
                    process.kill()
                    await asyncio.wait([asking])  # its thread holds the pipes until then
                    _end(process)

        if not results:
            raise JobFailedError(f"it crashes its reader, or takes more than {self._memory // MIB:,} MiB of memory")
        return results[0]

    def close(self) -> None:
        """End the processes."""
        while self._idle:
            _end(self._idle.pop())

    def _start(self) -> "subprocess.Popen[bytes]":
        process = start_process()
        system.limit_memory(process.pid, self._memory)
        return process


def _ask(process: "subprocess.Popen[bytes]", function: Callable[[Job], Any], make_job: Callable[[], Job]) -> list[Any]:
    """Send a batch of one job, and wait for the results. There are none if the job raised or the process died."""
    assert process.stdin
    assert process.stdout
    batch = (function, [make_job()])
    try:
        pickle.dump(batch, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        process.stdout.read(ANSWER_HEADER.size)
        return list(pickle.load(process.stdout))
    except (OSError, EOFError, pickle.UnpicklingError):
        return []


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:  # leaving the block closes the pipes, and waits
        process.kill()
