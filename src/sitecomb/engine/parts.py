"""The parts of one worker's engine, which plug-ins may use."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from sitecomb.engine.control import HEARTBEAT
from sitecomb.engine.downloader import Downloader
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plan import Plan
from sitecomb.engine.robots import RobotsCache
from sitecomb.engine.scope import RunScope
from sitecomb.engine.throttle import Throttle
from sitecomb.model.run import Run
from sitecomb.store.store import Store


@dataclass
class Engine:
    """The parts that a plug-in may use. They last as long as their worker."""

    plan: Plan
    store: Store
    run: Run
    frontier: Frontier
    throttle: Throttle
    downloader: Downloader
    robots: RobotsCache
    link_filter: LinkFilter
    scope: RunScope
    heartbeat: Callable[[], None]  # a slow hook must call this at least four times a second

    async def with_heartbeat(self, work: Awaitable[object]) -> None:
        """Await work in `on_idle`. A host's delay may be long, and a worker that is silent is taken for dead."""
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                await asyncio.wait([task], timeout=HEARTBEAT)
                self.heartbeat()
            task.result()
        finally:
            task.cancel()
