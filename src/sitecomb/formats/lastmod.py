"""When a page last changed. The answer is true or absent."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from sitecomb.formats.dates import parse_date
from sitecomb.model.response import PageRecord, Reuse

_MARGIN = 5.0  # a date this near the request only repeats its time
_FURTHEST_ZONE = 14 * 3600
_OLDEST = datetime(1991, 1, 1, tzinfo=UTC).timestamp()  # reproducible builds date their files 1970 or 1980
_HAS_ZONE = re.compile(r":\d\d(?:[.,]\d+)? *(?:Z|[+-]\d\d(?::?\d\d)?|GMT|UTC?|[ECMP][SD]T)$", re.IGNORECASE)


def lastmod_of(page: PageRecord) -> str | None:
    """As a sitemap writes it: an instant in UTC, or only a day where the page names no zone."""
    return page.lastmod if page.since else _declared(page)


def carry_lastmod(earlier: PageRecord, page: PageRecord, changed: bool) -> None:
    """Date a page that an earlier run had too, given whether its main content has changed."""
    before = lastmod_of(earlier)
    if not page.reuse or page.reuse == Reuse.SAME_BODY:
        was, date = _declared(earlier), _declared(page)
        drift = _seconds(date) - _seconds(was) - (page.fetched_at - earlier.fetched_at) if was and date else math.inf
        if was != date and abs(drift) <= 1:  # it is a clock after all, only in another zone
            page.since = page.fetched_at if changed else earlier.since or earlier.fetched_at
            page.lastmod = instant(page.fetched_at) if changed else None if before == was else before
            return
    if changed:
        page.since, date = page.fetched_at, _declared(page)
        moved = date and date != _declared(earlier) and (not before or _seconds(date) > _seconds(before))
        page.lastmod = date if moved else instant(page.fetched_at)
        return
    page.since, page.lastmod = earlier.since or earlier.fetched_at, before
    # A site that has begun to date its pages is believed, unless the date is later than the content.
    is_first_date = not before and page.reuse in (None, Reuse.SAME_BODY) and not _claims(earlier) >= _claims(page)
    if is_first_date and (date := _declared(page)) and _seconds(date) < page.since:
        page.lastmod = date


def instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def settled_last_modified(page: PageRecord, header: str, date: str) -> bool:
    """Whether Last-Modified is older than its answer, so that any later change must move it."""
    modified, sent = _read(header), _read(date)
    return bool(modified and _OLDEST < modified[0] < (sent[0] if sent else page.fetched_at - _MARGIN))


def _claims(page: PageRecord) -> set[str]:
    return {*(["markup"] if page.modified else ()), *page.read_headers().keys() & {"last-modified"}}


def _declared(page: PageRecord) -> str | None:
    """The page's own date, or else its Last-Modified, if it can be believed."""
    headers = page.read_headers()
    of_the_file = None if page.rendered else headers.get("last-modified")  # which says nothing of what scripts add
    claims = [found for text in (page.modified, of_the_file) if text and (found := _read(text))]
    if not claims:
        return None
    clocks = [page.fetched_at]
    if sent := _read(headers.get("date", "")):  # the server's clock may be off
        clocks.append(sent[0])
    with suppress(KeyError, ValueError):  # a cache repeats the time of the request that filled it
        clocks += [clock - float(headers["age"]) for clock in clocks]
    for seconds, written in claims:
        latest = max(clocks[:2]) + (0 if "T" in written else _FURTHEST_ZONE)
        if _OLDEST < seconds < latest and all(abs(seconds - clock) > _MARGIN + page.elapsed for clock in clocks):
            return written
    return None


def _seconds(written: str) -> float:
    date = datetime.fromisoformat(written)
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


@lru_cache(maxsize=1024)
def _read(text: str) -> tuple[float, str] | None:
    if len(text) < len("20240506") or (date := parse_date(text)) is None:
        return None
    seconds = date.timestamp()
    return seconds, instant(seconds) if _HAS_ZONE.search(text) else date.date().isoformat()
