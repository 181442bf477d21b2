"""What the robots.txt of each of some URLs says, fetched as a crawl would fetch it."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from sitecomb.engine.downloader import Downloader
from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.engine.robots import RobotsCache
from sitecomb.engine.schemes import settle_schemes
from sitecomb.engine.throttle import Throttle
from sitecomb.fetch.network import Resolver
from sitecomb.formats.robots import Robots
from sitecomb.model.errors import RequestError
from sitecomb.model.options import Options
from sitecomb.model.urls import host_of, origin_of
from sitecomb.spiders.queue import as_starts

_LONGEST_WAIT = 30.0
_AT_ONCE = 32


class RobotsCheck(Struct):
    """With no `robots`, the file could not be read: `error` says why, and nothing may be fetched."""

    url: str
    robots: Robots | None
    error: str | None = None

    @property
    def allowed(self) -> bool:
        """Whether a crawl may fetch the URL."""
        return self.robots is not None and self.robots.allows(self.url)


async def check_robots(
    urls: str | Iterable[str], *, resolver: Resolver | None = None, **options: Any
) -> list[RobotsCheck]:
    """One for each URL, in order. Options such as `user_agent` and `timeout` are a Crawler's."""
    plan = Plan(options=Options(**options), starts=as_starts(urls), resolver=resolver)
    throttle = Throttle(None, plan.options.delay, time.monotonic)
    turns = asyncio.Semaphore(_AT_ONCE)

    async def check(url: str) -> RobotsCheck:
        async with turns:
            while (wait := throttle.pause_left(host_of(url))) < _LONGEST_WAIT:
                await asyncio.sleep(wait)
                try:
                    return RobotsCheck(url, await cache.of(url))
                except HostNotReadyError:
                    continue
                except RequestError as error:
                    return RobotsCheck(url, None, str(error))
        return RobotsCheck(url, None, f"robots.txt could not be read: the site asks for a pause of {wait:.0f} s")

    with plan.open_fetcher() as fetcher:
        settled = (await settle_schemes(plan, fetcher)).urls
        downloader = Downloader(
            plan, map(origin_of, settled.values()), fetcher, throttle, on_pause=lambda host, until: None
        )
        cache = RobotsCache(downloader, plan.settings, keeps_crawl_delay=lambda origin: False)
        return await asyncio.gather(*(check(settled[address]) for address in plan.addresses))
