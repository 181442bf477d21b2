"""Dates as sitemaps, feeds, HTTP headers and people write them."""

import re
import time
from datetime import UTC, datetime

_TIME = r"(?:[T ]+(?P<time>\d.*))?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)[-/.](?P<year>\d{{4}}){_TIME}", re.IGNORECASE)


def local_time(instant: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(instant))


def parse_date(text: str) -> datetime | None:
    """The date, in UTC if it names no zone. None if it is no date, or like 01/02/2024 could be two."""
    if len(text) < 17 and text[10:11] in ("+", "-", "Z"):  # a day with a zone, which would pass for a time
        text = f"{text[:10]}T00:00{text[10:]}"
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        try:
            date = _parse_loosely(text.strip())
        except (ValueError, OverflowError):
            return None
    if not 1000 < date.year < 9999:  # generators write year 1 or 9999 for "unknown"
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _parse_loosely(text: str) -> datetime:
    found = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if not found:
        from email.utils import parsedate_to_datetime  # slow to import

        return parsedate_to_datetime(text if ":" in text else f"{text} 00:00")
    month, day = int(found["month"] or 1), int(found["day"] or 1)
    if found.re is _YEAR_LAST and found["mark"] != ".":  # with dots, the day always comes first
        if month != day and max(month, day) <= 12:
            raise ValueError("ambiguous")
        month, day = sorted((month, day))
    time = re.sub(r" *(?:UTC|GMT)$", "Z", (found["time"] or "00:00").upper()).replace(" ", "")
    return datetime.fromisoformat(f"{found['year']}-{month:02}-{day:02}T{'0' * (time[1:2] == ':')}{time}")
