"""Finding the boxes that hold a note or a warning."""

import re
from functools import lru_cache

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import class_of, has

CALLOUT = "data-callout"  # the attribute in which a box is given its kind, such as WARNING

_TAGS = ("div", "aside", "section", "blockquote", "p", "details", "table")
_ANY_NAME = re.compile("|".join([*names.CALLOUT_KINDS, *names.CALLOUT_CLASSES]))
_BOX_OF_A_KIND = re.compile(rf"(?:{'|'.join(names.CALLOUT_BOXES)})[-_]+(?:{'|'.join(names.CALLOUT_KINDS)})(?!\S)")
_WORD = re.compile(r"[a-z]+")
_LONGEST_CLASS = 300
_LONGEST = 5000  # characters; a longer "note" is the page's own article


def mark_callouts(root: turbohtml.Node) -> None:
    """Give each note or warning the attribute `data-callout`, with its kind."""
    for box in root.iter_elements(_TAGS):
        classes = box.attr("class")
        if classes and _is_callout_class(classes[:_LONGEST_CLASS]) and _is_whole_box(box):
            kind = _kind_of(box)
            if kind or not has(box, "h2", "h3", "img"):  # else it is a "callout" that advertises something
                box.attrs[CALLOUT] = kind or "NOTE"


@lru_cache(4096)  # a site has few different classes
def _is_callout_class(classes: str) -> bool:
    """Whether a class attribute is like `warning`, `alert-info` or `alert info`."""
    classes = classes.lower()
    if not _ANY_NAME.search(classes):
        return False
    words = set(classes.split())
    is_box_and_kind = words.intersection(names.CALLOUT_BOXES) and words.intersection(names.CALLOUT_KINDS)
    return bool(is_box_and_kind or words.intersection(names.CALLOUT_CLASSES) or _BOX_OF_A_KIND.search(classes))


def _is_whole_box(box: turbohtml.Element) -> bool:
    if has(box, "h1", "article") or not 0 < len(box.text.strip()) <= _LONGEST:
        return False
    outer = box.closest(f"[{CALLOUT}]")
    return outer is None or outer.text.strip() != box.text.strip()


def _kind_of(box: turbohtml.Element) -> str | None:
    """The gravest kind that a box's classes name, or else the kind that its title or its icon names."""
    icon = next(box.iter_elements(("i", "img")), None)
    sources = (
        f"{class_of(box)} {box.attr('data-type')} {box.attr('data-callout')}",
        next(box.stripped_strings, "")[:20],
        "" if icon is None else f"{icon.attr('title')} {icon.attr('alt')}",
    )
    for source in sources:
        words = _WORD.findall(source.lower())
        if kinds := [kind for word, kind in names.CALLOUT_KINDS.items() if word in words]:
            return kinds[-1]
    return None
