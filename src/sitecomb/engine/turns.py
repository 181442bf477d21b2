"""What a request waits for before its time-out begins: its host's addresses, its server, and a socket."""

import asyncio
import logging
import time
from collections.abc import Sequence
from weakref import WeakValueDictionary

from sitecomb.fetch.protocol import Fetcher, Locator
from sitecomb.fetch.shortages import SocketBudget
from sitecomb.model.errors import ShortageError
from sitecomb.model.request import Request

log = logging.getLogger("sitecomb")

_AT_ONCE_A_SERVER = 16
_SHORTAGE_PATIENCE = 60.0

Turn = Sequence[asyncio.Semaphore]  # what a request holds


class Turns:
    """Bounds the requests at once to one server, whatever its names, and those of the whole process.

    `host_ceiling` is the most that one host may get, which the cap for its server must not undercut.
    """

    def __init__(self, fetcher: Fetcher, host_ceiling: int) -> None:
        self._locator = fetcher if isinstance(fetcher, Locator) else None
        self._at_once_a_server = max(_AT_ONCE_A_SERVER, host_ceiling)
        self._servers: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._sockets = asyncio.Semaphore(SocketBudget.of_process().requests)
        self._short_since: float | None = None
        self._has_warned = False

    async def take(self, request: Request, timeout: float, is_capped: bool = True) -> Turn:
        """Wait until the request may go, and give the result to `end` afterwards.

        `timeout` is for the name's look-up. The server's cap does not hold for a request unless it `is_capped`.
        """
        server = await self._locator.locate(request, timeout) if self._locator else None
        if server is None or not is_capped:
            await self._sockets.acquire()
            return (self._sockets,)

        cap = self._servers.get(server) or self._servers.setdefault(server, asyncio.Semaphore(self._at_once_a_server))
        await cap.acquire()
        try:
            await self._sockets.acquire()
        except asyncio.CancelledError:
            cap.release()
            raise
        return cap, self._sockets

    def end(self, turn: Turn) -> None:
        """Let the next request go."""
        for held in turn:
            held.release()

    def note_answer(self) -> None:
        """Note that a request has had its answer, so that any shortage has eased."""
        self._short_since = None

    def note_shortage(self, error: ShortageError) -> None:
        """Note that a request could not be made. Raises ShortageError if none has been made for a minute."""
        now = time.monotonic()
        if self._short_since is None:
            self._short_since = now
        if now - self._short_since >= _SHORTAGE_PATIENCE:
            raise ShortageError(f"{error}. Everything so far is stored: run the same command again to resume") from None
        if not self._has_warned:
            self._has_warned = True
            log.warning("Requests have to wait, because %s.", error)
