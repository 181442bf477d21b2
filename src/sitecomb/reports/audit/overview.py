"""The site in figures, for the report's charts and its tree."""

from bisect import bisect_right

from msgspec import Struct

from sitecomb.model.request import State
from sitecomb.store.values import Row

MOST_PAGES = 20_000  # a browser can show no more

_TIME_STEPS = (50, 100, 250, 500, 1000, 2500)
TIME_BANDS = ("under 50 ms", "50 to 100 ms", "100 to 250 ms", "250 to 500 ms", "0.5 to 1 s", "1 to 2.5 s", "over 2.5 s")
NO_ANSWER, UNLINKED = "no answer", "unlinked"
_DEEPEST = 10


class PageLine(Struct, gc=False):
    url: str
    status: int | None
    depth: int | None
    milliseconds: int | None
    title: str | None


class Overview(Struct):
    total: int = 0
    statuses: dict[str, int] = {}
    depths: dict[str, int] = {}
    times: dict[str, int] = {}
    pages: list[PageLine] = []  # the first that were found

    def see_row(self, row: Row, depth: int | None) -> None:
        if row.state not in (State.DONE, State.FAILED):
            return
        page = row.page
        status, milliseconds = (page.status, page.milliseconds) if page else (None, None)
        self.total += 1
        _count(self.statuses, str(status or NO_ANSWER))
        _count(self.depths, UNLINKED if depth is None else str(depth) if depth < _DEEPEST else f"{_DEEPEST}+")
        if milliseconds is not None:
            _count(self.times, TIME_BANDS[bisect_right(_TIME_STEPS, milliseconds)])
        if len(self.pages) < MOST_PAGES:
            self.pages.append(PageLine(row.request.url, status, depth, milliseconds, page.title if page else None))

    def finish(self) -> None:
        self.statuses = dict(sorted(self.statuses.items()))
        self.depths = dict(sorted(self.depths.items(), key=lambda item: (len(item[0]), item[0])))
        self.times = {band: self.times.get(band, 0) for band in TIME_BANDS}
        self.pages.sort(key=lambda page: page.url)


def _count(counts: dict[str, int], name: str) -> None:
    counts[name] = counts.get(name, 0) + 1
