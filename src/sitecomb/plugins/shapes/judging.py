"""Whether a fetched page paid, and what that adds to the tallies."""

import zlib
from collections.abc import Set
from functools import lru_cache

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.formats.page import Page
from sitecomb.formats.scripts import script_signs
from sitecomb.model.response import DOCUMENT_TYPES, PageRecord
from sitecomb.model.shapes import ShapeTally
from sitecomb.model.urls import resolve
from sitecomb.plugins.shapes import patience
from sitecomb.plugins.shapes.fetched import FetchedPages
from sitecomb.plugins.shapes.memory import Memory
from sitecomb.plugins.shapes.novelty import Novelty, Reader
from sitecomb.plugins.shapes.patience import Miss, Unpaid
from sitecomb.plugins.shapes.patterns import Parts, parts_of
from sitecomb.plugins.shapes.signals import Signals
from sitecomb.plugins.shapes.tallies import Tallies
from sitecomb.plugins.shapes.trails import Kind, Trail

_TRUSTED_AFTER = 20  # real pages. From then on, only some of a shape's pages are read
_TRUSTED_SAMPLE = 16
_FEW_WORDS = 20
_FEW_FILTERS = 3


class _Visit(Struct):
    """A page that has answered."""

    exchange: Exchange
    record: PageRecord
    trail: Trail
    url: Parts  # of the link, before any redirect

    @property
    def leads_on(self) -> bool:
        return any(not link.reason for link in self.exchange.outcome.new_requests)


class Judge:
    """Judges pages, and keeps the tallies of their shapes."""

    def __init__(self, tallies: Tallies, signals: Signals, fetched: FetchedPages) -> None:
        self._tallies = tallies
        self._signals = signals
        self._fetched = fetched
        self._reader = Reader()
        self._seen = Memory()
        self._read_stored = lru_cache(maxsize=1024)(self._read_from_store)

    def judge(self, exchange: Exchange, record: PageRecord, trail: Trail) -> bool:
        """Tally a page that has answered, and return whether it brought anything new."""
        request = exchange.request
        visit = _Visit(exchange, record, trail, parts_of(request.redirects[0] if request.redirects else request.url))
        if record.location:
            self._judge_redirect(visit, record.location)
            return False

        # Only noindex counts against a view that has no query.
        is_plain_view = trail.kind is Kind.VIEW and not visit.url.pairs
        miss = None if is_plain_view and not self._signals.is_noindex(record) else self._declared_miss(visit)
        if miss and self._belies_canonical_link(visit):
            self._pay(trail)
            return True
        if miss:
            self._judge_declared(visit, miss)
            return False

        page = None if is_plain_view or self._is_trusted(visit) else exchange.html_page()
        if page:
            return self._judge_content(visit, page)
        self._pay(trail)
        return True

    def _judge_redirect(self, visit: _Visit, target: str) -> None:
        """The target is judged in the redirect's place, unless others of the shape have led there too."""
        if self._seen.is_first((visit.trail.shape, "redirect", target), visit.url.url):
            self._count(visit.trail)
        else:
            self._charge(visit, Miss.DISOWNED)

    def _declared_miss(self, visit: _Visit) -> Miss | None:
        record = visit.record
        if record.status != 200:
            return Miss.DISOWNED
        if not record.is_html:
            return None if (record.content_type or "").startswith(DOCUMENT_TYPES) else Miss.FILE
        is_copy = self._signals.is_declared_copy(visit.exchange.request.url, record)
        return Miss.DISOWNED if is_copy or self._signals.is_noindex(record) else None

    def _belies_canonical_link(self, visit: _Visit) -> bool:
        """Whether a named page has text that its source and its canonical page lack. Templates often err."""
        record = visit.record
        may_be_real = visit.trail.kind in (Kind.NAMED, Kind.CHAIN) and not visit.trail.is_nofollow
        if not (may_be_real and record.canonical and record.status == 200) or self._signals.is_noindex(record):
            return False
        original = resolve(record.canonical)
        page = visit.exchange.html_page()
        if not (original and page):
            return False

        # Where the run lacks the original, the first page that names it stands in for it.
        is_first_to_name_it = self._seen.is_first(("canonical", original), visit.url.url)
        is_original_known = self._read_stored(original) is not None or not is_first_to_name_it
        self._read_stored(visit.trail.source)
        return self._reader.read(page).new_words >= _FEW_WORDS and is_original_known

    def _judge_declared(self, visit: _Visit, miss: Miss) -> None:
        """Pagination that is noindex costs nothing while it lists further pages, since the next may list a new one."""
        is_in_a_series = visit.trail.kind is Kind.CHAIN or (visit.trail.kind is Kind.NAMED and visit.url.paging)
        may_be_pagination = is_in_a_series and visit.record.status == 200
        page = visit.exchange.html_page() if may_be_pagination else None
        if page and self._lists_more(visit, page):
            self._count(visit.trail)
        else:
            self._charge(visit, miss)

    def _is_trusted(self, visit: _Visit) -> bool:
        """Whether a page is taken to pay without being read, since its shape has paid so often."""
        url = visit.url
        tally = self._tallies[visit.trail.shape]
        may_be_copy = visit.trail.kind is Kind.REPEAT or url.is_dated or len(url.variables) > 1
        if may_be_copy or tally.debt or visit.exchange.request.duplicate_streak or tally.real < _TRUSTED_AFTER:
            return False
        return zlib.crc32(url.url.encode()) % _TRUSTED_SAMPLE != 0

    def _judge_content(self, visit: _Visit, page: Page) -> bool:
        trail = visit.trail
        source_digest = self._read_stored(trail.source) if trail.is_echo else None
        reading = self._reader.read(page)
        is_slight = reading.new_words < _FEW_WORDS
        is_first_of_shape = self._seen.is_first(trail.shape, visit.url.url)

        novelty = reading.novelty
        if novelty < Novelty.LINKS or is_first_of_shape:
            lists_more = trail.kind in (Kind.NAMED, Kind.CHAIN) and self._lists_more(visit, page)
            novelty = Novelty.LINKS if lists_more and not is_first_of_shape else novelty
        if is_slight and trail.kind is Kind.FACET and _offers_more_filters(visit.url, page):
            novelty = min(novelty, Novelty.LINKS)  # its new words are the filters' names, or a count of results

        may_be_template = is_first_of_shape and is_slight and (trail.kind is not Kind.NAMED or visit.url.is_dated)
        if may_be_template:  # what is new may be only the wording that all pages of the shape share
            self._count(trail)
        elif novelty >= _least_that_pays(visit):
            self._pay_for(novelty, visit)
            return novelty >= Novelty.LINKS
        elif self._is_shell(visit, page, reading.digest):
            self._pay(trail)
            return False
        elif reading.digest == source_digest:
            self._charge(visit, Miss.DISOWNED)
        else:
            self._charge(visit, Miss.NUMBERED if novelty is Novelty.ECHOES else Miss.STALE)

        may_be_real = trail.kind is Kind.NAMED or (trail.kind is Kind.CHAIN and novelty >= Novelty.ECHOES)
        if visit.url.is_dated or not may_be_real:
            visit.record.unpaid_shape = trail.shape
        return False

    def _lists_more(self, visit: _Visit, page: Page, besides: Set[str] = frozenset()) -> bool:
        """Whether the page lists pages that the run had already, and that no other page of its shape has listed."""
        url = visit.url
        if url.is_compound:  # its links vary as much as its own URL does
            return False
        unlisted = besides | {link.request.url for link in visit.exchange.outcome.new_requests}
        known = (parts_of(link) for link in page.urls if link not in unlisted and link.startswith(f"{url.origin}/"))
        neighbours = (url.pattern, parts_of(visit.trail.source).pattern)
        listed = [
            (visit.trail.shape, link.url) for link in known if link.pattern not in neighbours and not link.is_dated
        ]
        return self._seen.count_first(listed, url.url) >= 2  # just one may be only the way back

    def _is_shell(self, visit: _Visit, page: Page, digest: int) -> bool:
        """Whether the page is the start page again, for its scripts to fill. What it will show is not known."""
        start = self._signals.start_url
        if visit.leads_on or start is None or digest != self._read_stored(start):
            return False
        return script_signs(page) is not None

    def _read_from_store(self, url: str) -> int | None:
        """Read a page that may not have been read, or only by another worker. Returns its digest."""
        page = self._fetched.page(url)
        return self._reader.read(page).digest if page else None

    def _count(self, trail: Trail) -> None:
        self._tallies.add(trail.shape, ShapeTally(fetched=1))

    def _pay_for(self, novelty: Novelty, visit: _Visit) -> None:
        """The less is new in a page, the less it proves."""
        trail = visit.trail
        may_multiply = visit.url.is_compound or trail.kind is Kind.REPEAT
        if novelty is Novelty.DATES or (may_multiply and novelty < Novelty.CONTENT):
            self._tallies.add(trail.shape, ShapeTally(fetched=1, led=1))  # this only clears the debt
        else:
            # "Day 3 of month 7" must not vouch for month 7, or such a calendar would never end.
            self._pay(trail, is_find=novelty >= Novelty.LINKS or not trail.is_echo)

    def _pay(self, trail: Trail, is_find: bool = True) -> None:
        """Tally a real page. If it is a find, the shapes that led to it have paid too."""
        self._tallies.add(trail.shape, ShapeTally(fetched=1, real=1))
        for shape in trail.via if is_find else ():
            if shape != trail.shape:
                self._tallies.add(shape, ShapeTally(led=1))

    def _charge(self, visit: _Visit, miss: Miss) -> None:
        trail = visit.trail
        is_nofollow = trail.is_nofollow or self._signals.is_nofollow(visit.record)
        page = Unpaid(
            miss=miss,
            url=visit.url,
            trail=trail,
            is_view=visit.url.repeats_a_pair or self._is_view(visit, is_nofollow),
            is_nofollow=is_nofollow,
            leads_on=visit.leads_on,
            streak=visit.exchange.request.duplicate_streak + 1,
        )
        cost = patience.cost(page, self._tallies[trail.shape])
        self._tallies.add(trail.shape, ShapeTally(fetched=1, debt=cost, cost=cost))

    def _is_view(self, visit: _Visit, is_nofollow: bool) -> bool:
        """Whether the page only shows its source in another way."""
        trail = visit.trail
        if not trail.is_echo or trail.kind is Kind.FACET:
            return False
        if is_nofollow and trail.kind is Kind.VIEW:
            return True
        if not self._seen.is_first((trail.shape, trail.source), visit.url.url):  # its source may list such things
            return False

        # A filter may bring up pages that its source does not list, and sooner or later one that nothing else does.
        page = visit.exchange.html_page() if visit.url.pairs and not is_nofollow else None
        return page is None or not self._lists_more(visit, page, besides=set(self._fetched.links(trail.source)))


def _least_that_pays(visit: _Visit) -> Novelty:
    """A page that a link names need only differ from the others. A view or a facet must have content of its own."""
    kind = visit.trail.kind
    may_multiply = visit.leads_on and (kind is Kind.REPEAT or visit.url.is_compound)
    if kind in (Kind.VIEW, Kind.FACET) or may_multiply:
        return Novelty.CONTENT
    if visit.url.is_dated or (kind is Kind.CHAIN and visit.leads_on):
        return Novelty.LINKS
    is_part_of_stale_page = visit.trail.is_echo and visit.trail.via
    return Novelty.DATES if kind is Kind.NAMED and not is_part_of_stale_page else Novelty.ECHOES


def _offers_more_filters(url: Parts, page: Page) -> bool:
    further = (parts_of(link) for link in page.urls if link.startswith(f"{url.origin}{url.path}?"))
    return sum(url.filters < link.filters for link in further) >= _FEW_FILTERS
