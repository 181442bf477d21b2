"""The console's pages. Each works without scripts, and one script refreshes those that are still changing."""

import time

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from sitecomb.console.answers import Answers
from sitecomb.console.forms import FormError, read_form
from sitecomb.console.rendering import project_path, render, run_path
from sitecomb.console.routing import RUN, Number, Typed
from sitecomb.console.runs import Runs, SpiderAction
from sitecomb.console.tabs import add_tabs
from sitecomb.model.stats import Action

_ACTION_TIMEOUT = 1.0  # seconds that a crawl may take to act on a button
_POLL_INTERVAL = 0.05


def make_pages(runs: Runs, answers: Answers) -> APIRouter:
    """Every route that a browser uses."""
    router = APIRouter(include_in_schema=False)
    _add_home(router, runs, answers)
    _add_buttons(router, runs)
    add_tabs(router, runs, answers)
    return router


def _add_home(router: APIRouter, runs: Runs, answers: Answers) -> None:
    @router.get("/")
    def home(request: Request) -> Response:
        return render(request, "home", projects=runs.everything(), typed={"max_depth": "1"}, errors={})

    @router.post("/")
    def submit(request: Request, typed: Typed) -> Response:
        try:
            project, run = runs.launcher.start(read_form(typed))
        except FormError as error:
            return render(request, "home", 422, projects=runs.everything(), typed=typed, errors=error.errors)
        return RedirectResponse(run_path(project, run), 303)

    @router.get("/spiders")
    def spiders(request: Request) -> Response:
        found = [each for each in runs.everything() if each.spider]
        return render(request, "spiders", spiders=found, errors=runs.spider_errors())

    @router.get("/projects/{project:path}/spider")
    def spider(request: Request, project: str) -> Response:
        failures = answers.failures(project)
        datasets = answers.datasets(project)
        return render(request, "spider", standing=runs.standing(project), failures=failures, datasets=datasets)


def _add_buttons(router: APIRouter, runs: Runs) -> None:
    @router.post("/projects/{project:path}/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Response:
        runs.steer_schedule(project, action)
        return RedirectResponse(f"{project_path(project)}/spider", 303)

    @router.post(RUN + "/{action}")
    def steer(project: str, run: Number, action: Action, typed: Typed) -> Response:
        before = runs.standing(project, run)
        if action not in before.actions:  # the run has changed meanwhile, as its page will show
            return RedirectResponse(run_path(project, run), 303)

        deadline = time.monotonic() + _ACTION_TIMEOUT
        headers = [line for line in typed.get("headers", "").splitlines() if line.strip()]
        runs.steer(project, run, action, headers)
        if before.spider and not before.is_moving:  # the spider's scheduler will act, perhaps in a new run
            return RedirectResponse(f"{project_path(project)}/spider", 303)

        while runs.standing(project, run).actions == before.actions and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL)
        return RedirectResponse(run_path(project, run), 303)
