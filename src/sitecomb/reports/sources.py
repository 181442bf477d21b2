"""Where a report gets its run: from a crawl that it starts, or from the store."""

import os
from collections.abc import Callable
from typing import TypeVar

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Plan
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.run import Run
from sitecomb.model.stats import Progress
from sitecomb.store.outputs import accept_run
from sitecomb.store.projects import choose_run, open_store
from sitecomb.store.store import Store
from sitecomb.store.summary import Basis, Summary, summarise

T = TypeVar("T")

Site = str | os.PathLike[str]
OnProgress = Callable[[Progress], None] | None


async def answer_from(
    plan: Plan,
    answer: Callable[[Store, Run, Basis], T],
    crawl: bool,
    number: int | None,
    on_progress: OnProgress,
    force: bool,
) -> T:
    """Crawl by the plan, or read the stored run with this `number` or the latest, and return what `answer` makes of it.

    After a crawl, `answer` is called before the run is marked as finished, so that a crash resumes at the report.
    With `force`, a run that has collapsed is accepted as the site's new state.
    """
    options = plan.options
    crawl = crawl and number is None
    answers: list[T] = []
    refusals: list[SitecombError] = []

    def deliver(store: Store, run: Run, summary: Summary) -> None:
        try:
            if crawl and summary.lost_logins:
                raise SitecombError(f"nothing was written: {'; '.join(summary.problems)}")
            basis = Basis(summary, _start_of(run), run.started_at, run.limits)
            answers.append(answer(store, run, basis))
            if force:
                accept_run(store, run)
        except SitecombError as error:  # the crawl is over all the same, and the next one must be new
            refusals.append(error)

    with open_store(options.storage, options.project or plan.project, create=crawl) as store:
        if crawl:
            await Crawl(plan, store).run(on_progress, deliver)
        else:
            run = choose_run(store, number) if number else _latest_of(store, plan)
            deliver(store, run, summarise(store, run))

    if refusals:
        raise refusals[0]
    return answers[0]


def _start_of(run: Run) -> str:
    if not (run.start or run.origins):
        raise UsageError(f"run {run.id} has fetched no page")
    return run.start or f"{run.origins[0]}/"


def _latest_of(store: Store, plan: Plan) -> Run:
    """The latest finished run that began where the plan does."""
    latest = choose_run(store, None)
    asked = plan.roots[0]

    def began_there(run: Run) -> bool:
        is_same_url = _without_scheme(run.job.start_urls.first) == _without_scheme(asked.url)
        return is_same_url and bool(run.job.folder) == bool(plan.folder)

    if runs := [run for run in store.runs.latest() if run.finished_at and began_there(run)]:
        return max(runs, key=lambda run: run.finished_at or 0)

    began = latest.job.folder or _start_of(latest)
    raise UsageError(
        f"no finished run of {store.project} began at {plan.folder.root if plan.folder else asked.url}: "
        f"crawl it, or read the run that began at {began} with --run {latest.id}"
    )


def _without_scheme(url: str) -> str:
    return url.partition("//")[2]
