"""The tools of `sitecomb mcp`. A model reads their docstrings and types, so those are written for it.

No tool takes a path, a header, a proxy or a script, and none starts a browser.
"""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

from msgspec import Struct
from pydantic import Field

from sitecomb.console.answers import Answers
from sitecomb.console.audits import AuditPart
from sitecomb.console.changes import DiffPart
from sitecomb.console.forms import CrawlRequest
from sitecomb.console.mcp_pages import LongPage, PagePart
from sitecomb.console.runs import Runs
from sitecomb.model.errors import SitecombError
from sitecomb.reports.page_table import PageList, PageQuery
from sitecomb.reports.search import SearchResult
from sitecomb.reports.standing import Standing
from sitecomb.spiders.one_page import get_page
from sitecomb.store.projects import choose_run

PATIENCE = 45  # seconds. Clients commonly give up on a call after 60

_WATCH_INTERVAL = 0.2

Project = Annotated[str, Field(description="The crawl's project, as start_crawl or list_crawls gives it")]
AnyRun = Annotated[int | None, Field(ge=1, le=10**15, description="By default the latest run that has finished")]
Start = Annotated[int, Field(ge=0, le=10**12, description="How many results to skip")]
Count = Annotated[int, Field(ge=1, le=100)]
Offset = Annotated[int | None, Field(ge=0, description="The next_start of the part before")]
Patterns = Annotated[tuple[str, ...], Field(description="URL patterns such as /docs/** or *.zip")]


class CrawlState(Struct, omit_defaults=True):
    """How a run stands, in few words."""

    project: str
    run: int | None
    phase: str
    done: int = 0
    failed: int = 0
    queued: int = 0
    problems: list[str] = []

    @classmethod
    def of(cls, standing: Standing) -> "CrawlState":
        """The part of a standing that a model has a use for."""
        problems = [str(each) for each in (standing.error, *standing.troubles) if each]
        state = cls(standing.project, standing.run, standing.phase, problems=problems)
        if stats := standing.stats:
            state.done = stats.done
            state.failed = stats.failed
            state.queued = stats.queued
        return state


class CrawlList(Struct):
    """Some of the `total` projects, each with its latest run."""

    crawls: list[CrawlState]
    total: int


class Tools:
    """Each public method is a tool. It may raise NotReadyError, and is then called again."""

    def __init__(self, runs: Runs, public_only: bool) -> None:
        self._runs = runs
        self._answers = Answers(runs)
        self._public_only = public_only
        self._fetched = lru_cache(8)(self._fetch)

    def get_page(self, url: str, select: str | None = None, start: Offset = None) -> PagePart:
        """Fetch a web page or a PDF now, and give its main content as Markdown. `select` is a CSS selector."""
        if not start:  # the later parts are cut from the same answer
            self._fetched.cache_clear()
        return self._fetched(url, select).part(url, start)

    def start_crawl(
        self,
        url: str,
        max_pages: Annotated[int, Field(ge=1, le=10_000)] = 200,
        include: Patterns = (),
        exclude: Patterns = (),
        pdf: Annotated[bool, Field(description="Read the text of PDFs too")] = False,
    ) -> CrawlState:
        """Start to crawl the pages beneath a URL. Follow it with watch_crawl. Crawl a site again to have a diff."""
        chosen = {"max_pages": max_pages, "include": list(include), "exclude": list(exclude), "pdf": pdf}
        return CrawlState.of(self._runs.standing(*self._runs.launcher.start(CrawlRequest(url, **chosen))))

    def watch_crawl(self, project: Project, wait: Annotated[float, Field(ge=0, le=PATIENCE)] = 20) -> CrawlState:
        """Wait up to `wait` seconds for a crawl to end, and say how it stands. `limited` means it met max_pages."""
        deadline = time.monotonic() + wait
        while (standing := self._runs.standing(project)).is_moving and time.monotonic() < deadline:
            time.sleep(_WATCH_INTERVAL)

        state = CrawlState.of(standing)
        if standing.run and standing.ended:
            state.problems += self._runs.summary(project, standing.run).problems
        return state

    def list_crawls(self, start: Start = 0, count: Count = 20) -> CrawlList:
        """List the sites that have been crawled, the latest first."""
        standings = self._runs.everything()
        return CrawlList([CrawlState.of(each) for each in standings[start : start + count]], len(standings))

    def list_pages(self, project: Project, run: AnyRun = None, start: Start = 0, count: Count = 50) -> PageList:
        """List the URLs of a crawl, with their titles and statuses."""
        return self._answers.tables.pages(project, self._run(project, run), PageQuery(start=start, count=count))

    def search(
        self, project: Project, words: str, run: AnyRun = None, start: Start = 0, count: Count = 10
    ) -> SearchResult:
        """Find the crawled pages that hold all the words, best first. Quotes make a phrase. Words are not stemmed."""
        return self._answers.tables.search(project, self._run(project, run), words, start, count)

    def read_page(self, project: Project, url: str, run: AnyRun = None, start: Offset = None) -> PagePart:
        """Give a crawled page as Markdown, without fetching it again. A long page begins at the URL's #anchor."""
        with self._runs.viewing(project, self._run(project, run)) as view:
            return LongPage.stored(view, url).part(url, start)

    def audit(
        self, project: Project, code: str = "", run: AnyRun = None, start: Start = 0, count: Count = 20
    ) -> AuditPart:
        """Count a crawl's faults, such as broken links, by code. List those of one `code`, by default the worst."""
        return self._answers.audits.part(project, self._run(project, run), code, start, count)

    def diff(
        self,
        project: Project,
        kind: str = "",
        run: AnyRun = None,
        old: Annotated[int | None, Field(ge=1, le=10**15, description="By default the run before")] = None,
        start: Start = 0,
        count: Count = 50,
    ) -> DiffPart:
        """Count what has changed between two crawls of a site, by kind. List the changes, or those of one `kind`."""
        return self._answers.changes.of_pages(project, self._run(project, run), old, kind, start, count)

    def _run(self, project: str, number: int | None) -> int:
        with self._runs.opening(project) as store:
            return number or choose_run(store, None).id

    def _fetch(self, url: str, select: str | None) -> LongPage:
        with suppress(TimeoutError):
            page = asyncio.run(asyncio.wait_for(get_page(url, select=select, public_only=self._public_only), PATIENCE))
            return LongPage.fetched(page)
        raise SitecombError(f"{url} could not be read within {PATIENCE} s")
