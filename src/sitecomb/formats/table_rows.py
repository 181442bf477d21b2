"""Letting `table > tr` and `//table/tr` find rows, though the parser has put them in a `<tbody>` as a browser does.

Such selectors are written from a page's source, or for libxml2, which adds no `<tbody>`.
"""

import re
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, TypeVar

import turbohtml

if TYPE_CHECKING:
    from sitecomb.formats.xml_tree import XmlTree

T = TypeVar("T")
_Search = Callable[[turbohtml.Node, str, "XmlTree | None"], T]

_NOTHING: tuple[object, ...] = (None, [], [0], [""])  # an XPath's count or string is in a list too
_STEP_TO_ROW = re.compile(
    r""""[^"]*" | '[^']*' | \bt(?:body|head|foot) \s* [/>] \s* tr  # these are passed over
    | (?P<step> (?<!/)/ | >\s* ) (?= tr(?![\w-]) )
    | (?P<start> ^ ) (?= tr(?:/|\[\d) )""",
    re.VERBOSE,
)


def looking_into_tbody(search: _Search[T]) -> _Search[T]:
    """Have a search that finds nothing in HTML try again, with a `<tbody>` before each child step to a row."""

    @wraps(search)
    def search_twice(node: turbohtml.Node, selector: str, xml: "XmlTree | None") -> T:
        found = search(node, selector, xml)
        longer = _with_tbody(selector)
        if xml or longer == selector or found not in _NOTHING:
            return found
        return search(node, longer, xml)

    return search_twice


@lru_cache(512)
def _with_tbody(selector: str) -> str:
    return _STEP_TO_ROW.sub(_add_tbody, selector)


def _add_tbody(match: re.Match[str]) -> str:
    if step := match["step"]:
        return f"{step}tbody{step}"
    return match[0] if match["start"] is None else "tbody/"
