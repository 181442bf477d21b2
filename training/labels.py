"""Turning a page's expected text into a label for each of its boxes."""

from collections import Counter
from typing import NamedTuple

from benchmarks.wcxb import words_of

RUN = 4  # words in a row, which seldom match by chance
SHORT_MATCH = 0.3  # the credit of a shorter block that is only a part of an expected line


class Label(NamedTuple):
    share: float  # of the box's words, in the expected text
    words: int


class Expected:
    """The expected text. Each part of it is matched once, so a second copy on the page counts as clutter."""

    def __init__(self, text):
        words = words_of(text)
        self.size = len(words)
        self._words = Counter(words)
        self._joined = f" {' '.join(words)} "
        self._runs = Counter(_runs_in(words))
        self._lines = Counter(tuple(words_of(line)) for line in text.splitlines())

    def label(self, box):
        blocks = [_words_in(block) for block in box.blocks]
        count = sum(map(len, blocks))
        matched = sum(map(self._match_table if box.is_table else self._match, blocks))
        return Label(matched / count if count else 0, count)

    def _match(self, words):
        if len(words) < RUN:
            return self._match_short(words)

        covered = set()
        for start, run in enumerate(_runs_in(words)):
            if self._runs[run]:
                self._runs[run] -= 1
                covered.update(range(start, start + RUN))
        return len(covered)

    def _match_short(self, words):
        if self._lines[tuple(words)]:
            self._lines[tuple(words)] -= 1
            return len(words)
        return SHORT_MATCH * len(words) if f" {' '.join(words)} " in self._joined else 0

    def _match_table(self, words):
        """The expected text may give a table's cells in another order."""
        shared = (Counter(words) & self._words).total()
        has_a_run = any(run in self._runs for run in _runs_in(words))
        return shared if has_a_run else shared / 2


def _runs_in(words):
    return zip(*(words[start:] for start in range(RUN)), strict=False)


def _words_in(block):
    """Apart at each tag, since the parser's text runs cells and lines together."""
    return words_of(" ".join(text for node in block.nodes for text in list(node.strings) or [node.text]))
