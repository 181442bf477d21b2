"""Whether a page that answered 200 is a real page. Every report that lists or judges pages asks here."""

from collections import Counter
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.sameness import message_key, message_title
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import host_of, identity
from sitecomb.reports.copies import Copies
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView
from sitecomb.store.not_found import not_found_pages
from sitecomb.store.values import Row

_NEARLY_ALL = 0.95


class LeftOut(StrEnum):
    """Why a URL is not a real page, or is not in the sitemap."""

    REDIRECT = "redirect"
    ERROR_STATUS = "error-status"
    FAILED = "failed"
    NOINDEX = "noindex"
    NOT_CANONICAL = "not-canonical"
    DUPLICATE = "duplicate"
    SOFT_404 = "soft-404"
    NOTHING_NEW = "nothing-new"
    DOCUMENT = "document"
    NOT_A_PAGE = "not-a-page"
    OTHER_SITE = "other-site"
    ROBOTS = "robots"
    FILTERED = "filtered"
    NOT_FETCHED = "not-fetched"
    URL_TOO_LONG = "url-too-long"


class Objection(Struct):
    """Why a URL is left out, as a code and in words."""

    reason: LeftOut
    detail: str
    instead: str | None = None  # the URL that stands for this one


class RealPages:
    """Judges the pages of one run. With `all_pages`, every page is real.

    What is `published` for search engines also obeys a `noindex` that the whole site shares.
    """

    def __init__(self, view: RunView, all_pages: bool = False, published: bool = False) -> None:
        self.copies = Copies(view)
        self._view = view
        self._takes_all = all_pages
        self._is_published = published

    def objection(self, row: Row) -> Objection | None:
        """Why a page is not real. None if it is real, or did not answer 200."""
        record = self._view.record(row)
        if self._takes_all or record is None or record.status != 200:
            return None

        url = row.request.url
        if record.refresh:
            return Objection(LeftOut.REDIRECT, f"it redirects to {record.refresh}", record.refresh)
        if record.noindex and (self._is_published or not self.shares_noindex(url)):
            return Objection(LeftOut.NOINDEX, "it asks not to be indexed")
        if row.id in self._soft_404s:
            return Objection(LeftOut.SOFT_404, "it answers 200, and says what the site says of a missing page")
        if original := self.copies.fetched_original(url, record):
            return Objection(LeftOut.NOT_CANONICAL, original.evidence, original.url)
        if original := self.copies.undeclared_original(row, record):
            return Objection(LeftOut.DUPLICATE, original.evidence, original.url)
        # Which samples of a skipped shape were fetched is chance, and must not show in a report.
        if record.unpaid_shape in self._view.skipped_shapes and not row.request.sitemap_entry:
            return Objection(LeftOut.NOTHING_NEW, f"it brings nothing new, like the other {record.unpaid_shape}")
        return None

    def shares_noindex(self, url: str) -> bool:
        """Whether the URL's whole site is `noindex`, as a staging site is. That says nothing of any one page."""
        return host_of(url) in self._noindex_hosts

    @cached_property
    def _noindex_hosts(self) -> set[str]:
        """The hosts whose first page is `noindex`, as are nearly all the others."""
        begins_with_noindex: dict[str, bool] = {}
        pages = Counter[str]()
        marked = Counter[str]()
        for row, record in self._view.html_pages():
            if record.refresh:
                continue
            host = host_of(row.request.url)
            begins_with_noindex.setdefault(host, record.noindex)
            pages[host] += 1
            marked[host] += record.noindex
        return {host for host in pages if begins_with_noindex[host] and marked[host] >= _NEARLY_ALL * pages[host]}

    @cached_property
    def _soft_404s(self) -> set[int]:
        """The ids of the pages that say what their host said when it was asked for a page that cannot exist."""
        view = self._view
        probes = not_found_pages(view.store, view.run.id)
        answers = {host: page for host, page in probes.items() if page.key != NO_CONTENT}
        if not answers:
            return set()

        def is_suspect(row: Row, record: PageRecord) -> bool:
            answer = answers.get(host_of(row.request.url))
            if answer is None or identity(row.request.url) in view.start_pages:
                return False
            return answer.title == message_title(record.title, row.request.url)

        suspects = (row for row, record in view.html_pages() if is_suspect(row, record))
        with Parser(view.store) as parser:
            keys = parser.read((row, view.reading(row, {"key": message_key})) for row in suspects)
            return {row.id for row, found in keys if found.get("key") == answers[host_of(row.request.url)].key}
