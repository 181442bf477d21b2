"""How many clicks each page is from the start, by the shortest route through the stored links."""

from array import array
from collections.abc import Iterable, Iterator

from sitecomb.model.request import Source
from sitecomb.model.run import Run
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links

_MAX_REMEMBERED = 50_000
_PAGES_A_STEP = 200
_LOOKUP_SIZE = 5_000
_UNREACHED = -1


class Depths:
    """A breadth-first search that keeps a few bytes a page, and goes only as far as it is asked."""

    def __init__(self, store: Store, run: Run, from_anywhere: bool = False) -> None:
        """With `from_anywhere`, whatever a sitemap lists or a folder holds is a start page too."""
        self._store = store
        self._run = run.id
        self._depths = array("i")  # by the row's id, less that of the run's first row
        self._first = store.pages.first_row(run.id)
        self._looked_up: set[str] = set()

        sources = [Source.START, Source.PROGRAM]
        if from_anywhere or run.job.max_depth is not None:  # under a depth limit, named sitemaps give start pages
            sources += [Source.SITEMAP, Source.FILE, Source.OLD_SITEMAP]
        self._steps = self._search(sources)

    def of(self, row: int) -> int | None:
        """The depth of the row with this id. None if no clicks lead to it."""
        while self._found(row) is None and next(self._steps, False):
            pass
        return self._found(row)

    def levels(self, deepest: int) -> list["array[int]"]:
        """The rows found so far at each depth. Once `of` has given a depth, the levels above it are complete."""
        levels = [array("q") for _ in range(deepest + 1)]
        for index, depth in enumerate(self._depths):
            if 0 <= depth <= deepest:
                levels[depth].append(self._first + index)
        return levels

    def _search(self, sources: list[Source]) -> Iterator[bool]:
        """Go through the levels, and pause before each batch of pages."""
        depth = 0
        level = array("q", self._reach(self._store.pages.rows_from(self._run, sources), depth))
        while level:
            for batch in _batches(level[:]):
                level.extend(self._redirect_targets(batch, depth))

            depth += 1
            next_level = array("q")
            for batch in _batches(level):
                yield True
                next_level.extend(self._follow(batch, depth))
            level = next_level

    def _found(self, row: int) -> int | None:
        index = row - self._first
        depth = self._depths[index] if 0 <= index < len(self._depths) else _UNREACHED
        return None if depth == _UNREACHED else depth

    def _redirect_targets(self, level: list[int], depth: int) -> list[int]:
        """A redirect costs no click."""
        targets: list[int] = []
        while level:
            locations = [url for _, url in self._store.pages.locations(level)]
            level = self._reach_urls(locations, depth)
            targets += level
        return targets

    def _follow(self, level: list[int], depth: int) -> list[int]:
        following: list[int] = []
        urls: set[str] = set()
        for _, links in stored_links(self._store, level):
            urls.update(links)
            if len(urls) > _LOOKUP_SIZE:
                following += self._reach_urls(urls, depth)
                urls = set()
        return following + self._reach_urls(urls, depth)

    def _reach_urls(self, urls: Iterable[str], depth: int) -> list[int]:
        new = set(urls) - self._looked_up
        if len(self._looked_up) > _MAX_REMEMBERED:
            self._looked_up.clear()
        self._looked_up |= new
        return self._reach(self._store.pages.find(self._run, new), depth) if new else []

    def _reach(self, rows: list[int], depth: int) -> list[int]:
        """Give a depth to the rows that have none yet, and return those rows."""
        reached = [row for row in rows if self._found(row) is None]
        missing = max(reached, default=0) - self._first + 1 - len(self._depths)
        self._depths.extend([_UNREACHED] * missing)
        for row in reached:
            self._depths[row - self._first] = depth
        return reached


def _batches(rows: "array[int]") -> Iterator[list[int]]:
    return (rows[start : start + _PAGES_A_STEP].tolist() for start in range(0, len(rows), _PAGES_A_STEP))
