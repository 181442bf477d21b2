"""The pages that show what a run has found, and a project's own page."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from msgspec.structs import replace
from starlette.responses import RedirectResponse, Response

from sitecomb.console.answers import Answers
from sitecomb.console.answers_api import FileChoice, Search
from sitecomb.console.audits import AuditPart
from sitecomb.console.downloads import Downloads
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.rendering import render, run_path
from sitecomb.console.routing import RUN, AnyRun, Number, Start, Typed
from sitecomb.console.runs import Runs
from sitecomb.model.errors import NotFoundError, SitecombError, StoreAwayError, UsageError
from sitecomb.model.run import CHECKS_OF_OTHER_SITES, Check, RunState
from sitecomb.model.urls import resolve
from sitecomb.reports.exports.fields import choose_fields
from sitecomb.reports.page_table import FOUND, PageQuery

Tab = Callable[..., Response]


def add_tabs(router: APIRouter, runs: Runs, answers: Answers) -> None:
    """Add the routes."""
    tab = partial(_tab, runs)
    _add_overview(router, tab, runs, answers)
    _add_pages(router, tab, answers)
    _add_audit(router, tab, runs, answers)
    _add_changes(router, tab, runs, answers)
    _add_downloads(router, tab, answers, Downloads(runs, answers))


def _tab(runs: Runs, request: Request, name: str, project: str, run: int | None, **asked: object) -> Response:
    """Render a page about a run. A value that is a function is called, once the run has begun.

    An answer that is not ready is None. If an answer fails, the page shows the problem in its place.
    """
    standing = runs.standing(project, run)
    values: dict[str, Any] = dict.fromkeys(asked)
    is_waiting = standing.is_moving
    problem = None
    for key, ask in asked.items():
        try:
            if not callable(ask):
                values[key] = ask
            elif standing.began:
                values[key] = ask()
        except NotReadyError:
            is_waiting = True
        except StoreAwayError:
            raise
        except SitecombError as error:
            problem = str(error)

    values.update(standing=standing, history=runs.history(project), is_waiting=is_waiting, problem=problem)
    return render(request, name, **values)


def _add_overview(router: APIRouter, tab: Tab, runs: Runs, answers: Answers) -> None:
    @router.get("/projects/{project:path}/overview")
    def overview(request: Request, project: str, start: Start = 0) -> Response:
        ended = (line for line in runs.history(project) if line.state is not RunState.UNFINISHED)
        finished = next((line.run for line in ended if not line.has_failed), None)
        return tab(
            request,
            "overview",
            project,
            None,
            trend=partial(answers.trend, project, start),
            structure=finished and partial(answers.audits.structure, project, finished),
            finished=finished,
            start=start,
        )

    @router.get(RUN)
    def results(request: Request, project: str, run: Number, after: str = "", start: Start = 0) -> Response:
        is_moving = runs.standing(project, run).is_moving
        shows_all = bool(after or request.query_params.get("all"))
        return tab(
            request,
            "results",
            project,
            run,
            links=lambda: answers.links(project, run, after) if shows_all else answers.start_links(project, run, start),
            link_count=shows_all and not is_moving and partial(answers.link_count, project, run),
            first=partial(answers.start_page, project, run),
            failures=partial(answers.failures, project, run),
            summary=None if is_moving else partial(runs.summary, project, run),
            shows_all=shows_all,
            start=start,
        )


def _add_pages(router: APIRouter, tab: Tab, answers: Answers) -> None:
    tables = answers.tables

    @router.get(RUN + "/pages")
    def pages(request: Request, project: str, run: Number, query: Search) -> Response:
        query = _without_hidden_columns(query)
        is_narrowed = query.status or query.depth or query.type or query.column or query.start
        offers_text = bool(query.q.strip()) and not query.in_text and not is_narrowed
        in_text = offers_text and partial(tables.search, project, run, query.q)
        found = partial(tables.pages, project, run, query)
        return tab(request, "pages", project, run, found=found, in_text=in_text, query=query, shown=_shown(query))

    @router.get(RUN + "/pages/{number}")
    def page(request: Request, project: str, run: Number, number: Number) -> Response:
        found = answers.page(project, run, number)
        why = partial(answers.why, project, run, found.url)
        inbound = partial(tables.inbound, project, run, number)
        return tab(request, "page", project, run, page=found, why=why, inbound=inbound)

    @router.get(RUN + "/page")
    def page_at(project: str, run: Number, url: str) -> Response:
        number = answers.page_number(project, run, url) if resolve(url) else None
        place = f"pages/{number}" if number else f"why?{urlencode({'url': url})}"
        return RedirectResponse(f"{run_path(project, run)}/{place}", 303)

    @router.get(RUN + "/why")
    def why(request: Request, project: str, run: Number, url: str = "") -> Response:
        return tab(request, "why", project, run, why=lambda: answers.why(project, run, url) if url.strip() else None)

    @router.get(RUN + "/tree")
    def tree(request: Request, project: str, run: Number, folder: str = "", start: Start = 0) -> Response:
        return tab(request, "tree", project, run, folder=partial(tables.tree, project, run, folder, start), start=start)


def _shown(query: PageQuery) -> list[str]:
    """The names of the table's columns. There are none while one of them is wrong."""
    try:
        return list(choose_fields(query.fields, query.extract))
    except UsageError:
        return []


def _without_hidden_columns(query: PageQuery) -> PageQuery:
    """The form still sends the order and the filter of a column that the user has just taken away."""
    shown = _shown(query)
    sort = query.sort if query.sort in shown else FOUND
    return replace(query, sort=sort, column=query.column if query.column in shown else "")


def _add_audit(router: APIRouter, tab: Tab, runs: Runs, answers: Answers) -> None:
    audits = answers.audits

    @router.get(RUN + "/audit")
    def audit(request: Request, project: str, run: Number, code: str = "", start: Start = 0) -> Response:
        def chosen_or_worst() -> AuditPart:
            part = audits.part(project, run, code, start)
            return part if part.findings else audits.part(project, run)  # the last of a kind may have been ignored

        stored = partial(runs.stored, project, run)
        ignored = audits.ignored(project)
        return tab(request, "audit", project, run, audit=chosen_or_worst, stored=stored, ignored=ignored, start=start)

    @router.get(RUN + "/findings/{key}")
    def finding(request: Request, project: str, run: Number, key: str, start: Start = 0) -> Response:
        found = partial(audits.finding, project, run, key, start)
        return tab(request, "finding", project, run, finding=found, start=start)

    @router.post(RUN + "/audit/ignore")
    def ignore(project: str, run: Number, typed: Typed) -> Response:
        audits.ignore(project, run, typed.get("name", ""))
        return to_audit(project, run, typed)

    @router.post(RUN + "/audit/restore")
    def restore(project: str, run: Number, typed: Typed) -> Response:
        audits.restore(project, typed.get("name", ""))
        return to_audit(project, run, typed)

    @router.post(RUN + "/audit/check")
    def check_links(project: str, run: Number, typed: Typed) -> Response:
        checks = tuple(check for check in Check if check not in CHECKS_OF_OTHER_SITES or check in typed)
        headers = [line for line in typed.get("headers", "").splitlines() if line.strip()]
        runs.check_links(project, run, checks, headers)
        return to_audit(project, run, typed)

    def to_audit(project: str, run: int, typed: dict[str, str]) -> Response:
        query = f"?{urlencode({'code': typed['code']})}" if typed.get("code") else ""
        return RedirectResponse(f"{run_path(project, run)}/audit{query}", 303)


def _add_changes(router: APIRouter, tab: Tab, runs: Runs, answers: Answers) -> None:
    changes = answers.changes

    @router.get(RUN + "/diff")
    def diff(
        request: Request, project: str, run: Number, old: AnyRun = None, of: str = "", kind: str = "", start: Start = 0
    ) -> Response:
        """`of` is `pages`, or `items:` and a dataset's name."""
        others = [line.run for line in runs.history(project) if line.run != run]
        if old is None and others and min(others) > run:
            old = min(others)  # the first run can only be compared with a later one

        datasets = changes.keyed_datasets(project)
        dataset = of.removeprefix("items:") if of else next(iter(datasets), None)
        if of == "pages" or dataset is None:
            dataset = None
            found: Callable[[], object] = partial(changes.of_pages, project, run, old, kind, start, text=True)
        else:
            found = partial(changes.of_items, project, run, dataset, old, kind, start)
        compared = bool(others) and found
        return tab(request, "diff", project, run, diff=compared, datasets=datasets, dataset=dataset, start=start)


def _add_downloads(router: APIRouter, tab: Tab, answers: Answers, downloads: Downloads) -> None:
    refusals: dict[tuple[str, int, str], str] = {}  # why a file could not be written the last time

    @router.get(RUN + "/downloads")
    def offers(request: Request, project: str, run: Number, refused: str = "") -> Response:
        refusal = refusals.get((project, run, refused))
        datasets = partial(answers.datasets, project)
        return tab(request, "downloads", project, run, datasets=datasets, refused=refused, refusal=refusal)

    @router.get(RUN + "/downloads/{name}")
    def download(project: str, run: Number, name: str, query: FileChoice) -> Response:
        try:
            return downloads.of_run(project, run, name, replace(query, table=_without_hidden_columns(query.table)))
        except NotFoundError:
            raise
        except SitecombError as error:
            what = name.partition(".")[0]
            refusals[project, run, what] = str(error)
            return RedirectResponse(f"{run_path(project, run)}/downloads?refused={what}#{what}", 303)
