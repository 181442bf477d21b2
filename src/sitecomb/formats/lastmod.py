"""When a page last changed. Many servers give the time of the request instead, and no date is better than that."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from sitecomb.formats.dates import parse_date
from sitecomb.model.response import PageRecord, Reuse

_MARGIN = 5.0  # seconds; a date this near the request only repeats the request's time
_FURTHEST_ZONE = 14 * 3600  # from UTC
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OLDEST = datetime(1991, 1, 1, tzinfo=UTC).timestamp()  # reproducible builds date their files 1970 or 1980
_HAS_ZONE = re.compile(r":\d\d(?:[.,]\d+)? *(?:Z|[+-]\d\d(?::?\d\d)?|GMT|UTC?|[ECMP][SD]T)$", re.IGNORECASE)


class _Date(NamedTuple):
    seconds: float
    written: str  # as a sitemap writes it


def lastmod_of(page: PageRecord) -> str | None:
    """A page's date as a sitemap writes it: an instant in UTC, or only a day where the page names no zone."""
    return page.lastmod if page.since else _declared(page)


def carry_lastmod(earlier: PageRecord, page: PageRecord, changed: bool) -> None:
    """Set `since` and `lastmod` of a page that an earlier run had too, given whether its main content has changed."""
    before = lastmod_of(earlier)
    was_downloaded = not page.reuse or page.reuse == Reuse.SAME_BODY
    is_clock = was_downloaded and _moves_with_the_clock(earlier, page)

    if changed:
        page.since = page.fetched_at
        declared = None if is_clock else _newly_declared(earlier, page, before)
        page.lastmod = declared or instant(page.fetched_at)
        return

    page.since = earlier.since or earlier.fetched_at
    page.lastmod = before
    if is_clock:
        if before == _declared(earlier):  # the earlier run was misled
            page.lastmod = None
    elif was_downloaded and not before and _date_sources(page) - _date_sources(earlier):
        # A site that has begun to date its pages is believed, unless the date is later than the content.
        declared = _declared(page)
        if declared and _seconds(declared) < page.since:
            page.lastmod = declared


def instant(seconds: float) -> str:
    """A time since 1970 as a sitemap writes it, in UTC."""
    date = _EPOCH + timedelta(seconds=seconds)  # on Windows, `fromtimestamp` refuses times before 1970
    return date.isoformat(timespec="seconds")


def settled_last_modified(page: PageRecord, header: str, date: str) -> bool:
    """Whether a Last-Modified header is older than its response's Date, so that any later change must move it."""
    modified = _read(header)
    sent = _read(date)
    now = sent.seconds if sent else page.fetched_at - _MARGIN
    return modified is not None and _OLDEST < modified.seconds < now


def _moves_with_the_clock(earlier: PageRecord, page: PageRecord) -> bool:
    """Whether the declared date has moved by just the time between two fetches. It is then a clock in another zone."""
    old = _declared(earlier)
    new = _declared(page)
    if not (old and new) or old == new:
        return False
    drift = _seconds(new) - _seconds(old) - (page.fetched_at - earlier.fetched_at)
    return abs(drift) <= 1


def _newly_declared(earlier: PageRecord, page: PageRecord, before: str | None) -> str | None:
    """The date that a changed page declares, if the date has changed too and is later than `before`."""
    date = _declared(page)
    if not date or date == _declared(earlier):
        return None
    return date if not before or _seconds(date) > _seconds(before) else None


def _date_sources(page: PageRecord) -> set[str]:
    sources = {"markup"} if page.modified else set()
    if "last-modified" in page.read_headers():
        sources.add("header")
    return sources


def _declared(page: PageRecord) -> str | None:
    """The date in a page's markup, or else its Last-Modified, if that can be believed."""
    headers = page.read_headers()
    last_modified = None if page.rendered else headers.get("last-modified")  # it says nothing of what scripts add
    dates = [_read(text) for text in (page.modified, last_modified) if text]
    claims = [date for date in dates if date]
    if not claims:
        return None

    clocks = [page.fetched_at]
    if sent := _read(headers.get("date", "")):  # the server's clock may be off
        clocks.append(sent.seconds)
    with suppress(KeyError, ValueError):  # a cache repeats the time of the request that filled it
        clocks += [clock - float(headers["age"]) for clock in clocks]

    for seconds, written in claims:
        latest = max(clocks[:2])
        if "T" not in written:  # a day with no zone may have begun somewhere already
            latest += _FURTHEST_ZONE
        is_apart_from_request = all(abs(seconds - clock) > _MARGIN + page.elapsed for clock in clocks)
        if _OLDEST < seconds < latest and is_apart_from_request:
            return written
    return None


def _seconds(written: str) -> float:
    date = datetime.fromisoformat(written)
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


@lru_cache(maxsize=1024)
def _read(text: str) -> _Date | None:
    """None unless the text names at least a day."""
    date = parse_date(text) if len(text) >= len("20240506") else None
    if date is None:
        return None
    seconds = date.timestamp()
    return _Date(seconds, instant(seconds) if _HAS_ZONE.search(text) else date.date().isoformat())
