"""Work that begins when a crawl has followed every link."""

import asyncio
from collections.abc import Iterable

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.request import NewRequest


class FollowUps(Plugin):
    """Queues what each of the plan's `follow_ups` yields, one after the other."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting = list(engine.plan.follow_ups)

    async def on_idle(self) -> bool:
        """Queue the requests of the next follow-up."""
        if not self._waiting:
            return False
        follow_up = self._waiting.pop(0)
        await queue_batches(self._engine, follow_up(self._engine.store, self._engine.run))
        return True


async def queue_batches(engine: Engine, batches: Iterable[list[NewRequest]]) -> None:
    """Queue requests that are slow to work out, while the worker stays alive."""
    for batch in batches:
        if batch:
            engine.frontier.add(batch)
        engine.heartbeat()
        await asyncio.sleep(0)  # so that the worker can be stopped
