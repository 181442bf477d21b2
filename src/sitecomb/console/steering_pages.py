"""The pages and buttons that start and steer crawls and spiders. Each works without scripts."""

import time
from contextlib import suppress

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from sitecomb.console.answers import Answers
from sitecomb.console.forms import FormError, as_typed, read_form, read_going_on
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.rendering import project_path, render, run_path
from sitecomb.console.routing import RUN, AnyRun, Number, Typed
from sitecomb.console.runs import Runs, SpiderAction
from sitecomb.console.upkeep import Upkeep
from sitecomb.model.errors import NotFoundError, UsageError
from sitecomb.model.stats import Action

_PROJECT = "/projects/{project:path}"
_ACTION_TIMEOUT = 1.0  # seconds that a crawl may take to act on a button
_POLL_INTERVAL = 0.05


def add_steering_pages(router: APIRouter, runs: Runs, answers: Answers, upkeep: Upkeep) -> None:
    """Add the routes."""
    _add_home(router, runs)
    _add_spiders(router, runs, answers)
    _add_buttons(router, runs)
    _add_upkeep(router, upkeep)


def _add_home(router: APIRouter, runs: Runs) -> None:
    @router.get("/")
    def home(request: Request, like: str = "", run: AnyRun = None, other: bool = False) -> Response:
        """`like` and `run` name a run whose options fill in the form, and unless `other` is set, its URL too."""
        typed = {"max_depth": "1"}
        with suppress(NotFoundError):
            if like and run:
                typed = as_typed(runs.stored(like, run))
        if other:
            typed.pop("url", None)
        return render(request, "home", projects=runs.everything(), typed=typed, errors={})

    @router.post("/")
    def submit(request: Request, typed: Typed) -> Response:
        try:
            project, run = runs.launcher.start(read_form(typed))
        except FormError as error:
            return render(request, "home", 422, projects=runs.everything(), typed=typed, errors=error.errors)
        return RedirectResponse(run_path(project, run), 303)


def _add_spiders(router: APIRouter, runs: Runs, answers: Answers) -> None:
    @router.get("/spiders")
    def spiders(request: Request) -> Response:
        found = [each for each in runs.everything() if each.spider]
        return render(request, "spiders", spiders=found, errors=runs.spider_errors())

    @router.get(_PROJECT + "/spider")
    def spider(request: Request, project: str) -> Response:
        standing = runs.standing(project)
        summary = None
        with suppress(NotReadyError):  # the page is asked for again in a moment
            if standing.run and standing.began:
                summary = runs.summary(project, standing.run)

        failures = answers.failures(project)
        datasets = answers.datasets(project)
        return render(request, "spider", standing=standing, summary=summary, failures=failures, datasets=datasets)

    @router.post(_PROJECT + "/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Response:
        runs.steer_schedule(project, action)
        return RedirectResponse(f"{project_path(project)}/spider", 303)


def _add_buttons(router: APIRouter, runs: Runs) -> None:
    @router.post(RUN + "/{action}")
    def steer(project: str, run: Number, action: Action, typed: Typed) -> Response:
        before = runs.standing(project, run)
        if action not in before.actions:  # the run has changed meanwhile, as its page will show
            return RedirectResponse(run_path(project, run), 303)

        deadline = time.monotonic() + _ACTION_TIMEOUT
        runs.steer(project, run, action, read_going_on(typed, with_changes=action is Action.RESUME))
        if before.spider and not before.is_moving:  # the spider's scheduler will act, perhaps in a new run
            return RedirectResponse(f"{project_path(project)}/spider", 303)

        while runs.standing(project, run).actions == before.actions and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL)
        return RedirectResponse(run_path(project, run), 303)


def _add_upkeep(router: APIRouter, upkeep: Upkeep) -> None:
    @router.post(_PROJECT + "/schedule")
    def schedule(project: str, typed: Typed) -> Response:
        cron = None if "end" in typed else typed.get("cron", "")
        upkeep.schedule(project, cron, typed.get("zone", "").strip() or None)
        return RedirectResponse(f"{project_path(project)}/overview", 303)

    @router.post(_PROJECT + "/prune")
    def prune(project: str, typed: Typed) -> Response:
        try:
            keep = int(typed.get("keep", ""))
        except ValueError:
            raise UsageError("give the number of runs to keep") from None
        pruned = upkeep.prune(project, keep)
        return RedirectResponse(f"{project_path(project)}/overview?pruned={len(pruned.dropped)}", 303)

    @router.post(_PROJECT + "/delete")
    def delete(project: str, typed: Typed) -> Response:
        if typed.get("name", "").strip() != project:
            raise UsageError(f"nothing was deleted: type {project} to confirm")
        upkeep.delete(project)
        return RedirectResponse("/", 303)
