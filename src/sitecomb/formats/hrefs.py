"""Turning the hrefs of a page into URLs, which is much of a crawl's work."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import punctuation
from urllib.parse import quote

import webencodings

from sitecomb.model.urls import folder_of, origin_of, resolve

# Stands for the name of the page in its folder. A result that holds it depends on the real name.
_ANY_PAGE = "~any~page~"

_PLAIN = re.compile(r"/?(?:[\w~-][\w.~-]*+/?)++#?", re.ASCII)  # a path that the URL parser would leave as it is


def resolve_hrefs(hrefs: Iterable[str], base: str, encoding: str = "UTF-8") -> dict[str, str]:
    """Those that lead to an HTTP URL, each cut after its `#`, with that URL."""
    # The pages of a folder share most of their links, and those of a site its rooted ones.
    in_folder, in_root = folder_of(base) + _ANY_PAGE, f"{origin_of(base)}/{_ANY_PAGE}"
    urls: dict[str, str] = {}
    for written in dict.fromkeys([href[: href.find("#") + 1] or href for href in hrefs]):
        href = _encode_query(written, encoding) if "?" in written and not written.isascii() else written
        if len(href) > 512:  # a data: URL would fill the cache
            url = resolve(href, base)
        else:
            url = _resolve_cached(href, in_root if href.startswith(("/", "https://", "http://")) else in_folder)
            if url and _ANY_PAGE in url:
                url = resolve(href, base)
        if url:
            urls[written] = url
    return urls


@lru_cache(maxsize=1 << 15)
def _resolve_cached(href: str, base: str) -> str | None:
    if _PLAIN.fullmatch(href):  # the parser lets go of the GIL, which costs more than its work
        return (origin_of(base) if href[0] == "/" else folder_of(base)) + href.removesuffix("#")
    return resolve(href, base)


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query in the page's own encoding, where the URL parser knows only UTF-8."""
    if encoding.startswith("UTF-"):
        return href
    codec = webencodings.lookup(encoding).codec_info
    path, _, query = href.partition("?")

    def escape(character: str) -> str:
        try:
            return quote(codec.encode(character)[0], safe=punctuation.replace("#", ""))
        except UnicodeError:
            return f"%26%23{ord(character)}%3B"

    return f"{path}?{''.join(each if each.isascii() else escape(each) for each in query)}"
