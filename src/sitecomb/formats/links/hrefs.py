"""Turning the hrefs of a page into URLs. That is much of a crawl's work, so the results are cached by folder."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import punctuation
from typing import ClassVar
from urllib.parse import quote

import webencodings

from sitecomb.formats.links.bad_hrefs import href_fault
from sitecomb.model.urls import folder_of, origin_of, resolve

# Stands in for the name of a page in its folder. It is also the cached result of an href that depends on the page.
_ANY_PAGE = "~any~page~"

# A slash or some `../`, and then a path that the URL parser would leave as it is.
_PLAIN = re.compile(r"(/|(?:\.\./)*+)((?:[\w~-][\w.~-]*+/?)++)#?", re.ASCII)
_MAX_CACHED = 1 << 16  # hrefs, in all folders together
_FOLDER_WEIGHT = 4  # a folder's own cache counts as this many hrefs
_LONGEST_CACHED = 512  # a data: URL would fill the cache

_resolve_absolute = lru_cache(maxsize=1 << 13)(resolve)


def resolve_hrefs(
    hrefs: Iterable[str], base: str, encoding: str = "UTF-8", bad_hrefs: list[str] | None = None
) -> dict[str, str]:
    """Map each href that leads to an HTTP URL, cut off after its `#`, to that URL.

    The hrefs that a browser cannot follow are added to `bad_hrefs`.
    """
    cache = _FolderCache.of(folder_of(base))
    # These two lines run for every link of a crawl, so they call no function of ours. The first has `cut_fragment`.
    distinct = {href[: href.find("#") + 1] or href: None for href in hrefs}
    urls = {href: url for href in distinct if (url := cache[href])}

    for href in [href for href, url in urls.items() if url is _ANY_PAGE]:
        url = base if href in ("", "#") else resolve(_encode_query(href, encoding), base)
        if url:
            urls[href] = url
        else:
            del urls[href]

    if bad_hrefs is not None and len(urls) < len(distinct):
        bad_hrefs += sorted(href for href in distinct.keys() - urls.keys() if href_fault(href, base))
    return urls


def cut_fragment(href: str) -> str:
    """An href as a key of what `resolve_hrefs` returns: `a.html#` for `a.html#top`."""
    return href[: href.find("#") + 1] or href


class _FolderCache(dict[str, str | None]):
    """Where hrefs lead from any page of one folder. The pages of a folder share most of their links."""

    folders: ClassVar[dict[str, "_FolderCache"]] = {}
    size: ClassVar[int] = 0

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._origin = origin_of(folder)

    @classmethod
    def of(cls, folder: str) -> "_FolderCache":
        if cls.size > _MAX_CACHED:
            cls.folders = {}
            cls.size = 0

        cache = cls.folders.get(folder)
        if cache is None:
            cache = cls.folders[folder] = cls(folder)
            cls.size += _FOLDER_WEIGHT
        return cache

    def __missing__(self, href: str) -> str | None:
        """The URL, or None if it is no HTTP URL, or `_ANY_PAGE` if it depends on the page itself."""
        url: str | None
        if plain := _PLAIN.fullmatch(href):  # the URL parser releases the GIL, which costs more than its work
            start, path = plain.groups()
            parent = self._origin if start == "/" else self._ancestor(len(start) // len("../"))
            url = f"{parent}/{path}"
        elif href in ("", "#") or len(href) > _LONGEST_CACHED or _depends_on_encoding(href):
            return _ANY_PAGE
        elif href.startswith(("https://", "http://")):
            url = _resolve_absolute(href)
        else:
            url = resolve(href, self._folder + _ANY_PAGE)
            if url and _ANY_PAGE in url:
                url = _ANY_PAGE

        if len(href) <= _LONGEST_CACHED:
            self[href] = url
            _FolderCache.size += 1
        return url

    def _ancestor(self, steps: int) -> str:
        """The folder that is this many steps up, without its last slash."""
        depth = self._folder.count("/") - 3  # the root has three: https://host/
        return self._origin if steps >= depth else self._folder.rsplit("/", steps + 1)[0]


def _depends_on_encoding(href: str) -> bool:
    return "?" in href and not href.isascii()


def _encode_query(href: str, encoding: str) -> str:
    """Escape a query in the page's own encoding, as browsers do. The URL parser knows only UTF-8."""
    if encoding.startswith("UTF-") or "?" not in href:
        return href
    codec = webencodings.lookup(encoding).codec_info

    def escape(character: str) -> str:
        if character.isascii():
            return character
        try:
            return quote(codec.encode(character)[0], safe=punctuation.replace("#", ""))
        except UnicodeError:
            return f"%26%23{ord(character)}%3B"  # an escaped character reference, such as &#8364;

    path, _, query = href.partition("?")
    return f"{path}?{''.join(map(escape, query))}"
