"""How many clicks each page is from the start, by the shortest route through the stored links."""

from array import array
from collections.abc import Iterator

from sitecomb.engine.stored import stored_links
from sitecomb.model.request import Source
from sitecomb.model.run import Run
from sitecomb.store.protocol import Store

_MAX_REMEMBERED = 50_000
_LOOKUP_SIZE = 5_000
_UNREACHED = -1


class Depths:
    """A breadth-first search that keeps a few bytes a page."""

    def __init__(self, store: Store, run: Run, from_anywhere: bool = False) -> None:
        """With `from_anywhere`, whatever a sitemap lists or a folder holds is a start page too."""
        self._store, self._run = store, run.id
        self._depths = array("i")
        self._first = store.first_row(run.id)
        self._looked_up: set[str] = set()
        # Under a depth limit, the entries of the named sitemaps are start pages too.
        sources = [Source.START, Source.PROGRAM]
        sources += (
            [Source.SITEMAP, Source.FILE, Source.OLD_SITEMAP] if from_anywhere or run.job.max_depth is not None else []
        )
        level, depth = array("q", self._reach(store.rows_from(run.id, sources), 0)), 0
        while level:
            for part in _parts(level[:]):
                level.extend(self._redirect_targets(part, depth))
            depth += 1
            level = array("q", (row for part in _parts(level) for row in self._follow(part, depth)))

    def of(self, row: int) -> int | None:
        index = row - self._first
        depth = self._depths[index] if 0 <= index < len(self._depths) else _UNREACHED
        return None if depth == _UNREACHED else depth

    def levels(self, deepest: int) -> list["array[int]"]:
        """The rows at each depth."""
        levels = [array("q") for _ in range(deepest + 1)]
        for index, depth in enumerate(self._depths):
            if 0 <= depth <= deepest:
                levels[depth].append(self._first + index)
        return levels

    def _redirect_targets(self, level: list[int], depth: int) -> list[int]:
        """A redirect costs no click."""
        targets: list[int] = []
        while level := self._reach(
            self._store.find(self._run, [url for _, url in self._store.locations(level)]), depth
        ):
            targets += level
        return targets

    def _follow(self, level: list[int], depth: int) -> list[int]:
        following: list[int] = []
        urls: set[str] = set()
        for _, links in stored_links(self._store, level):
            urls.update(links)
            if len(urls) > _LOOKUP_SIZE:
                following += self._look_up(urls, depth)
                urls = set()
        return following + self._look_up(urls, depth)

    def _look_up(self, urls: set[str], depth: int) -> list[int]:
        new = urls - self._looked_up
        if len(self._looked_up) > _MAX_REMEMBERED:
            self._looked_up.clear()
        self._looked_up |= new
        return self._reach(self._store.find(self._run, new), depth)

    def _reach(self, rows: list[int], depth: int) -> list[int]:
        """Give a depth to those that have none yet, and return them."""
        reached = [row for row in rows if self.of(row) is None]
        missing = max(reached, default=0) - self._first + 1 - len(self._depths)
        self._depths.extend([_UNREACHED] * missing)
        for row in reached:
            self._depths[row - self._first] = depth
        return reached


def _parts(rows: "array[int]") -> Iterator[list[int]]:
    return (rows[start : start + _LOOKUP_SIZE].tolist() for start in range(0, len(rows), _LOOKUP_SIZE))
