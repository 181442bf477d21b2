"""Turning the hrefs of a page into URLs, which is much of a crawl's work."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from string import punctuation
from typing import ClassVar
from urllib.parse import quote

import webencodings

from sitecomb.model.urls import folder_of, origin_of, resolve

# Stands for the name of the page in its folder. A result that holds it depends on the real name.
_ANY_PAGE = "~any~page~"

# Steps upward, and then a path that the URL parser would leave as it is.
_PLAIN = re.compile(r"(/|(?:\.\./)*+)((?:[\w~-][\w.~-]*+/?)++)#?", re.ASCII)
_MOST_KNOWN = 1 << 16
_LONGEST_KNOWN = 512  # a data: URL would fill the cache


class _Known(dict[str, str | None]):
    """Where hrefs lead from any page of one folder. The pages of a folder share most of their links."""

    folders: ClassVar[dict[str, "_Known"]] = {}
    count = 0

    def __init__(self, folder: str) -> None:
        self._folder, self._origin = folder, origin_of(folder)

    @classmethod
    def of(cls, folder: str) -> "_Known":
        if cls.count > _MOST_KNOWN:
            cls.folders, cls.count = {}, 0
        if (known := cls.folders.get(folder)) is None:
            known = cls.folders[folder] = cls(folder)
            cls.count += 4
        return known

    def __missing__(self, href: str) -> str | None:
        """`_ANY_PAGE` if that depends on the page itself."""
        if plain := _PLAIN.fullmatch(href):  # the parser lets go of the GIL, which costs more than its work
            start, path = plain.groups()
            steps = math.inf if start == "/" else len(start) // 3
            url: str | None = f"{self._above(steps)}/{path}"
        elif href in ("", "#") or len(href) > _LONGEST_KNOWN or ("?" in href and not href.isascii()):
            return _ANY_PAGE
        elif href.startswith(("https://", "http://")):
            url = _resolve_whole(href)
        else:
            url = resolve(href, self._folder + _ANY_PAGE)
            url = _ANY_PAGE if url and _ANY_PAGE in url else url
        if len(href) <= _LONGEST_KNOWN:
            self[href] = url
            _Known.count += 1
        return url

    def _above(self, steps: float) -> str:
        """Without its last slash."""
        folder = self._folder
        return self._origin if steps >= folder.count("/") - 3 else folder.rsplit("/", int(steps) + 1)[0]


def resolve_hrefs(hrefs: Iterable[str], base: str, encoding: str = "UTF-8") -> dict[str, str]:
    """Those that lead to an HTTP URL, each cut after its `#`, with that URL."""
    known = _Known.of(folder_of(base))
    urls = {href: url for href in {href[: href.find("#") + 1] or href: None for href in hrefs} if (url := known[href])}
    for href in [href for href, url in urls.items() if url is _ANY_PAGE]:
        if url := base if href in ("", "#") else resolve(_encode_query(href, encoding), base):
            urls[href] = url
        else:
            del urls[href]
    return urls


_resolve_whole = lru_cache(maxsize=1 << 13)(resolve)


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query in the page's own encoding, where the URL parser knows only UTF-8."""
    if encoding.startswith("UTF-") or "?" not in href:
        return href
    codec = webencodings.lookup(encoding).codec_info
    path, _, query = href.partition("?")

    def escape(character: str) -> str:
        try:
            return quote(codec.encode(character)[0], safe=punctuation.replace("#", ""))
        except UnicodeError:
            return f"%26%23{ord(character)}%3B"

    return f"{path}?{''.join(each if each.isascii() else escape(each) for each in query)}"
