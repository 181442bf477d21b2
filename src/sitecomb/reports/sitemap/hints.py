"""`priority` and `changefreq`: one value for every page, or values by pattern."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from sitecomb.formats.sitemap.values import read_frequency, read_priority
from sitecomb.model.entries import ChangeFreq
from sitecomb.model.errors import UsageError
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import target_of

T = TypeVar("T")

EVERY_PAGE = "**"

_BY_DEPTH = (1.0, 0.8, 0.6, 0.4)


class Hint(Generic[T]):
    """A value for each URL, given as one value or as values by pattern.

    The first pattern that matches decides, and `**` comes last wherever it stands. `none` leaves the value out.
    """

    def __init__(self, given: Any, check: Callable[[Any], T], otherwise: Callable[[str], T | None]) -> None:
        if given is None:
            given = {}
        rules = given if isinstance(given, Mapping) else {EVERY_PAGE: given}
        self._otherwise = otherwise
        self._rules = [
            (UrlFilter.of(pattern, None), None if str(value).strip().lower() == "none" else check(value))
            for pattern, value in sorted(rules.items(), key=lambda rule: rule[0] == EVERY_PAGE)
        ]

    def of(self, url: str) -> T | None:
        """The value for this URL."""
        for patterns, value in self._rules:
            if not patterns.objection(url):
                return value
        return self._otherwise(url)


def priority_by_depth(url: str) -> float:
    """The default priority, which falls with each segment of the path."""
    segments = [segment for segment in target_of(url).partition("?")[0].split("/") if segment]
    return _BY_DEPTH[min(len(segments), len(_BY_DEPTH) - 1)]


def checked_priority(value: object) -> float:
    """The value as a priority. Raises UsageError if it is none."""
    try:
        return read_priority(str(value).strip()) + 0.0  # which turns -0.0 into 0.0
    except ValueError as error:
        raise UsageError(f"a priority is wrong: {error}") from None


def checked_frequency(value: object) -> ChangeFreq:
    """The value as a change frequency. Raises UsageError if it is none."""
    try:
        return read_frequency(str(value).strip())
    except ValueError as error:
        raise UsageError(f"{error}: choose from {', '.join(ChangeFreq)}") from None
