"""The entries of sitemaps as requests, while the files are still loading."""

import asyncio
from collections import deque
from datetime import datetime
from typing import Any, Self

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.request import Request, Source
from sitecomb.model.scope import EnqueueStrategy, Patterns
from sitecomb.spiders.queue import RequestManagerTandem, RequestQueue
from sitecomb.spiders.sitemaps.listing import Listing, Sources
from sitecomb.spiders.sitemaps.stream import EntryStream
from sitecomb.store.summary import Summary

_LONELY_WAIT = 5.0


class SitemapRequestLoader:
    """Make one with `open`."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.crawled: Summary | None = None  # by the crawler of its tandem
        self._stream: EntryStream | None = EntryStream(listing)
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
        """Returns at once, and loads in the background. Other options, such as `headers`, are a Crawler's."""
        chosen: dict[str, Any] = {
            "include": include,
            "exclude": exclude,
            "since": since,
            "enqueue_strategy": enqueue_strategy,
        }
        return cls(Listing.of(urls, **chosen | options))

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
                if not self._ready:
                    self._ready += await self._stream.next_batch()
        if not self._ready:
            return None
        entry = self._ready.popleft()
        self._unhandled.add(entry.url)
        return Request(entry.url, sitemap_entry=entry, source=Source.SITEMAP)

    async def mark_request_as_handled(self, request: Request) -> None:
        self._unhandled.discard(request.url)
        if not self._unhandled:
            self._all_handled.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Request:
        if request := await self.fetch_next_request():
            return request
        while self._unhandled:
            self._all_handled.clear()
            alone = len(asyncio.all_tasks()) == 1  # then hardly anything is left that could mark them
            try:
                async with asyncio.timeout(_LONELY_WAIT if alone else None):
                    await self._all_handled.wait()
            except TimeoutError:
                raise UsageError(
                    f"{len(self._unhandled):,} requests were never marked, so this loop cannot end: "
                    "call `await loader.mark_request_as_handled(request)` for each"
                ) from None
        raise StopAsyncIteration

    async def to_tandem(self, queue: RequestQueue | None = None) -> RequestManagerTandem:
        """This loader and a queue, as a Crawler's `request_manager`."""
        return RequestManagerTandem(self, queue or await RequestQueue.open())

    async def close(self) -> None:
        """Stop loading."""
        if self._stream:
            self._stream.loading.cancel()
            await asyncio.wait([self._stream.loading])

    def hand_over(self) -> None:
        """Leave the files to a crawl, which reads them into its own queue and can resume them."""
        if self.listing.files or self.listing.since:
            raise UsageError("a tandem takes no local file and no `since`: use Sitemap.load, then add_requests")
        if self._stream:
            self._stream.loading.cancel()
        self._stream = None
