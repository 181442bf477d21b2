"""The one way to the network."""

import asyncio
import time

import pytest

from sitecomb.engine.downloader import Downloader
from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.engine.throttle import Throttle
from sitecomb.model.options import Options
from sitecomb.model.request import Request
from sitecomb.spiders.queue import as_starts


def test_a_request_does_not_wait_for_a_host_that_is_left_alone(site):
    plan = Plan(options=Options(), starts=as_starts(site.url))
    throttle = Throttle(None, 0, time.monotonic)
    throttle.leave_alone(site.host)

    async def fetch():
        with plan.open_fetcher() as fetcher:
            downloader = Downloader(plan, [], fetcher, throttle, on_pause=lambda host, until: None)
            async with asyncio.timeout(30), downloader.open(Request(site.url)):
                pass

    with pytest.raises(HostNotReadyError):
        asyncio.run(fetch())
    assert site.hits == []
