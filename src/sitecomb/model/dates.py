"""Dates as sitemaps, feeds and HTTP headers write them."""

import re
from datetime import UTC, datetime

_LOOSE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?:[T ]+(\d.*))?", re.IGNORECASE)


def parse_date(text: str) -> datetime | None:
    """A W3C, ISO 8601 or RFC 822 date, in UTC if it names no zone; None if it is none of them."""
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
    if found := _LOOSE.fullmatch(text):
        year, month, day, time = found.groups()
        time = re.sub(r" *(?:UTC|GMT)$", "Z", (time or "00:00").upper()).replace(" ", "")
        return datetime.fromisoformat(f"{year}-{month or 1:0>2}-{day or 1:0>2}T{time}")
    from email.utils import parsedate_to_datetime  # slow to import

    return parsedate_to_datetime(text)
