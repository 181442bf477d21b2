"""What an audit can find. Codes are written to files and given to `--ignore`, so they never change."""

from enum import StrEnum
from typing import NoReturn

from msgspec import Struct

from sitecomb.model.errors import UsageError


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise UsageError(f"{value!r} is not a severity: choose from {', '.join(cls)}")

    def reaches(self, threshold: "Severity") -> bool:
        return list(Severity).index(self) <= list(Severity).index(threshold)


class Rule(Struct, frozen=True):
    severity: Severity
    title: str
    remedy: str


class Mention(Struct, frozen=True, order=True, gc=False):
    """A page that a finding concerns, and the text of its link if it holds one."""

    url: str
    text: str = ""


class Finding(Struct):
    code: str
    severity: Severity
    url: str
    detail: str
    remedy: str
    pages: list[Mention] = []  # those that link to `url`, or for a duplicate the other copies


def _error(title: str, remedy: str) -> Rule:
    return Rule(Severity.ERROR, title, remedy)


def _warning(title: str, remedy: str) -> Rule:
    return Rule(Severity.WARNING, title, remedy)


def _notice(title: str, remedy: str) -> Rule:
    return Rule(Severity.NOTICE, title, remedy)


RULES = {
    "broken-link": _error("Broken links", "Correct or remove the link, or restore or redirect the page."),
    "broken-external-link": _error(
        "Broken links to other sites", "Link to the page's new address, or remove the link."
    ),
    "broken-resource": _error("Broken images, scripts and styles", "Restore the file, or correct its address."),
    "redirect-loop": _error("Redirect loops", "Make the last redirect lead to a page."),
    "canonical-broken": _error("Dead canonical links", "Point the canonical link at a page that answers 200."),
    "sitemap-unreadable": _error("Sitemaps that cannot be read", "Repair the file, or stop naming it."),
    "sitemap-invalid": _error("Faults in sitemap files", "Correct the file, or write it with sitecomb sitemap."),
    "sitemap-too-large": _error("Sitemaps past the limit", "Split it into parts of at most 50,000 URLs and 50 MB."),
    "sitemap-dead": _error("Dead sitemap entries", "Remove the entry, or restore the page."),
    "sitemap-blocked": _error("Sitemap entries that robots.txt blocks", "Remove the entry, or the rule."),
    "sitemap-noindex": _error("Sitemap entries marked noindex", "Remove the entry, or the noindex."),
    "robots-unreachable": _error("Failing robots.txt", "Make it answer 200 or 404: crawlers stay away while it fails."),
    "broken-fragment": _warning("Broken #fragments", "Correct the fragment, or give an element that id."),
    "redirect-chain": _warning("Redirect chains", "Link to the final address, and redirect to it in one step."),
    "canonical-invalid": _warning("Unusable canonical links", "Give the page's own public URL, or remove the link."),
    "canonical-elsewhere": _warning("Canonical links to another site", "Unless the page is a copy, give its own URL."),
    "sitemap-redirect": _warning("Sitemap entries that redirect", "List the final address."),
    "sitemap-not-canonical": _warning("Sitemap entries that are not canonical", "List the canonical address."),
    "sitemap-foreign": _warning("Sitemap entries on other sites", "List only URLs on the sitemap's own site."),
    "orphan": _warning("Orphans", "Link to the page, or remove it from the sitemap."),
    "not-in-sitemap": _warning("Pages missing from the sitemap", "Add the page to the sitemap, or mark it noindex."),
    "robots-invalid": _warning("Faults in robots.txt", "Correct the line: crawlers ignore it or read it differently."),
    "hreflang-no-return": _warning("Translations with no return link", "Give the translation an hreflang link back."),
    "hreflang-broken": _warning("Dead translations", "Point the hreflang link at a page that answers 200."),
    "title-missing": _warning("Missing titles", "Give the page a title that says what it is about."),
    "title-duplicate": _warning("Duplicate titles", "Give each page a title of its own."),
    "content-duplicate": _warning("Duplicate content", "Redirect the copies to one page, or name it as canonical."),
    "unreachable": _notice("Pages that no clicks lead to", "Link to the page from one that visitors can reach."),
    "no-sitemap": _notice("No sitemap", "Write one with sitecomb sitemap, and name it in robots.txt."),
    "link-unchecked": _notice("Links that could not be checked", "Open the link in a browser."),
}

_ORDER = {code: place for place, code in enumerate(RULES)}


class Findings:
    """Those found so far: one for each code, URL and detail."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Finding] = {}

    def add(self, code: str, url: str, detail: str, *pages: Mention) -> None:
        if (finding := self._found.get((code, url, detail))) is None:
            rule = RULES[code]
            finding = self._found[code, url, detail] = Finding(code, rule.severity, url, detail, rule.remedy)
        finding.pages += pages

    def in_order(self) -> list[Finding]:
        for finding in self._found.values():
            finding.pages = sorted(set(finding.pages))
        return sorted(self._found.values(), key=lambda finding: (_ORDER[finding.code], finding.url))
