"""The kinds of change, and what changed between two answers for one URL."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from sitecomb.model.response import PageRecord
from sitecomb.model.urls import public_form
from sitecomb.reports.copies import declared_original
from sitecomb.reports.view import TRIED, RunView, is_transient
from sitecomb.store.values import Row

GONE = (404, 410)


class ChangeKind(StrEnum):
    """What changed about a page, or about the site's frame. A diff lists its changes in this order."""

    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"
    CONTENT = "content"
    FRAME = "frame"
    STATUS = "status"
    TITLE = "title"
    INDEXABILITY = "indexability"


class Change(Struct):
    """One difference at one URL.

    For a move, `before` and `after` are URLs. For a page that came or went they are its status, if it has one.
    For `content` and `frame` they are the old and the new words, and `text` may hold the whole difference.
    """

    change: ChangeKind
    url: str
    before: str | int | None = None
    after: str | int | None = None
    text: str | None = None


def moved(url: str, destination: str) -> Change:
    """The change of a page that is now at another URL."""
    return Change(ChangeKind.MOVED, url, url, destination)


def status_of(row: Row | None) -> int | str | None:
    """The row's HTTP status, or else the reason that it failed. None if it was not requested."""
    if not row or row.state not in TRIED:
        return None
    if row.page is None or (row.page.status == 200 and is_transient(row)):
        return str(row.reason)
    return row.page.status


def indexability(url: str, record: PageRecord | None) -> str:
    """Whether search engines may index the page, in words."""
    if record is None:
        return "indexable"
    if record.noindex:
        return "noindex"
    original = declared_original(url, record)
    return f"canonical is {original}" if original else "indexable"


def status_change(old_view: RunView, before: Row, new_view: RunView, after: Row) -> Change | None:
    """What changed in the status or the redirect of a URL that both runs requested."""
    url = after.request.url
    was = status_of(before)
    now = status_of(after)
    old = old_view.record(before)
    new = new_view.record(after)

    redirects_now = new and new.location and not after.reason
    if was == 200 and redirects_now and not new_view.is_down(after):
        return moved(url, new_view.route(after)[-1].request.url)
    if was == 200 and now in GONE:
        return Change(ChangeKind.REMOVED, url, was, now)
    if was in GONE and now == 200:
        return Change(ChangeKind.ADDED, url, was, now)
    if was != now:
        return Change(ChangeKind.STATUS, url, was, now)
    if old and new and public_form(old.location or "") != public_form(new.location or ""):
        return Change(ChangeKind.STATUS, url, f"{was} to {old.location}", f"{now} to {new.location}")
    return None


def markup_changes(old_url: str, old: PageRecord, url: str, new: PageRecord) -> Iterator[Change]:
    """What changed in the title and the indexability of a page that answered 200 in both runs."""
    if old.title != new.title:
        yield Change(ChangeKind.TITLE, url, old.title, new.title)

    was = indexability(old_url, old)
    now = indexability(url, new)
    if was != now:
        yield Change(ChangeKind.INDEXABILITY, url, was, now)
