"""The entries of a listing, each once, while its files are still loading."""

import asyncio
import weakref

from sitecomb.model.entries import SitemapEntry
from sitecomb.spiders.sitemaps.listing import Listing, Reading
from sitecomb.spiders.sitemaps.seen import SeenUrls
from sitecomb.spiders.sitemaps.spool import Spool


class EntryStream:
    """Begins to load at the event loop's next turn. `reading` is set once every file has had its tries."""

    def __init__(self, listing: Listing) -> None:
        self.reading: Reading | None = None
        self._spool = Spool()
        weakref.finalize(self, self._spool.close)
        self._failure: Exception | None = None
        self._changed = asyncio.Event()
        self.loading = asyncio.create_task(self._load(listing))
        self.loading.add_done_callback(lambda _: self._changed.set())

    async def next_batch(self) -> list[SitemapEntry]:
        """Some entries as soon as there are any, or an empty list at the end."""
        while True:
            ended = self.loading.done()
            if batch := self._spool.take():
                return batch
            if self._failure:
                raise self._failure
            if ended:
                return []
            self._changed.clear()
            await self._changed.wait()

    async def _load(self, listing: Listing) -> None:
        home, seen = asyncio.get_running_loop(), SeenUrls()

        def on_entries(file: int, entries: list[SitemapEntry]) -> None:
            if entries := seen.new_among(entries):
                self._spool.put(entries)
                home.call_soon_threadsafe(self._changed.set)

        try:
            self.reading = await listing.read(on_entries)
            self.reading.report()
        except Exception as error:
            self._failure = error
