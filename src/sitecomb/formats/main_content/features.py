"""What the model knows of a box. After any change here, train the model again with `training/main_content.py`."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from math import sqrt

from msgspec import Struct

from sitecomb.formats.main_content import names
from sitecomb.formats.main_content.boxes import HEADING_LEVELS, Box, Layout, outwards
from sitecomb.formats.main_content.claims import Claims

_NAME_GROUPS = (names.CLUTTER, names.DOUBTFUL, names.COMMENTS, names.REVIEWS, names.OVERLAYS, names.FOLDS)
_GROUPED_NAMES = frozenset().union(*_NAME_GROUPS)
_TOKEN = re.compile(r"[^\W\d]+|\d|[^\w\s]")
_ELLIPSES = ("...", "…", "…]", "...]")  # which end a teaser
_OPENING_LENGTH = 40  # characters
_PROSE_CREDITS = (1, 0.6, 0.36)  # what a box, its parent and its grandparent get for its prose
_FAR = -1e6  # the distance from a title that the page lacks


class Lexicon(Struct):
    """How strongly words speak for content, or against it if they are negative. Whole numbers add up in any order."""

    names: dict[str, int]  # the words in classes and ids
    openings: dict[str, int]  # the first words of a box's text


def opening_of(box: Box) -> set[str]:
    """The first words, digits and signs of a box's own text."""
    return set(_TOKEN.findall(box.blocks[0].text[:_OPENING_LENGTH].lower()))


def name_weight(box: Box, page_size: int) -> float:
    """How much each of a box's names counts. The names of a box around most of the page tell little."""
    return (1 - 0.8 * box.total.size / page_size) / sqrt(len(box.names))


class _Lineage(Struct, gc=False):
    """What a box gets from the boxes around it."""

    name_score: float  # of the box alone
    name_sum: float
    name_least: float
    name_most: float
    group_shares: tuple[float, ...]  # for each group of names, the page's share in the outermost box so named
    most_credit: float
    article_share: float  # of the page's prose, in the nearest <article>
    depth: int
    branch: Box  # the outermost box around it that does not hold the core
    title_fork: Box  # the nearest box that holds the title too
    item: Box | None  # the nearest box that is one of three or more of its kind
    is_in_core: bool


class Features:
    """Describes the boxes of one page. The core is the box with the most prose in it, or just beneath it."""

    def __init__(self, layout: Layout, lexicon: Lexicon, claims: Claims) -> None:
        self._layout = layout
        self._claims = claims
        self._root = layout.root
        self._size = layout.root.total.size
        self._prose = layout.root.total.prose + 1

        self._larger = _larger_boxes(layout)
        self._credits = self._prose_credits()
        self._core = max(self._credits, key=self._credits.__getitem__)
        self._around_core = set(outwards(self._core))
        self._around_title = set(outwards(layout.title))

        self._kind_counts = Counter([box.kind for box in layout.boxes])
        self._kind_prose = dict.fromkeys(self._kind_counts, 0)
        for box in layout.boxes:
            self._kind_prose[box.kind] += box.total.prose

        self._openings = {box: _score(opening_of(box), lexicon.openings) for box in layout.filled}
        self._mean_openings = self._average_openings()
        self._name_scores = {each: _score(each, lexicon.names) for each in {box.names for box in layout.boxes}}
        self._lineages: dict[Box, _Lineage] = {}
        for box in layout.boxes:
            self._lineages[box] = self._lineage_of(box)
        self._profiles: dict[Box, tuple[float, ...]] = {}

    def rows(self) -> Iterator[tuple[float, ...]]:
        """Yield the features of each box in `layout.filled`."""
        linked = self._root.total.linked
        page = (self._size, linked / self._size, self._prose / self._size, self._credits[self._core] / self._prose)
        prose_before = 0
        headings_before = 0
        last_heading = 0
        filled = self._layout.filled
        for before, box, after in zip([filled[0], *filled[:-1]], filled, [*filled[1:], filled[-1]], strict=True):
            tag = box.blocks[0].element.tag
            level = HEADING_LEVELS.get(tag, 7)
            if level <= 4:
                headings_before += 1
                last_heading = self._openings[box]

            lineage = self._lineages[box]
            yield (
                *page,
                *self._claims,
                level,
                tag == "p",
                tag == "li",
                headings_before,
                last_heading,
                prose_before / self._prose,
                before.own.size,
                before.own.linked / before.own.size,
                after.own.size,
                after.own.linked / after.own.size,
                *self._text_features(box),
                *self._name_features(lineage),
                *self._place_features(box, lineage),
                *self._kind_features(box, lineage),
                *self._profile(self._larger[box]),
                *self._profile(lineage.branch),
            )
            prose_before += box.own.prose

    def _text_features(self, box: Box) -> tuple[float, ...]:
        own = box.own
        return (
            own.size,
            own.blocks,
            own.size / own.blocks,
            box.blocks[-1].text.endswith(_ELLIPSES),
            own.linked / own.size,
            own.sentences / own.size,
            own.repeated / own.size,
            own.prose / self._prose,
            self._openings[box],
        )

    def _name_features(self, lineage: _Lineage) -> tuple[float, ...]:
        return (lineage.name_score, lineage.name_sum, lineage.name_least, lineage.name_most, *lineage.group_shares)

    def _place_features(self, box: Box, lineage: _Lineage) -> tuple[float, ...]:
        core = self._core
        title = self._layout.title
        before_core = min(0, box.own_start - core.start)
        after_core = max(0, box.own_start - core.end)
        core_fork = lineage.branch.parent or self._root
        return (
            box.own_start / self._size,
            box.own_start - title.own_start if title else _FAR,
            before_core + after_core,
            lineage.is_in_core,
            lineage.depth - self._lineages[core].depth,
            lineage.most_credit / (self._credits[core] + 1),
            lineage.article_share,
            core_fork.total.prose / self._prose,
            lineage.title_fork.total.prose / self._prose,
        )

    def _kind_features(self, box: Box, lineage: _Lineage) -> tuple[float, ...]:
        count = self._kind_counts[box.kind]
        prose = self._kind_prose[box.kind]
        item = lineage.item
        return (
            count,
            prose / count,
            prose / self._prose,
            self._kind_counts[item.kind] if item else 0,
            item.total.size if item else 0,
        )

    def _profile(self, box: Box) -> tuple[float, ...]:
        """The features of all the text in a box that lies around the one being described."""
        if box not in self._profiles:
            total = box.total
            self._profiles[box] = (
                total.prose / self._prose,
                total.prose / total.size,
                total.linked / total.size,
                total.sentences / total.size,
                total.repeated / total.size,
                total.headings / total.blocks,
                self._mean_openings[box],
                self._lineages[box].name_score,
            )
        return self._profiles[box]

    def _prose_credits(self) -> dict[Box, float]:
        credits = dict.fromkeys(self._layout.boxes, 0.0)
        for box in self._layout.filled:
            if prose := box.own.prose:
                for share in _PROSE_CREDITS:
                    credits[box] += share * prose
                    if self._larger[box].total.size == box.total.size:
                        break
                    box = self._larger[box]
        return credits

    def _average_openings(self) -> dict[Box, float]:
        """For each box, the mean score of the openings in it."""
        sums = dict.fromkeys(self._layout.boxes, 0) | self._openings
        counts = dict.fromkeys(self._layout.boxes, 0) | dict.fromkeys(self._openings, 1)
        for box in reversed(self._layout.boxes):
            if box.parent:
                sums[box.parent] += sums[box]
                counts[box.parent] += counts[box]
        return {box: total / counts[box] for box, total in sums.items()}

    def _lineage_of(self, box: Box) -> _Lineage:
        score = self._name_scores[box.names]
        weighted = score * name_weight(box, self._size)
        credit = self._credits[box]
        is_core = box is self._core
        parent = box.parent
        if parent is None:
            no_shares = (0.0,) * len(_NAME_GROUPS)
            return _Lineage(score, weighted, weighted, weighted, no_shares, credit, -1, 0, box, box, None, is_core)

        outer = self._lineages[parent]
        count = self._kind_counts[box.kind]
        is_item = count > 2 and count > self._kind_counts[parent.kind]
        return _Lineage(
            name_score=score,
            name_sum=outer.name_sum + weighted,
            name_least=min(outer.name_least, weighted),
            name_most=max(outer.name_most, weighted),
            group_shares=self._group_shares(box, outer.group_shares),
            most_credit=max(outer.most_credit, credit),
            article_share=box.total.prose / self._prose if "<article" in box.names else outer.article_share,
            depth=outer.depth + 1,
            branch=box if parent in self._around_core else outer.branch,
            title_fork=box if box in self._around_title else outer.title_fork,
            item=box if is_item else outer.item,
            is_in_core=is_core or outer.is_in_core,
        )

    def _group_shares(self, box: Box, outer: tuple[float, ...]) -> tuple[float, ...]:
        if _GROUPED_NAMES.isdisjoint(box.names) or box in self._around_title:
            return outer
        share = box.total.size / self._size
        own = [0 if group.isdisjoint(box.names) else share for group in _NAME_GROUPS]
        return tuple(map(max, outer, own))


def _score(words: frozenset[str] | set[str], weights: dict[str, int]) -> int:
    return sum(map(weights.get, words, repeat(0)))


def _larger_boxes(layout: Layout) -> dict[Box, Box]:
    """For each box, the nearest one around it that has more text, or else the root. This skips mere wrappers."""
    larger = {layout.root: layout.root}
    for box in layout.boxes:
        if parent := box.parent:
            larger[box] = parent if parent.total.size > box.total.size else larger[parent]
    return larger
