"""Giving a link its shape, from its URL and from the page that it was found on."""

from collections import Counter
from enum import IntEnum
from functools import lru_cache

import msgspec
from msgspec import Struct

from sitecomb.plugins.shapes.fetched import FetchedPages
from sitecomb.plugins.shapes.memory import Memory
from sitecomb.plugins.shapes.patterns import Pair, Parts, mask, parts_of, printable, words_of

ENDLESS_PATHS = "(paths that repeat themselves)"  # ends the name of a shape that is never sampled

_CHAIN_STREAK = 3  # after so many pages in a row with nothing new, any further link is part of a chain
_LONG_ID = 20
_MOST_SUBJECTS = 12
_MOST_CREDITED = 3
_SHORTEST_LIST = 4  # so many links of one pattern on a page are a list of things, and not views of that page


class Kind(IntEnum):
    """How a link relates to the page that it was found on. The values are stored."""

    NAMED = 0  # it names something of its own: `/item?id=7`, `/list?page=2`
    VIEW = 1  # it shows the same subject in another way: `/roses?action=edit`, `/roses/print`
    REPEAT = 2  # it puts values together that the crawl has met before
    FACET = 3  # it combines filters that are also offered on their own
    CHAIN = 4  # it goes on from a page that brought nothing new


class Trail(Struct, array_like=True):
    """What is known of a link before it is fetched. It is stored with the request."""

    source: str  # the page that it was found on
    shape: str = ""  # empty for a link with no query, until the crawl has met a noindex page
    kind: Kind = Kind.VIEW
    is_echo: bool = False  # the URL repeats the subject of its source
    is_nofollow: bool = False
    via: tuple[str, ...] = ()  # the shapes of the last pages on the way here that did not pay, nearest first
    is_released: bool = False  # it is fetched, whatever its shape's tally says
    tests_parameter: bool = False  # it is fetched with a parameter that seems to change nothing, as a sample

    def encode(self) -> str:
        """The text of `Request.trail`."""
        return msgspec.json.encode(self).decode()


decode_trail = msgspec.json.Decoder(Trail).decode


class SourcePage(Struct):
    """The page whose links are being given shapes."""

    parts: Parts
    trail: Trail | None
    streak: int  # how many pages in a row, up to this one, brought nothing new
    patterns: Counter[str]  # of its new links

    @property
    def via(self) -> tuple[str, ...]:
        """The shapes that have paid if one of this page's links proves real."""
        if not (self.streak and self.trail):
            return ()
        return tuple(dict.fromkeys((self.trail.shape, *self.trail.via)))[:_MOST_CREDITED]


class Shaper:
    """Gives links their trails."""

    def __init__(self, fetched: FetchedPages) -> None:
        self._fetched = fetched
        self._offered = lru_cache(maxsize=64)(self._read_offered)
        self._values = Memory()

    def trail(self, link: Parts, source: SourcePage, is_nofollow: bool = False) -> Trail:
        """The trail of a link that has a query, or whose source brought nothing new."""
        echoes = echoes_in(link, source.parts)
        kind, shape = self._classify(link, source, echoes, is_nofollow)
        is_echo = bool(echoes) and not _turns_the_page(link, source.parts)
        return Trail(source.parts.url, shape, kind, is_echo, is_nofollow, source.via)

    def _classify(self, link: Parts, source: SourcePage, echoes: set[str], is_nofollow: bool) -> tuple[Kind, str]:
        if self._is_facet(link, source):
            return Kind.FACET, printable(f"{link.origin}{mask(link.path)}?... (combined filters)")
        if link.is_dated:
            return Kind.CHAIN if source.streak else Kind.NAMED, link.pattern
        if source.streak and link.pattern == source.parts.pattern:
            return Kind.CHAIN, link.pattern
        if source.streak >= _CHAIN_STREAK and not (echoes and link.pairs):
            return Kind.CHAIN, printable(f"{_top_folders(link, 1)}** (long chains)")
        if _turns_the_page(link, source.parts) or _may_be_second_page(link, source.parts):
            return Kind.NAMED, link.pattern

        if self._brings_known_values_to_a_known_path(link, source.parts):
            query = link.pattern.partition("?")[2]
            return Kind.REPEAT, printable(f"{_top_folders(link, 2)}**?{query} (known values)")

        shape = link.pattern_without(echoes)
        own = [pair for pair in link.variables if pair[1] not in echoes]
        words = sorted(pair for pair in link.pairs if pair not in link.variables and pair[1] not in echoes)
        place = (shape.partition("?")[0], *words)
        has_new_value = self._values.count_first(((place, pair) for pair in own), link.url) > 0
        if (len(own) >= 2 or link.is_compound) and not has_new_value:
            return Kind.REPEAT, f"{shape} (known values)"

        is_one_of_a_list = source.patterns[link.pattern] >= _SHORTEST_LIST
        names_something = bool(own) and (has_new_value or is_one_of_a_list) and not is_nofollow
        return Kind.VIEW if echoes and not names_something else Kind.NAMED, shape

    def _brings_known_values_to_a_known_path(self, link: Parts, page: Parts) -> bool:
        """Whether a link only passes on a setting such as `?version=7`, to a path that has been met with another.

        A short id means something else on each path, so it counts only if the source has it too. A long one does not.
        """
        is_new_path = self._values.is_first((link.origin, link.path, *(name for name, _ in link.pairs)), link.url)
        long_ids = [pair for pair in link.variables if len(pair[1]) >= _LONG_ID]
        known = [pair for pair in long_ids if not self._values.is_first((link.origin, pair), link.path)]
        has_only_known = bool(link.variables) and set(link.variables) <= {*page.variables, *known}
        is_view = link.path == page.path and not known
        return has_only_known and not is_view and not is_new_path

    def _is_facet(self, link: Parts, source: SourcePage) -> bool:
        """Whether a link adds a filter to a filtered list, where the page before offered that filter too."""
        page = source.parts
        added = link.filters - page.filters
        if source.trail is None or link.path != page.path or len(link.filters) < 2 or len(added) > 1:
            return False
        if source.trail.kind is Kind.FACET:
            return True
        if not link.filters > page.filters or _turns_the_page(link, page):
            return False
        return added <= self._offered(source.trail.source, page.origin + page.path, len(page.filters))

    def _read_offered(self, url: str, address: str, most_filters: int) -> set[Pair]:
        """The filters in a page's links to one address."""
        links = (parts_of(link) for link in self._fetched.links(url) if link.startswith(f"{address}?"))
        return {each for link in links if len(link.filters) <= most_filters for each in link.filters}


def echoes_in(link: Parts, source: Parts) -> set[str]:
    """The link's segments and values that repeat its source's subject. A link of the source's own pattern has none."""
    if link.pattern == source.pattern and len(link.pairs) <= len(source.pairs) and not _holds_url(link, source):
        return set()

    subjects = [_spaced(subject) for subject in source.subjects[:_MOST_SUBJECTS]]
    values = [value for _, value in link.pairs]
    echoes = {each for each in (*link.segments, *values) if any(_repeats(each, subject) for subject in subjects)}
    if _holds_url(link, source):
        echoes.update(value for value in values if "/" in value)
    echoes.update({echo.rpartition(":")[0] for echo in echoes}.intersection(filter(None, values)))  # its namespace

    if link.path.startswith(source.path) and source.last_segment in echoes:
        echoes.update(filter(None, source.segments[1:]))  # folders such as a post's category vary with the subject
    has_own_id = any(mask(each) != each for each in link.segments if each not in (*echoes, *source.segments))
    return set() if has_own_id else echoes


def plain_view(link: Parts, source: Parts) -> Trail | None:
    """The trail of a link with no query, if it is a view of its source."""
    echoes = echoes_in(link, source)
    return Trail(source.url, link.pattern_without(echoes), Kind.VIEW, is_echo=True) if echoes else None


def _holds_url(link: Parts, source: Parts) -> bool:
    """Whether a value is the source's own address, as in `?next=/login?next=/`."""
    target = source.url.removeprefix(source.origin)
    return any(value.endswith(target) for _, value in link.pairs)


def _turns_the_page(link: Parts, source: Parts) -> bool:
    return any(pair not in source.pairs for pair in link.paging)


def _may_be_second_page(link: Parts, source: Parts) -> bool:
    """Whatever a site calls the parameter, the link to a list's second page adds it with the value 2."""
    added = link.filters - source.filters
    return link.path == source.path and [value for _, value in added] == ["2"]


def _top_folders(link: Parts, most: int) -> str:
    folders = link.segments[:-1][:most]
    return f"{link.origin}/{''.join(f'{mask(folder)}/' for folder in folders)}"


@lru_cache(maxsize=4096)
def _spaced(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def _repeats(text: str, spaced_subject: str) -> bool:
    """Whether a text is the subject, however it is spelt, or ends with it as `Talk:Roses` does."""
    spaced = _spaced(text)
    is_number = spaced_subject.strip().isdigit()
    return not spaced.isspace() and (spaced == spaced_subject if is_number else spaced.endswith(spaced_subject))
