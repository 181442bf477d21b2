"""The JSON API. Its OpenAPI description is made from the types that the library returns."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Path, Query
from starlette.responses import FileResponse, Response

from sitecomb.console.answers import Answers, AuditPart, Dataset, DiffPart
from sitecomb.console.downloads import Downloads
from sitecomb.console.forms import CrawlRequest, HeadersAgain
from sitecomb.console.runs import RunLine, Runs, SpiderAction, Standing
from sitecomb.model.stats import Action
from sitecomb.reports.browsing import Folder, PageList, PageQuery
from sitecomb.reports.page_view import FoundLinks, PageView
from sitecomb.reports.search import SearchResult
from sitecomb.reports.status import Failure
from sitecomb.reports.why.explanation import Explanation
from sitecomb.store.page_index import Listed, Sort
from sitecomb.store.summary import Summary

Number = Annotated[int, Path(ge=1, le=10**15)]
Start = Annotated[int, Query(ge=0, le=10**12)]
Count = Annotated[int, Query(ge=1, le=1000)]
AnyRun = Annotated[int | None, Query(ge=1, le=10**15)]

RUN = "/projects/{project:path}/runs/{run}"
_REFERENCE = "#/components/schemas/{name}"
_LATER = {"description": "The answer is being worked out: ask again in a moment."}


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


class Api:
    """Routes that return msgspec values, which FastAPI can neither encode nor describe by itself."""

    def __init__(self) -> None:
        self.router = APIRouter(prefix="/api")
        self._schemas: dict[str, Any] = {}

    def install(self, app: FastAPI) -> None:
        """Add the routes to an application, and their types to its OpenAPI description."""
        app.include_router(self.router)
        describe = app.openapi

        def describe_with_schemas() -> dict[str, Any]:
            description = describe()
            description["components"]["schemas"] |= self._schemas
            return description

        app.openapi = describe_with_schemas  # type: ignore[method-assign]

    def route(self, method: str, path: str, status: int = 200) -> Callable[[Callable[..., Any]], None]:
        """A decorator that adds a function as a route. Its return type becomes the route's schema."""

        def add(function: Callable[..., Any]) -> None:
            @wraps(function)
            def endpoint(**arguments: Any) -> Response:
                return Response(msgspec.json.encode(function(**arguments)), status, media_type="application/json")

            self.router.add_api_route(
                path,
                endpoint,
                methods=[method],
                status_code=status,
                response_model=None,
                responses={status: self._describe_result(function), 202: _LATER},
                operation_id=function.__name__,
            )

        return add

    def _describe_result(self, function: Callable[..., Any]) -> dict[str, Any]:
        result_type = get_type_hints(function)["return"]
        [schema], components = msgspec.json.schema_components([result_type], ref_template=_REFERENCE)
        self._schemas |= components
        return {"content": {"application/json": {"schema": schema}}}


def make_api(runs: Runs, answers: Answers, downloads: Downloads) -> Api:
    """Every route of the API."""
    api = Api()
    _add_steering(api, runs)
    _add_answers(api, runs, answers)
    _add_downloads(api, runs, downloads)
    return api


def _add_steering(api: Api, runs: Runs) -> None:
    @api.route("GET", "/projects")
    def list_projects() -> list[Standing]:
        """Each project with its latest run, and its timetable if it is a spider's."""
        return runs.everything()

    @api.route("GET", "/spider-errors")
    def list_spider_errors() -> dict[str, str]:
        """Why a file of `--spiders` could not be loaded, by its name."""
        return runs.spider_errors()

    @api.route("POST", "/crawls", 201)
    def start_crawl(crawl: CrawlRequest) -> Standing:
        return runs.standing(*runs.launcher.start(crawl))

    @api.route("GET", "/projects/{project:path}/runs")
    def list_runs(project: str) -> list[RunLine]:
        """The latest 30."""
        return runs.history(project)

    @api.route("GET", RUN)
    def get_run(project: str, run: Number) -> Standing:
        return runs.standing(project, run)

    @api.route("POST", RUN + "/{action}")
    def steer_run(project: str, run: Number, action: Action, given: HeadersAgain | None = None) -> Standing:
        """It takes effect within a second, whichever process is crawling."""
        runs.steer(project, run, action, given.headers if given else ())
        return runs.standing(project, run)

    @api.route("POST", "/projects/{project:path}/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Standing:
        runs.steer_schedule(project, action)
        return runs.standing(project)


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
