"""The pages that a run gives to an export, and whether a page that it lacks has gone."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, islice
from typing import Self

from msgspec.structs import replace

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.model.response import PageRecord, is_pdf
from sitecomb.model.run import Run, RunState
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import identity
from sitecomb.reports.parsing import Parser
from sitecomb.reports.real_pages import LeftOut, RealPages
from sitecomb.reports.view import TRIED, RunView, is_ok
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.soundness import Soundness
from sitecomb.store.values import Row

_EARLIER_RUNS = 10  # how far back the last version of a page is looked for


class Edition:
    """The real pages of one run. `all_pages` and `published` are as in `RealPages`.

    `given` are the export's own selectors, which hold for the editions of other runs too.
    """

    def __init__(
        self,
        view: RunView,
        parser: Parser,
        all_pages: bool,
        published: bool = False,
        given: ContentSelectors = NO_SELECTORS,
    ) -> None:
        self.view = view
        self.parser = parser
        self._all_pages = all_pages
        self._given = given
        self._real_pages = RealPages(view, all_pages, published)
        self._unlinked: dict[int, set[str]] = {}  # by the id of an earlier run

    def of(self, run: Run) -> Self:
        """The edition of another run of the project."""
        view = RunView(self.view.store, run.with_selectors(self._given.content, self._given.drop))
        return type(self)(view, self.parser, self._all_pages, given=self._given)

    @cached_property
    def earlier(self) -> list[Self]:
        """The editions of the last runs of the same crawl before this one, latest first."""
        own = self.view.run
        runs = (run for run in self.view.store.runs.before(own.id, RECENT_RUNS) if run.task == own.task)
        return [self.of(run) for run in islice(runs, _EARLIER_RUNS)]

    def documents(self) -> Iterator[Row]:
        """Each stored page, real or not, in the order of the URLs. One that fails for the moment is as it last was."""
        view = self.view
        rows = view.store.pages.rows(view.run.id, TRIED, by_url=True)
        readable = (row for row in rows if has_document(view.record(row)))
        for _, same_page in groupby(readable, lambda row: identity(row.request.url)):  # handlers may share a page
            yield self.as_last_read(next(same_page))

    def as_last_read(self, row: Row) -> Row:
        """The row, with its stale fallback as its page if it has one."""
        return replace(row, page=self.view.record(row)) if row.stale_fallback else row

    def rows(self) -> Iterator[Row]:
        """The real pages, in the order of the URLs."""
        return filter(self.is_real, self.documents())

    def is_real(self, row: Row) -> bool:
        """Whether one of `documents` is a real page."""
        return self._real_pages.objection(row) is None

    def lacks_pdfs(self) -> bool:
        """Whether the crawl met a PDF, and was not asked to read it."""
        run = self.view.run
        if run.settings.pdf or run.job.is_program:
            return False
        rows = self.view.store.pages.rows(run.id, TRIED)
        return any(row.page and is_pdf(row.request.url, row.page) and not row.page.has_text for row in rows)

    def page_at(self, url: str) -> str | None:
        """The URL of the page that a link ends up at, past redirects and copies. None if the run has not met it."""
        row = self.view.final(url)
        if row is None:
            return None
        objection = self._real_pages.objection(row)
        return objection.instead if objection else row.request.url

    @cached_property
    def is_trusted(self) -> bool:
        """Whether the run may say that something has gone: it came to an end, logged in, and has not collapsed."""
        store = self.view.store
        run = self.view.run
        if run.state is RunState.UNFINISHED or store.runs.lost_logins(run.id):
            return False
        return Soundness(store).is_good(run)

    def has_dropped(self, url: str, last: "Edition | None") -> bool:
        """Whether a page that this edition lacks has gone. `last` is the last edition that had it, if one is stored."""
        from sitecomb.reports.diff.changes import GONE, status_of  # slow to import, and a crawl needs this module

        if not self.is_trusted:
            return False
        view = self.view
        row = view.look_up(url)
        if row is None:
            # `last` may have had only the stale fallback of a page that failed, which no comparison takes.
            holders = (last, *last.earlier) if last else ()
            fetcher = next((each for each in holders if status_of(each.view.look_up(url)) == 200), None)
            return fetcher is not None and identity(url) in self._unlinked_since(fetcher)

        record = view.record(row)
        if record and is_ok(record):
            if record.content_type and not (record.is_html or is_pdf(url, record)):  # a file has taken its place
                return True
            objection = self._real_pages.objection(row)
            return objection is not None and objection.reason is not LeftOut.NOTHING_NEW
        has_moved = bool(record and record.location) and not row.reason and not view.is_down(row)
        return has_moved or status_of(row) in GONE

    @cached_property
    def is_whole(self) -> bool:
        """Whether nothing at all kept the run from a page in its scope, so that any page that it lacks has gone."""
        from sitecomb.reports.diff.comparison import is_obstacle

        view = self.view
        if not self.is_trusted or view.run.job.is_program or view.is_cut_short or view.unseen:
            return False
        rows = view.store.pages.rows(view.run.id)
        return not any(is_obstacle(view, row) and view.admits(row.request.url) for row in rows)

    def _unlinked_since(self, last: "Edition") -> set[str]:
        from sitecomb.reports.diff.comparison import Comparison
        from sitecomb.reports.diff.contents import Contents
        from sitecomb.reports.diff.selection import Selection

        old = last.view
        if old.run.id not in self._unlinked:
            contents = Contents(old, self.view, self.parser, NO_SELECTORS, with_text=False)
            selection = Selection(old, self.view, UrlFilter(), all_pages=True)
            self._unlinked[old.run.id] = Comparison(old, self.view, self.parser, contents, selection).removed()
        return self._unlinked[old.run.id]


def has_document(record: PageRecord | None) -> bool:
    """Whether an answer is a stored page that has Markdown."""
    return record is not None and record.status == 200 and record.has_text
