"""Finding the request whose handler kills its process, among all that the process had leased."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lease, State
from sitecomb.store.store import Store

_STRIKES = 3
_PATIENCE = 30.0  # for the other handlers to end. One that hangs must not stop all the rest


class Suspects:
    """Each is handled alone, with a strike against it that is taken back if the process lives."""

    def __init__(self, store: Store) -> None:
        self._store, self._turn = store, asyncio.Lock()
        self._running, self._quiet = 0, asyncio.Event()
        self.struck: Lease | None = None  # whose strike has not been taken back

    def verdict(self, lease: Lease) -> Outcome | None:
        if (lease.strikes or 0) < _STRIKES:
            return None
        detail = f"it was set aside: its process died or froze each of the {_STRIKES} times that it was handled alone"
        return Outcome(lease, State.FAILED, Reason.KILLS_WORKER, detail)

    async def watch(self, lease: Lease, handle: Callable[[], Awaitable[Outcome]], is_async: bool) -> Outcome:
        """Async handlers lose much by going one at a time, so for them it takes two deaths."""
        async with self._turn:
            if lease.strikes is not None and not (is_async and lease.strikes < 0) and await self._is_alone():
                self._store.strike(lease.id, max(0, lease.strikes) + 1)
                self.struck = lease
                try:
                    return await handle()
                finally:
                    self._store.strike(lease.id, None)
                    self.struck = None
            self._running += 1
        try:
            return await handle()
        finally:
            self._running -= 1
            if not self._running:
                self._quiet.set()

    async def _is_alone(self) -> bool:
        if self._running:
            self._quiet.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._quiet.wait(), _PATIENCE)
        return not self._running
