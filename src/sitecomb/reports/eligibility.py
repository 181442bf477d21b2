"""Which of a run's URLs belong in a sitemap, and why each other does not."""

from enum import StrEnum

from msgspec import Struct

from sitecomb.formats.sitemap.writer import LONGEST_URL, as_uri
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import PageRecord
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import hostname_of, identity, origin_of, public_form, resolve
from sitecomb.reports.view import RunView, fault_of, is_passing
from sitecomb.store.stored_pages import fingerprint_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_DOCUMENTS = (
    "application/pdf",
    "application/msword",
    "application/rtf",
    "application/epub+zip",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.oasis.opendocument.",
)
_INDEX_NAMES = ("/index.html", "/index.htm", "/index.php")
_CANONICAL_HOPS = 5


class LeftOut(StrEnum):
    REDIRECT = "redirect"
    ERROR_STATUS = "error-status"
    FAILED = "failed"
    NOINDEX = "noindex"
    NOT_CANONICAL = "not-canonical"
    DUPLICATE = "duplicate"
    DOCUMENT = "document"
    NOT_A_PAGE = "not-a-page"
    OTHER_SITE = "other-site"
    ROBOTS = "robots"
    FILTERED = "filtered"
    NOT_FETCHED = "not-fetched"
    URL_TOO_LONG = "url-too-long"


_FOR_SKIPPED = {
    Reason.OUT_OF_SCOPE: LeftOut.OTHER_SITE,
    Reason.ROBOTS: LeftOut.ROBOTS,
    Reason.FILTERED: LeftOut.FILTERED,
    Reason.URL_TOO_LONG: LeftOut.URL_TOO_LONG,
    Reason.NOT_A_PAGE: LeftOut.NOT_A_PAGE,
}


class Objection(Struct):
    reason: LeftOut
    detail: str
    instead: str | None = None  # the URL that stands for this one


class Eligibility:
    def __init__(self, view: RunView, documents: bool = False, filters: UrlFilter = UrlFilter()) -> None:
        self._view, self._documents = view, documents
        self._filters = [each for each in dict.fromkeys([view.run.job.filters, filters]) if each]
        self.homes = self._find_homes()

    def objection(self, row: Row) -> Objection | None:
        url, page = row.request.url, self._view.answer(row)
        if page is None:
            if row.state is State.FAILED:
                return Objection(LeftOut.FAILED, cause(row) or "")
            reason = _FOR_SKIPPED.get(row.reason, LeftOut.NOT_FETCHED) if row.reason else LeftOut.NOT_FETCHED
            return Objection(reason, cause(row) or "it is still queued")
        if target := page.location or (page.refresh if page.status == 200 else None):
            return Objection(LeftOut.REDIRECT, f"it redirects to {target}", target)
        if page.status != 200:
            return Objection(LeftOut.ERROR_STATUS, cause(row) or f"the server answered {page.status}")
        if not page.is_html:
            is_document = (page.content_type or "").startswith(_DOCUMENTS)
            if not (is_document and self._documents):
                return Objection(LeftOut.DOCUMENT if is_document else LeftOut.NOT_A_PAGE, f"it is {page.content_type}")
        if page.noindex:
            return Objection(LeftOut.NOINDEX, "it asks not to be indexed")
        return self._as_copy(url, page) or self.as_address(url)

    def as_address(self, url: str) -> Objection | None:
        """What speaks against a URL, whatever it answers."""
        if not self.is_own(url):
            return Objection(LeftOut.OTHER_SITE, f"the site is {', '.join(sorted(self.homes)[:3])}")
        for filters in self._filters:
            if objection := filters.objection(identity(url)):
                return Objection(LeftOut.FILTERED, objection)
        if len(url) * 3 >= LONGEST_URL and len(as_uri(identity(url))) >= LONGEST_URL:
            return Objection(LeftOut.URL_TOO_LONG, f"a sitemap's URLs must be under {LONGEST_URL:,} characters")
        return None

    def is_own(self, url: str) -> bool:
        if origin_of(url) in self.homes:
            return True
        # Under the widest scope of one site, other subdomains are its own too, but not its http or www twin.
        if self._view.run.job.scope is not EnqueueStrategy.SAME_DOMAIN or not self._view.scope.admits(url):
            return False
        return all(_bare(url) != _bare(f"{home}/") for home in self.homes)

    def canonical_fault(self, url: str, page: PageRecord) -> str | None:
        """Why the page's canonical link is to be ignored, if it is."""
        if not page.canonical or page.canonical == url:
            return None
        if not resolve(page.canonical):
            return f"its canonical link, {page.canonical[:200]}, is not an HTTP URL"
        target = self._view.final(page.canonical)
        if target and not is_passing(target) and (fault := fault_of(target)):
            return f"its canonical link, {page.canonical}, is dead: {fault}"
        if self._comes_back(url, page):
            return f"its canonical link, {page.canonical}, leads back to it"
        return None

    def _as_copy(self, url: str, page: PageRecord) -> Objection | None:
        if page.canonical and identity(page.canonical) != identity(url) and not self.canonical_fault(url, page):
            return Objection(LeftOut.NOT_CANONICAL, f"its canonical page is {page.canonical}", page.canonical)
        if (clean := public_form(url)) != identity(url) and (twin := self._view.look_up(clean)):
            return Objection(LeftOut.DUPLICATE, f"it is {clean} with a session or click id", twin.request.url)
        # A file may have two addresses, and only one is listed: the shorter, unless the page chooses.
        shorter = url[: url.rindex("/") + 1] if url.endswith(_INDEX_NAMES) else None
        if self._view.run.job.folder and url.endswith(".html"):
            shorter = shorter or url.removesuffix(".html")
        if shorter and page.content and not resolve(page.canonical or "") and (twin := self._view.look_up(shorter)):
            other = self._view.answer(twin)
            if other and other.status == 200 and other.title == page.title and self._is_same(url, other, page):
                return Objection(LeftOut.DUPLICATE, f"it is the same page as {twin.request.url}", twin.request.url)
        return None

    def _is_same(self, url: str, twin: PageRecord, page: PageRecord) -> bool:
        if twin.noindex or (twin.canonical and identity(twin.canonical) == identity(url)):
            return False
        return fingerprint_of(self._view.store, url, twin) == fingerprint_of(self._view.store, url, page)

    def _comes_back(self, url: str, page: PageRecord | None) -> bool:
        if page and page.canonical and identity(page.canonical) == identity(url):
            return False
        for _ in range(_CANONICAL_HOPS):
            if not (page and page.canonical and resolve(page.canonical) and (row := self._view.final(page.canonical))):
                return False
            if identity(row.request.url) == identity(url):
                return True
            page = self._view.answer(row)
        return False

    def _find_homes(self) -> set[str]:
        """The origins where the start URLs end up, or that their pages name as canonical."""
        view, homes = self._view, set()
        for start in view.starts:
            if not (start.page and start.page.location):
                page = view.answer(start)
                canonical = view.final(page.canonical) if page and page.canonical and resolve(page.canonical) else None
                is_fetched = (
                    canonical
                    and canonical.page
                    and canonical.page.status == 200
                    and view.scope.admits(canonical.request.url)
                )
                homes.add(origin_of((canonical if canonical and is_fetched else start).request.url))
        return homes or set(map(origin_of, view.store.runs.scope_roots(view.run.id)))


def _bare(url: str) -> str:
    return hostname_of(url).removeprefix("www.")
