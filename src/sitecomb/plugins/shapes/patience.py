"""How long a shape may go without paying, and which of its waiting links are fetched next.

Each page that does not pay adds its cost to its shape's debt, and a page that pays clears the debt. At a debt of 1,
the shape is only sampled. The costs are written as the number of such pages that a shape may have in a row.
"""

import zlib
from collections import defaultdict
from enum import Enum, auto
from itertools import chain, zip_longest

from msgspec import Struct

from sitecomb.model.request import Request
from sitecomb.model.shapes import ShapeTally
from sitecomb.plugins.shapes.patterns import Parts, parts_of
from sitecomb.plugins.shapes.trails import Kind, Trail, decode_trail

_USUAL = 120
_VIEWS = 24  # each of another page. Halved if the pages say that they are no pages, and again for nofollow
_FILES = 12  # archives, feeds and the like, which are no pages and may be costly to make
_MONTHS = 150  # a calendar's months lead to all its events, so they get most of its share
_OTHER_DATES = 35

# A wide tree of bare pages may be a real site, so in these chains a page costs the length of its streak. A straight
# chain then ends after about 300 pages, or 1,400 if each shows its own number, and a tree may be far larger.
_PLAIN_STEPS = 50_000
_NUMBERED_STEPS = 1_000_000

_SEVERAL = 3
_DOUBT = 0.05  # from this debt on, a shape's links wait until the other pages are done
_CLEAR_SIGN = 1 / 8  # a shape whose pages cost this much needs fewer samples
_ONE_SAMPLE_IN = 8
CARRIED_DEBT = 0.5  # the most that a shape starts the next run with, since the site may have changed
LARGEST_WAVE = 5_000
_LARGEST_WAVE_OF_FACETS = 30


class Miss(Enum):
    """Why a page did not pay."""

    DISOWNED = auto()  # it is noindex, a copy or an error
    FILE = auto()
    STALE = auto()  # nothing in it is new
    NUMBERED = auto()  # nothing in it is new but what it repeats of its URL


class Unpaid(Struct, kw_only=True):
    """A page that did not pay."""

    miss: Miss
    url: Parts
    trail: Trail
    is_view: bool  # it only shows its source in another way
    is_nofollow: bool
    leads_on: bool  # it has links that are new to the run
    streak: int  # how many pages in a row, up to this one, brought nothing new


def cost(page: Unpaid, tally: ShapeTally) -> float:
    """What a page adds to its shape's debt."""
    url = page.url
    kind = page.trail.kind
    may_be_archive = kind is Kind.CHAIN and not url.is_dated and not page.is_view
    if may_be_archive and page.miss is Miss.NUMBERED:
        return page.streak / _NUMBERED_STEPS
    if may_be_archive and not url.pairs:
        return page.streak / _PLAIN_STEPS if page.leads_on else 0

    if page.miss is Miss.FILE:
        pages = _FILES
    elif page.is_view and not tally.has_paid:
        pages = _VIEWS // 2 if page.miss is Miss.DISOWNED else _VIEWS
    elif url.is_dated and kind is not Kind.FACET and tally.real < _SEVERAL:
        pages = _MONTHS if url.is_month else _OTHER_DATES
    elif url.is_compound and kind is Kind.REPEAT:
        pages = _VIEWS
    else:
        pages = _USUAL

    if page.is_nofollow:
        pages //= 2
    if kind is Kind.VIEW and len(url.variables) <= 1:  # such views may be real for only a few of their sources
        pages *= 1 + min(tally.real, 2)
    return 1 / pages


def may_go_now(url: Parts, trail: Trail, tally: ShapeTally) -> bool:
    """Whether a link is fetched in its turn. Otherwise it waits until the crawl has nothing else to do."""
    if trail.is_released:
        return True

    is_trusted = tally.debt < _DOUBT
    match trail.kind:
        case Kind.NAMED:
            return is_trusted or names_real_pages(url, trail, tally) or url.is_dated or not url.pairs
        case Kind.VIEW if not url.pairs:
            return is_trusted or tally.real > 0
        case Kind.CHAIN if not url.is_dated:
            return is_trusted if url.pairs else not tally.is_spent
        case Kind.REPEAT:
            return is_trusted
        case Kind.FACET:
            return is_trusted and tally.mostly_pays
        case _:
            return is_trusted and tally.has_paid


def names_real_pages(url: Parts, trail: Trail, tally: ShapeTally) -> bool:
    """Whether a link names a page, as `/item?id=7` does, and enough such pages were real to fetch them all."""
    return trail.kind is Kind.NAMED and tally.real > (tally.fetched // 10 if url.is_compound else 0)


def wave_size(tally: ShapeTally, trail: Trail) -> int:
    """How many waiting links to fetch next, for a shape that is not spent. The waves of a new shape double."""
    if tally.mostly_pays:
        return min(tally.real, LARGEST_WAVE)
    largest = _LARGEST_WAVE_OF_FACETS if trail.kind is Kind.FACET else LARGEST_WAVE
    pages_left = round((1 - tally.debt) / tally.cost) if tally.cost else largest
    return max(1, min(tally.fetched, pages_left, largest))


def samples_in_all(url: Parts, trail: Trail, tally: ShapeTally, waiting: int) -> int:
    """How many samples a spent shape gets. That is about one for each doubling of the links that wait.

    A catalogue gets a fixed share, since most of its items may be withdrawn and the rest real.
    """
    doublings = waiting.bit_length()
    if tally.cost >= _CLEAR_SIGN:
        return (doublings + 1) // 2
    if tally.is_parameter:
        return 3 * doublings
    if trail.kind is not Kind.NAMED:
        return doublings
    may_be_catalogue = not (trail.is_nofollow or trail.via or url.is_compound)
    return max(3 * doublings, waiting // _ONE_SAMPLE_IN if may_be_catalogue else 0)


def next_wave(waiting: list[Request], size: int) -> list[Request]:
    """Choose a wave: half in order, so that no gaps are left near the start, and half spread over all the links."""
    in_order = sorted(waiting, key=lambda link: (link.depth, _names(link), link.url))
    first_half = (size + 1) // 2
    return in_order[:first_half] + spread(in_order[first_half:], size - first_half)


def spread(waiting: list[Request], size: int) -> list[Request]:
    """Choose links as if at random, but alike in every run, and from as many patterns as there are."""
    by_pattern = defaultdict(list)
    for link in sorted(waiting, key=_scrambled):
        by_pattern[parts_of(link.url).pattern].append(link)
    in_turns = chain.from_iterable(zip_longest(*by_pattern.values()))
    return [link for link in in_turns if link][:size]


def parameter_samples(waiting: list[Request], size: int) -> list[Request]:
    """Choose links that test a parameter. Half are of pages that offer a choice, as one with two variants does."""
    by_offer = defaultdict(list)
    for link in waiting:
        by_offer[decode_trail(link.trail or "").source, parts_of(link.url).path].append(link)
    offers = sorted((links for links in by_offer.values() if len(links) > 1), key=lambda links: _scrambled(links[0]))
    choices = [link for links in offers for link in links[:2]][: max(2, size // 2)]  # one of two may be the default
    chosen = {link.url for link in choices}
    return choices + spread([link for link in waiting if link.url not in chosen], max(0, size - len(choices)))


def _names(link: Request) -> list[str]:
    return sorted(name for name, _ in parts_of(link.url).pairs)


def _scrambled(link: Request) -> tuple[int, str]:
    return zlib.crc32(link.url.split("/", 3)[3].encode()), link.url
