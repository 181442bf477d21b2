"""What is wrong with pages themselves: canonical links, translations, titles and copies."""

from collections.abc import Iterable

from sitecomb.formats.content import NO_CONTENT, distinctions
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity, resolve
from sitecomb.reports.audit.findings import Findings, Mention
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.view import RunView, fault_of
from sitecomb.store.sorter import Sorter
from sitecomb.store.values import Row

_TITLE, _CONTENT = "t", "c"


class PageCheck:
    def __init__(self, view: RunView, eligibility: Eligibility, findings: Findings, sorter: Sorter) -> None:
        self._view, self._eligibility, self._findings, self._sorter = view, eligibility, findings, sorter

    def see_facts(self, row: Row, page: PageRecord, is_indexable: bool) -> None:
        """For a page that answered 200."""
        url = row.request.url
        if page.canonical and (fault := self._eligibility.canonical_fault(url, page)):
            target = self._view.final(page.canonical) if resolve(page.canonical) else None
            self._findings.add("canonical-broken" if target and fault_of(target) else "canonical-invalid", url, fault)
        elif page.canonical and self._eligibility.is_own(url) and not self._eligibility.is_own(page.canonical):
            self._findings.add("canonical-elsewhere", url, f"its canonical page is {page.canonical}")
        if is_indexable:
            if page.is_html and not page.title:
                self._findings.add(
                    "title-missing", url, "its title is empty" if page.title == "" else "it has no title"
                )
            for language, target_url in self._translations(row):
                self._see_translation(url, language, target_url)

    def see_content(self, row: Row, page: PageRecord, fingerprint: int) -> None:
        """For a page that is indexable: no other is a copy that search engines would have to choose from."""
        is_translated = bool(page.alternates or (row.listed_in and self._translations(row)))
        if page.title:
            self._sorter.add(_TITLE + page.title, row.request.url, fingerprint, is_translated)
        if fingerprint != NO_CONTENT:
            self._sorter.add(f"{_CONTENT}{fingerprint}", row.request.url, fingerprint, is_translated)

    def finish(self) -> None:
        for key, group in self._sorter.groups():
            records = list(group)
            if len(records) < 2:
                continue
            are_copies = len({record[2] for record in records}) == 1 and records[0][2] != NO_CONTENT
            if key.startswith(_TITLE) and are_copies:  # which is said once, as duplicate content
                continue
            urls = self._but_translations([(record[1], record[3]) for record in records])
            if key.startswith(_TITLE):
                self._report("title-duplicate", urls, f"pages are titled “{key[1:201]}”")
            else:
                for copies in self._true_copies(urls):
                    self._report("content-duplicate", copies, "pages have the same main content")

    def _report(self, code: str, urls: list[str], what: str) -> None:
        if len(urls) > 1:
            self._findings.add(code, urls[0], f"{len(urls):,} {what}", *map(Mention, urls[1:]))

    def _true_copies(self, urls: list[str]) -> Iterable[list[str]]:
        """A fingerprint overlooks what may be a nonce, and that may be all that sets two pages apart."""
        alike: dict[int, list[str]] = {}
        for url in urls if len(urls) > 1 else ():
            if (row := self._view.look_up(url)) and (page := self._view.page(row)):
                alike.setdefault(hash(distinctions(page.take_tree())), []).append(url)
        return alike.values()

    def _but_translations(self, pages: list[tuple[str, bool]]) -> list[str]:
        """Regional versions of a page may well be alike."""
        urls: list[str] = []
        named: set[str] = set()
        for url, is_translated in pages:
            if identity(url) not in named:
                urls.append(url)
                if is_translated and (row := self._view.look_up(url)):
                    finals = (self._view.final(target) for _, target in self._translations(row))
                    named.update(identity(final.request.url) for final in finals if final)
        return urls

    def _translations(self, row: Row) -> list[tuple[str, str]]:
        """As the page or its sitemap entry names them."""
        entry, page = row.request.sitemap_entry, self._view.answer(row)
        named = [*(page.read_alternates() if page else ()), *(entry.alternates if entry and row.listed_in else ())]
        return [(each.hreflang, each.url) for each in named]

    def _see_translation(self, url: str, language: str, target_url: str) -> None:
        if (target := self._view.final(target_url)) is None or identity(target.request.url) == identity(url):
            return
        if fault := fault_of(target):
            self._findings.add("hreflang-broken", url, f"its {language} version, {target_url}, is dead: {fault}")
        elif target.page and target.page.content:
            back = (self._view.final(each) for _, each in self._translations(target))
            if all(not row or identity(row.request.url) != identity(url) for row in back):
                self._findings.add("hreflang-no-return", url, f"its {language} version, {target_url}, does not name it")
