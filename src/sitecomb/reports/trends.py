"""A few figures of each run, to see how a site has fared over time."""

from collections import Counter
from statistics import median_low

from msgspec import Struct

from sitecomb.model.run import Run
from sitecomb.reports.kept import kept
from sitecomb.reports.view import RunView
from sitecomb.store.store import Store


class RunFigures(Struct):
    """How many pages a run requested, how many of them were errors, and how quickly the site answered."""

    run: int
    began: float
    pages: int
    errors: int  # pages that failed, or answered with a status of 400 or more
    milliseconds: int | None  # the median


def figures_of(store: Store, run: Run) -> RunFigures:
    """A run's figures. Those of a finished run are worked out once."""

    def work() -> RunFigures:
        figures = RunFigures(run.id, run.started_at, pages=0, errors=0, milliseconds=None)
        times = Counter[int]()
        for is_error, milliseconds, count in store.pages.timings(run.id):
            figures.pages += count
            if is_error:
                figures.errors += count
            if milliseconds is not None:
                times[milliseconds] += count
        figures.milliseconds = median_low(times.elements()) if times else None
        return figures

    return kept(RunView(store, run), "figures", RunFigures, work)
