"""Remembering what has been seen, in bounded memory."""

from collections.abc import Hashable, Iterable

_GENERATION = 100_000


class Memory:
    """Holds the hashes of the values that were seen last. A forgotten value seems new, which only costs requests."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}
        self._older: dict[int, int] = {}

    def first_owner(self, value: Hashable, owner: int) -> int:
        """Remember a value, and return the owner that it was first seen with."""
        key = hash(value)
        if key not in self._recent:
            if len(self._recent) >= _GENERATION:
                self._older = self._recent
                self._recent = {}
            self._recent[key] = self._older.get(key, owner)
        return self._recent[key]

    def is_first(self, value: Hashable, url: str) -> bool:
        """Remember a value, and return whether this URL was the first to have it."""
        return self.first_owner(value, hash(url)) == hash(url)

    def count_first(self, values: Iterable[Hashable], url: str) -> int:
        """Remember values, and count those that this URL was the first to have."""
        return sum(self.is_first(value, url) for value in values)
