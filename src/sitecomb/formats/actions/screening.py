"""A quick test that spares an anonymous crawl from reading the markup of most links."""

import re
from functools import lru_cache

from sitecomb.formats.actions.urls import read_url
from sitecomb.formats.actions.vocabulary import VERBS
from sitecomb.model.urls import target_of

_WORD = re.compile(r"[A-Za-z][a-z]{2,}+|[A-Z]{3,}+")
_VERB_STARTS = tuple(VERBS)
_NUMBER_VALUE = re.compile(r"(?<==)\d{2,}+(?=&|$)")
_PERHAPS_ID = re.compile(r"\d[\w-]*+(?:/|$)")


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
