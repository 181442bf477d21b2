"""Parsing pages in the process pool when they come faster than one core can read them."""

import time
from collections import Counter

import msgspec

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.formats.page import Page, skim_source
from sitecomb.formats.page_source import Skim
from sitecomb.model.limits import KIB, MIB
from sitecomb.processes.pool import LARGEST_JOB, Pool

_SMALLEST_PAGE = 2 * KIB  # a smaller page is quicker to parse than to send
_MAX_SCORE = 8  # roughly how many of a handler's latest pages decide whether its next page is sent

# The pool grows when the crawl's own process has had to parse so many pages and bytes within so many seconds.
_BUSY_PAGES = 8
_BUSY_BYTES = MIB
_BUSY_SECONDS = 0.1

_decode_skim = msgspec.msgpack.Decoder(Skim).decode  # quicker than pickle for a long list of links


class ParallelParser(Plugin):
    """Has the pool skim the pages of handlers that only follow links.

    It only saves time. A page that it leaves alone is parsed on first use, with the same result.
    """

    def __init__(self, reads_resources: bool = False) -> None:
        self._reads_resources = reads_resources
        self._pool = Pool()
        self._scores: Counter[str] = Counter()  # by handler: above 0 while a skim is all that most of its pages need
        self._window_end = 0.0
        self._window_sizes: list[int] = []

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Skim the page before its handler asks for its links."""
        if page := _page_of(exchange):
            await self.skim(page, exchange.request.handler)
        await proceed(exchange)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Learn whether a skim was enough. By now, everything that needs the page's tree has asked for it."""
        if page := _page_of(exchange):
            self.learn(page, exchange.request.handler)

    async def skim(self, page: Page, handler: str) -> None:
        """Fill in the page from the pool, if that is likely to pay and a process has room."""
        size = len(page.source)
        if self._scores[handler] <= 0 or not _SMALLEST_PAGE <= size <= LARGEST_JOB:
            return

        job = (page.source, page.url, page.charset, self._reads_resources)
        if skim := await self._pool.offer(skim_source, job, size=size):
            page.adopt(_decode_skim(skim))
        elif not self._pool.is_starting:
            self._grow_if_busy(size)

    def learn(self, page: Page, handler: str) -> None:
        """Note whether a skim would have been enough for a page that has been handled."""
        if page.is_searched:
            self._scores[handler] = max(self._scores[handler] - 1, -_MAX_SCORE)
        elif page.known_urls is not None:
            self._scores[handler] = min(self._scores[handler] + 1, _MAX_SCORE)

    async def close(self) -> None:
        """End the pool's processes."""
        self._pool.close()

    def _grow_if_busy(self, size: int) -> None:
        """Add a process if the pool has lately declined many pages.

        So the pool never outgrows what the crawl can feed.
        """
        now = time.monotonic()
        if now > self._window_end:
            self._window_end = now + _BUSY_SECONDS
            self._window_sizes = []

        self._window_sizes.append(size)
        if len(self._window_sizes) >= _BUSY_PAGES and sum(self._window_sizes) >= _BUSY_BYTES:
            self._window_sizes = []
            self._pool.grow(skim_source)


def _page_of(exchange: Exchange) -> Page | None:
    response = exchange.response
    return exchange.page if response and response.status == 200 and response.is_html else None
