"""The values in a sitemap's fields. A value that cannot be trusted raises ValueError."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from html.entities import html5

from sitecomb.formats.dates import parse_date
from sitecomb.formats.sitemap.markup import Node
from sitecomb.model import limits
from sitecomb.model.entries import ChangeFreq
from sitecomb.model.urls import host_of, origin_of, resolve

_REFERENCE = re.compile(r"&(?:#(\d{1,7})|#[xX]([\da-fA-F]{1,6})|([A-Za-z][\w.-]*));")
_ATTRIBUTE = re.compile(r"""(?<!\S)([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_NOT_ONE_URL = re.compile(r"[\x00-\x1f\ufffd]|\shttps?://|</|<!\[|^[nN]/[aA]$")
_STARTS_WITH_HOST = re.compile(
    r"(?:localhost|\d+(?:\.\d+){3}|www\.[\w.-]+)(?::\d+)?(?:/|$)"
    r"|[\w.-]+\.(?!php|html?|aspx?|jsp|cgi)[a-z]{2,}(?::\d+)?/",
    re.IGNORECASE,
)
_RELATIVE = re.compile(r"/|[\w%~.-]*(?:/|\.\w{2,5}(?:\?|$))\S*$")
# What the URL parser leaves as it is in a path or a query, but for dot segments.
_PLAIN_TARGET = rf"/[-A-Za-z0-9_.~!$&()*+,;=:@/?%]{{0,{limits.URL_LENGTH // 2}}}"
_MAX_ORIGINS = 4  # that have the fast path
_LONGEST_ORIGIN = 299
_FREQUENCIES = {frequency.value: frequency for frequency in ChangeFreq}


def read_text(value: str | Node) -> str:
    """A field's text, trimmed and unescaped. A bare `&` stays as it is."""
    if not isinstance(value, str):
        if value.damaged or value.children:
            raise ValueError("its markup is broken")
        value = value.text
    value = value.strip()
    return _REFERENCE.sub(_character, value) if "&" in value else value


def read_attributes(value: str | Node) -> dict[str, str]:
    """A field's attributes, by name in lower case. Their values are still escaped."""
    found = _ATTRIBUTE.findall(value.attributes) if isinstance(value, Node) else ()
    return {name.lower(): double or single or bare for name, double, single, bare in found}


def read_date(text: str) -> datetime:
    """A `<lastmod>` or another date."""
    if date := parse_date(text):
        return date
    raise ValueError(f"{text[:60]!r} is not a clear date, such as 2024-05-06")


def read_frequency(text: str) -> ChangeFreq:
    """A `<changefreq>`, in any letter case."""
    if frequency := _FREQUENCIES.get(text.lower()):
        return frequency
    raise ValueError(f"{text[:60]!r} is not a change frequency")


def read_priority(text: str) -> float:
    """A `<priority>`, which may have a decimal comma."""
    with suppress(ValueError):
        priority = float(text.replace(",", "."))
        if 0 <= priority <= 1:
            return priority
    raise ValueError(f"{text[:60]!r} is not a number from 0 to 1")


def read_seconds(text: str) -> int:
    """A video's duration."""
    if not (text.isascii() and text.isdigit()) or len(text) > 9:
        raise ValueError(f"{text[:60]!r} is not a number of seconds")
    return int(text)


def read_list(text: str) -> tuple[str, ...]:
    """The words or phrases between commas."""
    return tuple(filter(None, map(str.strip, text.split(","))))


class UrlReader:
    """Reads the URLs in one file. The protocol wants them absolute, but many are not."""

    def __init__(self, base: str | None) -> None:
        self.first_partial: str | None = None  # the first URL that was not absolute, as it was written
        self._base = base
        self._origins: set[str] = set()  # the first few, which the other URLs are likely to share
        self._is_plain = re.compile("(?!)").fullmatch  # matches nothing until an origin is known

    def resolve(self, text: str) -> str:
        """The absolute, normal form of a URL."""
        # The fast path, for nearly every entry: a known origin, and nothing that the URL parser would change.
        if self._is_plain(text) and not _may_have_dot_segment(text):
            return text

        if len(text) > limits.URL_LENGTH:
            raise ValueError(f"it is longer than {limits.URL_LENGTH:,} characters")
        url = None
        if not _NOT_ONE_URL.search(text):
            url = resolve(text) or self._resolve_partial(text)
        if url is None:
            raise ValueError(f"{text[:100]!r} is not an HTTP URL")

        if len(self._origins) < _MAX_ORIGINS:
            self._learn(origin_of(url))
        return url

    def resolve_all(self, written: Sequence[str]) -> Sequence[str]:
        """The URLs in some fields, whose text is still escaped."""
        joined = " ".join(written)
        if "&" not in joined and not _may_have_dot_segment(joined) and all(map(self._is_plain, written)):
            return written
        return [self.resolve(read_text(text)) for text in written]

    def _learn(self, origin: str) -> None:
        if origin not in self._origins and len(origin) <= _LONGEST_ORIGIN:
            self._origins.add(origin)
            any_origin = "|".join(map(re.escape, self._origins))
            self._is_plain = re.compile(f"(?:{any_origin}){_PLAIN_TARGET}").fullmatch

    def _resolve_partial(self, text: str) -> str | None:
        """Resolve a URL that lacks its scheme, or its host too."""
        base = self._base
        starts_with_host = _STARTS_WITH_HOST.match(text) or (base and text.partition("/")[0] == host_of(base))
        href = f"//{text}" if starts_with_host else text

        url = None
        if href.startswith("//"):
            url = resolve(href, base or "https://unknown/")
        elif base and _RELATIVE.match(href):
            url = resolve(href, base)
        if url and not self.first_partial:
            self.first_partial = text
        return url


def _may_have_dot_segment(text: str) -> bool:
    return "/." in text or "/%2" in text


def _character(reference: re.Match[str]) -> str:
    """The character that a reference stands for. HTML's names are known, since HTML templates make many sitemaps."""
    decimal, hexadecimal, name = reference.groups()
    if name:
        if character := html5.get(f"{name};"):
            return character
        raise ValueError(f"{reference[0][:60]} is not a known entity")

    code = int(decimal) if decimal else int(hexadecimal, 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"{reference[0]} is not a character")
    return chr(code)
