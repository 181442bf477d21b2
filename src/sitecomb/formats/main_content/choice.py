"""From the model's chances to the boxes that stay."""

import turbohtml

from sitecomb.formats.main_content import names
from sitecomb.formats.main_content.boxes import Box, Layout, with_outer_boxes
from sitecomb.formats.main_content.claims import Claims
from sitecomb.formats.main_content.guards import Guards
from sitecomb.formats.repairs.callouts import CALLOUT

_STRICTNESS = 0.63  # 0.5 is best in theory. The guards keep so much more that a little more does better

# Sizes in bytes
_SHORT_POST = 600
_LONG_ARTICLE = 2000
_LONG_COPY = 100


def choose(layout: Layout, chances: dict[Box, float], claims: Claims) -> set[Box]:
    """The boxes that are likely to be content, and those that belong with them."""
    likely = _likely(layout, chances)
    start = layout.title.own_start if layout.title else 0
    likely -= {box for box in likely if box.own_start < start and _is_list_of_links(box)}

    # The replies in a forum, or to a short post, are content. The comments on a long article are not, however long.
    replies = layout.inside(lambda box: box.start > start and not names.COMMENTS.isdisjoint(box.names))
    opening = [box.own.prose for box in likely - replies]
    is_thread = claims.schema_discussion or sum(opening) < _SHORT_POST
    if not is_thread and max(opening, default=0) > _LONG_ARTICLE:
        likely -= replies

    guards = Guards(layout, likely)
    if is_thread:
        guards.keep_text_of(replies)
    kept = guards.complete()
    return kept - _second_copies(kept)


def choose_cautiously(layout: Layout, chances: dict[Box, float], clutter: set[turbohtml.Element]) -> set[Box]:
    """All boxes but for lists of links before or beside the text, and for this clutter if the model agrees."""
    likely = _likely(layout, chances)
    trusted = with_outer_boxes([*likely, *(box for box in layout.filled if box.has_code or box.is_table)])

    title = layout.title or layout.root
    starts = [title.own_start, *(box.own_start for box in likely if not box.own.is_mostly_links)]
    start = min(starts)
    last = max(starts)
    holder = next(box for box in reversed(layout.boxes) if box.start <= start and last < box.end)
    around_text = with_outer_boxes([holder])

    def is_menu(box: Box) -> bool:
        if not box.total.is_mostly_links or box.total.headings or box.total.sentences:
            return False
        is_slight = 2 * box.total.size < holder.total.size  # more links than that may be an index
        if box.end <= start:
            return is_slight or box not in trusted
        is_beside = box.start >= holder.end and box.parent in around_text  # not a line of a comment, for one
        return is_beside and is_slight and box not in trusted

    left_out = layout.inside(lambda box: is_menu(box) or (box.element in clutter and box not in trusted))
    return set(layout.filled) - left_out or likely


def _likely(layout: Layout, chances: dict[Box, float]) -> set[Box]:
    """The title, and the boxes that give the best F1 that the chances let one expect.

    A box raises the expected F1 if its chance is over half of that F1. So the less sure the model, the more stays.
    """
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    content = sum(chance * box.own.size for box, chance in chances.items())
    found = 0.0
    taken = 0
    best_f1 = 0.0
    for box in ranked:
        found += chances[box] * box.own.size
        taken += box.own.size
        best_f1 = max(best_f1, 2 * found / (taken + content))
    likely = {box for box in ranked if chances[box] >= _STRICTNESS * best_f1}
    return likely | {ranked[0], layout.title or ranked[0]}


def _is_list_of_links(box: Box) -> bool:
    return box.own.is_mostly_links and box.own.blocks > 2 and not box.own.headings


def _second_copies(kept: set[Box]) -> set[Box]:
    """The boxes that only repeat kept paragraphs, as on a page with one layout for phones and another for desks."""
    originals = {block.text for box in kept if not box.own.repeated for block in box.blocks}

    def is_copy(box: Box) -> bool:
        if box.own.repeated < _LONG_COPY or box.has_code or box.is_table:
            return False
        is_warning = box.element.closest(f"[{CALLOUT}]") is not None  # which may be needed in both places
        return not is_warning and all(block.text in originals for block in box.blocks)

    return set(filter(is_copy, kept))
