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
from sitecomb.reports.status import Failure, recent_failures
from sitecomb.reports.why.explanation import Explanation, explain_url
from sitecomb.store.page_index import Listed, PageIndex

_PREVIEWED = 20
_MENTIONS = 10


class AuditPart(Struct):
    counts: dict[str, int]
    unjudged: list[str]
    code: str | None  # whose findings these are
    findings: list[Finding]  # each with its first few pages


class DiffPart(Struct):
    old: int
    new: int
    counts: dict[str, int]
    uncompared: int
    changes: list[Change]
    total: int


class Dataset(Struct):
    name: str
    count: int
    preview: list[dict[str, Any]]


class Answers:
    """One that takes long raises NotReadyError until it is there."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def links(self, project: str, run: int, after: str = "") -> FoundLinks:
        with self._runs.viewing(project, run) as view:
            return links_found(view, after)

    def start_page(self, project: str, run: int) -> PageView | None:
        """Where the first request ended up, once it has."""
        with self._runs.viewing(project, run) as view:
            first = next(view.store.pages.rows(run), None)
            last = view.route(first)[-1] if first else None
            return (
                view_page(view, last.id, with_links=False)
                if last and last.state in (State.DONE, State.FAILED)
                else None
            )

    def page(self, project: str, run: int, number: int) -> PageView:
        with self._runs.viewing(project, run) as view:
            return view_page(view, number)

    def pages(self, project: str, run: int, query: browsing.PageQuery) -> browsing.PageList:
        return browsing.search_pages(self._index(project, run), query)

    def inbound(self, project: str, run: int, number: int) -> list[Listed]:
        return self._index(project, run).inbound(number)

    def tree(self, project: str, run: int, folder: str = "", start: int = 0) -> browsing.Folder:
        return browsing.open_folder(self._index(project, run), folder, start)

    def why(self, project: str, run: int, url: str) -> Explanation:
        def work() -> Explanation:
            found = explain_url(url, project=project, storage=self._runs.storage, run=run)
            found.run.occasion = None
            return found

        return self._runs.answer(("why", url), project, run, work)

    def whole_audit(self, project: str, run: int) -> Audit:
        return self._audited(project, run)[0]

    def audit(self, project: str, run: int, code: str = "", start: int = 0, count: int = 50) -> AuditPart:
        audit, by_code = self._audited(project, run)
        chosen = code or next(iter(by_code), "")
        part = [replace(each, pages=each.pages[:_MENTIONS]) for each in by_code.get(chosen, [])[start : start + count]]
        return AuditPart({name: len(each) for name, each in by_code.items()}, audit.unjudged, chosen or None, part)

    def diff(
        self, project: str, run: int, old: int | None = None, kind: str = "", start: int = 0, count: int = 100
    ) -> DiffPart:
        def work() -> tuple[DiffPart, dict[str, list[Change]]]:
            diff, by_kind = diff_runs(project, old, run, storage=self._runs.storage), dict[str, list[Change]]()
            for change in diff.changes:
                by_kind.setdefault(change.change, []).append(change)
            counts = {name: len(changes) for name, changes in by_kind.items()}
            return DiffPart(diff.old.id, diff.new.id, counts, diff.uncompared, [], 0), by_kind | {"": diff.changes}

        part, by_kind = self._runs.answer(("diff", old), project, run, work)
        changes = by_kind.get(kind, [])
        return replace(part, changes=changes[start : start + count], total=len(changes))

    def failures(self, project: str, run: int | None = None) -> list[Failure]:
        """Of one run, or of a spider's recent ones."""
        with self._runs.opening(project) as store:
            return recent_failures(store, run)

    def datasets(self, project: str) -> list[Dataset]:
        with self._runs.opening(project) as store:
            return [
                Dataset(
                    name,
                    store.items.count(None, name),
                    [*map(msgspec.json.decode, store.items.latest(name, _PREVIEWED))],
                )
                for name in store.items.datasets()
            ]

    def site_of(self, project: str, run: int) -> str:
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

        if not (index := self._runs.answer("index", project, run, work)).stamp():  # someone has deleted it
            self._runs.forget("index", project, run)
            return self._runs.answer("index", project, run, work)
        return index
