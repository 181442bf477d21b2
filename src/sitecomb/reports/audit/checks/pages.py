"""What is wrong with a page's own markup: its canonical link, its translations, its title and its status."""

from collections.abc import Iterator

from sitecomb.model.entries import Alternate
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import RunView, fault_of, is_ok
from sitecomb.store.values import Row


class CanonicalCheck(AuditCheck):
    """Canonical links that search engines cannot use, or that give a page away."""

    BROKEN = Rule(
        code="canonical-broken",
        severity=Severity.ERROR,
        title="Dead canonical links",
        remedy="Point the canonical link at a page that answers 200.",
    )
    INVALID = Rule(
        code="canonical-invalid",
        severity=Severity.WARNING,
        title="Unusable canonical links",
        remedy="Give the page's own public URL, or remove the link.",
    )
    ELSEWHERE = Rule(
        code="canonical-elsewhere",
        severity=Severity.WARNING,
        title="Canonical links to another site",
        remedy="Unless the page is a copy, give its own URL.",
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Judge the canonical link of a page that answered 200."""
        record = row.page
        if not record or record.status != 200 or not record.canonical:
            return

        url = row.request.url
        is_own = self.audit.eligibility.is_own
        if fault := self.audit.copies.canonical_fault(url, record):
            target = self.view.canonical_row(record)
            self.report(self.BROKEN if target and fault_of(target) else self.INVALID, url, fault)
        elif is_own(url) and not is_own(record.canonical):
            self.report(self.ELSEWHERE, url, f"its canonical page is {record.canonical}")


class TranslationCheck(AuditCheck):
    """Translations that are dead, or that do not name the page in return."""

    NO_RETURN = Rule(
        code="hreflang-no-return",
        severity=Severity.WARNING,
        title="Translations with no return link",
        remedy="Give the translation an hreflang link back.",
    )
    BROKEN = Rule(
        code="hreflang-broken",
        severity=Severity.WARNING,
        title="Dead translations",
        remedy="Point the hreflang link at a page that answers 200.",
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Judge each translation of an indexable page."""
        if is_ok(row.page) and self.audit.judges(objection):
            for translation in translations_of(self.view, row):
                self._see_translation(row.request.url, translation)

    def _see_translation(self, url: str, translation: Alternate) -> None:
        target = self.view.final(translation.url)
        if target is None or identity(target.request.url) == identity(url):
            return

        subject = f"its {translation.hreflang} version, {translation.url},"
        has_html = target.page is not None and target.page.content
        if fault := fault_of(target):
            self.report(self.BROKEN, url, f"{subject} is dead: {fault}")
        elif has_html and identity(url) not in translated_pages(self.view, target):
            self.report(self.NO_RETURN, url, f"{subject} does not name it")


class TitleCheck(AuditCheck):
    """Indexable pages with no title."""

    MISSING = Rule(
        code="title-missing",
        severity=Severity.WARNING,
        title="Missing titles",
        remedy="Give the page a title that says what it is about.",
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Report an indexable HTML page whose title is absent or empty."""
        record = row.page
        if not self.audit.judges(objection) or not record or record.status != 200:
            return
        if record.is_html and not record.title:
            detail = "it has no title" if record.title is None else "its title is empty"
            self.report(self.MISSING, row.request.url, detail)


class Soft404Check(AuditCheck):
    """Pages that are missing and answer 200, with the pages that link to them."""

    SOFT_404 = Rule(
        code="soft-404",
        severity=Severity.WARNING,
        title="Missing pages that answer 200",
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

    def see_link(self, target: str, link: Mention) -> None:
        """Add a page that links to a soft 404."""
        if target in self._found:
            self.report(self.SOFT_404, *self._found[target], link)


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
