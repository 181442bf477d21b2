"""A stored run as reports ask about it: by URL."""

from functools import cached_property, lru_cache

from sitecomb.engine.retries import ANSWERED
from sitecomb.engine.robots import UNREADABLE
from sitecomb.formats.page import Page
from sitecomb.formats.robots import Robots, Verdict
from sitecomb.model import limits
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.response import TEMPORARY_REDIRECTS, PageRecord
from sitecomb.model.run import Run, RunState
from sitecomb.model.scope import Scope
from sitecomb.model.urls import hostname_of, origin_of, target_of
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_page
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

WAITING = (State.QUEUED, State.DELAYED, State.LEASED)

_PASSING = (Reason.NETWORK, Reason.TIMEOUT, Reason.HTTP_STATUS, Reason.ROBOTS_UNREACHABLE, Reason.CERTIFICATE)


class RunView:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run
        self.scope = Scope(run.job.scope, store.runs.scope_roots(run.id))
        self.look_up = lru_cache(4096)(self._look_up)
        self._robots = lru_cache(64)(self._read_robots)

    def admits(self, url: str) -> bool:
        return self.scope.admits(url) and not self.run.job.filters.objection(url)

    def answer(self, row: Row) -> PageRecord | None:
        """What the page is taken to be: for one that fails for the moment, what it last was."""
        if row.stale_fallback:
            return self.store.pages.row(row.stale_fallback).page
        return row.page if row.state is State.DONE or row.reason is Reason.HANDLER else None

    def page(self, row: Row) -> Page | None:
        return stored_page(self.store, row.request.url, self.answer(row))

    def route(self, row: Row) -> list[Row]:
        """The row, and each that its redirects lead to. A loop ends with the row that it comes back to."""
        route = [row]
        while row.page and row.page.location and len(route) <= 2 * limits.REDIRECT_HOPS:
            if (onward := self.look_up(row.page.location)) is None:
                break
            route.append(row := onward)
            if any(each.id == row.id for each in route[:-1]):
                break
        return route

    def final(self, url: str) -> Row | None:
        return self.route(row)[-1] if (row := self.look_up(url)) else None

    def is_away(self, row: Row) -> bool:
        """Whether it fails for the moment with no stand-in, perhaps by way of a redirect to a maintenance page."""
        *hops, last = self.route(row)
        return (
            is_passing(last)
            and not row.stale_fallback
            and all(hop.page and hop.page.status in TEMPORARY_REDIRECTS for hop in hops)
        )

    def verdict(self, url: str) -> Verdict | None:
        """What robots.txt says of a URL, if the run read one."""
        robots = self._robots(origin_of(url))
        return robots.explain(target_of(url)) if robots else None

    @cached_property
    def starts(self) -> list[Row]:
        return [self.store.pages.row(number) for number in self.store.pages.rows_from(self.run.id, [Source.START])]

    @cached_property
    def unseen(self) -> list[Row]:
        """The pages and sitemaps that failed with nothing known of where they lead."""
        origins = {origin_of(start.request.url) for start in self.starts}
        hostnames = {hostname_of(f"{origin}/") for origin in origins}
        pages = [
            row
            for row in self.store.pages.rows(self.run.id, [State.FAILED])
            if not row.stale_fallback
            and is_passing(row)
            # The same host on another port, or with no TLS to answer, hides nothing of the site.
            and (origin_of(row.request.url) in origins or hostname_of(row.request.url) not in hostnames)
        ]
        return pages + list(self.store.pages.rows(self.run.id, [State.FAILED], QueueType.SITEMAP))

    @property
    def went_to_the_end(self) -> bool:
        """Whether no limit on pages or depth has stopped it."""
        return self.run.state is RunState.FINISHED and self.run.job.max_depth is None

    @cached_property
    def is_cut_short(self) -> bool:
        """Whether a limit or a filter has kept it from a page, which may have led anywhere."""
        return not self.went_to_the_end or any(
            each.reason is Reason.FILTERED for each in self.store.pages.tallies(self.run.id)
        )

    def _look_up(self, url: str) -> Row | None:
        """The page's row, or where it was not fetched as a page, that of its check."""
        rows = [self.store.pages.row(number) for number in self.store.pages.find(self.run.id, [url])]
        if self.run.settings.checks and not any(row.page for row in rows):
            rows = [*map(self.store.pages.row, self.store.pages.find(self.run.id, [url], QueueType.CHECK)), *rows]
        return next((row for row in rows if row.page), rows[0] if rows else None)

    def _read_robots(self, origin: str) -> Robots | None:
        body = self.store.hosts.robots(self.run.id, origin)
        return None if body is None else Robots.parse(body, self.run.settings.user_agent)


def is_passing(row: Row) -> bool:
    """Whether it failed in a way that may be over by tomorrow."""
    return row.state is State.FAILED and row.reason in _PASSING


def is_barred(row: Row) -> bool:
    """Whether its server is there, and only its robots.txt kept failing."""
    return row.reason is Reason.ROBOTS_UNREACHABLE and ANSWERED in (row.detail or "")


def fault_of(row: Row) -> str | None:
    """What is wrong with the last row of a route. None if it works, or was not tried."""
    page = row.page
    if row.state is State.FAILED and row.reason is not Reason.HANDLER and not is_barred(row):
        return (cause(row) or "").removeprefix(UNREADABLE)
    if row.state is not State.DONE or not page or page.status < 300:
        return None
    if page.location:
        return "its redirects never end"
    return cause(row) or f"{ANSWERED} {page.status}"
