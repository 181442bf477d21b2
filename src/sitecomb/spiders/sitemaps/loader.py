"""The entries of sitemaps as requests: for a loop while the files are still loading, or in tandem with a crawl."""

import asyncio
from collections import deque
from datetime import datetime
from typing import Any, Self

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.request import Request, Source
from sitecomb.model.scope import EnqueueStrategy, Patterns
from sitecomb.spiders.queue import RequestQueue, Requests
from sitecomb.spiders.sitemaps.listing import Listing, Sources
from sitecomb.spiders.sitemaps.stream import EntryStream
from sitecomb.store.summary import Summary

_LONELY_WAIT = 5.0  # seconds that a loop waits for requests to be marked, when no other task could mark them


class SitemapRequestLoader:
    """Gives the pages that some sitemaps list as requests, each once, while the files still load. It stores nothing.

        loader = await SitemapRequestLoader.open(["https://example.com/sitemap.xml"])
        async for request in loader:
            print(request.url, request.sitemap_entry.lastmod)
            await loader.mark_request_as_handled(request)

    The loop ends once every file is read and every request is marked. To crawl the pages, use `to_tandem`.
    """

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.crawled: Summary | None = None  # set by the crawler of its tandem, after a run
        self._stream: EntryStream | None = EntryStream(listing)  # None once it is in a tandem
        self._ready: deque[SitemapEntry] = deque()
        self._taking = asyncio.Lock()
        self._unhandled: set[str] = set()
        self._all_handled = asyncio.Event()

    @classmethod
    async def open(
        cls,
        urls: Sources,
        *,
        include: Patterns = None,
        exclude: Patterns = None,
        since: datetime | str | None = None,
        enqueue_strategy: EnqueueStrategy | str | None = None,
        **options: Any,
    ) -> Self:
        """Begin to load sitemaps in the background, and return at once. A `Path` is read as a local file.

        `include` and `exclude` are patterns for the entries' URLs. `since` keeps only the entries whose `lastmod` is
        that late. `enqueue_strategy` says which hosts they may be on: by default, the sitemap's own. Other options,
        such as `headers`, are those of a Crawler.
        """
        listing = Listing.of(
            urls, include=include, exclude=exclude, since=since, enqueue_strategy=enqueue_strategy, **options
        )
        return cls(listing)

    @property
    def errors(self) -> list[str]:
        """The files that could not be read, once loading has ended."""
        if self._stream:
            return self._stream.reading.errors if self._stream.reading else []
        return self.crawled.sitemap_errors if self.crawled else []

    def is_sitemap_fully_loaded(self) -> bool:
        """Whether every file has been read to its end. It stays false if one has failed."""
        if self._stream:
            return self._stream.reading is not None and not self.errors
        return self.crawled is not None and not self.crawled.sitemaps_unread

    async def fetch_next_request(self) -> Request | None:
        """The next request, as soon as there is one, or None when there will be no more.

        Raises SitemapError if a file could not be read and no other gave an entry.
        """
        if not self._stream:
            raise UsageError("this loader is in a tandem: its requests go to the crawler")

        if not self._ready:
            async with self._taking:
                if not self._ready:  # another task may have taken a batch meanwhile
                    self._ready += await self._stream.next_batch()
        if not self._ready:
            return None

        entry = self._ready.popleft()
        self._unhandled.add(entry.url)
        return Request(entry.url, sitemap_entry=entry, source=Source.SITEMAP)

    async def mark_request_as_handled(self, request: Request) -> None:
        """Say that you are done with a request. A loop over the loader ends only when every request is marked."""
        self._unhandled.discard(request.url)
        if not self._unhandled:
            self._all_handled.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Request:
        if request := await self.fetch_next_request():
            return request
        await self._wait_until_handled()
        raise StopAsyncIteration

    async def to_tandem(self, queue: RequestQueue | None = None) -> "RequestManagerTandem":
        """Join this loader to a queue, as in `Crawler(request_manager=await loader.to_tandem())`."""
        return RequestManagerTandem(self, queue or await RequestQueue.open())

    async def close(self) -> None:
        """Stop loading."""
        if self._stream:
            await self._stream.close()

    def hand_over(self) -> None:
        """Leave the files to a crawl, which reads them into its own queue and can resume them."""
        if self.listing.files or self.listing.since:
            raise UsageError("a tandem takes no local file and no `since`: use Sitemap.load, then add_requests")
        if self._stream:
            self._stream.cancel()
        self._stream = None

    async def _wait_until_handled(self) -> None:
        while self._unhandled:
            self._all_handled.clear()
            is_only_task = len(asyncio.all_tasks()) == 1
            try:
                async with asyncio.timeout(_LONELY_WAIT if is_only_task else None):
                    await self._all_handled.wait()
            except TimeoutError:
                raise UsageError(
                    f"{len(self._unhandled):,} requests were never marked, so this loop cannot end: "
                    "call `await loader.mark_request_as_handled(request)` for each"
                ) from None


class RequestManagerTandem:
    """A loader's sitemaps and a queue as a Crawler's `request_manager`: entries, links and retries share the queue.

    The crawl reads the sitemaps itself. Make the tandem before you await anything else, or a file may be fetched twice.
    """

    def __init__(self, loader: SitemapRequestLoader, queue: RequestQueue) -> None:
        loader.hand_over()
        self.loader = loader
        self.queue = queue

    async def add_requests(self, requests: Requests) -> None:
        """Add one URL or `Request`, or many, to the queue."""
        await self.queue.add_requests(requests)
