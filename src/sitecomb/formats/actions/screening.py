"""A quick test that spares an anonymous crawl from reading the markup of most pages' links."""

import re
from collections.abc import Iterable

from sitecomb.formats.actions.urls import read_url
from sitecomb.formats.actions.vocabulary import VERBS
from sitecomb.formats.page import Page
from sitecomb.model.urls import target_of

_WORD_START = re.compile(r"([A-Za-z][a-z]{2}|[A-Z]{3})(?:[a-z]*+|[A-Z]*+)")
_VERB_STARTS = frozenset(spell(verb[:3]) for verb in VERBS for spell in (str.lower, str.title, str.upper))
_PERHAPS_ID = re.compile(r"\d[\w-]*+(?:/|$)")
# One of these is in the source of any page that has a link with a method or a prompt.
_HINTS = (re.compile(rb"-(?:method|verb)\s*="), re.compile(rb"confirm"), re.compile(rb"hx-"))


def may_have_actions(page: Page, urls: Iterable[str]) -> bool:
    """False if an anonymous crawl may surely follow all of the page's links to these URLs."""
    return any(map(_may_have_signs, urls)) or _may_mark_actions(page)


def _may_have_signs(url: str) -> bool:
    """Whether a label could make it suspect in an anonymous crawl. It is quick for most URLs."""
    target = target_of(url)
    if "?" not in target:
        has_id = _PERHAPS_ID.search(target)
        if not has_id or ("%" not in target and _VERB_STARTS.isdisjoint(_WORD_START.findall(target))):
            return False
    signs = read_url(url)
    return bool(signs.token) or (signs.has_object and signs.verb.is_strong)


def _may_mark_actions(page: Page) -> bool:
    """Whether a link of the page may name a method or ask to confirm. It is much quicker than a parse."""
    source = page.source.encode(errors="replace") if isinstance(page.source, str) else page.source
    source = source.lower().replace(b"\0", b"")  # which UTF-16 has between letters
    return any(hint.search(source) for hint in _HINTS)
