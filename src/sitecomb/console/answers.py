"""What the console says about a run. The pages and the API both ask here."""

import asyncio
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.console.runs import Runs
from sitecomb.model.errors import NotFoundError
from sitecomb.model.options import Options
from sitecomb.model.request import State
from sitecomb.reports import browsing
from sitecomb.reports.audit.findings import Finding
from sitecomb.reports.audit.site import Audit, audit_site
from sitecomb.reports.diff import Change, diff_runs
from sitecomb.reports.page_view import FoundLinks, PageView, links_found, view_page
from sitecomb.reports.search import SearchResult, search_index, updated_index
from sitecomb.reports.status import Failure, recent_failures
from sitecomb.reports.why.explanation import Explanation, explain_url
from sitecomb.store.page_index import Listed, PageIndex
from sitecomb.store.sql.items import StoredItems
from sitecomb.store.text_index import TextIndex

_ITEMS_PREVIEWED = 20
_PAGES_PER_FINDING = 10


class AuditPart(Struct):
    """An audit's counts by code, and some of the findings of one code."""

    counts: dict[str, int]
    unjudged: list[str]
    code: str | None  # the code that the findings have
    findings: list[Finding]  # each with its first few pages
    caveat: str | None = None  # how many links went unchecked


class DiffPart(Struct):
    """The counts of what changed between two runs, and some of the `total` changes that were asked for."""

    old: int
    new: int
    counts: dict[str, int]
    uncompared: int
    changes: list[Change]
    total: int


class Dataset(Struct):
    """A dataset, with its newest items."""

    name: str
    count: int
    preview: list[dict[str, Any]]


class Answers:
    """Answers about a project's runs. A slow answer raises NotReadyError until it has been worked out."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def links(self, project: str, run: int, after: str = "") -> FoundLinks:
        """Some of the links that a run has found, from where an earlier answer left off."""
        with self._runs.viewing(project, run) as view:
            return links_found(view, after)

    def start_page(self, project: str, run: int) -> PageView | None:
        """The page at which the run's first request ended up, or None until it has."""
        with self._runs.viewing(project, run) as view:
            first = next(view.store.pages.rows(run), None)
            if first is None:
                return None
            last = view.route(first)[-1]
            if last.state not in (State.DONE, State.FAILED):
                return None
            return view_page(view, last.id, with_links=False)

    def page(self, project: str, run: int, number: int) -> PageView:
        """One page, by its id."""
        with self._runs.viewing(project, run) as view:
            return view_page(view, number)

    def pages(self, project: str, run: int, query: browsing.PageQuery) -> browsing.PageList:
        """The pages that match a search."""
        return browsing.search_pages(self._index(project, run), query)

    def search(self, project: str, run: int, words: str, start: int = 0, count: int = 10) -> SearchResult:
        """The pages whose text holds the words."""

        def work() -> TextIndex:
            with self._runs.viewing(project, run) as view:
                return updated_index(view.store, view.run)

        index = self._runs.answer("text", project, run, work)
        if not index.stamp(run):  # the index has been deleted, or has made room for other runs
            self._runs.forget("text", project, run)
            index = self._runs.answer("text", project, run, work)
        return search_index(index, run, words, start, count)

    def inbound(self, project: str, run: int, number: int) -> list[Listed]:
        """The first pages that link or redirect to a page."""
        return self._index(project, run).inbound(number)

    def tree(self, project: str, run: int, folder: str = "", start: int = 0) -> browsing.Folder:
        """One folder of the site."""
        return browsing.open_folder(self._index(project, run), folder, start)

    def why(self, project: str, run: int, url: str) -> Explanation:
        """What the run did with a URL, and why."""

        def work() -> Explanation:
            found = explain_url(url, project=project, storage=self._runs.storage, run=run)
            found.run.trigger = None  # the API does not show a run's trigger
            return found

        return self._runs.answer(("why", url), project, run, work)

    def whole_audit(self, project: str, run: int) -> Audit:
        """The run's audit, with every finding."""
        return self._audited(project, run)[0]

    def audit(self, project: str, run: int, code: str = "", start: int = 0, count: int = 50) -> AuditPart:
        """Some of the findings of one code, by default the worst."""
        audit, by_code = self._audited(project, run)
        chosen = code or next(iter(by_code), "")
        findings = by_code.get(chosen, [])[start : start + count]
        shortened = [replace(each, pages=each.pages[:_PAGES_PER_FINDING]) for each in findings]
        counts = {name: len(group) for name, group in by_code.items()}
        return AuditPart(counts, audit.unjudged, chosen or None, shortened, audit.caveat)

    def diff(
        self, project: str, run: int, old: int | None = None, kind: str = "", start: int = 0, count: int = 100
    ) -> DiffPart:
        """Some of the changes since an older run: of one kind, or by default of all kinds."""

        def work() -> tuple[DiffPart, dict[str, list[Change]]]:
            diff = diff_runs(project, old, run, storage=self._runs.storage)
            by_kind: dict[str, list[Change]] = {}
            for change in diff.changes:
                by_kind.setdefault(change.change, []).append(change)
            counts = {name: len(changes) for name, changes in by_kind.items()}
            by_kind[""] = diff.changes
            return DiffPart(diff.old.id, diff.new.id, counts, diff.uncompared, changes=[], total=0), by_kind

        part, by_kind = self._runs.answer(("diff", old), project, run, work)
        changes = by_kind.get(kind, [])
        return replace(part, changes=changes[start : start + count], total=len(changes))

    def failures(self, project: str, run: int | None = None) -> list[Failure]:
        """The first few failures of one run, or of a spider's recent runs."""
        with self._runs.opening(project) as store:
            return recent_failures(store, run)

    def datasets(self, project: str) -> list[Dataset]:
        """The project's datasets."""
        with self._runs.opening(project) as store:
            return [_dataset(store.items, name) for name in store.items.datasets()]

    def site_of(self, project: str, run: int) -> str:
        """The root URL of the first site that the run was given."""
        with self._runs.viewing(project, run) as view:
            if not view.run.origins:
                raise NotFoundError(f"run {run} of {project} has fetched no page")
            return f"{view.run.origins[0]}/"

    def _audited(self, project: str, run: int) -> tuple[Audit, dict[str, list[Finding]]]:
        def work() -> tuple[Audit, dict[str, list[Finding]]]:
            options = Options(storage=self._runs.storage, project=project)
            audit = asyncio.run(audit_site(self.site_of(project, run), options, run=run))
            return audit, {code: list(group) for code, group in groupby(audit.findings, lambda each: each.code)}

        return self._runs.answer("audit", project, run, work)

    def _index(self, project: str, run: int) -> PageIndex:
        def work() -> PageIndex:
            with self._runs.viewing(project, run) as view:
                index = browsing.index_of(view.store, view.run)
                if index.stamp() != browsing.stamp_of(view.store, view.run):
                    browsing.build_index(view.store, view.run)
                return index

        index = self._runs.answer("index", project, run, work)
        if index.stamp():
            return index
        # Someone has deleted the index's file since it was built.
        self._runs.forget("index", project, run)
        return self._runs.answer("index", project, run, work)


def _dataset(items: StoredItems, name: str) -> Dataset:
    preview = [msgspec.json.decode(json) for json in items.latest(name, _ITEMS_PREVIEWED)]
    return Dataset(name, items.count(None, name), preview)
