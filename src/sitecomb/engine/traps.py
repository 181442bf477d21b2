"""Telling an endless space of URLs from a large site."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from sitecomb.formats.content import own_content
from sitecomb.formats.page import Page
from sitecomb.model.request import Request
from sitecomb.model.urls import host_of, target_of

log = logging.getLogger("sitecomb")

_MAX_REPEATS = 3

_SHALLOW = 3  # pages this near the start are not examined: no chain is long yet
_SHORTEST_CHAIN = 5
_PATIENCE = 50_000
_NUMBERED_WEIGHT = 0.05
_MAX_FINGERPRINTS = 200_000

_MONTHS = (
    "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|january|february|march|april|june|july|august|september"
    "|october|november|december|januar|februar|märz|mai|juni|juli|oktober|dezember|janvier|février|mars|avril"
    "|juin|juillet|août|septembre|octobre|novembre|décembre|enero|febrero|marzo|abril|mayo|junio|julio|agosto"
    "|septiembre|octubre|noviembre|diciembre"
)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = rf"""(?ix)\b(?:
        \d{{4,5}}[-/]\d\d?(?:[-/]\d\d?)?(?!\d) | \d{{4}}\.\d\d?\.\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{2,5}}
      | \d\d?[-/]\d{{4}}\b | \d{{4}}年(?:\d\d?月)?(?:\d\d?日)?
      | (?:{_DAY}\ (?:de\ )?)?(?:{_MONTHS})\b\.?(?:\ {_DAY}\b)?(?:,?\ (?:de\ )?\d{{1,5}}\b)?
      | (?:mon|tues|wednes|thurs|fri|satur|sun)day\b
      | (?:\d\d?\s++){{27,}}\d\d?\b
    ) | (?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"""
_NUMBER = re.compile(r"\d{1,18}")


def repeats_a_segment(url: str) -> bool:
    """A relative link on a catch-all route makes `/a/x/x/x/x/`, and so on for ever."""
    if url.count("/") < _MAX_REPEATS + 3:
        return False
    segments = target_of(url).partition("?")[0].removesuffix("/").split("/")[1:]
    if len(segments) - len(set(segments)) < _MAX_REPEATS:
        return False
    return max(Counter(segments).values()) > _MAX_REPEATS


class ChainWatch:
    """Ends chains of pages that lead onward but bring no new text, such as an empty calendar.

    Each such page costs its host the length of its chain so far, so a chain that branches ends sooner
    than one that does not. New text at the end of any chain shows that chains pay, and clears the debt.
    """

    def __init__(self) -> None:
        self._fingerprints: set[int] = set()
        self._warned: set[str] = set()
        self._debts: defaultdict[str, float] = defaultdict(float)

    def chain_after(self, request: Request, page: Callable[[], Page | None], leads_onward: bool) -> int | None:
        """How many barren pages in a row end with this one, or None if its links are not to be followed."""
        if not request.barren and not (leads_onward and request.depth >= _SHALLOW):
            return 0
        host, weight = host_of(request.url), self._staleness(request.url, read) if (read := page()) else 0
        if not weight:
            if request.barren:
                self._debts[host] = 0
            return 0
        chain = request.barren + 1
        if leads_onward:
            self._debts[host] += chain * weight
        if chain < _SHORTEST_CHAIN or self._debts[host] <= _PATIENCE:
            return chain
        if leads_onward and host not in self._warned:
            self._warned.add(host)
            log.warning(
                "Not following the links of %s: it ends a long chain of pages with no new text, like an empty "
                "calendar. Pages that a sitemap lists, or that you name, are always fetched.",
                request.url,
            )
        return None

    def _staleness(self, url: str, page: Page) -> float:
        """1 if only its dates are new, 0 if more is, and a little if that is just its own number."""
        title, (text, files) = page.title, own_content(page.take_tree())
        text = f"{title} {text}"
        undated = re.sub(_DATE, "#", " ".join([*text.split(), *(file.partition("?")[0] for file in files)]))
        own = {int(number) + step for number in _NUMBER.findall(target_of(url)) for step in (-1, 0, 1)}
        unnumbered = _NUMBER.sub(lambda number: "#" if int(number[0]) in own else number[0], undated)
        exact, loose = hash(undated), hash(unnumbered)
        weight = 1 if exact in self._fingerprints else _NUMBERED_WEIGHT if loose in self._fingerprints else 0
        if len(self._fingerprints) > _MAX_FINGERPRINTS:
            self._fingerprints.clear()
        self._fingerprints.update((exact, loose))
        return weight
