"""The crawl's end of the second process."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
from collections import deque
from contextlib import closing
from pathlib import Path

import msgspec

from sitecomb.formats.page import Page, Skim
from sitecomb.model.limits import MIB
from sitecomb.plugins.skimming import child

log = logging.getLogger("sitecomb")

_BACKLOG = 2 * MIB  # past this, the crawl's own process has time to spare
_PATIENCE = 10.0  # after which it is taken to be frozen

_decode = msgspec.msgpack.Decoder(Skim).decode


def is_possible() -> bool:
    """In a frozen or embedding program, `sys.executable` is that program."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores > 1 and os.name == "posix" and Path(sys.executable or "").name.lower().startswith("python")


class SecondProcess:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BACKLOG)
        with theirs:
            # Not by multiprocessing, which would run the user's script again. Its own session keeps Ctrl-C for us.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,
            )
        self._writer: asyncio.StreamWriter | None = None  # from its first word until its end
        self._waiting: deque[tuple[Page, asyncio.Event]] = deque()
        self._backlog, self._turn = 0, asyncio.Lock()
        self._listening = asyncio.create_task(self._listen())

    async def skim(self, page: Page) -> None:
        """Leaves the page as it was if the process is not up yet, is behind, or has ended."""
        assert isinstance(page.source, bytes)
        if self._backlog >= _BACKLOG:
            async with self._turn:  # we read one page a turn of the loop, so that it is fed in between
                await asyncio.sleep(0)
        if self._writer and not self._writer.is_closing() and self._backlog < _BACKLOG:
            self._backlog += len(page.source)
            self._waiting.append((page, answered := asyncio.Event()))
            parts = page.url.encode(), (page.charset or "").encode(), page.source
            self._writer.writelines((child.QUESTION.pack(*map(len, parts)), *parts))
            deadline = asyncio.get_running_loop().call_later(_PATIENCE, self._process.kill)
            await answered.wait()
            deadline.cancel()

    async def close(self) -> None:
        self._process.kill()
        self._process.wait()
        await asyncio.wait([self._listening], timeout=1)

    async def _listen(self) -> None:
        try:
            reader, writer = await asyncio.open_connection(sock=self._socket)
            with closing(writer):
                while True:
                    (length,) = child.ANSWER.unpack(await reader.readexactly(child.ANSWER.size))
                    if length:
                        skim = _decode(await reader.readexactly(length))
                        page, answered = self._waiting.popleft()
                        self._backlog -= len(page.source)
                        page.adopt(skim)
                        answered.set()
                    self._writer = writer
        except (OSError, EOFError):
            log.debug("The second process has ended.")
        finally:
            self._writer = None
            for _, answered in self._waiting:
                answered.set()
