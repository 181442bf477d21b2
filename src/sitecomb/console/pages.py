"""The console's pages. Each is whole without scripts; one script refreshes those that are still changing."""

import time
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request
from starlette.responses import RedirectResponse, Response

from sitecomb.console.answers import Answers
from sitecomb.console.api import RUN, AnyRun, Number, Search, SpiderAction, Start
from sitecomb.console.forms import FormError, read_form
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.rendering import project_path, render, run_path
from sitecomb.console.runs import Runs
from sitecomb.model.errors import SitecombError
from sitecomb.model.stats import Action
from sitecomb.spiders.steering import steer_spider

T = TypeVar("T")

_HEEDED_WITHIN = 1.0


async def _typed(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))


def make_pages(runs: Runs, answers: Answers) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    _add_home(router, runs, answers)
    _add_run(router, runs, answers)
    return router


def _add_home(router: APIRouter, runs: Runs, answers: Answers) -> None:
    @router.get("/")
    def home(request: Request) -> Response:
        return render(request, "home", projects=runs.everything(), typed={"max_depth": "1"}, errors={})

    @router.post("/")
    def submit(request: Request, typed: Annotated[dict[str, str], Depends(_typed)]) -> Response:
        try:
            return RedirectResponse(run_path(*runs.launcher.start(read_form(typed))), 303)
        except FormError as error:
            return render(request, "home", 422, projects=runs.everything(), typed=typed, errors=error.errors)

    @router.get("/spiders")
    def spiders(request: Request) -> Response:
        found = [each for each in runs.everything() if each.spider]
        return render(request, "spiders", spiders=found, errors=runs.spider_errors())

    @router.get("/projects/{project:path}/spider")
    def spider(request: Request, project: str) -> Response:
        failures, datasets = answers.failures(project), answers.datasets(project)
        return render(request, "spider", standing=runs.standing(project), failures=failures, datasets=datasets)

    @router.post("/projects/{project:path}/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Response:
        runs.standing(project)
        steer_spider(project, action, storage=runs.storage)
        return RedirectResponse(f"{project_path(project)}/spider", 303)


def _add_run(router: APIRouter, runs: Runs, answers: Answers) -> None:
    def tab(request: Request, name: str, project: str, run: int, **asked: object) -> Response:
        """Functions are called. What is not worked out yet is None, and what cannot be is explained in its place."""
        standing, values = runs.standing(project, run), dict[str, Any]()
        is_waiting, problem = standing.is_moving, None
        for key, ask in asked.items():
            values[key] = None
            try:
                values[key] = (ask() if standing.began else None) if callable(ask) else ask
            except NotReadyError:
                is_waiting = True
            except SitecombError as error:
                problem = str(error)
        return render(
            request,
            name,
            standing=standing,
            history=runs.history(project),
            is_waiting=is_waiting,
            problem=problem,
            **values,
        )

    @router.get(RUN)
    def results(request: Request, project: str, run: Number, after: str = "") -> Response:
        return tab(
            request,
            "results",
            project,
            run,
            links=lambda: answers.links(project, run, after),
            first=lambda: answers.start_page(project, run),
            failures=lambda: answers.failures(project, run),
            summary=lambda: None if runs.standing(project, run).is_moving else runs.summary(project, run),
        )

    @router.post(RUN + "/{action}")
    def steer(project: str, run: Number, action: Action, typed: Annotated[dict[str, str], Depends(_typed)]) -> Response:
        before, deadline = runs.standing(project, run), time.monotonic() + _HEEDED_WITHIN
        if action in before.actions:  # or it has ended meanwhile, which the page will show
            runs.steer(project, run, action, filter(str.strip, typed.get("headers", "").splitlines()))
            if before.spider and not before.is_moving:  # its scheduler does that, perhaps in a new run
                return RedirectResponse(f"{project_path(project)}/spider", 303)
            while runs.standing(project, run).actions == before.actions and time.monotonic() < deadline:
                time.sleep(0.05)
        return RedirectResponse(run_path(project, run), 303)

    @router.get(RUN + "/pages")
    def pages(request: Request, project: str, run: Number, query: Search) -> Response:
        return tab(request, "pages", project, run, found=lambda: answers.pages(project, run, query), query=query)

    @router.get(RUN + "/pages/{number}")
    def page(request: Request, project: str, run: Number, number: Number) -> Response:
        found = answers.page(project, run, number)
        asked = {
            "why": lambda: answers.why(project, run, found.url),
            "inbound": lambda: answers.inbound(project, run, number),
        }
        return tab(request, "page", project, run, page=found, **asked)

    @router.get(RUN + "/why")
    def why(request: Request, project: str, run: Number, url: str = "") -> Response:
        return tab(request, "why", project, run, why=lambda: answers.why(project, run, url) if url.strip() else None)

    @router.get(RUN + "/tree")
    def tree(request: Request, project: str, run: Number, folder: str = "", start: Start = 0) -> Response:
        return tab(request, "tree", project, run, folder=lambda: answers.tree(project, run, folder, start), start=start)

    @router.get(RUN + "/audit")
    def audit(request: Request, project: str, run: Number, code: str = "", start: Start = 0) -> Response:
        return tab(request, "audit", project, run, audit=lambda: answers.audit(project, run, code, start), start=start)

    @router.get(RUN + "/diff")
    def diff(
        request: Request, project: str, run: Number, old: AnyRun = None, kind: str = "", start: Start = 0
    ) -> Response:
        return tab(
            request,
            "diff",
            project,
            run,
            diff=lambda: answers.diff(project, run, old, kind, start),
            start=start,
        )

    @router.get(RUN + "/downloads")
    def downloads(request: Request, project: str, run: Number) -> Response:
        return tab(request, "downloads", project, run, datasets=lambda: answers.datasets(project))
