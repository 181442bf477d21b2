"""Remembering millions of URLs in eight bytes each."""

import struct

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.urls import identity

_LAST_BUCKET = (1 << 14) - 1
_pack = struct.Struct("q").pack


class SeenUrls:
    """Keeps 64-bit hashes. Five million URLs hold a false repeat about once in 100,000 listings."""

    def __init__(self) -> None:
        self._buckets = [bytearray() for _ in range(_LAST_BUCKET + 1)]

    def new_among(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """The entries whose URLs have not been given before."""
        buckets, new = self._buckets, []
        for entry in entries:
            code = hash(identity(entry.url))
            bucket, mark = buckets[code & _LAST_BUCKET], _pack(code)
            if bucket.find(mark) < 0:  # `in` would first try to read the mark as a number
                bucket += mark
                new.append(entry)
        return new
