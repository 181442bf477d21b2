"""Telling an endless space of URLs from a large site."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from sitecomb.formats.content import own_content
from sitecomb.formats.page import Page
from sitecomb.formats.wording import Wording
from sitecomb.model.request import Request
from sitecomb.model.urls import host_of, target_of

log = logging.getLogger("sitecomb")

_MAX_REPEATS = 3

_SHALLOW = 3  # pages this near the start are not examined: no chain is long yet
_SHORTEST_CHAIN = 5
_PATIENCE = 50_000
_NUMBERED_WEIGHT = 0.05
_MAX_FINGERPRINTS = 200_000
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
        if not request.duplicate_streak and not (leads_onward and request.depth >= _SHALLOW):
            return 0
        host, weight = host_of(request.url), self._staleness(request.url, read) if (read := page()) else 0
        if not weight:
            if request.duplicate_streak:
                self._debts[host] = 0
            return 0
        chain = request.duplicate_streak + 1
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
        if len(self._fingerprints) > _MAX_FINGERPRINTS:
            self._fingerprints.clear()
        wording = Wording(" ".join([title or "", text, *(file.partition("?")[0] for file in files)]))
        if not self._has_met((host_of(url), wording.vocabulary)):  # as with nearly every page, which needs no more
            return 0
        undated = wording.undated()
        own = {int(number) + step for number in _NUMBER.findall(target_of(url)) for step in (-1, 0, 1)}
        unnumbered = _NUMBER.sub(lambda number: "#" if int(number[0]) in own else number[0], undated)
        is_same, is_alike = self._has_met(undated), self._has_met((unnumbered,))
        return 1 if is_same else _NUMBERED_WEIGHT if is_alike else 0

    def _has_met(self, what: object) -> bool:
        has_met = (fingerprint := hash(what)) in self._fingerprints
        self._fingerprints.add(fingerprint)
        return has_met
