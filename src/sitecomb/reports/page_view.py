"""One stored page in full, and the links that a run's pages hold."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from sitecomb.formats.page import Link, Page
from sitecomb.model.errors import NotFoundError, UsageError
from sitecomb.model.outcome import Attempt
from sitecomb.model.request import QueueType, State
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import TRIED, WAITING, RunView, is_ok
from sitecomb.store.diagnosis import cause
from sitecomb.store.values import Row

_SECRET = re.compile(r"cookie|authorization|token|secret|session|api-?key|password|csrf|xsrf|jwt")
_LONGEST_TEXT = 20_000
_MOST_LINKS = 500
_PAGES_A_CALL = 200
_LONGEST_LINK_TEXT = 300
_CURSOR = re.compile(r"(?:(\d{1,18})-(\d{1,9}))?")  # a row's id, and how many of its links have been given


class FoundLink(Struct):
    """A link, the page that it is on, and what became of its URL."""

    text: str
    url: str
    on: str
    on_id: int
    id: int | None = None  # of the page that it leads to, once that has been fetched
    status: int | None = None
    note: str | None = None  # why it has no status: queued, or a reason


class FoundLinks(Struct):
    """Some of a run's links."""

    links: list[FoundLink]
    after: str | None  # the cursor for the next links
    total: int | None = None  # if it is known


class PageView(Struct):
    """All that is shown of one page. Headers that may hold secrets are hidden."""

    id: int
    url: str
    state: State
    error: str | None
    status: int | None = None
    title: str | None = None
    content_type: str | None = None
    location: str | None = None
    headers: list[tuple[str, str]] = []
    text: str | None = None
    is_text_cut: bool = False
    links: list[FoundLink] = []
    link_count: int = 0
    attempts: list[Attempt] = []


def view_page(view: RunView, number: int, with_links: bool = True) -> PageView:
    """The page whose row has this id. Raises NotFoundError if the run has none."""
    row = _row_of(view, number)
    shown = PageView(row.id, row.request.url, row.state, cause(row), attempts=view.store.pages.attempts(row.id))
    if record := row.page:
        shown.status = record.status
        shown.title = record.title
        shown.content_type = record.content_type
        shown.location = record.location
        headers = record.read_headers().pairs
        shown.headers = [(name, "(hidden)" if _SECRET.search(name) else value) for name, value in headers]

    if page := view.page(row):
        shown.text = page.text[:_LONGEST_TEXT]
        shown.is_text_cut = len(page.text) > _LONGEST_TEXT
        if with_links:
            shown.links = [_found_link(view, row, link) for link in page.links[:_MOST_LINKS]]
            shown.link_count = len(page.links)
    return shown


def links_found(view: RunView, after: str = "", count: int = 100) -> FoundLinks:
    """The links after a cursor, in the order of their pages. A link that a page repeats is given once."""
    cursor = _CURSOR.fullmatch(after)
    if not cursor:
        raise UsageError(f"{after[:40]!r} is no place in the links: take it from an earlier answer")
    first_row = int(cursor[1] or 0)
    first_link = int(cursor[2] or 0)

    links: list[FoundLink] = []
    rows = view.store.pages.rows(view.run.id, [State.DONE], after=max(0, first_row - 1))
    for pages_read, row in enumerate(rows):
        if pages_read == _PAGES_A_CALL:
            return FoundLinks(links, f"{row.id}-0")
        start = first_link if row.id == first_row else 0
        for number, link in enumerate(islice(_links_of_row(view, row), start, None), start):
            if len(links) == count:
                return FoundLinks(links, f"{row.id}-{number}")
            links.append(_found_link(view, row, link))
    return FoundLinks(links, None)


def links_of_page(view: RunView, row: Row, start: int = 0, count: int = 100) -> FoundLinks:
    """Some of one page's links, as `links_found` gives them."""
    links = list(_links_of_row(view, row))
    return FoundLinks([_found_link(view, row, link) for link in links[start : start + count]], None, len(links))


def count_links(view: RunView) -> int:
    """How many links `links_found` gives in all."""
    rows = (row for row in view.store.pages.rows(view.run.id, [State.DONE]) if is_ok(row.page))
    readings = ((None, view.reading(row, {"count": _count_distinct_links})) for row in rows)
    with Parser(view.store) as parser:
        return sum(results.get("count", 0) for _, results in parser.read(readings))


def start_row(view: RunView) -> Row | None:
    """The page at which the run's first request ended up, or None until it has."""
    first = next(view.store.pages.rows(view.run.id), None)
    last = view.route(first)[-1] if first else None
    return last if last and last.state in TRIED else None


def _row_of(view: RunView, number: int) -> Row:
    """The run's page with this id, or its check of a link."""
    for queue_type in (None, QueueType.CHECK):
        row = next(view.store.pages.rows(view.run.id, queue_type=queue_type, after=number - 1), None)
        if row and row.id == number:
            return row
    raise NotFoundError(f"run {view.run.id} has no page {number}")


def _links_of_row(view: RunView, row: Row) -> Iterator[Link]:
    page = view.page(row) if is_ok(row.page) else None
    return _distinct_links(page) if page else iter(())


def _count_distinct_links(page: Page) -> int:
    return sum(1 for _ in _distinct_links(page))


def _distinct_links(page: Page) -> Iterator[Link]:
    seen = set()
    for link in page.iter_links():
        if (link.url, link.text) not in seen:
            seen.add((link.url, link.text))
            yield link


def _found_link(view: RunView, row: Row, link: Link) -> FoundLink:
    found = FoundLink(link.text[:_LONGEST_LINK_TEXT], link.url, row.request.url, row.id)
    target = view.look_up(link.url)
    if target is None:
        return found

    if target.state in TRIED:
        found.id = target.id
        found.status = target.page.status if target.page else None
    if not found.status:
        found.note = "queued" if target.state in WAITING else target.reason
    return found
