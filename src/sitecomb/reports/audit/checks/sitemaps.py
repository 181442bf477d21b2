"""What is wrong with a site's sitemaps and robots.txt, and where they and its pages disagree."""

import re
from collections import defaultdict

from sitecomb.formats.robots import faults_in
from sitecomb.model.outcome import NoteKind
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.urls import identity, origin_of, target_of
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import WAITING, RunView, fault_of, has_failing_robots
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_NUMBER = "<number>"
_VALUE = re.compile(r"=[^&]*")


class SitemapCheck(AuditCheck):
    """Faults in sitemap files, and entries that do not belong in them."""

    UNREADABLE = Rule(
        code="sitemap-unreadable",
        severity=Severity.ERROR,
        title="Sitemaps that cannot be read",
        finds="A sitemap that is named, and is missing, failing or cut short",
        reason="Search engines do not learn of its pages.",
        remedy="Repair the file, or stop naming it.",
    )
    INVALID = Rule(
        code="sitemap-invalid",
        severity=Severity.ERROR,
        title="Faults in sitemap files",
        finds="XML that is not well-formed, a wrong namespace, a URL that is not whole, or a bad date or priority",
        reason="Search engines may drop the entry, or the whole file.",
        remedy="Correct the file, or write it with sitecomb sitemap.",
    )
    TOO_LARGE = Rule(
        code="sitemap-too-large",
        severity=Severity.ERROR,
        title="Sitemaps past the limit",
        finds="Over 50,000 entries or 50 MB in one file",
        reason="Search engines reject the file.",
        remedy="Split it into parts of at most 50,000 URLs and 50 MB.",
    )
    DEAD = Rule(
        code="sitemap-dead",
        severity=Severity.ERROR,
        title="Dead sitemap entries",
        finds="An entry that answers 4xx or 5xx, or not at all",
        reason="The sitemap sends search engines to an error.",
        remedy="Remove the entry, or restore the page.",
    )
    BLOCKED = Rule(
        code="sitemap-blocked",
        severity=Severity.ERROR,
        title="Sitemap entries that robots.txt blocks",
        finds="An entry that robots.txt forbids",
        reason="The sitemap asks for a crawl that robots.txt forbids.",
        remedy="Remove the entry, or the rule.",
    )
    NOINDEX = Rule(
        code="sitemap-noindex",
        severity=Severity.ERROR,
        title="Sitemap entries marked noindex",
        finds="An entry whose page is `noindex`",
        reason="The sitemap asks for indexing that the page forbids.",
        remedy="Remove the entry, or the noindex.",
    )
    REDIRECT = Rule(
        code="sitemap-redirect",
        severity=Severity.WARNING,
        title="Sitemap entries that redirect",
        finds="An entry that redirects",
        reason="A sitemap should list the addresses that you want in search results.",
        remedy="List the final address.",
    )
    NOT_CANONICAL = Rule(
        code="sitemap-not-canonical",
        severity=Severity.WARNING,
        title="Sitemap entries that are not canonical",
        finds="An entry that is a copy of another page",
        reason="The sitemap and the page disagree on which address to index.",
        remedy="List the canonical address.",
    )
    FOREIGN = Rule(
        code="sitemap-foreign",
        severity=Severity.WARNING,
        title="Sitemap entries on other sites",
        finds="Entries on other hosts",
        reason="Search engines ignore entries on a site that has not vouched for the sitemap.",
        remedy="List only URLs on the sitemap's own site.",
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Report a listed URL that should not be listed."""
        if not row.listed_in or has_failing_robots(row):
            return

        url = row.request.url
        last = self.view.route(row)[-1]
        if fault := fault_of(last):
            self.report(self.DEAD, url, fault if last is row else f"it leads to {last.request.url}: {fault}")
        elif objection and objection.reason in _RULE_FOR_ENTRY:
            self.report(_RULE_FOR_ENTRY[objection.reason], url, objection.detail)
        elif self.view.run.job.ignore_robots:
            verdict = self.view.verdict(url)
            if verdict is not None and not verdict:
                self.report(self.BLOCKED, url, f"robots.txt: {verdict}")

    def finish(self) -> None:
        """Report what the crawl noted of the files, and the files that failed."""
        for note in self.view.store.runs.notes(self.view.run.id):
            if note.kind in _RULE_FOR_NOTE and target_of(note.url) != "/robots.txt":
                message = note.message.partition(": to take them")[0].removeprefix("this sitemap was not read: ")
                self.report(_RULE_FOR_NOTE[note.kind], note.url, _with_line(note.line, message))

        for row in _sitemap_files(self.view):
            if row.state is State.FAILED and row.request.source is not Source.SITE:
                self.report(self.UNREADABLE, row.request.url, cause(row) or "")


_RULE_FOR_NOTE = {
    NoteKind.DAMAGE: SitemapCheck.INVALID,
    NoteKind.INVALID: SitemapCheck.INVALID,
    NoteKind.OVERSIZE: SitemapCheck.TOO_LARGE,
    NoteKind.UNREAD: SitemapCheck.UNREADABLE,
    NoteKind.FOREIGN: SitemapCheck.FOREIGN,
}
_RULE_FOR_ENTRY = {
    LeftOut.ROBOTS: SitemapCheck.BLOCKED,
    LeftOut.NOINDEX: SitemapCheck.NOINDEX,
    LeftOut.REDIRECT: SitemapCheck.REDIRECT,
    LeftOut.NOT_CANONICAL: SitemapCheck.NOT_CANONICAL,
    LeftOut.DUPLICATE: SitemapCheck.NOT_CANONICAL,
}


class CoverageCheck(AuditCheck):
    """Pages that belong in a sitemap and are in none."""

    UNLISTED = Rule(
        code="not-in-sitemap",
        severity=Severity.WARNING,
        title="Pages missing from the sitemap",
        finds="A page that belongs in a sitemap, and is in none of the site's sitemaps",
        reason="Search engines learn later of the page and its changes.",
        remedy="Add the page to the sitemap, or mark it noindex.",
    )
    UNLISTED_KIND = Rule(
        code="kind-not-in-sitemap",
        severity=Severity.NOTICE,
        title="Kinds of page that the sitemap leaves out",
        finds="A kind of URL that the sitemaps leave out as a whole, such as date archives",
        reason="That is usually meant, as for archives and further pages of a list.",
        remedy="Add them if searchers should find them.",
        is_of_pages=True,
    )
    NO_SITEMAP = Rule(
        code="no-sitemap",
        severity=Severity.NOTICE,
        title="No sitemap",
        finds="A site with no sitemap. Its pages are then not each called missing",
        reason="Search engines find pages only by their links, and learn late of changes.",
        remedy="Write one with sitecomb sitemap, and name it in robots.txt.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._unlisted: list[str] = []
        self._listed_kinds: set[str] = set()
        self._listed_otherwise: set[str] = set()  # the identities of pages that are listed under another address
        self._knows_all_entries = self._judge_files()

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Collect the unlisted pages, and the pages that a redirect or a copy is listed for."""
        if not self._knows_all_entries or has_failing_robots(row):
            return
        if not row.listed_in:
            if not objection:
                self._unlisted.append(row.request.url)
            return

        self._listed_kinds.add(_kind_of(row.request.url))
        if objection and objection.instead:
            is_dead = fault_of(self.view.route(row)[-1])
            original = None if is_dead else self.view.final(objection.instead)
            if original:
                self._listed_otherwise.add(identity(original.request.url))

    def finish(self) -> None:
        """Report the pages that no entry stands for. A kind that is left out as a whole is one finding."""
        by_kind = defaultdict(list)
        for url in self._unlisted:
            if identity(url) not in self._listed_otherwise:
                by_kind[_kind_of(url)].append(url)

        for kind, urls in by_kind.items():
            is_a_series = len(urls) > 1 or kind.rstrip("/").endswith(_NUMBER)
            if is_a_series and kind not in self._listed_kinds:
                self.report(
                    self.UNLISTED_KIND, min(urls), f"no sitemap lists any page like {kind}", *map(Mention, urls)
                )
                continue
            for url in urls:
                self.report(self.UNLISTED, url, "it can be indexed, and no sitemap lists it")

    def _judge_files(self) -> bool:
        """Whether the site has sitemaps and all were read. If not, the audit is told why."""
        files = [row for row in _sitemap_files(self.view) if not _is(row, Source.SITE, State.DONE)]
        if any(row.state in WAITING or row.state is State.FAILED for row in files):
            self.audit.unjudged.append("pages missing from the sitemap, since not every sitemap was read")
            return False
        if any(row.state is State.DONE and not row.page for row in files):
            return True

        if not self.view.run.job.discover_sitemaps:
            self.audit.unjudged.append("sitemaps, since none was looked for")
        elif all(_is(row, Source.GUESS, State.SKIPPED) for row in files):
            home = f"{min(self.audit.eligibility.origins)}/"
            self.report(self.NO_SITEMAP, home, "robots.txt names none, and there is none at the usual paths")
        return False


class RobotsCheck(AuditCheck):
    """A robots.txt that fails, or that crawlers may misread."""

    UNREACHABLE = Rule(
        code="robots-unreachable",
        severity=Severity.ERROR,
        title="Failing robots.txt",
        finds="A robots.txt that keeps failing",
        reason="Search engines stop crawling the whole site.",
        remedy="Make it answer 200 or 404: crawlers stay away while it fails.",
    )
    INVALID = Rule(
        code="robots-invalid",
        severity=Severity.WARNING,
        title="Faults in robots.txt",
        finds="An unknown line, a rule with no agent, a path with no slash, a relative sitemap, HTML, or over 512 KiB",
        reason="The rule may not do what it was meant to.",
        remedy="Correct the line: crawlers ignore it or read it differently.",
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Report the robots.txt that kept the crawl from this URL by failing."""
        if has_failing_robots(row):
            self.report(self.UNREACHABLE, f"{origin_of(row.request.url)}/robots.txt", cause(row) or "")

    def finish(self) -> None:
        """Report the faulty lines of the site's own files."""
        for origin in self.audit.eligibility.origins:
            body = self.view.store.hosts.robots(self.view.run.id, origin)
            for line, message in faults_in(body or b""):
                self.report(self.INVALID, f"{origin}/robots.txt", _with_line(line, message))


def _kind_of(url: str) -> str:
    """A URL's pattern, such as `/tag/*/page/<number>/`. A first folder stays, and so does a word before a number."""
    path, mark, query = target_of(url).partition("?")
    segments = path.split("/")[1:]
    kept = []
    for index, (segment, following) in enumerate(zip(segments, [*segments[1:], ""], strict=True)):
        if segment.isdigit():
            kept.append(_NUMBER)
        elif not segment or following.isdigit() or (index == 0 and following):
            kept.append(segment)
        else:
            kept.append("*")
    return f"/{'/'.join(kept)}{mark}{_VALUE.sub('=*', query)}"


def _sitemap_files(view: RunView) -> list[Row]:
    return list(view.store.pages.rows(view.run.id, queue_type=QueueType.SITEMAP))


def _is(row: Row, source: Source, state: State) -> bool:
    return row.request.source is source and row.state is state


def _with_line(line: int | None, message: str) -> str:
    return f"line {line}: {message}" if line else message
