"""A quick test that spares an anonymous crawl from reading the markup of most links."""

import re

from sitecomb.formats.actions.urls import read_url
from sitecomb.formats.actions.vocabulary import VERBS
from sitecomb.formats.page import Page
from sitecomb.model.urls import target_of

_WORD_START = re.compile(r"([A-Za-z][a-z]{2}|[A-Z]{3})(?:[a-z]*+|[A-Z]*+)")
_VERB_STARTS = frozenset(spell(verb[:3]) for verb in VERBS for spell in (str.lower, str.title, str.upper))
_PERHAPS_ID = re.compile(r"\d[\w-]*+(?:/|$)")

# An attribute such as data-method, hx-delete or data-confirm. Starting with a literal makes the search quick.
_MARKING_ATTRIBUTE = re.compile(rb"-(?=[mvcpdMVCPD])(?i:(?:method|verb)\s*=|confirm|(?<=hx-)[pd])")
# The word "confirm" in an attribute's name, in a class or in an onclick, and not in the page's text.
_CONFIRM_IN_TAG = re.compile(rb"""confirm(?:(?<=[_:]confirm)|[\w.-]*+\s*=|(?<=[\s"'=]confirm)[^<>]{0,2000}+>)""")
_CONFIRM_ON_CLICK = re.compile(rb"""onclick\s*=\s*(?:"[^"]{0,2000}|'[^']{0,2000}|[^\s>]{0,2000})confirm""")


def doubtful_urls(page: Page, urls: set[str]) -> set[str]:
    """Those of a page's URLs whose links an anonymous crawl must look at. It may surely follow the others."""
    if _may_mark_actions(page):
        return urls
    return set(filter(_may_have_signs, urls))


def _may_have_signs(url: str) -> bool:
    """Whether a label could make the URL suspect."""
    target = target_of(url)
    if "?" not in target:
        has_id = _PERHAPS_ID.search(target)
        if not has_id or ("%" not in target and _VERB_STARTS.isdisjoint(_WORD_START.findall(target))):
            return False
    signs = read_url(url)
    return bool(signs.token) or (signs.has_object and signs.verb.is_strong)


def _may_mark_actions(page: Page) -> bool:
    """Whether a link of the page may name a method or ask to confirm. This is much quicker than a parse."""
    source = page.source.encode(errors="replace") if isinstance(page.source, str) else page.source
    source = source.replace(b"\0", b"")  # which UTF-16 has between letters
    if _MARKING_ATTRIBUTE.search(source):
        return True
    if b"onfirm" not in source:  # a script must write "confirm" or "Confirm"
        return False
    source = source.lower()
    return bool(_CONFIRM_IN_TAG.search(source) or _CONFIRM_ON_CLICK.search(source))
