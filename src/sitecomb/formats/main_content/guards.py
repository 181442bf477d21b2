"""The rules that add what a reader would miss, although it has too few words to matter to the model."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from sitecomb.formats.main_content import names
from sitecomb.formats.main_content.boxes import Box, Layout, outwards, with_outer_boxes
from sitecomb.formats.repairs.callouts import CALLOUT

_SUSPECT_NAMES = names.CLUTTER | names.DOUBTFUL | names.COMMENTS | names.REVIEWS | names.OVERLAYS | {"<form"}
_RUNNING_TAGS = frozenset({"<ul", "<ol", "<table", "<figure", "<section"})
_PRICE = re.compile(r"[$€£¥￥฿₹₩]\s?\d|\d\s?(?:[€円元원]|บาท|kr\b|zł)")
_SHORT_LINE = 100  # bytes
_LONGEST_ITEM = 400  # bytes


class Guards:
    """Completes the model's choice of boxes on one page."""

    def __init__(self, layout: Layout, likely: set[Box]) -> None:
        self._layout = layout
        self._kept = set(likely)

        # A name counts against a box only if the model found nothing in it, since wrappers have such names too.
        self._trusted = with_outer_boxes(likely)
        self._clutter = layout.inside(lambda box: self._is_named(box, names.CLUTTER))
        self._suspect = layout.inside(lambda box: self._is_named(box, _SUSPECT_NAMES))

    def keep_text_of(self, boxes: set[Box]) -> None:
        """Keep these boxes, but for their links, repeats and named clutter."""
        self._keep(filter(_is_text, boxes - self._clutter))

    def complete(self) -> set[Box]:
        """Apply each rule, and return the boxes that stay."""
        self._keep_kinds_whole()
        self._keep_kind_of_body()
        self._keep_running_text()
        self._keep_code_and_tables()
        self._keep_price()
        self._keep_prices_of_items()
        self._keep_short_lines()
        self._keep_notes_and_folds()
        self._keep_headings()
        return self._kept

    def _keep_kinds_whole(self) -> None:
        """If most of a forum's posts stay, so does the one that only says thanks."""
        balance: Counter[int] = Counter()
        for box in self._layout.filled:
            balance[box.kind] += box.own.size if box in self._kept else -box.own.size
        self._keep(box for box in self._layout.filled if balance[box.kind] > 0 and box not in self._clutter)

    def _keep_kind_of_body(self) -> None:
        """The box with the most kept prose may be one of several, as the first post is, or one part of an article."""
        body = max((box for box in self._layout.filled if box in self._kept), key=lambda box: box.own.prose)
        alike = {box for box in self._layout.filled if box.kind == body.kind and box.own.prose}
        self.keep_text_of(alike)

    def _keep_running_text(self) -> None:
        """A list, table, figure or section among kept paragraphs belongs to them."""
        running: set[Box] = set()
        for box in self._layout.boxes:
            parent = box.parent
            if box in self._suspect or _RUNNING_TAGS.isdisjoint(box.names):
                continue
            if parent in running or self._is_kept_prose(parent):
                running.add(box)
        self._keep(running)

    def _keep_code_and_tables(self) -> None:
        for box in self._layout.filled:
            if box.has_code or (box.is_table and box not in self._suspect):
                self._kept.add(box)

    def _keep_price(self) -> None:
        """The first price after the title is the product's own."""
        title = self._layout.title
        if title is None:
            return
        for box in self._layout.filled:
            if box.own_start >= title.own_start and box not in self._clutter and _is_price(box):
                self._kept.add(box)
                return

    def _keep_prices_of_items(self) -> None:
        """A product that stays in a list keeps its price, even if the product before it costs the same."""
        holders = with_outer_boxes(self._kept)
        for box in self._layout.filled:
            if box not in self._kept and box not in self._suspect and _is_price(box):
                item = next(outer for outer in outwards(box) if outer in holders)
                if item.total.size < _LONGEST_ITEM:
                    self._kept.add(box)

    def _keep_short_lines(self) -> None:
        """A line such as "In stock" stays if it lies among what is kept."""
        start = min(box.own_start for box in self._kept)
        end = max(box.own_start for box in self._kept)
        for box in self._layout.filled:
            is_among_text = start < box.own_start < end or self._is_kept_prose(box.parent)
            if is_among_text and box.own.size < _SHORT_LINE and _is_text(box) and box not in self._suspect:
                self._kept.add(box)

    def _keep_notes_and_folds(self) -> None:
        start = min(box.own_start for box in self._kept)
        marked = self._layout.inside(lambda box: box.start >= start and _is_note_or_fold(box))
        self._keep(box for box in marked - self._suspect if not box.own.is_mostly_links)

    def _keep_headings(self) -> None:
        """A heading or a question stays if what follows it does."""
        for box, following in reversed(list(pairwise(self._layout.filled))):
            if following in self._kept and box not in self._suspect and _is_heading(box):
                self._kept.add(box)

    def _keep(self, boxes: Iterable[Box]) -> None:
        self._kept.update([box for box in boxes if box.blocks])

    def _is_kept_prose(self, box: Box | None) -> bool:
        return box is not None and box in self._kept and box.own.prose > 0

    def _is_named(self, box: Box, words: frozenset[str]) -> bool:
        return not words.isdisjoint(box.names) and box not in self._trusted


def _is_text(box: Box) -> bool:
    return not box.own.is_mostly_links and not box.own.repeated


def _is_price(box: Box) -> bool:
    return box.own.size < _SHORT_LINE and ("price" in box.names or _PRICE.search(box.blocks[0].text) is not None)


def _is_heading(box: Box) -> bool:
    is_question = box.own.blocks == 1 and box.blocks[0].text.endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))
    return is_question or box.own.headings == box.own.blocks


def _is_note_or_fold(box: Box) -> bool:
    if not names.ESSENTIALS.isdisjoint(box.names):
        return True
    return box.element.attr(CALLOUT) is not None or box.element.attr("data-unfolded") is not None
