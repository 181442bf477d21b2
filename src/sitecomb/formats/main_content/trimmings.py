"""The scraps of a publisher's interface that lie within lines of text, where no box can take them away."""

import re
from itertools import islice

import turbohtml

from sitecomb.formats.content import cut
from sitecomb.formats.markdown.links import address_of
from sitecomb.formats.repairs.nodes import VERBATIM, has

_FOR_SCREEN_READERS = "span:is(.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text)"
_FIELD_LABEL = re.compile(r"[^\d?\N{FULLWIDTH QUESTION MARK}]{,30}")  # neither an offer with its price nor a question
_ESSENTIAL = "td, th, pre, h1, h2, h3, h4, h5, h6"  # in a cell, a hidden word may be all that an icon says


def cut_trimmings(part: turbohtml.Element) -> None:
    """Cut hints for screen readers, the labels of fields, and placeholders whose images only a script could load."""
    trimmings = part.select(_FOR_SCREEN_READERS)
    trimmings += [label for label in part.iter_elements("label") if _is_field_label(label)]
    trimmings += [image for image in part.select("img:is(:not([src*='/']), [src^='data:'])") if not address_of(image)]
    trimmings = [element for element in trimmings if element.closest(_ESSENTIAL) is None]

    # They may be all the text that a page has.
    pieces = sum(1 for element in trimmings for _ in element.stripped_strings)
    if next(islice(part.stripped_strings, pieces, None), None) is not None:
        cut(trimmings)


def _is_field_label(label: turbohtml.Element) -> bool:
    is_task = has(label, VERBATIM)  # its checkbox has become text
    return not is_task and _FIELD_LABEL.fullmatch(label.text.strip()) is not None
