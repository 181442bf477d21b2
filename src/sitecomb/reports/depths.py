"""How many clicks each page is from the start, by the shortest route through the stored links."""

from array import array

from sitecomb.model.request import Source
from sitecomb.model.run import Run
from sitecomb.store.protocol import Store

_MAX_REMEMBERED = 150_000
_UNREACHED = -1


class Depths:
    """A breadth-first search that keeps four bytes a page."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run.id
        self._depths = array("i")
        self._looked_up: set[str] = set()
        # Under a depth limit, the entries of the named sitemaps are start pages too.
        sources = [Source.START, Source.PROGRAM, *([] if run.job.max_depth is None else [Source.SITEMAP])]
        self._first = store.first_row(run.id)
        level, depth = self._reach(store.rows_from(run.id, sources), 0), 0
        while level:
            level = self._follow(level, depth)
            depth += 1

    def of(self, row: int) -> int | None:
        index = row - self._first
        depth = self._depths[index] if 0 <= index < len(self._depths) else _UNREACHED
        return None if depth == _UNREACHED else depth

    def _follow(self, level: list[int], depth: int) -> list[int]:
        """The next level. A redirect costs no click, so its target joins this one first."""
        for row in level:  # it grows on the way
            if target := self._store.location(row):
                level += self._reach(self._store.find(self._run, [target]), depth)
        following: list[int] = []
        for row in level:
            if new := set(self._store.links(row)) - self._looked_up:
                if len(self._looked_up) > _MAX_REMEMBERED:
                    self._looked_up.clear()
                self._looked_up |= new
                following += self._reach(self._store.find(self._run, new), depth + 1)
        return following

    def _reach(self, rows: list[int], depth: int) -> list[int]:
        reached = [row for row in rows if self.of(row) is None]
        for row in reached:
            index = row - self._first
            self._depths.extend([_UNREACHED] * (index + 1 - len(self._depths)))
            self._depths[index] = depth
        return reached
