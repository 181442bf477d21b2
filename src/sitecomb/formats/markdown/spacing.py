"""Spaces between inline elements that a style sheet sets apart, such as a date and the author after it."""

import re
from collections.abc import Iterable
from itertools import islice

import turbohtml

from sitecomb.formats.repairs.nodes import parent_of

_SET_APART = frozenset({"time", "label", "button"})  # these are never a part of a word
_PIECES = _SET_APART | {"span", "small", "cite"}
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef]")  # Thai to CJK
_GAPS = frozenset(" \t\n\xa0([<=")  # the usual characters after which no space is needed
_ENDS_A_PHRASE = ".,:;!?)%"


def separate_pieces(part: turbohtml.Node) -> None:
    """Put a space between neighbours that would run into one word. A word that markup only styles stays whole."""
    # This loop runs for every span, so it rules most of them out before it calls anything of ours.
    for piece in [*part.iter_elements(_PIECES), *part.select("a + a")]:
        before = piece.previous_sibling
        if before is not None and before.text[-1:] not in _GAPS:
            _separate(_nearest(piece.previous_siblings), piece)
        after = piece.next_sibling
        if after is not None and after.text[:1].isalnum():
            _separate(piece, after)


def _separate(left: turbohtml.Node | None, right: turbohtml.Node) -> None:
    if left is not None and _runs_together(left, right):
        parent = parent_of(right)
        if parent is not None and parent.closest("pre, code") is None:
            right.insert_before(turbohtml.Text(" "))


def _nearest(siblings: Iterable[turbohtml.Node]) -> turbohtml.Node | None:
    """The first sibling that has text, past a comment, an icon or two."""
    for node in islice(siblings, 4):
        if not isinstance(node, turbohtml.Comment) and node.text:
            return node
    return None


def _runs_together(left: turbohtml.Node, right: turbohtml.Node) -> bool:
    before = left.text[-2:]
    last = before[-1:]
    if not last or not (last.isalnum() or last in _ENDS_A_PHRASE):
        return False
    after = right.text[:2]
    first = after[:1]
    if not (first.isalnum() or first in ("$", "£", "€", "#", "@")) or _UNSPACED_SCRIPT.search(last + first):
        return False

    tags = {node.tag if isinstance(node, turbohtml.Element) else "" for node in (left, right)}
    if tags & {"sup", "sub", "code"}:
        return False
    if tags == {"a"} or tags & _SET_APART:
        return True
    if len(before) == 1 and (last.isalpha() or len(after) == 1):  # a drop cap, or text that moves letter by letter
        return False
    return _begins_anew(before, after, has_plain_text="" in tags)


def _begins_anew(before: str, after: str, has_plain_text: bool) -> bool:
    """Whether the letters on each side look like two words: `2025` and `By`, and not `un` and `do` or `4.` and `99`."""
    last = before[-1]
    first = after[0]
    is_capitalised = first.isupper() and after[1:].islower()
    if has_plain_text:
        return last.isdigit() and is_capitalised
    if first.isalpha():
        return is_capitalised or (after.isupper() and len(after) > 1 and not last.isupper())
    return not (last in ".,:" and before[0].isdigit())
