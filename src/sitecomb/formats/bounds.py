"""Refusing HTML that would cost too much to read, before it is parsed."""

import re

from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason

# Neither void, nor closed by what follows it.
_NESTS = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr|a|p|li|d[td]|t[rdh]|option)\b)"
    rb"[a-z][^<>]*+(?<!/)>"
)
_CLOSES = re.compile(rb"</(?!(?:a|p|li|d[td]|t[rdh]|option)\b)[a-z]")
_LINK = re.compile(rb"<a(?:rea)?\s")


def check_html(body: bytes) -> None:
    fewest = min(limits.LINKS_A_PAGE, limits.UNCLOSED_TAGS)
    if len(body) <= len(b"<b>") * fewest or body.count(b"<") <= fewest:
        return
    body = body.lower()
    if _count(_LINK, body) > limits.LINKS_A_PAGE:
        raise RequestError(f"it has more than {limits.LINKS_A_PAGE:,} links", Reason.TOO_LARGE)
    if _count(_NESTS, body) - _count(_CLOSES, body) > limits.UNCLOSED_TAGS:
        raise RequestError(f"it leaves more than {limits.UNCLOSED_TAGS:,} elements open", Reason.TOO_LARGE)


def _count(pattern: re.Pattern[bytes], body: bytes) -> int:
    return sum(1 for _ in pattern.finditer(body))
