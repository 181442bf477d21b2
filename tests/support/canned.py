"""Crawling a site that is only a function, for tests that need thousands of requests."""

import asyncio
import random
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sitecomb import Headers, Options, Reply, Summary
from sitecomb.engine.crawl import Crawl
from sitecomb.spiders.site import site_plan
from sitecomb.store.projects import open_store

ORIGIN = "http://canned.test"


class Canned:
    """A fetcher that answers from a function of the path and query. The seed decides the order of its answers."""

    def __init__(self, site, seed=0):
        self.asked = []
        self._site = site
        self._random = random.Random(seed)

    @asynccontextmanager
    async def fetch(self, request, headers):
        """Answer with the site's page, or with 404 if it has none."""
        target = request.url.removeprefix(ORIGIN)
        self.asked.append(target)
        html = self._site(target)
        for _ in range(self._random.randrange(8)):
            await asyncio.sleep(0)

        async def body():
            yield (html or "").encode()

        yield Reply(200 if html else 404, Headers([("content-type", "text/html")]), body())


@dataclass
class CannedCrawl:
    """A crawl's summary, and the paths that it asked for in order."""

    summary: Summary
    asked: list

    def having(self, text):
        """The distinct paths that were asked for and hold this text."""
        return {target for target in self.asked if text in target}


def crawl_canned(site, seed=0, **options):
    """Crawl a site that is a function, or a dict. A page limit keeps a faulty crawl from going on for ever."""
    options = Options(**{"max_pages": 5_000, **options})
    plan = site_plan(f"{ORIGIN}/", options, None)
    plan.fetcher = Canned(site.get if isinstance(site, dict) else site, seed)
    with open_store(options.storage, options.project or plan.project, create=True) as store:
        return CannedCrawl(asyncio.run(Crawl(plan, store).run()), plan.fetcher.asked)
