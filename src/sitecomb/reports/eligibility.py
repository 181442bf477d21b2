"""Which of a run's URLs belong in a sitemap, and why each other does not."""

from sitecomb.formats.sitemap.writer import LONGEST_URL, as_uri
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import DOCUMENT_TYPES, PageRecord
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import hostname_of, identity, origin_of
from sitecomb.reports.real_pages import LeftOut, Objection, RealPages
from sitecomb.reports.view import RunView, is_ok, location_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_FOR_SKIPPED: dict[Reason | None, LeftOut] = {
    Reason.OUT_OF_SCOPE: LeftOut.OTHER_SITE,
    Reason.ROBOTS: LeftOut.ROBOTS,
    Reason.FILTERED: LeftOut.FILTERED,
    Reason.URL_TOO_LONG: LeftOut.URL_TOO_LONG,
    Reason.NOT_A_PAGE: LeftOut.NOT_A_PAGE,
}


class Eligibility:
    """Judges the URLs of one run. A sitemap lists the site's real pages that name no other page as canonical.

    With `documents`, PDFs and office files belong in it too. `all_pages` and `published` are those of `RealPages`.
    """

    def __init__(
        self,
        view: RunView,
        documents: bool = False,
        filters: UrlFilter = UrlFilter(),
        all_pages: bool = False,
        published: bool = True,
    ) -> None:
        self.real_pages = RealPages(view, all_pages, published)
        self._view = view
        self._takes_all = all_pages
        self._takes_documents = documents
        self._filters = [each for each in dict.fromkeys([view.run.job.filters, filters]) if each]
        self.origins = self._find_origins()  # the site's own

    def objection(self, row: Row) -> Objection | None:
        """Why the row does not belong in a sitemap. None if it does belong."""
        url = row.request.url
        record = self._view.record(row)
        if record is None:
            return _objection_to_unanswered(row)
        return self._objection_to_answer(row, record) or self._objection_to_page(row, record) or self.url_objection(url)

    def url_objection(self, url: str) -> Objection | None:
        """Why a URL does not belong in a sitemap, whatever it answers."""
        if not self.is_own(url):
            return Objection(LeftOut.OTHER_SITE, f"the site is {', '.join(sorted(self.origins)[:3])}")
        for filters in self._filters:
            if objection := filters.objection(identity(url)):
                return Objection(LeftOut.FILTERED, objection)
        may_be_too_long = len(url) * 3 >= LONGEST_URL  # escaping makes three characters of one
        if may_be_too_long and len(as_uri(identity(url))) >= LONGEST_URL:
            return Objection(LeftOut.URL_TOO_LONG, f"a sitemap's URLs must be under {LONGEST_URL:,} characters")
        return None

    def is_own(self, url: str) -> bool:
        """Whether the URL is on the site that the sitemap is for."""
        if origin_of(url) in self.origins:
            return True
        # Under the scope same-domain, other subdomains belong to the site too, but its http or www twin does not.
        if self._view.run.job.scope is not EnqueueStrategy.SAME_DOMAIN or not self._view.scope.admits(url):
            return False
        return all(_bare_hostname(url) != _bare_hostname(f"{origin}/") for origin in self.origins)

    def _objection_to_answer(self, row: Row, record: PageRecord) -> Objection | None:
        refresh = record.refresh if record.status == 200 else None
        if target := record.location or refresh:
            return Objection(LeftOut.REDIRECT, f"it redirects to {target}", target)
        if record.status != 200:
            return Objection(LeftOut.ERROR_STATUS, cause(row) or f"the server answered {record.status}")
        if not record.is_html:
            if not (record.content_type or "").startswith(DOCUMENT_TYPES):
                return Objection(LeftOut.NOT_A_PAGE, f"it is {record.content_type}")
            if not self._takes_documents:
                return Objection(LeftOut.DOCUMENT, f"it is {record.content_type}")
        return None

    def _objection_to_page(self, row: Row, record: PageRecord) -> Objection | None:
        if self._takes_all:
            return None
        objection = self.real_pages.objection(row)
        if objection and objection.reason is not LeftOut.DUPLICATE:
            return objection

        # Search engines follow a canonical link even to a page that this run does not have.
        if original := self.real_pages.copies.original_of_declared(row.request.url, record):
            return Objection(LeftOut.NOT_CANONICAL, original.evidence, original.url)
        return objection

    def _find_origins(self) -> set[str]:
        """The origins where the start URLs end up, or that their pages name as canonical."""
        view = self._view
        origins = {self._origin_of_start(start) for start in view.starts if not location_of(start)}
        return origins or set(map(origin_of, view.store.runs.scope_roots(view.run.id)))

    def _origin_of_start(self, start: Row) -> str:
        view = self._view
        canonical = view.canonical_row(view.record(start))
        if canonical and is_ok(canonical.page) and view.scope.admits(canonical.request.url):
            return origin_of(canonical.request.url)
        return origin_of(start.request.url)


def _objection_to_unanswered(row: Row) -> Objection:
    if row.state is State.FAILED:
        return Objection(LeftOut.FAILED, cause(row) or "")
    return Objection(_FOR_SKIPPED.get(row.reason, LeftOut.NOT_FETCHED), cause(row) or "it is still queued")


def _bare_hostname(url: str) -> str:
    return hostname_of(url).removeprefix("www.")
