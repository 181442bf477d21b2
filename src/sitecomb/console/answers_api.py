"""The routes of the JSON API that read a run, and its downloads."""

from typing import Annotated

from fastapi import Depends, Query
from starlette.responses import FileResponse

from sitecomb.console.answers import Answers, AuditPart, Dataset, DiffPart
from sitecomb.console.downloads import Downloads
from sitecomb.console.routing import RUN, AnyRun, Api, Count, Number, Start
from sitecomb.console.runs import Runs
from sitecomb.reports.browsing import Folder, PageList, PageQuery
from sitecomb.reports.page_view import FoundLinks, PageView
from sitecomb.reports.search import SearchResult
from sitecomb.reports.status import Failure
from sitecomb.reports.why.explanation import Explanation
from sitecomb.store.page_index import Listed, Sort
from sitecomb.store.summary import Summary


def page_query(
    q: Annotated[str, Query(max_length=500)] = "",
    status: str = "",
    depth: str = "",
    type: str = "",
    sort: Sort = "found",
    reverse: bool = False,
    start: Start = 0,
    count: Count = 50,
) -> PageQuery:
    """A search of a run's pages, from the query's parameters."""
    return PageQuery(q, status, depth, type, sort, reverse, start, count)


Search = Annotated[PageQuery, Depends(page_query)]


def add_answers(api: Api, runs: Runs, answers: Answers, downloads: Downloads) -> None:
    """Add the routes."""
    _add_answers(api, runs, answers)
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
        return answers.pages(project, run, query)

    @api.route("GET", RUN + "/search")
    def search_text(project: str, run: Number, q: str, start: Start = 0, count: Count = 10) -> SearchResult:
        """The pages whose text holds all the words, best first. Quotes make a phrase."""
        return answers.search(project, run, q, start, count)

    @api.route("GET", RUN + "/pages/{page}")
    def get_page(project: str, run: Number, page: Number) -> PageView:
        return answers.page(project, run, page)

    @api.route("GET", RUN + "/pages/{page}/inbound")
    def list_inbound(project: str, run: Number, page: Number) -> list[Listed]:
        """The first 200 pages that link or redirect to it."""
        return answers.inbound(project, run, page)

    @api.route("GET", RUN + "/why")
    def get_why(project: str, run: Number, url: str) -> Explanation:
        return answers.why(project, run, url)

    @api.route("GET", RUN + "/tree")
    def get_folder(project: str, run: Number, folder: str = "", start: Start = 0) -> Folder:
        return answers.tree(project, run, folder, start)

    @api.route("GET", RUN + "/audit")
    def get_audit(project: str, run: Number, code: str = "", start: Start = 0, count: Count = 50) -> AuditPart:
        """The findings of one code, by default the worst."""
        return answers.audit(project, run, code, start, count)

    @api.route("GET", RUN + "/diff")
    def get_diff(
        project: str, run: Number, old: AnyRun = None, kind: str = "", start: Start = 0, count: Count = 100
    ) -> DiffPart:
        return answers.diff(project, run, old, kind, start, count)

    @api.route("GET", "/projects/{project:path}/failures")
    def list_failures(project: str, run: AnyRun = None) -> list[Failure]:
        """The first few of one run, or of the recent ones."""
        return answers.failures(project, run)

    @api.route("GET", "/projects/{project:path}/datasets")
    def list_datasets(project: str) -> list[Dataset]:
        return answers.datasets(project)


def _add_downloads(api: Api, runs: Runs, downloads: Downloads) -> None:
    @api.router.get(RUN + "/files/{name}", response_class=FileResponse, operation_id="download")
    def download(project: str, run: Number, name: str, fields: str | None = None, old: AnyRun = None) -> FileResponse:
        """`pages`, `links` or `diff` with `.csv`, `.xlsx`, `.json`, `.jsonl` or `.parquet`;
        `sitemap.xml`, `.xml.gz` or `.txt`; `audit.html`, `.csv`, `.xlsx` or `.json`;
        or `markdown.zip`, `llms.txt` or `llms-full.txt`.
        """
        return downloads.of_run(project, run, name, fields, old)

    @api.router.get("/projects/{project:path}/items", response_class=FileResponse, operation_id="download_items")
    def download_items(project: str, dataset: str, format: str = "jsonl") -> FileResponse:
        """A dataset, from all runs."""
        runs.check_exists(project)
        return downloads.of_dataset(project, dataset, format)
