"""Finding the request whose handler kills its process, among all that the process had leased."""

import asyncio
from contextlib import suppress

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State

MOST_CRASHES = 3
_PATIENCE = 30.0  # seconds to wait for the other handlers to end. A hung handler must not stop the rest


class PoisonRequests(Plugin):
    """After a crash, the requests that were leased are handled one at a time.

    Each has its crash count raised beforehand, and cleared if the process lives. `earlier` is this plug-in in the
    process's last worker, which has lost its database.
    """

    def __init__(self, engine: Engine, earlier: "PoisonRequests | None") -> None:
        self._store = engine.store
        self._frontier = engine.frontier
        self._turn = asyncio.Lock()
        self._running = 0
        self._is_quiet = asyncio.Event()
        self._uncleared: int | None = None  # the request whose count has been raised
        # A lost database is no fault of the request that was in hand.
        if earlier and earlier._uncleared and not earlier._frontier.was_frozen:
            self._store.set_crash_count(earlier._uncleared, None)

    def admit(self, exchange: Exchange) -> None:
        """Set a request aside that has crashed too often."""
        if (exchange.lease.crash_count or 0) >= MOST_CRASHES:
            detail = (
                f"it was set aside: its process died or froze each of the {MOST_CRASHES} times "
                "that it was handled alone"
            )
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.KILLS_WORKER, detail))

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Handle a request alone if a process has crashed with it, and any other beside the rest."""
        async with self._turn:
            if _may_be_poison(exchange) and await self._wait_until_alone():
                await self._handle_alone(exchange, proceed)
                return
            self._running += 1
        try:
            await proceed(exchange)
        finally:
            self._running -= 1
            if not self._running:
                self._is_quiet.set()

    async def _handle_alone(self, exchange: Exchange, proceed: Stage) -> None:
        lease = exchange.lease
        self._store.set_crash_count(lease.id, max(0, lease.crash_count or 0) + 1)
        self._uncleared = lease.id
        try:
            await proceed(exchange)
        finally:
            self._store.set_crash_count(lease.id, None)
            self._uncleared = None

    async def _wait_until_alone(self) -> bool:
        if self._running:
            self._is_quiet.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_quiet.wait(), _PATIENCE)
        return not self._running


def _may_be_poison(exchange: Exchange) -> bool:
    """Whether a request must be handled alone. That slows an async handler much, so it takes two crashes there."""
    crashes = exchange.lease.crash_count  # -1 after the first
    return crashes is not None and not (exchange.policy.is_async and crashes < 0)
