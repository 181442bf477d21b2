"""What a page's markup says of how much it leaves to its scripts."""

import re

from sitecomb.formats.main_content import main_content
from sitecomb.formats.page import Page

_RUN = frozenset({"", "module", "text/javascript", "application/javascript"})
_VARYING = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_FEW_WORDS = 12
_MOST_SIGNS = 50


def script_signs(page: Page) -> tuple[str, ...] | None:
    """Its scripts, and the empty places that they might fill. None if it has no script."""
    signs = {
        _VARYING.sub("0", (script.attr("src") or "").partition("?")[0].rpartition("/")[2])
        or " ".join(sorted({*re.findall(r"fetch|XMLHttpRequest|innerHTML|createElement|write|location", script.text)}))
        for script in page.node.iter_elements("script")
        if (script.attr("type") or "").strip().lower().partition(";")[0] in _RUN
    }
    if not signs and not page.node.select_one("body[onload]"):
        return None
    places = page.node.select(":is(div, main, section, ul, tbody)[id]:empty")
    return tuple(sorted(signs | {"#" + _VARYING.sub("0", each.attr("id") or "") for each in places[:_MOST_SIGNS]}))


def words_of(page: Page) -> list[str]:
    """Of its main content."""
    return _WORD.findall(main_content(page.take_tree()).to_text())


def is_shell(page: Page) -> bool:
    """Whether it shows next to nothing until its scripts have run."""
    if not script_signs(page) or page.node.select_one("a[href], img, frame, iframe, form, video"):
        return False
    is_waiting = re.search("load|wait|javascript", page.text[:300], re.IGNORECASE)
    return len(words_of(page)) < (_FEW_WORDS if is_waiting else 1)
