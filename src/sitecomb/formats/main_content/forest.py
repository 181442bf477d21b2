"""Scoring with boosted decision trees, at a speed that a walk down each tree could not reach in Python.

Every leaf of every tree is one bit of a long integer. A feature's value rules out some leaves, so it stands for a mask.
The AND of a row's masks leaves one bit in each tree. This is the idea of QuickScorer, by Lucchese and others.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, getitem, or_

from msgspec import Struct


class Split(Struct, array_like=True):
    """A node of a tree. A row goes to `low` if its feature is at most the threshold. An integer is a leaf's score."""

    feature: int
    threshold: float
    low: "Split | int"
    high: "Split | int"


class Forest:
    """Trees whose scores add up."""

    def __init__(self, trees: Sequence[Split | int]) -> None:
        self._leaves: list[int] = []
        # By feature and threshold: the leaves that are reached only at or below it, and only above it.
        self._below: dict[int, dict[float, int]] = defaultdict(lambda: defaultdict(int))
        self._above: dict[int, dict[float, int]] = defaultdict(lambda: defaultdict(int))
        for tree in trees:
            self._add(tree)

        features = range(max(self._below, default=-1) + 1)
        self._all = (1 << len(self._leaves)) - 1
        self._thresholds = [sorted(self._below[feature]) for feature in features]
        self._masks = [self._masks_of(feature) for feature in features]

        # Scores are added a binary digit at a time, so they are first raised until none is negative.
        lowest = min(self._leaves)
        raised = [score - lowest for score in self._leaves]
        self._base = lowest * len(trees)
        self._digits = [_leaves_with_digit(raised, digit) for digit in range(max(raised).bit_length())]

    def score(self, row: Iterable[float]) -> int:
        """The sum of the leaves that a row of features reaches."""
        intervals = map(bisect_left, self._thresholds, row)
        reached: int = reduce(and_, map(getitem, self._masks, intervals), self._all)
        return self._base + sum([(reached & leaves).bit_count() << digit for digit, leaves in enumerate(self._digits)])

    def _add(self, node: Split | int) -> int:
        """Give each leaf under a node its bit, and return those bits."""
        if isinstance(node, int):
            self._leaves.append(node)
            return 1 << (len(self._leaves) - 1)

        low = self._add(node.low)
        high = self._add(node.high)
        self._below[node.feature][node.threshold] |= low
        self._above[node.feature][node.threshold] |= high
        return low | high

    def _masks_of(self, feature: int) -> list[int]:
        """For each interval between a feature's thresholds, the leaves that a value in it may reach."""
        thresholds = self._thresholds[feature]
        too_high = accumulate((self._below[feature][each] for each in thresholds), or_, initial=0)
        too_low = accumulate((self._above[feature][each] for each in reversed(thresholds)), or_, initial=0)
        return [self._all & ~(high | low) for high, low in zip(too_high, reversed(list(too_low)), strict=True)]


def _leaves_with_digit(scores: list[int], digit: int) -> int:
    return int("".join("1" if score >> digit & 1 else "0" for score in reversed(scores)), 2)
