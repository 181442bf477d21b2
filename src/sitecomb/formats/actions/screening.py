"""A quick test that spares an anonymous crawl from reading the markup of most links."""

import re
from functools import lru_cache

from sitecomb.formats.actions.urls import read_url
from sitecomb.formats.actions.vocabulary import VERBS
from sitecomb.formats.page import Page
from sitecomb.model.urls import target_of

_WORD = re.compile(r"[A-Za-z][a-z]{2,}+|[A-Z]{3,}+")
_VERB_STARTS = tuple(VERBS)
_NUMBER_VALUE = re.compile(r"(?<==)\d{2,}+(?=&|$)")
_PERHAPS_ID = re.compile(r"\d[\w-]*+(?:/|$)")

# An attribute such as data-method, hx-delete or data-confirm. Starting with a literal makes the search quick.
_MARKING_ATTRIBUTE = re.compile(rb"-(?=[mvcpdMVCPD])(?i:(?:method|verb)\s*=|confirm|(?<=hx-)[pd])")
# The word "confirm" in an attribute's name, in a class or in an onclick, and not in the page's text.
_CONFIRM_IN_TAG = re.compile(
    rb"""confirm (?=(?:ation|delete|action|link)?[^a-z])
    (?: (?<=[_:]confirm) | [\w.-]*+\s*= | (?<=[\s"'=]confirm)[^<>]{0,2000}+> )""",
    re.VERBOSE,
)
_CONFIRM_ON_CLICK = re.compile(rb"""onclick\s*=\s*(?:"[^"]{0,2000}|'[^']{0,2000}|[^\s>]{0,2000})confirm""")


def may_have_signs(url: str) -> bool:
    """Whether a label could make the URL suspect in an anonymous crawl."""
    target = target_of(url)
    if "?" in target:
        # Links such as ?id=1234 come by the thousand, and differ in nothing that is a sign.
        return _has_signs(_NUMBER_VALUE.sub(lambda number: "2" * len(number[0]), url))
    if not _PERHAPS_ID.search(target):
        return False
    may_have_verb = "%" in target or any(map(_may_be_verb, _WORD.findall(target)))
    return may_have_verb and _has_signs(url)


@lru_cache(4096)
def _may_be_verb(word: str) -> bool:
    return word.lower().startswith(_VERB_STARTS)


@lru_cache(1024)
def _has_signs(url: str) -> bool:
    signs = read_url(url)
    return bool(signs.token) or (signs.has_object and signs.verb.is_strong)


def may_mark_actions(page: Page) -> bool:
    """Whether a link of the page may name a method or ask to confirm. This is much quicker than a parse."""
    source = page.source.encode(errors="replace") if isinstance(page.source, str) else page.source
    source = source.replace(b"\0", b"")  # which UTF-16 has between letters
    if _MARKING_ATTRIBUTE.search(source):
        return True
    if b"onfirm" not in source:  # a script must write "confirm" or "Confirm"
        return False
    source = source.lower()
    return bool(_CONFIRM_IN_TAG.search(source) or _CONFIRM_ON_CLICK.search(source))
