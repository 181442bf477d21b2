"""Indexable pages that share a title, a description or their main content."""

from typing import NamedTuple

from sitecomb.formats.content import NO_CONTENT
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.checks.pages import translated_pages, translations_of
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.audit.text_readers import Identity, identity_of
from sitecomb.reports.readers import Reader

# A sorter's key is one of these letters, followed by the title, the description or the fingerprint.
_TITLE = "t"
_DESCRIPTION = "d"
_CONTENT = "c"
_LONGEST_SHOWN = 200


class _Member(NamedTuple):
    """A record in the sorter."""

    key: str
    url: str
    fingerprint: int
    is_translated: bool


class DuplicateCheck(AuditCheck):
    """Pages with one title, one description or one fingerprint meet in a sorter."""

    SAME_TITLE = Rule(
        code="title-duplicate",
        severity=Severity.WARNING,
        title="Duplicate titles",
        finds="One title on pages that differ",
        reason="Searchers cannot tell the pages apart.",
        remedy="Give each page a title of its own.",
        is_of_pages=True,
    )
    SAME_DESCRIPTION = Rule(
        code="description-duplicate",
        severity=Severity.NOTICE,
        title="Duplicate descriptions",
        finds="One meta description on pages that differ",
        reason="Google seldom shows a description that several pages have.",
        remedy="Give each page a description of its own, or none.",
        is_of_pages=True,
    )
    SAME_CONTENT = Rule(
        code="content-duplicate",
        severity=Severity.WARNING,
        title="Duplicate content",
        finds="Pages with the same main content, headings and media",
        reason="Search engines index only one copy, and choose it themselves.",
        remedy="Redirect the copies to one page, or name it as canonical.",
        is_of_pages=True,
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._sorter = audit.sorter(len(_Member._fields))

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read only indexable pages, since search engines never have to choose between the others."""
        return identity_of if page.is_judged else None

    def see_page(self, page: AuditedPage, result: Identity) -> None:
        """Put the page into the sorter by each thing that it should not share."""
        is_translated = bool(translations_of(self.view, page.row))
        member = (page.url, result.fingerprint, is_translated)
        if page.record.title and self.is_on(self.SAME_TITLE):
            self._sorter.add(_TITLE + page.record.title, *member)
        if result.description and self.is_on(self.SAME_DESCRIPTION):
            self._sorter.add(_DESCRIPTION + result.description, *member)
        if result.fingerprint != NO_CONTENT and self.is_on(self.SAME_CONTENT):
            self._sorter.add(f"{_CONTENT}{result.fingerprint}", *member)

    def finish(self) -> None:
        """Report each group of several pages."""
        for key, group in self._sorter.groups():
            records = list(group)
            if len(records) < 2:
                continue
            members = [_Member(*record) for record in records]
            text = key[1:][:_LONGEST_SHOWN]
            if key.startswith(_TITLE):
                self._see_same_text(self.SAME_TITLE, members, f"pages are titled “{text}”")
            elif key.startswith(_DESCRIPTION):
                self._see_same_text(self.SAME_DESCRIPTION, members, f"pages are described as “{text}”")
            else:
                self._see_same_content(members)

    def _see_same_text(self, rule: Rule, members: list[_Member], predicate: str) -> None:
        fingerprints = {member.fingerprint for member in members}
        if len(fingerprints) == 1 and NO_CONTENT not in fingerprints:
            return  # they are reported once, as duplicate content
        urls = self._without_translations(members)
        self._report_group(rule, urls, predicate)

    def _see_same_content(self, members: list[_Member]) -> None:
        urls = self._without_translations(members)
        if len(urls) > 1:
            for duplicates in self.audit.copies.duplicates(self.audit.parser, urls):
                self._report_group(self.SAME_CONTENT, duplicates, "pages have the same main content")

    def _without_translations(self, members: list[_Member]) -> list[str]:
        """The URLs, less the translations of earlier ones: regional versions of a page may well be alike."""
        urls: list[str] = []
        translations: set[str] = set()
        for member in members:
            if identity(member.url) in translations:
                continue
            urls.append(member.url)
            row = self.view.look_up(member.url) if member.is_translated else None
            if row:
                translations.update(translated_pages(self.view, row))
        return urls

    def _report_group(self, rule: Rule, urls: list[str], predicate: str) -> None:
        if len(urls) > 1:
            self.report(rule, urls[0], f"{len(urls):,} {predicate}", *map(Mention, urls[1:]))
