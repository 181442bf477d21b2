"""Which of a page's repeated blocks are frame. Repetition alone is no proof: they must lie around the page's own."""

import re
from collections.abc import Container, Sequence

from sitecomb.formats.frame.passages import Passage, Role

_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")
_LONGEST_PRICE_TAG = 40  # characters
_NOT_FOR_PRINT = (".noprint", ".no-print", ".hidden-print", ".d-print-none")
_NEVER_FRAME = (Role.DATA, Role.MAIN_HEADING)


def frame_among(passages: Sequence[Passage], repeated: Container[int]) -> set[int]:
    """The indexes of the passages that are frame, given the keys of those that the site repeats."""
    candidates = {index for index, each in enumerate(passages) if each.key in repeated and _may_be_frame(each)}
    anchors = _anchors(passages, candidates | site_names_among(passages, repeated)) if candidates else []
    if not anchors:
        return candidates

    first = _first_anchor(passages, anchors)
    last = anchors[-1]
    first_text = next((index for index in anchors if index >= first and not passages[index].is_heading), first)

    def is_at_edge(index: int) -> bool:
        passage = passages[index]
        if index < first or index > last or passage.is_metadata or passage.role is Role.CONTROL:
            return True
        return index < first_text and _is_signage(passage, passages[first_text])

    frame = set(filter(is_at_edge, candidates))
    frame -= _continuing(passages, frame, range(first, last + 1))
    return frame - _labels(passages, frame)


def site_names_among(passages: Sequence[Passage], repeated: Container[int]) -> set[int]:
    """The indexes of the main headings that name the site, and not the page."""
    return {index for index, each in enumerate(passages) if each.role is Role.MAIN_HEADING and each.key in repeated}


def _may_be_frame(passage: Passage) -> bool:
    is_price_tag = len(passage.text) <= _LONGEST_PRICE_TAG and _PRICE.search(passage.text)
    return passage.role not in _NEVER_FRAME and not is_price_tag


def _is_signage(passage: Passage, first_text: Passage) -> bool:
    """Whether a passage above the text is like "Jump to navigation", and not the first line of that text."""
    if "." in passage.step and passage.step == first_text.step:
        return False
    return passage.is_link or passage.slot.endswith(_NOT_FOR_PRINT)


def _anchors(passages: Sequence[Passage], shared: set[int]) -> list[int]:
    """The passages between which all is content. Links count only on a page that is mostly links.

    Elsewhere they are tags, categories or neighbours, which templates put among the frame.
    """
    own = [index for index, each in enumerate(passages) if index not in shared and not each.is_metadata]
    prose = [index for index in own if not passages[index].is_link or passages[index].role in _NEVER_FRAME]
    prose_length = sum(len(passages[index].text) for index in prose)
    own_length = sum(len(passages[index].text) for index in own)
    return prose if 2 * prose_length >= own_length else own


def _first_anchor(passages: Sequence[Passage], anchors: list[int]) -> int:
    """The main heading if the longest text follows it, since breadcrumbs may stand above a menu. Or else the first."""
    longest = max(anchors, key=lambda index: len(passages[index].text))
    headings = (index for index in anchors if index <= longest and passages[index].role is Role.MAIN_HEADING)
    return next(headings, anchors[0])


def _continuing(passages: Sequence[Passage], frame: set[int], content: range) -> set[int]:
    """The passages that carry on the content: further items of its lists, and further sections like its own."""
    slots = {passages[index].slot for index in content if index not in frame}
    found = set()
    is_in_section = False
    for index in sorted(frame):
        passage = passages[index]
        if passage.is_heading:
            is_in_section = passage.slot in slots
        belongs = is_in_section or (passage.role is Role.ITEM and not passage.is_link)
        if belongs and passage.slot in slots:
            found.add(index)
    return found


def _labels(passages: Sequence[Passage], frame: set[int]) -> set[int]:
    """The passages that introduce something which stays, such as "See also" above the page's own links."""
    found = set()
    for index in sorted(frame, reverse=True):
        following = index + 1
        if following == len(passages) or (following in frame and following not in found):
            continue
        passage = passages[index]
        introduces = passage.is_heading or passage.text.endswith((":", "\uff1a")) or _is_caption(passage)
        if introduces and passages[following].role is not Role.MAIN_HEADING and not passage.is_metadata:
            found.add(index)
    return found


def _is_caption(passage: Passage) -> bool:
    return passage.step.startswith("summary") or passage.step.endswith(("title", "caption", "label", "rubric"))
