"""The values in a sitemap's fields. A value that cannot be trusted raises ValueError."""

import re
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
_MAX_ORIGINS = 4
_FREQUENCIES = {frequency.value: frequency for frequency in ChangeFreq}


def read_text(value: str | Node) -> str:
    if not isinstance(value, str):
        if value.damaged or value.children:
            raise ValueError("its markup is broken")
        value = value.text
    value = value.strip()
    return _REFERENCE.sub(_character, value) if "&" in value else value


def read_attributes(value: str | Node) -> dict[str, str]:
    found = _ATTRIBUTE.findall(value.attributes) if isinstance(value, Node) else ()
    return {name.lower(): double or single or bare for name, double, single, bare in found}


def read_date(text: str) -> datetime:
    if (date := parse_date(text)) is None:
        raise ValueError(f"{text[:60]!r} is not a clear date, such as 2024-05-06")
    return date


def read_frequency(text: str) -> ChangeFreq:
    if (frequency := _FREQUENCIES.get(text.lower())) is None:
        raise ValueError(f"{text[:60]!r} is not a change frequency")
    return frequency


def read_priority(text: str) -> float:
    try:
        if 0 <= (priority := float(text.replace(",", "."))) <= 1:
            return priority
    except ValueError:
        pass
    raise ValueError(f"{text[:60]!r} is not a number from 0 to 1")


class UrlReader:
    """Reads the addresses in one file. The protocol wants them absolute, but many are not."""

    def __init__(self, base: str | None) -> None:
        self._base = base
        self._origins: set[str] = set()  # the first few, which the rest are likely to share
        self._plain = re.compile("(?!)").fullmatch
        self.first_partial: str | None = None

    def resolve(self, text: str) -> str:
        if self._plain(text) and "/." not in text and "/%2" not in text:
            return text
        if len(text) > limits.URL_LENGTH:
            raise ValueError(f"it is longer than {limits.URL_LENGTH:,} characters")
        url = None if _NOT_ONE_URL.search(text) else resolve(text) or self._resolve_partial(text)
        if url is None:
            raise ValueError(f"{text[:100]!r} is not an HTTP URL")
        if len(self._origins) < _MAX_ORIGINS and (origin := origin_of(url)) not in self._origins and len(origin) < 300:
            self._origins.add(origin)
            self._plain = re.compile(f"(?:{'|'.join(map(re.escape, self._origins))}){_PLAIN_TARGET}").fullmatch
        return url

    def _resolve_partial(self, text: str) -> str | None:
        base, written = self._base, text
        if _STARTS_WITH_HOST.match(text) or (base and text.partition("/")[0] == host_of(base)):
            text = f"//{text}"
        if text.startswith("//"):
            url = resolve(text, base or "https://unknown/")
        else:
            url = resolve(text, base) if base and _RELATIVE.match(text) else None
        self.first_partial = self.first_partial or (url and written)
        return url


def _character(reference: re.Match[str]) -> str:
    """A bare `&` stays as it is. HTML's names are known, since sitemaps are made by HTML templates."""
    decimal, hexadecimal, name = reference.groups()
    if name:
        if (character := html5.get(f"{name};")) is None:
            raise ValueError(f"{reference[0][:60]} is not a known entity")
        return character
    code = int(decimal) if decimal else int(hexadecimal, 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"{reference[0]} is not a character")
    return chr(code)
