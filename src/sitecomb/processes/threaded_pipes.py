"""Serving a child's pipes with threads, so that the caller never waits for the child."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO

from sitecomb.model.limits import KIB

READ_BYTES = 256 * KIB


class ThreadedPipes:
    """Pipes with a thread each. This needs no event loop, and works on Windows, which cannot poll a pipe.

    `on_data` gets each chunk, and then empty bytes. `post` must hand those calls to the thread that owns the child.
    """

    def __init__(
        self,
        stdin: IO[bytes],
        stdout: IO[bytes],
        on_data: Callable[[bytes], None],
        post: Callable[[Callable[[], None]], object],
    ) -> None:
        self._on_data = on_data
        self._post = post
        self._unsent: SimpleQueue[bytes] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._read_all, args=(stdout,), daemon=True),
            threading.Thread(target=self._write_all, args=(stdin,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def write(self, message: bytes) -> None:
        """Queue a message for the child."""
        self._unsent.put(message)

    def close(self) -> None:
        """Close the pipes of a child that has ended."""
        self._unsent.put(b"")
        for thread in self._threads:
            thread.join(1)

    def _write_all(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:
            while message := self._unsent.get():
                stdin.write(message)
                stdin.flush()

    def _read_all(self, stdout: IO[bytes]) -> None:
        with suppress(OSError), stdout:
            while chunk := os.read(stdout.fileno(), READ_BYTES):
                self._deliver(chunk)
        self._deliver(b"")

    def _deliver(self, chunk: bytes) -> None:
        with suppress(RuntimeError):  # `post` belongs to an event loop that has been closed
            self._post(partial(self._on_data, chunk))
