"""A run's audit as the console shows it: kept on disk, less what the project ignores, and a part at a time."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import astuple, replace

from sitecomb.console.runs import Runs
from sitecomb.model.errors import NotFoundError
from sitecomb.model.options import Options
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.audit.findings import Finding, Mention, Rule, Severity
from sitecomb.reports.audit.site import Audit, audit_site
from sitecomb.reports.ignoring import Ignored, key_of
from sitecomb.reports.kept import kept
from sitecomb.reports.structure import Section, structure_of
from sitecomb.reports.view import RunView

_PAGES_IN_A_LIST = 10  # of each finding


class FindingPart(Finding):
    """A finding with some of its `page_count` pages, and the `key` by which to ask for the rest or to ignore it."""

    key: str = ""
    page_count: int = 0

    def cut_to(self, start: int, count: int) -> "FindingPart":
        """A copy with only some of the pages."""
        return replace(self, pages=self.pages[start : start + count])


class AuditPart(Struct):
    """An audit's counts by code, and some of the findings of one code."""

    counts: dict[str, int]
    unjudged: list[str]
    code: str | None  # the code that the findings have
    findings: list[FindingPart]
    caveat: str | None  # how many links went unchecked
    doubt: str | None  # why the run is not sound, as when it has collapsed or was blocked
    severities: dict[Severity, int]
    ignored: int  # how many findings are left out
    page_counts: dict[str, int]  # how many pages have a code's faults, or link to them


class _Kind:
    """The findings of one rule, laid out so that any of them is quick to find."""

    def __init__(self, rule: Rule, findings: list[Finding]) -> None:
        self.findings = [_listed(finding, rule) for finding in findings]
        self.by_key = {finding.key: finding for finding in self.findings}
        self.page_count = _count_pages(findings, rule)


class _Shown:
    """An audit without what is ignored. `kinds` are those of the whole audit, by code."""

    def __init__(self, whole: Audit, kinds: dict[str, _Kind], ignored: Ignored) -> None:
        self.ignored_names = ignored.names
        self.audit = ignored.applied_to(whole)
        self.ignored_count = len(whole.findings) - len(self.audit.findings)

        self.kinds: dict[str, _Kind] = {}
        self.severities = dict.fromkeys(Severity, 0)
        for rule, findings in self.audit.groups(self.audit.findings):
            is_whole = len(findings) == len(kinds[rule.code].findings)
            self.kinds[rule.code] = kinds[rule.code] if is_whole else _Kind(rule, findings)
            self.severities[rule.severity] += len(findings)


class _Audited:
    """A whole audit. A change in what is ignored needs no new one."""

    def __init__(self, whole: Audit, ignored: Ignored) -> None:
        self._whole = whole
        self._kinds = {rule.code: _Kind(rule, findings) for rule, findings in whole.groups(whole.findings)}
        self._shown = _Shown(whole, self._kinds, ignored)

    def without(self, ignored: Ignored) -> _Shown:
        if self._shown.ignored_names != ignored.names:
            self._shown = _Shown(self._whole, self._kinds, ignored)
        return self._shown


class Audits:
    """Each answer raises NotReadyError until the run's audit has been worked out, or read from disk."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._changing = threading.Lock()

    def whole(self, project: str, run: int) -> Audit:
        """The run's audit, with every finding that is not ignored."""
        return self._shown(project, run).audit

    def part(self, project: str, run: int, code: str = "", start: int = 0, count: int = 50) -> AuditPart:
        """Some of the findings of one code, by default the worst."""
        shown = self._shown(project, run)
        audit = shown.audit
        chosen = code or next(iter(shown.kinds), "")
        findings = shown.kinds[chosen].findings[start : start + count] if chosen in shown.kinds else []
        return AuditPart(
            counts={name: len(kind.findings) for name, kind in shown.kinds.items()},
            unjudged=audit.unjudged,
            code=chosen or None,
            findings=[finding.cut_to(0, _PAGES_IN_A_LIST) for finding in findings],
            caveat=audit.caveat,
            doubt=audit.basis.summary.doubt,
            severities=shown.severities,
            ignored=shown.ignored_count,
            page_counts={name: kind.page_count for name, kind in shown.kinds.items()},
        )

    def finding(self, project: str, run: int, key: str, start: int = 0, count: int = 100) -> FindingPart:
        """One finding, with some of its pages."""
        return self._find(project, run, key).cut_to(start, count)

    def structure(self, project: str, run: int) -> Section:
        """The site's main folders, with how many of their pages have errors and warnings."""
        shown = self._shown(project, run)

        def work() -> Section:
            with self._runs.viewing(project, run) as view:
                return structure_of(view, shown.audit.findings)

        return self._runs.answer(("structure", shown.ignored_names), project, run, work)

    def ignored(self, project: str) -> Ignored:
        """What the project ignores."""
        with self._runs.opening(project) as store:
            return Ignored.of(store)

    def ignore(self, project: str, run: int, code_or_key: str) -> None:
        """Ignore a kind of finding, or one of this run's findings, in all the project's runs."""
        with self._changing_ignored(project) as ignored:
            if code_or_key in RULES:
                ignored.add_code(code_or_key)
            elif code_or_key not in ignored.findings:
                wanted = self._find(project, run, code_or_key)
                alike = (finding for finding in self.whole(project, run).findings if finding.url == wanted.url)
                ignored.add_finding(next(finding for finding in alike if key_of(finding) == wanted.key))

    def restore(self, project: str, code_or_key: str) -> None:
        """Undo `ignore`."""
        with self._changing_ignored(project) as ignored:
            ignored.remove(code_or_key)

    @contextmanager
    def _changing_ignored(self, project: str) -> Iterator[Ignored]:
        with self._changing, self._runs.opening(project) as store:
            ignored = Ignored.of(store)
            yield ignored
            ignored.save(store)

    def _find(self, project: str, run: int, key: str) -> FindingPart:
        for kind in self._shown(project, run).kinds.values():
            if key in kind.by_key:
                return kind.by_key[key]
        raise NotFoundError(f"the audit of run {run} has no such finding, or it is ignored")

    def _shown(self, project: str, run: int) -> _Shown:
        options = Options(storage=self._runs.storage_of(project), project=project)

        def work() -> _Audited:
            with self._runs.viewing(project, run) as view:
                audit = kept(view, "audit", Audit, lambda: asyncio.run(audit_site(site_of(view), options, run=run)))
                return _Audited(audit, Ignored.of(view.store))

        return self._runs.answer("audit", project, run, work).without(self.ignored(project))


def site_of(view: RunView) -> str:
    """The root URL of the first site that the run was given."""
    if not view.run.origins:
        raise NotFoundError(f"run {view.run.id} of {view.store.project} has fetched no page")
    return f"{view.run.origins[0]}/"


def _listed(finding: Finding, rule: Rule) -> FindingPart:
    """The finding with each of its pages once. Where pages share a fault, the one that it is named after is first."""
    pages = {finding.url: Mention(finding.url)} if rule.is_of_pages and finding.pages else {}
    for page in finding.pages:
        earlier = pages.get(page.url)
        pages[page.url] = replace(page, text=f"{earlier.text}; {page.text}") if earlier and earlier.text else page

    listed = FindingPart(*astuple(finding))
    listed.key = key_of(finding)
    listed.pages = list(pages.values())
    listed.page_count = len(pages)
    return listed


def _count_pages(findings: list[Finding], rule: Rule) -> int:
    urls = {page.url for finding in findings for page in finding.pages}
    if rule.is_of_pages:
        urls.update(finding.url for finding in findings)
    return len(urls)
