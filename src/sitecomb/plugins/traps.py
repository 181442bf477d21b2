"""Telling an endless space of URLs from a large site."""

import logging
import re
from collections import Counter, defaultdict

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plugin import Plugin
from sitecomb.formats.content import Wording, own_content
from sitecomb.formats.page import Page
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest
from sitecomb.model.urls import host_of, target_of

log = logging.getLogger("sitecomb")

_MOST_REPEATS = 3
_SHALLOW = 3  # pages this near the start are not examined: no streak is long yet
_SHORTEST_STREAK = 5
_PATIENCE = 50_000
_NUMBERED_WEIGHT = 0.05
_MOST_FINGERPRINTS = 200_000
_NUMBER = re.compile(r"\d{1,18}")


class Traps(Plugin):
    """Ends paths that repeat themselves, and streaks of pages that lead on with no new text, like an empty calendar.

    Each such page costs its host the length of its streak so far, so a streak that branches ends sooner than one that
    does not. New text at the end of any streak shows that streaks pay, and clears the host's debt.
    """

    def __init__(self, link_filter: LinkFilter) -> None:
        self._link_filter = link_filter
        self._fingerprints: set[int] = set()
        self._warned_hosts: set[str] = set()
        self._debts: defaultdict[str, float] = defaultdict(float)

    def filter_links(self, exchange: Exchange, links: list[NewRequest]) -> None:
        """Skip the links that lead deeper into a trap."""
        onward = []
        for link in links:
            if link.reason:
                continue
            if _repeats_a_segment(link.request.url) and not self._link_filter.is_wanted(link.request.url):
                link.reason = Reason.REPEATING_PATH
            else:
                onward.append(link)

        streak = self._streak_after(exchange, bool(onward))
        for link in onward:
            if streak is None:
                link.reason = Reason.NO_NEW_TEXT
                link.detail = f"linked from {exchange.request.url}"
            else:
                link.request.duplicate_streak = streak

    def _streak_after(self, exchange: Exchange, leads_onward: bool) -> int | None:
        """How many pages with no new text end with this one. None if its links are not to be followed."""
        request = exchange.request
        may_begin_streak = leads_onward and request.depth >= _SHALLOW
        if not request.duplicate_streak and not may_begin_streak:
            return 0
        host = host_of(request.url)
        page = exchange.html_page()
        weight = self._staleness(request.url, page) if page else 0
        if not weight:
            if request.duplicate_streak:
                self._debts[host] = 0
            return 0

        streak = request.duplicate_streak + 1
        if leads_onward:
            self._debts[host] += streak * weight
        if streak < _SHORTEST_STREAK or self._debts[host] <= _PATIENCE:
            return streak
        if leads_onward and host not in self._warned_hosts:
            self._warned_hosts.add(host)
            log.warning(
                "Not following the links of %s: it ends a long chain of pages with no new text, like an empty "
                "calendar. Pages that a sitemap lists, or that you name, are always fetched.",
                request.url,
            )
        return None

    def _staleness(self, url: str, page: Page) -> float:
        """Score a page: 1 if only its dates are new, a little if only its own number is new too, and otherwise 0."""
        title = page.title or ""
        text, files = own_content(page.take_tree())
        if len(self._fingerprints) > _MOST_FINGERPRINTS:
            self._fingerprints.clear()
        wording = Wording(" ".join([title, text, *(file.partition("?")[0] for file in files)]))
        has_known_words = self._check_and_remember((host_of(url), wording.vocabulary))
        if not has_known_words:  # nearly every page ends here
            return 0

        undated = wording.undated()
        own_numbers = {int(number) + step for number in _NUMBER.findall(target_of(url)) for step in (-1, 0, 1)}
        unnumbered = _NUMBER.sub(lambda number: "#" if int(number[0]) in own_numbers else number[0], undated)
        is_same = self._check_and_remember(undated)
        is_alike = self._check_and_remember((unnumbered,))
        if is_same:
            return 1
        return _NUMBERED_WEIGHT if is_alike else 0

    def _check_and_remember(self, what: object) -> bool:
        """Remember a value, and return whether it had been seen before."""
        fingerprint = hash(what)
        has_met = fingerprint in self._fingerprints
        self._fingerprints.add(fingerprint)
        return has_met


def _repeats_a_segment(url: str) -> bool:
    """Whether a path repeats a segment too often. A relative link on a catch-all route makes `/a/x/x/x/` for ever."""
    if url.count("/") < _MOST_REPEATS + 3:
        return False
    segments = target_of(url).partition("?")[0].removesuffix("/").split("/")[1:]
    if len(segments) - len(set(segments)) < _MOST_REPEATS:
        return False
    return max(Counter(segments).values()) > _MOST_REPEATS
