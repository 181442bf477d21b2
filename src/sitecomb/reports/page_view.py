"""One stored page in full, and the links that a run's pages hold."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from sitecomb.formats.page import Link
from sitecomb.model.errors import NotFoundError, UsageError
from sitecomb.model.outcome import Attempt
from sitecomb.model.request import State
from sitecomb.reports.view import WAITING, RunView
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_SECRET = re.compile(r"cookie|authorization|token|secret|session|api-?key|password|csrf|xsrf|jwt")
_LONGEST_TEXT = 20_000
_MOST_LINKS = 500
_PAGES_A_LOOK = 200


class FoundLink(Struct):
    text: str
    url: str
    on: str
    on_id: int
    id: int | None = None  # of the page that it leads to, once that has been fetched
    status: int | None = None
    note: str | None = None  # why it has no status: queued, or a reason


class FoundLinks(Struct):
    links: list[FoundLink]
    after: str | None  # gives the next ones


class PageView(Struct):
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
    row = next(view.store.pages.rows(view.run.id, after=number - 1), None)
    if row is None or row.id != number:
        raise NotFoundError(f"run {view.run.id} has no page {number}")
    found = PageView(row.id, row.request.url, row.state, cause(row), attempts=view.store.pages.attempts(row.id))
    if facts := row.page:
        found.status, found.title = facts.status, facts.title
        found.content_type, found.location = facts.content_type, facts.location
        found.headers = [
            (name, "(hidden)" if _SECRET.search(name) else value) for name, value in facts.read_headers().pairs
        ]
    if page := view.page(row):
        found.text, found.is_text_cut = page.text[:_LONGEST_TEXT], len(page.text) > _LONGEST_TEXT
        if with_links:
            found.links = [_found(view, row, link) for link in page.links[:_MOST_LINKS]]
            found.link_count = len(page.links)
    return found


def links_found(view: RunView, after: str = "", count: int = 100) -> FoundLinks:
    """In the order of their pages. A link that a page repeats is given once."""
    if not (place := re.fullmatch(r"(?:(\d{1,18})-(\d{1,9}))?", after)):
        raise UsageError(f"{after[:40]!r} is no place in the links: take it from an earlier answer")
    first, skip, links = int(place[1] or 0), int(place[2] or 0), list[FoundLink]()
    for looked, row in enumerate(view.store.pages.rows(view.run.id, [State.DONE], after=max(0, first - 1))):
        start = skip if row.id == first else 0
        if looked == _PAGES_A_LOOK:
            return FoundLinks(links, f"{row.id}-0")
        for number, link in enumerate(islice(_links_of(view, row), start, None), start):
            if len(links) == count:
                return FoundLinks(links, f"{row.id}-{number}")
            links.append(_found(view, row, link))
    return FoundLinks(links, None)


def _links_of(view: RunView, row: Row) -> Iterator[Link]:
    page, seen = view.page(row) if row.page and row.page.status == 200 else None, set()
    for link in page.iter_links() if page else ():
        if (link.url, link.text) not in seen:
            seen.add((link.url, link.text))
            yield link


def _found(view: RunView, row: Row, link: Link) -> FoundLink:
    found, target = FoundLink(link.text[:300], link.url, row.request.url, row.id), view.look_up(link.url)
    if target and target.state in (State.DONE, State.FAILED):
        found.id, found.status = target.id, target.page.status if target.page else None
    if target and not found.status:
        found.note = "queued" if target.state in WAITING else target.reason
    return found
