"""What is wrong with a site's sitemaps and robots.txt, and where they and its pages disagree."""

from collections.abc import Mapping

from sitecomb.formats.robots import faults_in
from sitecomb.model.outcome import NoteKind
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.urls import identity, origin_of, target_of
from sitecomb.reports.audit.findings import Findings, Mention
from sitecomb.reports.eligibility import Eligibility, LeftOut, Objection
from sitecomb.reports.view import WAITING, RunView, fault_of, is_barred
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_FOR_NOTES = {
    NoteKind.DAMAGE: "sitemap-invalid",
    NoteKind.INVALID: "sitemap-invalid",
    NoteKind.OVERSIZE: "sitemap-too-large",
    NoteKind.UNREAD: "sitemap-unreadable",
    NoteKind.FOREIGN: "sitemap-foreign",
}
_FOR_ENTRIES = {
    LeftOut.ROBOTS: "sitemap-blocked",
    LeftOut.NOINDEX: "sitemap-noindex",
    LeftOut.REDIRECT: "sitemap-redirect",
    LeftOut.NOT_CANONICAL: "sitemap-not-canonical",
    LeftOut.DUPLICATE: "sitemap-not-canonical",
}


class SitemapCheck:
    def __init__(self, view: RunView, eligibility: Eligibility, findings: Findings) -> None:
        self._view, self._eligibility, self._findings = view, eligibility, findings
        self._unlisted: list[str] = []
        self._stood_for: set[str] = set()  # pages that are listed under another address
        self.unjudged: list[str] = []
        files = list(view.store.pages.rows(view.run.id, queue_type=QueueType.SITEMAP))
        self._see_files(files)
        self._is_whole = self._has_all_entries(files)

    def see_row(self, row: Row, objection: Objection | None) -> None:
        url = row.request.url
        if is_barred(row):
            self._findings.add("robots-unreachable", f"{origin_of(url)}/robots.txt", cause(row) or "")
        elif row.listed_in:
            self._see_entry(row, objection)
        elif not objection and self._is_whole:
            self._unlisted.append(url)

    def finish(self, unlinked: list[str], inbound: Mapping[str, list[Mention]]) -> None:
        """`unlinked` are the listed pages that no clicks lead to."""
        for url in self._unlisted:
            if identity(url) not in self._stood_for:
                self._findings.add("not-in-sitemap", url, "it can be indexed, and no sitemap lists it")
        for url in unlinked:
            if holders := inbound.get(identity(url)):
                self._findings.add("unreachable", url, "only pages that no clicks lead to link to it", *holders)
            else:
                self._findings.add("orphan", url, "a sitemap lists it, and no page links to it")

    def _see_entry(self, row: Row, objection: Objection | None) -> None:
        url, last = row.request.url, self._view.route(row)[-1]
        if fault := fault_of(last):
            self._findings.add(
                "sitemap-dead", url, fault if last is row else f"it leads to {last.request.url}: {fault}"
            )
        elif objection and objection.reason in _FOR_ENTRIES:
            self._findings.add(_FOR_ENTRIES[objection.reason], url, objection.detail)
            if objection.instead and (instead := self._view.final(objection.instead)):
                self._stood_for.add(identity(instead.request.url))
        elif self._view.run.job.ignore_robots and (verdict := self._view.verdict(url)) is not None and not verdict:
            self._findings.add("sitemap-blocked", url, f"robots.txt: {verdict}")

    def _see_files(self, files: list[Row]) -> None:
        store, run = self._view.store, self._view.run
        for origin in self._eligibility.homes:
            for line, message in faults_in(store.hosts.robots(run.id, origin) or b""):
                self._findings.add("robots-invalid", f"{origin}/robots.txt", _at(line, message))
        for note in store.runs.notes(run.id):
            if note.kind in _FOR_NOTES and target_of(note.url) != "/robots.txt":
                message = note.message.partition(": to take them")[0].removeprefix("this sitemap was not read: ")
                self._findings.add(_FOR_NOTES[note.kind], note.url, _at(note.line, message))
        for row in files:
            if row.state is State.FAILED and row.request.source is not Source.SITE:
                self._findings.add("sitemap-unreadable", row.request.url, cause(row) or "")

    def _has_all_entries(self, files: list[Row]) -> bool:
        files = [row for row in files if row.request.source is not Source.SITE or row.state is not State.DONE]
        named = [row for row in files if row.request.source is not Source.GUESS or row.state is not State.SKIPPED]
        if any(row.state in WAITING or row.state is State.FAILED for row in files):
            self.unjudged.append("pages missing from the sitemap, since not every sitemap was read")
            return False
        if any(row.state is State.DONE and not row.page for row in files):
            return True
        if not self._view.run.job.discover_sitemaps:
            self.unjudged.append("sitemaps, since none was looked for")
        elif not named:
            detail = "robots.txt names none, and there is none at the usual paths"
            self._findings.add("no-sitemap", f"{min(self._eligibility.homes)}/", detail)
        return False


def _at(line: int | None, message: str) -> str:
    return f"line {line}: {message}" if line else message
