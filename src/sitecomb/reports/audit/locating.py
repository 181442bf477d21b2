"""Giving the findings of a folder their files and lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from sitecomb.fetch.folder import Folder
from sitecomb.formats.links.source_lines import Clue, lines_of
from sitecomb.reports.audit.check import AuditContext
from sitecomb.reports.audit.findings import Finding, Mention, Severity
from sitecomb.reports.parsing import Reading

# The pages of one finding that are read again for their lines. A template's fault is mended in one place.
_MOST_PAGES = {Severity.ERROR: 100, Severity.WARNING: 100, Severity.NOTICE: 5}
_ROBOTS_META = "meta[name=robots i], meta[name=googlebot i]"
_ELEMENTS = {  # that a rule is about, by the first word of its code
    "title": "title",
    "description": "meta[name=description i]",
    "canonical": "link[rel~=canonical i]",
    "hreflang": "link[hreflang]",
    "language": "html",
    "viewport": "meta[name=viewport i]",
    "open": "meta[property^='og:']",
    "h1": "h1",
    "structured": "script[type='application/ld+json'], [itemscope]",
    "form": "form",
    "content": "main, [role=main]",
    "noindex": _ROBOTS_META,
    "site": _ROBOTS_META,
}
_URL = re.compile(r"https?://\S*[^\s,:]")
_LINE = re.compile(r"\bline (\d+)")


class LineFinder:
    """Finds where each fault stands: in the page that holds the link, or else in the faulty file itself."""

    def __init__(self, audit: AuditContext, folder: Folder) -> None:
        self._audit = audit
        self._find = cache(folder.find)
        self._working_folder = Path.cwd()
        self._lines: defaultdict[str, dict[Clue, int | None]] = defaultdict(dict)  # by the URL of the file

    def locate(self, findings: list[Finding]) -> None:
        """Set `file` and `line` of the findings, and of their first pages."""
        for finding in findings:
            for page in [self._own_page(finding), *_first_pages(finding)]:
                self._lines[page.url][self._clue(finding, page)] = None
        for url, results in self._audit.parser.read(self._readings()):
            clues = list(self._lines[url])
            self._lines[url] = dict(zip(clues, results.get("lines") or self._lines_in_text(url, clues), strict=True))

        for finding in findings:
            own = self._located(finding, self._own_page(finding))
            first_pages = [self._located(finding, page) for page in _first_pages(finding)]
            finding.pages[: len(first_pages)] = first_pages
            finding.file = own.file
            stated = _LINE.search(finding.detail) if finding.code.startswith(("robots", "sitemap", "site")) else None
            finding.line = int(stated[1]) if stated and own.file else own.line

    def _own_page(self, finding: Finding) -> Mention:
        """The page or file in which the finding is to be mended."""
        if finding.pages and not self._audit.rules[finding.code].is_of_pages:
            return finding.pages[0]
        view = self._audit.view
        row = view.look_up(finding.url) if finding.code.startswith("sitemap-") else None
        if row and row.listed_in:
            return Mention(view.store.pages.row(row.listed_in).request.url)
        return Mention(finding.url)

    def _clue(self, finding: Finding, page: Mention) -> Clue:
        if page.url != finding.url and not self._audit.rules[finding.code].is_of_pages:
            return Clue(finding.url)
        named = _URL.search(page.text or finding.detail)
        selector = _ELEMENTS.get(finding.code.partition("-")[0], "")
        is_about_a_link = named and not finding.code.startswith(("canonical", "hreflang", "title", "description"))
        return Clue(named[0] if named and is_about_a_link else "", selector)

    def _readings(self) -> Iterator[tuple[str, Reading]]:
        view = self._audit.view
        for url, clues in self._lines.items():
            if self._find(url) and (row := view.look_up(url)):
                yield url, view.reading(row, {"lines": partial(lines_of, clues=list(clues))})
            else:
                yield url, Reading(url, None, {})

    def _lines_in_text(self, url: str, clues: list[Clue]) -> list[int | None]:
        """The lines of a stylesheet or a sitemap that hold each address, whole or by its last segment."""
        text = ""
        if path := self._find(url):
            with suppress(OSError, UnicodeError):
                text = Path(path).read_text("utf-8")

        def line_of(address: str) -> int | None:
            names = (f"{address}<", address.rpartition("/")[2]) if address else ()
            places = [text.find(name) for name in names if name and name in text]
            return text.count("\n", 0, places[0]) + 1 if places else None

        return [line_of(clue.address) for clue in clues]

    def _located(self, finding: Finding, page: Mention) -> Mention:
        found = self._find(page.url)
        if found is None:
            return page
        path = Path(found)
        if path.is_relative_to(self._working_folder):
            path = path.relative_to(self._working_folder)
        return replace(page, file=path.as_posix(), line=self._lines[page.url][self._clue(finding, page)])


def _first_pages(finding: Finding) -> list[Mention]:
    return finding.pages[: _MOST_PAGES[finding.severity]]
