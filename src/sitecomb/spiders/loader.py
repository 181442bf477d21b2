"""The entries of sitemaps as requests, while the files are still loading."""

import asyncio
import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any, Self

from sitecomb.engine.summary import Summary
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.filters import Patterns
from sitecomb.model.request import Request, Source
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.spiders.listing import Listing, as_addresses
from sitecomb.spiders.queue import RequestManagerTandem, RequestQueue
from sitecomb.spiders.seen import SeenUrls
from sitecomb.spiders.sitemap import listing_of, report
from sitecomb.spiders.spool import Spool


class SitemapRequestLoader:
    """Make one with `open`. `errors` names the files that could not be read."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.errors: list[str] = []
        self._spool, self._seen = Spool(), SeenUrls()
        weakref.finalize(self, self._spool.close)
        self._batch: deque[SitemapEntry] = deque()
        self._unhandled: set[str] = set()
        self._count = 0
        self._fully_loaded = self._handed_over = False
        self._failure: Exception | None = None
        self._changed = asyncio.Event()
        self._loading = asyncio.create_task(self._load())
        self._loading.add_done_callback(lambda _: self._changed.set())

    @classmethod
    async def open(
        cls,
        urls: str | Iterable[str],
        *,
        include: Patterns = None,
        exclude: Patterns = None,
        enqueue_strategy: EnqueueStrategy | str | None = None,
        **options: Any,
    ) -> Self:
        """Returns at once, and loads in the background. Other options, such as `headers`, are a Crawler's."""
        listing = listing_of(include=include, exclude=exclude, enqueue_strategy=enqueue_strategy, **options)
        listing.sitemaps = as_addresses(urls)
        return cls(listing)

    def is_sitemap_fully_loaded(self) -> bool:
        """Whether every file has been read to its end. It stays false if one has failed."""
        return self._fully_loaded

    async def fetch_next_request(self) -> Request | None:
        """The next request, as soon as there is one, or None when there will be no more.

        Raises SitemapError if a file could not be read and no other gave an entry.
        """
        if self._handed_over:
            raise UsageError("this loader is in a tandem: its requests go to the crawler")
        while not self._batch:
            self._changed.clear()
            ended = self._loading.done()
            self._batch.extend(self._spool.take())
            if self._batch:
                break
            if self._failure:
                raise self._failure
            if ended:
                return None
            await self._changed.wait()
        entry = self._batch.popleft()
        self._unhandled.add(entry.url)
        return Request(entry.url, sitemap_entry=entry, source=Source.SITEMAP)

    async def mark_request_as_handled(self, request: Request) -> None:
        self._unhandled.discard(request.url)
        if not self._unhandled:
            self._changed.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Request:
        if request := await self.fetch_next_request():
            return request
        while self._unhandled:
            self._changed.clear()
            if len(asyncio.all_tasks()) == 1:
                try:  # only a timer or another thread could still mark them
                    await asyncio.wait_for(self._changed.wait(), _LONELY_WAIT)
                except TimeoutError:
                    raise UsageError(
                        f"{len(self._unhandled):,} requests were never marked, so this loop cannot end: "
                        "call `await loader.mark_request_as_handled(request)` for each"
                    ) from None
            else:
                await self._changed.wait()
        raise StopAsyncIteration

    async def to_tandem(self, queue: RequestQueue | None = None) -> RequestManagerTandem:
        """This loader and a queue, as a Crawler's `request_manager`."""
        return RequestManagerTandem(self, queue or await RequestQueue.open())

    async def close(self) -> None:
        """Stop loading."""
        self._loading.cancel()
        await asyncio.wait([self._loading])

    def hand_over(self) -> None:
        """Leave the files to a crawl, which reads them into its own queue and can resume them."""
        self._loading.cancel()
        self._handed_over, self._fully_loaded = True, False

    def note_crawl(self, summary: Summary) -> None:
        self._fully_loaded = not summary.sitemaps_unread
        self.errors = summary.sitemap_errors

    async def _load(self) -> None:
        home = asyncio.get_running_loop()

        def on_entries(file: int, entries: list[SitemapEntry]) -> None:
            if entries := self._seen.new_among(entries):
                self._spool.put(entries)
                self._count += len(entries)
                home.call_soon_threadsafe(self._changed.set)

        try:
            summary = await self.listing.read(on_entries)
            self.errors = summary.problems
            report(summary, self._count)
            self._fully_loaded = summary.complete
        except Exception as error:
            self._failure = error


_LONELY_WAIT = 10.0
