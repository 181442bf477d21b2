"""The site in figures, for the report's charts and its tree."""

from bisect import bisect_right

from msgspec import Struct

from sitecomb.reports.view import TRIED
from sitecomb.store.values import Row

MOST_PAGES = 20_000  # a browser can show no more

_TIME_STEPS = (50, 100, 250, 500, 1000, 2500)
TIME_BANDS = ("under 50 ms", "50 to 100 ms", "100 to 250 ms", "250 to 500 ms", "0.5 to 1 s", "1 to 2.5 s", "over 2.5 s")
NO_ANSWER = "no answer"
UNLINKED = "unlinked"
_DEEPEST = 10


class PageLine(Struct, gc=False):
    """One URL in the report's table."""

    url: str
    status: int | None
    depth: int | None
    milliseconds: int | None
    title: str | None


class Overview(Struct):
    """How many URLs were requested, and how many had each status, depth and response time."""

    total: int = 0
    statuses: dict[str, int] = {}
    depths: dict[str, int] = {}
    times: dict[str, int] = {}
    pages: list[PageLine] = []  # the first that were found

    def see_row(self, row: Row, depth: int | None) -> None:
        """Count the row, if it was requested."""
        if row.state not in TRIED:
            return

        line = PageLine(row.request.url, None, depth, None, None)
        if record := row.page:
            line.status = record.status
            line.milliseconds = record.milliseconds
            line.title = record.title
            _count(self.times, TIME_BANDS[bisect_right(_TIME_STEPS, line.milliseconds)])

        self.total += 1
        _count(self.statuses, str(line.status or NO_ANSWER))
        _count(self.depths, _depth_band(depth))
        if len(self.pages) < MOST_PAGES:
            self.pages.append(line)

    def finish(self) -> None:
        """Put the counts and the pages in the order in which they are shown."""
        self.statuses = dict(sorted(self.statuses.items()))
        self.depths = dict(sorted(self.depths.items(), key=lambda item: (len(item[0]), item[0])))
        self.times = {band: self.times.get(band, 0) for band in TIME_BANDS}
        self.pages.sort(key=lambda page: page.url)


def _depth_band(depth: int | None) -> str:
    if depth is None:
        return UNLINKED
    return str(depth) if depth < _DEEPEST else f"{_DEEPEST}+"


def _count(counts: dict[str, int], name: str) -> None:
    counts[name] = counts.get(name, 0) + 1
