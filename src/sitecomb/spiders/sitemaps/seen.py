"""Remembering millions of URLs in a fraction of the memory that a set would take."""

from collections.abc import Iterable
from itertools import compress
from mmap import ACCESS_COPY, mmap

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.urls import identity

_FIRST_SLOTS = 1 << 21


class SeenUrls:
    """An open-addressed table of 64-bit hashes, in which 0 marks an empty slot.

    Of a million listings of five million URLs each, about one takes a new URL for a repeat.
    """

    def __init__(self) -> None:
        self._table = _empty_table(_FIRST_SLOTS)
        self._count = 0

    def new_among(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """The entries whose URLs have not been given before."""
        while 3 * (self._count + len(entries)) > 2 * len(self._table):  # keep a third of the slots empty
            self._grow()

        codes = [hash(identity(entry.url)) or 1 for entry in entries]
        new = list(compress(entries, self._add(codes)))
        self._count += len(new)
        return new

    def _grow(self) -> None:
        old = self._table
        factor = 4 if len(old) == _FIRST_SLOTS else 2
        self._table = _empty_table(len(old) * factor)
        self._add(filter(None, old))

    def _add(self, codes: Iterable[int]) -> bytearray:
        """Store these hashes, and return for each whether it is new."""
        table = self._table
        mask = len(table) - 1
        are_new = bytearray()
        for code in codes:
            slot = code & mask
            held = table[slot]
            while held and held != code:
                slot = (slot + 1) & mask
                held = table[slot]
            table[slot] = code
            are_new.append(not held)
        return are_new


def _empty_table(slots: int) -> memoryview:
    """A table in mapped memory, whose pages cost nothing until they are touched."""
    return memoryview(mmap(-1, 8 * slots, access=ACCESS_COPY)).cast("q")
