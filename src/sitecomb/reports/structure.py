"""A site's main folders, with how many of their pages the audit has found fault with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from sitecomb.model.urls import folder_of, identity
from sitecomb.reports.audit.findings import Finding, Severity
from sitecomb.reports.view import TRIED, RunView

_WIDEST = (8, 5, 3)  # how many subfolders a folder shows, at each level below the top
_SMALLEST_SHARE = (0.02, 0.05, 0.05)  # of the site, for a folder at that level that has no error
_ORIGIN_PARTS = 3  # "https://host" has so many parts between slashes


class Section(Struct, gc=False):
    """A folder with all that is beneath it. A page is counted once, by its worst finding."""

    url: str  # empty for the top, if it holds several sites
    pages: int = 0
    errors: int = 0
    warnings: int = 0
    is_rest: bool = False  # whether it is only what the other parts leave of its folder
    parts: tuple["Section", ...] = ()


def structure_of(view: RunView, findings: Iterable[Finding]) -> Section:
    """The folders that have the most errors or the most pages, a few levels deep."""
    worst = _worst_severities(findings)
    sections = {"": Section("")}
    children: defaultdict[str, list[Section]] = defaultdict(list)
    for row in view.store.pages.rows(view.run.id, TRIED):
        severity = worst.get(identity(row.request.url))
        parent = ""
        for url in _folders_above(row.request.url):
            if url not in sections:
                sections[url] = Section(url)
                children[parent].append(sections[url])
            _count(sections[url], severity)
            parent = url

    def with_parts(section: Section, level: int) -> Section:
        if level < len(_WIDEST):
            shown = _worth_showing(children[section.url], sections[""].pages, level)
            section.parts = (*(with_parts(part, level + 1) for part in shown), *_rest(section, shown))
        return section

    sites = children[""]
    return with_parts(sites[0] if len(sites) == 1 else sections[""], 0)


def _worst_severities(findings: Iterable[Finding]) -> dict[str, Severity]:
    """The worst severity of each URL that has a fault or links to one, by its identity."""
    worst: dict[str, Severity] = {}
    for finding in findings:  # an audit has its errors first
        if finding.severity is not Severity.NOTICE:
            for url in (finding.url, *(page.url for page in finding.pages)):
                worst.setdefault(identity(url), finding.severity)
    return worst


def _folders_above(url: str) -> Iterator[str]:
    """The top, the site's root, and the first few folders on the way to the URL."""
    yield ""
    parts = folder_of(url).split("/")[:-1][: _ORIGIN_PARTS + len(_WIDEST)]
    for length in range(_ORIGIN_PARTS, len(parts) + 1):
        yield "/".join(parts[:length]) + "/"


def _count(section: Section, severity: Severity | None) -> None:
    section.pages += 1
    if severity is Severity.ERROR:
        section.errors += 1
    elif severity is Severity.WARNING:
        section.warnings += 1


def _worth_showing(folders: list[Section], total: int, level: int) -> list[Section]:
    """The folders that are large or have errors, the most telling first. A folder of one page is just a page."""

    def weight(folder: Section) -> float:
        return folder.pages / total + folder.errors / all_errors

    all_errors = sum(folder.errors for folder in folders) or 1
    several = (folder for folder in folders if folder.pages > 1)
    notable = [folder for folder in several if folder.errors or folder.pages >= total * _SMALLEST_SHARE[level]]
    return sorted(notable, key=lambda folder: (-weight(folder), folder.url))[: _WIDEST[level]]


def _rest(whole: Section, shown: list[Section]) -> Iterator[Section]:
    rest = Section(whole.url, whole.pages, whole.errors, whole.warnings, is_rest=True)
    for part in shown:
        rest.pages -= part.pages
        rest.errors -= part.errors
        rest.warnings -= part.warnings
    if shown and rest.pages:
        yield rest
