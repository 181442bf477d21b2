"""Telling whether two texts are nearly the same. Every hash here is the same in every process."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import groupby
from zlib import crc32

SIGNATURE_SIZE = 32

_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")  # a letter is a word
_LEAST_SHARED = 0.8  # of the shingles that either text has
_OWN_PASSAGE = 20  # shingles in a row
_LEAST_AGREEING = 20  # bytes of two signatures


def words_in(strings: Iterable[str], most: int | None = None) -> list[bytes]:
    """The words of some strings, or the first `most` of them."""
    words: list[bytes] = []
    for string in strings:
        spaced = string if string.isascii() else _UNSPACED.sub(r" \g<0> ", string)
        words += spaced.encode(errors="replace").split()
        if most and len(words) >= most:
            break
    return words[:most]


def shingles_of(words: list[bytes]) -> list[int]:
    """A hash of each three words in a row. Python salts the hash of a string, and not that of a tuple of numbers."""
    numbers = list(map(crc32, words))
    return list(map(hash, zip(numbers, numbers[1:], numbers[2:], strict=False)))


def signature_of(shingles: list[int]) -> bytes:
    """A one-permutation MinHash. Two signatures agree in about the share of shingles that both texts have."""
    lowest = {(shingle >> 8) % SIGNATURE_SIZE: shingle for shingle in sorted(shingles, reverse=True)}
    return bytes(lowest.get(place, 0) & 0xFF for place in range(SIGNATURE_SIZE))


def may_be_alike(one: bytes, other: bytes) -> bool:
    """Whether two signatures agree enough for their texts to be worth comparing."""
    differences = int.from_bytes(one) ^ int.from_bytes(other)
    return differences.to_bytes(len(one)).count(0) >= _LEAST_AGREEING


class Shingles:
    """A whole text, ready to be compared."""

    def __init__(self, in_order: Sequence[int]) -> None:
        self._in_order = in_order
        self._distinct = frozenset(in_order)

    def is_nearly(self, other: "Shingles") -> bool:
        """Whether the texts differ only by small edits. If each has a passage of its own, they only share a frame."""
        shared = len(self._distinct & other._distinct)
        either = len(self._distinct) + len(other._distinct) - shared
        if not shared or shared < either * _LEAST_SHARED:
            return False
        return not (self._has_passage_outside(other._distinct) and other._has_passage_outside(self._distinct))

    def _has_passage_outside(self, others: Container[int]) -> bool:
        runs = groupby(self._in_order, others.__contains__)
        return any(not is_shared and len(list(run)) >= _OWN_PASSAGE for is_shared, run in runs)
