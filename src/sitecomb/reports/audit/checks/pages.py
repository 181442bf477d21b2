"""What is wrong with a page's own markup: its canonical link, its translations, its title and its status."""

from collections.abc import Iterator

from sitecomb.formats.directives import read_link_headers
from sitecomb.formats.languages import hreflang_fault
from sitecomb.formats.links.references import FoundLink
from sitecomb.model.entries import Alternate
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.audit.page_rules.head import canonical_ignored
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import RunView, fault_of, is_ok
from sitecomb.store.values import Row

_GIVING_WAY = (LeftOut.REDIRECT, LeftOut.NOT_CANONICAL, LeftOut.NOINDEX)


class CanonicalCheck(AuditCheck):
    """Canonical links that search engines cannot use, or that give a page away."""

    BROKEN = Rule(
        code="canonical-broken",
        severity=Severity.ERROR,
        title="Dead canonical links",
        finds="A canonical link to a dead page",
        reason="The page asks to be replaced in search results by a page that does not exist.",
        remedy="Point the canonical link at a page that answers 200.",
        is_of_pages=True,
    )
    INVALID = Rule(
        code="canonical-invalid",
        severity=Severity.WARNING,
        title="Unusable canonical links",
        finds="A canonical link that is not HTTP, or that redirects back to its page",
        reason="Search engines ignore the link, and choose the canonical page themselves.",
        remedy="Give the page's own public URL, or remove the link.",
        is_of_pages=True,
    )
    ELSEWHERE = Rule(
        code="canonical-elsewhere",
        severity=Severity.WARNING,
        title="Canonical links to another site",
        finds="A canonical link to another origin, as in a build that was made for `localhost`",
        reason="Search engines may show the other site in place of this page.",
        remedy="Unless the page is a copy, give its own URL.",
        is_of_pages=True,
    )

    CHAIN = Rule(
        code="canonical-chain",
        severity=Severity.WARNING,
        title="Canonical links to a page that gives way in turn",
        finds="A canonical link to a redirect, a copy or a `noindex` page",
        reason="The signals disagree, so search engines choose the canonical page themselves.",
        remedy="Point the canonical link at the address that is to be indexed.",
        is_of_pages=True,
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Judge the canonical link of a page that answered 200."""
        record = row.page
        if not record or record.status != 200:
            return
        if record.canonical:
            self._see_canonical(row.request.url, record, record.canonical)
        elif _has_canonical_header(row.request.url, record):
            conflict = "its Link header and its markup name different canonical pages"
            self.report_page(canonical_ignored.rule, row.request.url, conflict)

    def _see_canonical(self, url: str, record: PageRecord, canonical: str) -> None:
        is_own = self.audit.eligibility.is_own
        if fault := self.audit.copies.canonical_fault(url, record):
            target = self.view.canonical_row(record)
            self.report_page(self.BROKEN if target and fault_of(target) else self.INVALID, url, fault)
        elif is_own(url) and not is_own(canonical):
            self.report_page(self.ELSEWHERE, url, f"its canonical page is {canonical}")
        elif not record.noindex and (detour := _gives_way(self.audit, url, canonical)):
            self.report_page(self.CHAIN, url, f"its canonical page is {canonical}, but {detour}")


class TranslationCheck(AuditCheck):
    """Translations that are dead, or that do not name the page in return."""

    NO_RETURN = Rule(
        code="hreflang-no-return",
        severity=Severity.WARNING,
        title="Translations with no return link",
        finds="A translation that does not name the page in turn",
        reason="Google ignores an hreflang link that the other page does not confirm.",
        remedy="Give the translation an hreflang link back.",
        is_of_pages=True,
    )
    BROKEN = Rule(
        code="hreflang-broken",
        severity=Severity.WARNING,
        title="Dead translations",
        finds="An hreflang link to a dead page",
        reason="Searchers cannot be sent to that translation.",
        remedy="Point the hreflang link at a page that answers 200.",
        is_of_pages=True,
    )

    INVALID = Rule(
        code="hreflang-invalid",
        severity=Severity.WARNING,
        title="Wrong hreflang codes",
        finds="A code such as `en-UK`, `jp` or `english`, or one code for two pages",
        reason="Search engines ignore a code that they do not know, or that is given to two pages.",
        remedy="Give each translation a language's code, with a country's if you like: en, or en-GB.",
        is_of_pages=True,
    )
    CHAIN = Rule(
        code="hreflang-chain",
        severity=Severity.WARNING,
        title="Translations that give way to another page",
        finds="A translation that is a redirect, a copy or `noindex`",
        reason="Google uses an hreflang link only between pages that it indexes.",
        remedy="Point the hreflang link at the translation's canonical address.",
        is_of_pages=True,
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Judge each translation of an indexable page."""
        if not self.audit.judges(objection) or not is_ok(row.page):
            return

        url = row.request.url
        urls_by_code: dict[str, str] = {}
        for translation in translations_of(self.view, row):
            code = translation.hreflang
            if fault := hreflang_fault(code):
                self.report_page(self.INVALID, url, f"its hreflang “{code[:40]}” is wrong: {fault}")
            elif urls_by_code.setdefault(code.lower(), identity(translation.url)) != identity(translation.url):
                self.report_page(self.INVALID, url, f"its hreflang “{code}” names two pages")
            self._see_translation(url, translation)

    def _see_translation(self, url: str, translation: Alternate) -> None:
        target = self.view.final(translation.url)
        if target is None or identity(target.request.url) == identity(url):
            return

        subject = f"its {translation.hreflang} version, {translation.url},"
        has_html = target.page is not None and target.page.content
        if fault := fault_of(target):
            self.report_page(self.BROKEN, url, f"{subject} is dead: {fault}")
        elif detour := _gives_way(self.audit, url, translation.url):
            self.report_page(self.CHAIN, url, f"{subject} is not indexed: {detour}")
        elif has_html and identity(url) not in translated_pages(self.view, target):
            self.report_page(self.NO_RETURN, url, f"{subject} does not name it")


class TitleCheck(AuditCheck):
    """Indexable pages with no title."""

    MISSING = Rule(
        code="title-missing",
        severity=Severity.WARNING,
        title="Missing titles",
        finds="No title, or an empty one",
        reason="Search engines and browser tabs have to make one up.",
        remedy="Give the page a title that says what it is about.",
        is_of_pages=True,
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Report an indexable HTML page whose title is absent or empty."""
        record = row.page
        if not self.audit.judges(objection) or not record or record.status != 200:
            return
        if record.is_html and not record.title:
            detail = "it has no title" if record.title is None else "its title is empty"
            self.report_page(self.MISSING, row.request.url, detail)


class Soft404Check(AuditCheck):
    """Pages that are missing and answer 200, with the pages that link to them."""

    SOFT_404 = Rule(
        code="soft-404",
        severity=Severity.WARNING,
        title="Missing pages that answer 200",
        finds="A missing page that answers 200",
        reason="Visitors meet an error that link checkers miss, and search engines drop the page.",
        remedy="Correct or remove the link, and have the server answer 404 for a missing page.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._found: dict[str, tuple[str, str]] = {}  # the URL and the detail, by identity

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Report a soft 404, and ask for the links to it."""
        if objection and objection.reason is LeftOut.SOFT_404:
            url = row.request.url
            self.report(self.SOFT_404, url, objection.detail)
            self._found[identity(url)] = (url, objection.detail)
            self.audit.traced.add(identity(url))

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Add a page that links to a soft 404."""
        if link.target in self._found:
            self.report_link(self.SOFT_404, *self._found[link.target], page_url, link)


def translations_of(view: RunView, row: Row) -> list[Alternate]:
    """The translations that the page or its sitemap entry names."""
    record = view.record(row)
    translations = record.read_alternates() if record else []
    entry = row.request.sitemap_entry
    if entry and row.listed_in:
        translations += entry.alternates
    return translations


def translated_pages(view: RunView, row: Row) -> Iterator[str]:
    """The identities of the pages where the row's translations end up."""
    for translation in translations_of(view, row):
        if target := view.final(translation.url):
            yield identity(target.request.url)


def _gives_way(audit: AuditContext, url: str, named: str) -> str | None:
    """Why the other page that `url` names will not be indexed, if it redirects, is a copy or is noindex."""
    row = audit.view.look_up(named) if identity(named) != identity(url) else None
    objection = audit.eligibility.objection(row) if row else None
    return objection.detail if objection and objection.reason in _GIVING_WAY else None


def _has_canonical_header(url: str, record: PageRecord) -> bool:
    if "canonical" not in record.headers:  # which saves decoding them
        return False
    canonical, _ = read_link_headers(record.read_headers().get_all("link"), url)
    return canonical is not None
