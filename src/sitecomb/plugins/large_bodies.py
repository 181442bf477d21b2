"""A bound on the memory that large bodies take, from their download until they are stored."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.fetch.protocol import Reply
from sitecomb.model.limits import KIB, MIB
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import QueueType

_FREE_BYTES = 512 * KIB  # of each body. The number of requests at once bounds these
_BUDGET = 64 * MIB


class LargeBodies(Plugin):
    """Stops reading large bodies while too many of their bytes are held. The wait is not part of the time-out.

    The download that began first may always go on, unless whole bodies fill the budget. So downloads never wait for
    each other in a circle, and at most twice the budget and one body are held.
    """

    def __init__(self) -> None:
        # Counted bytes, by lease.
        self._reading: dict[int, int] = {}  # oldest first
        self._whole: dict[int, int] = {}
        self._held = 0
        self._changed = asyncio.Event()

    async def before_request(self, exchange: Exchange) -> None:
        """Make room for a large stored body, which a 304 would load for the handler."""
        size = exchange.earlier.size if exchange.earlier else None
        if not size or size <= _FREE_BYTES or exchange.policy.links_only:
            return
        while self._held > _BUDGET:
            await self._wait_for_change()
        self._whole[exchange.lease.id] = size
        self._held += size

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Meter a body that is to be read into memory."""
        if exchange.lease.id in self._whole:  # the stored body is not needed after all
            self._held -= self._whole.pop(exchange.lease.id)
            self._changed.set()
        if exchange.lease.queue_type is not QueueType.SITEMAP:
            reply.body = self._metered(exchange.lease.id, reply.body, reply.deadline)

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Free the bytes of the requests that have ended."""
        if not self._held:
            return
        for outcome in outcomes:
            self._held -= self._reading.pop(outcome.lease.id, 0) + self._whole.pop(outcome.lease.id, 0)
        self._changed.set()

    async def _metered(
        self, lease: int, body: AsyncIterator[bytes], deadline: asyncio.Timeout | None
    ) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in body:
            yield chunk
            size += len(chunk)
            if size > _FREE_BYTES:
                await self._take(lease, len(chunk), deadline)

        if lease in self._reading:
            self._whole[lease] = self._reading.pop(lease)
            self._changed.set()

    async def _take(self, lease: int, size: int, deadline: asyncio.Timeout | None) -> None:
        self._reading[lease] = self._reading.get(lease, 0) + size
        self._held += size
        while not self._may_go_on(lease):
            with _stopped(deadline):
                await self._wait_for_change()

    async def _wait_for_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _may_go_on(self, lease: int) -> bool:
        if self._held <= _BUDGET:
            return True
        is_first = lease == next(iter(self._reading))
        return is_first and sum(self._whole.values()) <= _BUDGET


@contextmanager
def _stopped(deadline: asyncio.Timeout | None) -> Iterator[None]:
    """Stop a time-out for a wait that is not the server's."""
    due = deadline.when() if deadline else None
    if not deadline or due is None:
        yield
        return
    clock = asyncio.get_running_loop().time
    left = due - clock()
    deadline.reschedule(None)
    yield
    deadline.reschedule(clock() + left)
