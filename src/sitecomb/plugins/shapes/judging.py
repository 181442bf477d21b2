"""Whether a fetched page paid, and what that adds to the tallies."""

import zlib
from collections.abc import Callable

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.formats.page import Page
from sitecomb.model.response import DOCUMENT_TYPES, PageRecord
from sitecomb.model.shapes import ShapeTally
from sitecomb.model.urls import identity
from sitecomb.plugins.shapes import patience
from sitecomb.plugins.shapes.novelty import Novelty, Reader, Reading
from sitecomb.plugins.shapes.patience import Miss
from sitecomb.plugins.shapes.patterns import Parts, parts_of
from sitecomb.plugins.shapes.tallies import Tallies
from sitecomb.plugins.shapes.trails import Kind, Trail

_TRUSTED_AFTER = 20  # real pages. From then on, only some of a shape's pages are read
_TRUSTED_SAMPLE = 16
_FEW_WORDS = 20
_FEW_FILTERS = 3


class StartSignals(Struct):
    """What a start page says of itself. The same signal on any other page counts for nothing."""

    noindex: bool = False
    nofollow: bool = False
    has_other_canonical: bool = False

    @classmethod
    def of(cls, url: str, record: PageRecord) -> "StartSignals":
        """The signals of a page."""
        has_other_canonical = bool(record.canonical) and identity(record.canonical or "") != identity(url)
        return cls(bool(record.noindex), bool(record.nofollow), has_other_canonical)

    def __or__(self, other: "StartSignals") -> "StartSignals":
        return StartSignals(
            self.noindex or other.noindex,
            self.nofollow or other.nofollow,
            self.has_other_canonical or other.has_other_canonical,
        )


class Judge:
    """Judges pages, and keeps the tallies of their shapes. `stored_page` gives a page that the run has fetched."""

    def __init__(self, tallies: Tallies, stored_page: Callable[[str], Page | None]) -> None:
        self.start = StartSignals()
        self._tallies = tallies
        self._stored_page = stored_page
        self._reader = Reader()

    def judge(self, exchange: Exchange, record: PageRecord, trail: Trail) -> bool:
        """Tally a page that has answered, and return whether it paid."""
        request = exchange.request
        url = parts_of(request.redirects[0] if request.redirects else request.url)
        if not url.pairs and trail.kind is Kind.VIEW:  # only noindex counts against a URL with no query
            miss = Miss.DISOWNED if record.noindex and not self.start.noindex else None
        else:
            miss = self._declared_miss(request.url, record)
            if miss is None and not self._is_trusted(url, trail, request.duplicate_streak):
                page = exchange.html_page()
                if page:
                    return self._judge_content(exchange, page, record, trail)

        if miss and self._is_noindex_pagination(exchange, record, trail):
            self._tallies.add(trail.shape, ShapeTally(fetched=1))
        elif miss:
            self._charge(miss, url, record, trail)
        else:
            self._pay(trail)
        return miss is None

    def note_redirect(self, url: str, record: PageRecord, trail: Trail) -> None:
        """Tally a redirect. Its target is judged in its place, unless others of the shape have led there too."""
        if self._reader.is_first((trail.shape, "redirect", record.location or ""), url):
            self._tallies.add(trail.shape, ShapeTally(fetched=1))
        else:
            self._charge(Miss.DISOWNED, parts_of(url), record, trail)

    def _declared_miss(self, url: str, record: PageRecord) -> Miss | None:
        if record.status != 200:
            return Miss.DISOWNED
        if not record.is_html:
            return None if (record.content_type or "").startswith(DOCUMENT_TYPES) else Miss.FILE

        own = StartSignals.of(url, record)
        if own.noindex and not self.start.noindex:
            return Miss.DISOWNED
        return Miss.DISOWNED if own.has_other_canonical and not self.start.has_other_canonical else None

    def _is_noindex_pagination(self, exchange: Exchange, record: PageRecord, trail: Trail) -> bool:
        """Such a page costs nothing while it lists further pages, since the next may lead to a new one."""
        page = exchange.html_page() if trail.kind is Kind.CHAIN and record.status == 200 else None
        return page is not None and self._lists_more(exchange, page, trail)

    def _lists_more(self, exchange: Exchange, page: Page, trail: Trail) -> bool:
        """Whether the page lists pages that the run had already, and that no other page of its shape has listed."""
        url = parts_of(page.url)
        new = {link.request.url for link in exchange.outcome.new_requests}
        neighbours = (url.pattern, parts_of(trail.source).pattern)
        known = (parts_of(link) for link in page.urls if link not in new and link.startswith(url.origin))
        listed = [link.url for link in known if link.pattern not in neighbours and not link.is_dated]
        return self._reader.lists_more(url.url, trail.shape, listed)

    def _is_trusted(self, url: Parts, trail: Trail, streak: int) -> bool:
        """Whether a page is taken to pay without being read, since its shape has paid so often."""
        tally = self._tallies[trail.shape]
        if tally.real < _TRUSTED_AFTER or tally.debt or streak or url.is_dated or len(url.variables) > 1:
            return False
        return zlib.crc32(url.url.encode()) % _TRUSTED_SAMPLE != 0

    def _judge_content(self, exchange: Exchange, page: Page, record: PageRecord, trail: Trail) -> bool:
        url = parts_of(page.url)
        source = self._read_source(trail)
        is_filtered_list = trail.kind is Kind.FACET and _offers_more_filters(url, page)
        reading = self._reader.read(page)

        is_slight = reading.new_words < _FEW_WORDS
        is_first_of_shape = self._reader.is_first((trail.shape,), url.url)
        may_be_list = trail.kind in (Kind.NAMED, Kind.CHAIN) and (
            is_first_of_shape or reading.novelty < Novelty.CONTENT
        )
        if may_be_list and not url.is_compound and self._lists_more(exchange, page, trail) and not is_first_of_shape:
            reading.novelty = Novelty.LINKS
        if is_first_of_shape and is_slight and (trail.is_echo or url.is_dated or trail.kind is Kind.CHAIN):
            # What is new may be only the wording that all pages of the shape share.
            self._tallies.add(trail.shape, ShapeTally(fetched=1))
            record.unpaid_shape = trail.shape
            return False
        if reading.novelty >= _least_that_pays(url, trail, bool(exchange.outcome.new_requests)) and not (
            is_filtered_list and is_slight
        ):
            self._pay(trail)
            return reading.novelty >= Novelty.LINKS

        if reading.novelty is Novelty.NONE and source and source.digest == reading.digest:
            miss = Miss.DISOWNED
        else:
            miss = Miss.NUMBERED if reading.novelty is Novelty.ECHOES else Miss.STALE
        self._charge(miss, url, record, trail)
        record.unpaid_shape = trail.shape
        return False

    def _read_source(self, trail: Trail) -> Reading | None:
        """Read the page that a view is of, which may not have been read, or only by another worker."""
        source = self._stored_page(trail.source) if trail.is_echo else None
        return self._reader.read(source) if source else None

    def _pay(self, trail: Trail) -> None:
        self._tallies.add(trail.shape, ShapeTally(fetched=1, real=1))
        for shape in trail.via:
            if shape != trail.shape:
                self._tallies.add(shape, ShapeTally(led=1))

    def _charge(self, miss: Miss, url: Parts, record: PageRecord, trail: Trail) -> None:
        is_nofollow = trail.is_nofollow or (bool(record.nofollow) and not self.start.nofollow)
        # Many links from one page are a list of things, and not views of that page.
        is_first_from_source = self._reader.is_first((trail.shape, trail.source), url.url)
        is_view = trail.is_echo and trail.kind is not Kind.FACET
        is_view = is_view and (is_first_from_source or (is_nofollow and trail.kind is Kind.VIEW))
        is_view = is_view or url.repeats_a_pair
        cost = patience.cost(miss, url, trail, self._tallies[trail.shape], is_view=is_view, is_nofollow=is_nofollow)
        self._tallies.add(trail.shape, ShapeTally(fetched=1, debt=cost, cost=cost))


def _least_that_pays(url: Parts, trail: Trail, leads_on: bool) -> Novelty:
    """A page that a link names need only differ from the others. A view or a facet must have content of its own."""
    if trail.kind in (Kind.VIEW, Kind.FACET) or (url.is_compound and leads_on):
        return Novelty.CONTENT
    if trail.kind is Kind.CHAIN or url.is_dated:
        return Novelty.LINKS
    if trail.kind is Kind.REPEAT:
        return Novelty.ECHOES
    return Novelty.DATES


def _offers_more_filters(url: Parts, page: Page) -> bool:
    own = set(url.pairs)
    further = (parts_of(link) for link in page.urls if link.startswith(f"{url.origin}{url.path}?"))
    return sum(own < set(link.pairs) for link in further) >= _FEW_FILTERS
