"""A stored run as reports ask about it: by URL."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from sitecomb.engine.retries import ANSWERED
from sitecomb.engine.robots import UNREADABLE
from sitecomb.formats.page import Page
from sitecomb.formats.robots import Robots, Verdict
from sitecomb.model import limits
from sitecomb.model.errors import LookupUnansweredError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.response import TEMPORARY_REDIRECTS, PageRecord
from sitecomb.model.run import Run, RunState
from sitecomb.model.scope import Scope
from sitecomb.model.shapes import SkippedShape
from sitecomb.model.urls import hostname_of, identity, origin_of, resolve, target_of
from sitecomb.reports.parsing import Reading
from sitecomb.reports.readers import Reader
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_page
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

WAITING = (State.QUEUED, State.DELAYED, State.LEASED)
TRIED = (State.DONE, State.FAILED)

_MOST_START_PAGES = 10
_TRANSIENT = (Reason.NETWORK, Reason.TIMEOUT, Reason.HTTP_STATUS, Reason.ROBOTS_UNREACHABLE, Reason.CERTIFICATE)


class RunView:
    """One run of a store. `look_up(url)` gives the row of a URL in any spelling, or None."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store = store
        self.run = run
        self.scope = Scope(run.job.scope, store.runs.scope_roots(run.id))
        self.look_up = lru_cache(4096)(self._look_up)
        self._robots = lru_cache(64)(self._read_robots)

    def admits(self, url: str) -> bool:
        """Whether the run's scope and filters allow the URL."""
        return self.scope.admits(url) and not self.run.job.filters.objection(url)

    def record(self, row: Row) -> PageRecord | None:
        """The record that reports go by. For a page that fails for the moment, that is its stale fallback."""
        if row.stale_fallback:
            return self.store.pages.row(row.stale_fallback).page
        if row.state is State.DONE or row.reason is Reason.HANDLER:
            return row.page
        return None

    def html_pages(self) -> Iterator[tuple[Row, PageRecord]]:
        """Each stored HTML page that answered 200, with the record that reports go by."""
        for row in self.store.pages.rows(self.run.id, TRIED):
            record = self.record(row)
            if record and record.status == 200 and record.content and record.is_html:
                yield row, record

    def page(self, row: Row) -> Page | None:
        """The stored page, if it is HTML. For many pages, give a `Parser` a `reading` of each."""
        return stored_page(self.store, row.request.url, self.record(row))

    def reading(self, row: Row, readers: Mapping[str, Reader]) -> Reading:
        """What a `Parser` needs to run these readers on the stored page."""
        return Reading(row.request.url, self.record(row), readers, self.store)

    def route(self, row: Row) -> list[Row]:
        """The row, and each row that its redirects lead to. A loop ends with the row that it comes back to."""
        route = [row]
        while len(route) <= 2 * limits.REDIRECT_HOPS:
            location = location_of(route[-1])
            target = self.look_up(location) if location else None
            if target is None:
                break
            is_loop = any(hop.id == target.id for hop in route)
            route.append(target)
            if is_loop:
                break
        return route

    def final(self, url: str) -> Row | None:
        """The row where the URL's redirects end."""
        row = self.look_up(url)
        return self.route(row)[-1] if row else None

    def canonical_row(self, record: PageRecord | None) -> Row | None:
        """The row where the record's canonical link ends up."""
        if record and record.canonical and resolve(record.canonical):
            return self.final(record.canonical)
        return None

    def is_down(self, row: Row) -> bool:
        """Whether the page fails for the moment and has no stale fallback. It may redirect to a maintenance page."""
        *hops, last = self.route(row)
        if row.stale_fallback or not is_transient(last):
            return False
        return all(hop.page and hop.page.status in TEMPORARY_REDIRECTS for hop in hops)

    def verdict(self, url: str) -> Verdict | None:
        """What robots.txt says of a URL, if the run read one."""
        robots = self._robots(origin_of(url))
        return robots.explain(target_of(url)) if robots else None

    @cached_property
    def starts(self) -> list[Row]:
        """The rows of the start URLs."""
        pages = self.store.pages
        return [pages.row(row_id) for row_id in pages.rows_from(self.run.id, [Source.START])]

    @cached_property
    def start_pages(self) -> set[str]:
        """The identities of the pages where the crawl began: each home page, and where the start URLs lead.

        The URLs of a long list are not start pages in this sense, since any of them may be dead or a copy.
        """
        urls = [f"{origin}/" for origin in self.run.origins]
        if self.run.job.start_urls.count <= _MOST_START_PAGES:
            urls += [start.request.url for start in self.starts]
        return {identity(row.request.url) for row in map(self.final, urls) if row}

    @cached_property
    def unseen(self) -> list[Row]:
        """The pages and sitemaps that failed, so that nothing is known of where they lead."""
        origins = {origin_of(start.request.url) for start in self.starts}
        hostnames = {hostname_of(f"{origin}/") for origin in origins}

        def may_hide_pages(row: Row) -> bool:
            if row.stale_fallback or not is_transient(row):
                return False
            # The same host on another port, or with no TLS to answer, hides nothing of the site.
            return origin_of(row.request.url) in origins or hostname_of(row.request.url) not in hostnames

        pages = list(filter(may_hide_pages, self.store.pages.rows(self.run.id, [State.FAILED])))
        return pages + list(self.store.pages.rows(self.run.id, [State.FAILED], QueueType.SITEMAP))

    @property
    def went_to_the_end(self) -> bool:
        """Whether the run finished with no limit on pages or depth to stop it."""
        return self.run.state is RunState.FINISHED and self.run.job.max_depth is None

    @cached_property
    def is_cut_short(self) -> bool:
        """Whether a limit or a filter kept the run from a page, which may have led anywhere."""
        if not self.went_to_the_end:
            return True
        return any(tally.reason is Reason.FILTERED for tally in self.store.pages.tallies(self.run.id))

    @cached_property
    def skipped_shapes(self) -> dict[str, SkippedShape]:
        """The shapes of URL that the run left unfetched, by name."""
        return {each.shape: each for each in self.store.shapes.skipped(self.run)}

    def _look_up(self, url: str) -> Row | None:
        """The page's row. If the URL was not fetched as a page, the row of its link check."""
        rows = self._find(url)
        if self.run.settings.checks and not any(row.page for row in rows):
            rows = self._find(url, QueueType.CHECK) + rows
        answered = [row for row in rows if row.page]
        return next(iter(answered or rows), None)

    def _find(self, url: str, queue_type: QueueType | None = None) -> list[Row]:
        pages = self.store.pages
        return [pages.row(row_id) for row_id in pages.find(self.run.id, [url], queue_type)]

    def _read_robots(self, origin: str) -> Robots | None:
        body = self.store.hosts.robots(self.run.id, origin)
        return None if body is None else Robots.parse(body, self.run.settings.user_agent)


def is_ok(record: PageRecord | None) -> bool:
    """Whether there is an answer, and its status is 200."""
    return record is not None and record.status == 200


def location_of(row: Row) -> str | None:
    """Where the row redirects to, if it does."""
    return row.page.location if row.page else None


def shown_state(row: Row) -> State:
    """The state that users see, in which every waiting request is queued."""
    return State.QUEUED if row.state in WAITING else row.state


def is_transient(row: Row) -> bool:
    """Whether the request failed in a way that may be over by tomorrow."""
    return row.state is State.FAILED and row.reason in _TRANSIENT


def has_failing_robots(row: Row) -> bool:
    """Whether the row's server is up, and only its robots.txt kept failing."""
    return row.reason is Reason.ROBOTS_UNREACHABLE and ANSWERED in (row.detail or "")


def has_unanswered_lookup(row: Row) -> bool:
    """Whether the row failed only because the name service did not say where its host is."""
    return row.state is State.FAILED and LookupUnansweredError.SIGN in (row.detail or "")


def fault_of(row: Row) -> str | None:
    """What is wrong with the last row of a route. None if it works, or was not tried."""
    if row.state is State.FAILED:
        if row.reason is Reason.HANDLER or has_failing_robots(row) or has_unanswered_lookup(row):
            return None
        return (cause(row) or "").removeprefix(UNREADABLE)

    record = row.page
    if row.state is not State.DONE or not record or record.status < 300:
        return None
    if record.location:
        return "its redirects never end"
    return cause(row) or f"{ANSWERED} {record.status}"
