"""The quick tests by which a link with no query comes under suspicion. They run for most pages of any crawl."""

import re
from collections import Counter

from sitecomb.model.request import Request
from sitecomb.model.urls import folder_of
from sitecomb.plugins.shapes.patterns import YEAR, parts_of

_NUMBERED_DEPTH = 3  # from here on, a page is judged if it leads to one whose URL differs only in its numbers
_ANY_DEPTH = 12  # and from here on, if it leads anywhere
_MOST_REPEATS = 3  # of one segment, beneath a page that brought nothing new
_MOST_REPEATS_IN_ALL = 8
_DIGITS = re.compile(r"\d+")
_YEAR = re.compile(YEAR)


def may_begin_chain(page: Request, onward: list[str]) -> bool:
    """Whether a page leads on to these new URLs as the pages of a calendar or of a catch-all route do."""
    url = page.url
    if page.depth >= _ANY_DEPTH or (_YEAR.search(url) and parts_of(url).is_dated):
        return True
    if page.depth < _NUMBERED_DEPTH:
        return False
    unnumbered = _DIGITS.split(url)
    return any(_DIGITS.split(link) == unnumbered or _repeats_a_folder(link, url) for link in onward)


def is_endless_path(link: str, source: str, is_source_stale: bool) -> bool:
    """Whether a path keeps growing by the same segments, as a relative link on a catch-all route makes it."""
    if link.count("/") < _MOST_REPEATS + 3 or not _repeats_a_folder(link, source):
        return False
    counts = Counter(_segments(link))
    if counts.total() - len(counts) > _MOST_REPEATS_IN_ALL:
        return True
    return is_source_stale and max(counts.values()) > _MOST_REPEATS


def _repeats_a_folder(link: str, source: str) -> bool:
    """Whether a link lies beneath its source, and has some segment twice."""
    if link.count("/") <= source.count("/") or not link.startswith(folder_of(source)):
        return False
    segments = _segments(link)
    return len(set(segments)) < len(segments)


def _segments(url: str) -> list[str]:
    return url.partition("?")[0].removesuffix("/").split("/")[3:]
