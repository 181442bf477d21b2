"""Remembering millions of URLs in eight bytes each."""

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.urls import identity

_BUCKETS = 1 << 16


class SeenUrls:
    """Keeps 64-bit hashes. The chance that five million URLs hold one false repeat is about 1 in 100,000."""

    def __init__(self) -> None:
        self._buckets = [b""] * _BUCKETS

    def new_among(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """The entries whose URLs have not been given before."""
        buckets, new = self._buckets, []
        for entry in entries:
            code = hash(identity(entry.url))
            index, mark = code % _BUCKETS, code.to_bytes(8, signed=True)
            if mark not in buckets[index]:
                buckets[index] += mark
                new.append(entry)
        return new
