"""A page's main heading, and the number of its words."""

import copy
import re

from sitecomb.formats.content import PERHAPS_HIDDEN, cut, is_hidden
from sitecomb.formats.frame.zones import zones_of
from sitecomb.formats.links.references import label_of
from sitecomb.formats.outline import shown
from sitecomb.formats.page import Page
from sitecomb.formats.text import text_of

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, in which each character counts as a word
_WORD = rf"[{_UNSPACED}]|[^\W_][^\s{_UNSPACED}]*"  # slow to compile, so that waits for its first use
_PERMALINK_SIGNS = ("¶", "#", "§", "🔗")


def main_heading(page: Page) -> str | None:
    """The text of the first `<h1>` that has any, on one line. A logo stands for its alt text."""
    for heading in shown(page.node.iter_elements("h1")):
        plain = copy.deepcopy(heading)
        cut(link for link in plain.iter_elements("a") if link.text.strip() in _PERMALINK_SIGNS)
        if text := " ".join(text_of(plain).split()) or label_of(plain):
            return text
    return None


def word_count(page: Page) -> int:
    """How many words a reader sees outside the menus, header, sidebars and footer."""
    body = next(copy.deepcopy(page.node).iter_elements(("body", "frameset")), None)
    if body is None:
        return 0
    cut(element for element in body.select(PERHAPS_HIDDEN) if is_hidden(element))
    cut(body.iter_elements("noscript"))

    parts = zones_of(body).own_parts(body)
    return sum(len(re.findall(_WORD, text_of(part))) for part in parts)
