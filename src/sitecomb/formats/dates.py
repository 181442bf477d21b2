"""Dates as sitemaps, feeds, HTTP headers and people write them."""

import re
import time
from datetime import UTC, datetime

_TIME = r"(?:[T ]+(?P<time>\d.*))?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)[-/.](?P<year>\d{{4}}){_TIME}", re.IGNORECASE)


def local_time(instant: float) -> str:
    """A time since 1970 as the user reads it, in this machine's zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(instant))


def parse_date(text: str) -> datetime | None:
    """Read a date, as UTC if it names no zone. None if the text is no date, or is ambiguous like 01/02/2024."""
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

    month = int(found["month"] or 1)
    day = int(found["day"] or 1)
    if found.re is _YEAR_LAST and found["mark"] != ".":  # with dots, the day always comes first
        if month != day and max(month, day) <= 12:
            raise ValueError("ambiguous")
        month, day = sorted((month, day))

    clock = re.sub(r" *(?:UTC|GMT)$", "Z", (found["time"] or "00:00").upper()).replace(" ", "")
    if clock[1:2] == ":":  # as in 9:30
        clock = f"0{clock}"
    return datetime.fromisoformat(f"{found['year']}-{month:02}-{day:02}T{clock}")
