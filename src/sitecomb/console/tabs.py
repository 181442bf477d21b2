"""The pages that show what a run has found."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from starlette.responses import Response

from sitecomb.console.answers import Answers
from sitecomb.console.answers_api import Search
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.rendering import render
from sitecomb.console.routing import RUN, AnyRun, Number, Start
from sitecomb.console.runs import Runs
from sitecomb.model.errors import SitecombError


def add_tabs(router: APIRouter, runs: Runs, answers: Answers) -> None:
    """Add the routes."""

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
