"""Remembering millions of URLs in a fraction of the memory that a set would take."""

from collections.abc import Iterable
from itertools import compress
from mmap import ACCESS_COPY, mmap

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.urls import identity

_FIRST_SLOTS = 1 << 21


class SeenUrls:
    """An open-addressed table of 64-bit hashes. Five million URLs hold a false repeat once in a million listings."""

    def __init__(self) -> None:
        self._table = _empty_table(_FIRST_SLOTS)
        self._count = 0

    def new_among(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """The entries whose URLs have not been given before."""
        while 3 * (self._count + len(entries)) > 2 * len(self._table):
            full = self._table
            self._table = _empty_table(len(full) * (4 if len(full) == _FIRST_SLOTS else 2))
            self._add(filter(None, full))
        new = list(compress(entries, self._add([hash(identity(entry.url)) or 1 for entry in entries])))
        self._count += len(new)
        return new

    def _add(self, codes: Iterable[int]) -> bytearray:
        """For each, whether it is new."""
        table, last, are_new = self._table, len(self._table) - 1, bytearray()
        for code in codes:
            slot = code & last
            while (held := table[slot]) and held != code:
                slot = (slot + 1) & last
            table[slot] = code
            are_new.append(not held)
        return are_new


def _empty_table(slots: int) -> memoryview:
    """Its pages cost nothing until they are touched."""
    return memoryview(mmap(-1, 8 * slots, access=ACCESS_COPY)).cast("q")
