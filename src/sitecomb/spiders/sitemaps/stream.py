"""The entries of a listing, each once, while its files are still loading."""

import asyncio
import threading
import weakref
from collections import deque
from tempfile import SpooledTemporaryFile

import msgspec

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import StoreError
from sitecomb.model.limits import MIB
from sitecomb.spiders.sitemaps.listing import Listing, Reading
from sitecomb.spiders.sitemaps.seen import SeenUrls

_BATCHES_IN_MEMORY = 8
_decode_batch = msgspec.json.Decoder(list[SitemapEntry]).decode


class EntryStream:
    """Loads a listing in the background, from the event loop's next turn. `reading` is set once that has ended."""

    def __init__(self, listing: Listing) -> None:
        self.reading: Reading | None = None
        self._spool = _Spool()
        weakref.finalize(self, self._spool.close)
        self._failure: Exception | None = None
        self._changed = asyncio.Event()
        self._loading = asyncio.create_task(self._load(listing))
        self._loading.add_done_callback(lambda _: self._changed.set())

    async def next_batch(self) -> list[SitemapEntry]:
        """Some entries as soon as there are any, or an empty list at the end."""
        while True:
            has_ended = self._loading.done()  # asked first, so that no batch can arrive unseen before the end
            if batch := self._spool.take():
                return batch
            if self._failure:
                raise self._failure
            if has_ended:
                return []
            self._changed.clear()
            await self._changed.wait()

    def cancel(self) -> None:
        """Tell the loading to stop."""
        self._loading.cancel()

    async def close(self) -> None:
        """Stop loading, and wait until it has stopped."""
        self.cancel()
        await asyncio.wait([self._loading])

    async def _load(self, listing: Listing) -> None:
        loop = asyncio.get_running_loop()
        seen = SeenUrls()

        def on_entries(file: int, entries: list[SitemapEntry]) -> None:
            if new := seen.new_among(entries):
                self._spool.put(new)
                loop.call_soon_threadsafe(self._changed.set)

        try:
            self.reading = await listing.read(on_entries)
            self.reading.report()
        except Exception as error:
            self._failure = error


class _Spool:
    """A queue of batches between two threads, which overflows into a temporary file.

    If the download waited for a slow consumer instead, servers would hang up.
    """

    def __init__(self) -> None:
        self._batches: deque[list[SitemapEntry]] = deque()  # older than any in the file
        self._file = SpooledTemporaryFile(MIB)  # noqa: SIM115 - it lives as long as the spool
        self._lock = threading.Lock()
        self._read_at = 0
        self._write_at = 0

    def put(self, entries: list[SitemapEntry]) -> None:
        with self._lock:
            if self._read_at == self._write_at and len(self._batches) < _BATCHES_IN_MEMORY:
                self._read_at = self._write_at = 0  # the file has been read to its end, so its space is free
                self._batches.append(entries)
                return
            try:
                self._file.seek(self._write_at)
                self._write_at += self._file.write(msgspec.json.encode(entries) + b"\n")
            except OSError as error:
                raise StoreError(f"cannot write a temporary file: {error.strerror}") from error

    def take(self) -> list[SitemapEntry]:
        """The oldest batch, or an empty list."""
        with self._lock:
            if self._batches:
                return self._batches.popleft()
            if self._read_at == self._write_at:
                return []
            self._file.seek(self._read_at)
            line = self._file.readline()
            self._read_at += len(line)
        return _decode_batch(line)

    def close(self) -> None:
        self._file.close()
