"""The routes of the JSON API that read a run, and its downloads."""

import re
from typing import Annotated

from fastapi import Depends, Query
from starlette.responses import FileResponse

from sitecomb.console.answers import Answers, Dataset, Trend
from sitecomb.console.audits import AuditPart, FindingPart
from sitecomb.console.changes import DiffPart, ItemDiffPart
from sitecomb.console.downloads import Downloads, FileQuery
from sitecomb.console.routing import RUN, AnyRun, Api, Count, Number, Start
from sitecomb.console.runs import Runs
from sitecomb.reports.browsing import Folder
from sitecomb.reports.ignoring import Ignored
from sitecomb.reports.page_table import DEFAULT_COLUMNS, FOUND, PageList, PageQuery
from sitecomb.reports.page_view import FoundLinks, PageView
from sitecomb.reports.search import SearchResult
from sitecomb.reports.status import Failure
from sitecomb.reports.structure import Section
from sitecomb.reports.why.explanation import Explanation
from sitecomb.store.page_index import Listed, Test
from sitecomb.store.summary import Summary

Words = Annotated[str, Query(max_length=500)]
Several = Annotated[list[str] | None, Query(max_length=50)]

_COLUMN_NAME = re.compile(r"\s*[\w -]+(?:\[\])?\s*=")


def page_query(
    q: Words = "",
    in_text: bool = False,
    status: str = "",
    depth: str = "",
    type: str = "",
    column: str = "",
    test: Test = "contains",
    value: Words = "",
    fields: Several = None,
    extract: Several = None,
    sort: str = FOUND,
    reverse: bool = False,
    start: Start = 0,
    count: Count = 50,
) -> PageQuery:
    """A view of a run's pages, from the query's parameters. A selector with no name is given one."""
    selectors = [each.strip() for each in extract or () if each.strip()]
    named = [each if _COLUMN_NAME.match(each) else f"extracted_{n}={each}" for n, each in enumerate(selectors, 1)]
    names = ",".join(fields or ()).replace(",", " ").split() or DEFAULT_COLUMNS
    return PageQuery(q, status, depth, type, sort, reverse, start, count, in_text, names, named, column, test, value)


Search = Annotated[PageQuery, Depends(page_query)]


def file_query(table: Search, fields: Several = None, old: AnyRun = None, dataset: str = "") -> FileQuery:
    """What a download is to hold, from the query's parameters."""
    return FileQuery(table, ",".join(fields or ()) or None, old, dataset)


FileChoice = Annotated[FileQuery, Depends(file_query)]


def add_answers(api: Api, runs: Runs, answers: Answers, downloads: Downloads) -> None:
    """Add the routes."""
    _add_answers(api, runs, answers)
    _add_audit(api, answers)
    _add_downloads(api, runs, downloads)


def _add_answers(api: Api, runs: Runs, answers: Answers) -> None:
    @api.route("GET", RUN + "/summary")
    def get_summary(project: str, run: Number) -> Summary:
        return runs.summary(project, run)

    @api.route("GET", RUN + "/links")
    def list_links(project: str, run: Number, after: str = "") -> FoundLinks:
        return answers.links(project, run, after)

    @api.route("GET", RUN + "/pages")
    def list_pages(project: str, run: Number, query: Search) -> PageList:
        """`fields` and `extract` choose the columns, as in an export. `sort` and `column` may name any of them."""
        return answers.tables.pages(project, run, query)

    @api.route("GET", RUN + "/search")
    def search_text(project: str, run: Number, q: str, start: Start = 0, count: Count = 10) -> SearchResult:
        """The pages whose text holds all the words, best first. Quotes make a phrase."""
        return answers.tables.search(project, run, q, start, count)

    @api.route("GET", RUN + "/pages/{page}")
    def get_page(project: str, run: Number, page: Number) -> PageView:
        return answers.page(project, run, page)

    @api.route("GET", RUN + "/pages/{page}/inbound")
    def list_inbound(project: str, run: Number, page: Number) -> list[Listed]:
        """The first 200 pages that link or redirect to it."""
        return answers.tables.inbound(project, run, page)

    @api.route("GET", RUN + "/why")
    def get_why(project: str, run: Number, url: str) -> Explanation:
        return answers.why(project, run, url)

    @api.route("GET", RUN + "/tree")
    def get_folder(project: str, run: Number, folder: str = "", start: Start = 0) -> Folder:
        return answers.tables.tree(project, run, folder, start)

    @api.route("GET", RUN + "/diff")
    def get_diff(
        project: str, run: Number, old: AnyRun = None, kind: str = "", start: Start = 0, count: Count = 100
    ) -> DiffPart:
        """The changes are from the earlier run to the later, whichever of the two is `old`."""
        return answers.changes.of_pages(project, run, old, kind, start, count)

    @api.route("GET", RUN + "/item-diff")
    def get_item_diff(
        project: str,
        run: Number,
        dataset: str,
        old: AnyRun = None,
        kind: str = "",
        start: Start = 0,
        count: Count = 100,
    ) -> ItemDiffPart:
        return answers.changes.of_items(project, run, dataset, old, kind, start, count)

    @api.route("GET", "/projects/{project:path}/trend")
    def get_trend(project: str, start: Start = 0) -> Trend:
        """The pages, errors and median response time of 30 runs, the newest first."""
        return answers.trend(project, start)

    @api.route("GET", "/projects/{project:path}/failures")
    def list_failures(project: str, run: AnyRun = None) -> list[Failure]:
        """The first few of one run, or of the recent ones."""
        return answers.failures(project, run)

    @api.route("GET", "/projects/{project:path}/datasets")
    def list_datasets(project: str) -> list[Dataset]:
        return answers.datasets(project)


def _add_audit(api: Api, answers: Answers) -> None:
    audits = answers.audits

    @api.route("GET", RUN + "/audit")
    def get_audit(project: str, run: Number, code: str = "", start: Start = 0, count: Count = 50) -> AuditPart:
        """The findings of one code, by default the worst, each with its first few pages."""
        return audits.part(project, run, code, start, count)

    @api.route("GET", RUN + "/findings/{key}")
    def get_finding(project: str, run: Number, key: str, start: Start = 0, count: Count = 100) -> FindingPart:
        """`start` and `count` choose among its pages."""
        return audits.finding(project, run, key, start, count)

    @api.route("GET", RUN + "/structure")
    def get_structure(project: str, run: Number) -> Section:
        return audits.structure(project, run)

    @api.route("PUT", RUN + "/ignored/{name}")
    def ignore(project: str, run: Number, name: str) -> Ignored:
        """Ignore a code, or the finding with this key, in all the project's runs."""
        audits.ignore(project, run, name)
        return audits.ignored(project)

    @api.route("DELETE", RUN + "/ignored/{name}")
    def stop_ignoring(project: str, run: Number, name: str) -> Ignored:
        audits.restore(project, name)
        return audits.ignored(project)


def _add_downloads(api: Api, runs: Runs, downloads: Downloads) -> None:
    @api.router.get(RUN + "/files/{name}", response_class=FileResponse, operation_id="download")
    def download(project: str, run: Number, name: str, query: FileChoice) -> FileResponse:
        """`pages`, `view`, `seo`, `texts`, `chunks`, `links`, `diff` or `item-diff` with `.csv`, `.xlsx`, `.json`,
        `.jsonl` or `.parquet`; `sitemap.xml`, `.xml.gz` or `.txt`; `audit.html`, `.csv`, `.xlsx` or `.json`;
        or `markdown.zip`, `llms.txt` or `llms-full.txt`. `view` is the list of pages, with the same parameters.
        """
        return downloads.of_run(project, run, name, query)

    @api.router.get("/projects/{project:path}/items", response_class=FileResponse, operation_id="download_items")
    def download_items(project: str, dataset: str, format: str = "jsonl") -> FileResponse:
        """A dataset, from all runs."""
        runs.check_exists(project)
        return downloads.of_dataset(project, dataset, format)
