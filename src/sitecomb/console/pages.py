"""The console's pages. Each works without scripts, and one script refreshes those that are still changing."""

import time
from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request
from starlette.responses import RedirectResponse, Response

from sitecomb.console.answers import Answers
from sitecomb.console.api import RUN, AnyRun, Number, Search, Start
from sitecomb.console.forms import FormError, read_form
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.rendering import project_path, render, run_path
from sitecomb.console.runs import Runs, SpiderAction
from sitecomb.model.errors import SitecombError
from sitecomb.model.stats import Action

_ACTION_TIMEOUT = 1.0  # seconds that a crawl may take to act on a button
_POLL_INTERVAL = 0.05


async def _form_fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))


Typed = Annotated[dict[str, str], Depends(_form_fields)]  # what the user typed into a form


def make_pages(runs: Runs, answers: Answers) -> APIRouter:
    """Every route that a browser uses."""
    router = APIRouter(include_in_schema=False)
    _add_home(router, runs, answers)
    _add_buttons(router, runs)
    _add_tabs(router, runs, answers)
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


def _add_tabs(router: APIRouter, runs: Runs, answers: Answers) -> None:
    def tab(request: Request, name: str, project: str, run: int, **asked: object) -> Response:
        """Render one tab of a run. A value that is a function is called, once the run has begun.

        An answer that is not ready is None. If an answer fails, the tab shows the problem in its place.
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
            except SitecombError as error:
                problem = str(error)

        values.update(standing=standing, history=runs.history(project), is_waiting=is_waiting, problem=problem)
        return render(request, name, **values)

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

    @router.get(RUN + "/pages")
    def pages(request: Request, project: str, run: Number, query: Search) -> Response:
        found = partial(answers.pages, project, run, query)
        is_narrowed = query.status or query.depth or query.type or query.start
        in_text = partial(answers.search, project, run, query.q) if query.q.strip() and not is_narrowed else False
        return tab(request, "pages", project, run, found=found, in_text=in_text, query=query)

    @router.get(RUN + "/search")
    def search(request: Request, project: str, run: Number, query: Search) -> Response:
        in_text = partial(answers.search, project, run, query.q, query.start, query.count)
        return tab(request, "search", project, run, in_text=in_text, query=query)

    @router.get(RUN + "/pages/{number}")
    def page(request: Request, project: str, run: Number, number: Number) -> Response:
        found = answers.page(project, run, number)
        why = partial(answers.why, project, run, found.url)
        inbound = partial(answers.inbound, project, run, number)
        return tab(request, "page", project, run, page=found, why=why, inbound=inbound)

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
        changes = partial(answers.diff, project, run, old, kind, start)
        return tab(request, "diff", project, run, diff=changes, start=start)

    @router.get(RUN + "/downloads")
    def downloads(request: Request, project: str, run: Number) -> Response:
        return tab(request, "downloads", project, run, datasets=lambda: answers.datasets(project))
