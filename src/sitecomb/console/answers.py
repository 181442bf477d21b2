"""What the console says about a run. The pages and the API both ask here."""

from typing import Any

import msgspec
from msgspec import Struct

from sitecomb.console.audits import Audits
from sitecomb.console.changes import Changes
from sitecomb.console.runs import Runs
from sitecomb.console.tables import Tables
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.kept import kept
from sitecomb.reports.page_view import (
    FoundLinks,
    PageView,
    count_links,
    links_found,
    links_of_page,
    start_row,
    view_page,
)
from sitecomb.reports.status import Failure, recent_failures
from sitecomb.reports.trends import RunFigures, figures_of
from sitecomb.reports.view import TRIED
from sitecomb.reports.why.explanation import Explanation, explain_url
from sitecomb.store.sql.items import StoredItems

_ITEMS_PREVIEWED = 20


class Trend(Struct):
    """The figures of some of a project's runs, the newest first."""

    runs: list[RunFigures]
    has_more: bool


class Dataset(Struct):
    """A dataset, with its newest items."""

    name: str
    count: int
    preview: list[dict[str, Any]]


class Answers:
    """Answers about a project's runs. A slow answer raises NotReadyError until it has been worked out."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self.tables = Tables(runs)
        self.audits = Audits(runs)
        self.changes = Changes(runs)

    def links(self, project: str, run: int, after: str = "") -> FoundLinks:
        """Some of the links that a run has found, from where an earlier answer left off."""
        with self._runs.viewing(project, run) as view:
            return links_found(view, after)

    def link_count(self, project: str, run: int) -> int:
        """How many links `links` gives in all."""

        def work() -> int:
            with self._runs.viewing(project, run) as view:
                return kept(view, "links", int, lambda: count_links(view))

        return self._runs.answer("link count", project, run, work)

    def start_links(self, project: str, run: int, start: int = 0) -> FoundLinks:
        """Some of the links of the start page."""
        with self._runs.viewing(project, run) as view:
            row = start_row(view)
            return links_of_page(view, row, start) if row else FoundLinks([], None, 0)

    def start_page(self, project: str, run: int) -> PageView | None:
        """The page at which the run's first request ended up, or None until it has."""
        with self._runs.viewing(project, run) as view:
            row = start_row(view)
            return view_page(view, row.id, with_links=False) if row else None

    def page(self, project: str, run: int, number: int) -> PageView:
        """One page, by its id."""
        with self._runs.viewing(project, run) as view:
            return view_page(view, number)

    def page_number(self, project: str, run: int, url: str) -> int | None:
        """The id of the page at a URL, if the run has requested it."""
        with self._runs.viewing(project, run) as view:
            row = view.look_up(url)
            return row.id if row and row.state in TRIED else None

    def why(self, project: str, run: int, url: str) -> Explanation:
        """What the run did with a URL, or with a path on its site, and why."""

        def work() -> Explanation:
            found = explain_url(url, project=project, storage=self._runs.storage_of(project), run=run)
            found.run.trigger = None  # the API does not show a run's trigger
            return found

        return self._runs.answer(("why", url), project, run, work)

    def trend(self, project: str, start: int = 0, count: int = 30) -> Trend:
        """The figures of `count` runs, after the `start` newest."""
        with self._runs.opening(project) as store:
            older = store.runs.latest(start + count + 1)[::-1][start:]
            chosen = older[:count]
            stamps = tuple(stamp_of(store, run) for run in chosen[1:])  # `answer` watches the first run itself
        if not chosen:
            return Trend([], has_more=False)

        def work() -> list[RunFigures]:
            with self._runs.opening(project) as store:
                return [figures_of(store, run) for run in filter(None, (store.runs.get(each.id) for each in chosen))]

        return Trend(self._runs.answer(("trend", stamps), project, chosen[0].id, work), has_more=len(older) > count)

    def failures(self, project: str, run: int | None = None) -> list[Failure]:
        """The first few failures of one run, or of a spider's recent runs."""
        with self._runs.opening(project) as store:
            return recent_failures(store, run)

    def datasets(self, project: str) -> list[Dataset]:
        """The project's datasets."""
        with self._runs.opening(project) as store:
            return [_dataset(store.items, name) for name in store.items.datasets()]


def _dataset(items: StoredItems, name: str) -> Dataset:
    preview = [msgspec.json.decode(json) for json in items.latest(name, _ITEMS_PREVIEWED)]
    return Dataset(name, items.count(None, name), preview)
