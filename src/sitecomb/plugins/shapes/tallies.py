"""The tallies of a run's shapes: in the store, with the latest in memory."""

from sitecomb.model.shapes import ShapeTally
from sitecomb.store.store import Store

_MOST_CACHED = 20_000


class Tallies:
    """Reads tallies through a cache, and stores this worker's changes before each commit."""

    def __init__(self, store: Store, run: int) -> None:
        self._shapes = store.shapes
        self._run = run
        self._cached: dict[str, ShapeTally] = {}
        self._changes: dict[str, ShapeTally] = {}

    def __getitem__(self, shape: str) -> ShapeTally:
        if shape not in self._cached:
            if len(self._cached) >= _MOST_CACHED:
                self.refresh()
            self._cached[shape] = self._shapes.tally(shape)
        return self._cached[shape]

    def add(self, shape: str, change: ShapeTally) -> None:
        """Apply a change to a shape's tally."""
        self[shape].add(change)
        self._changes.setdefault(shape, ShapeTally()).add(change)

    def store(self) -> None:
        """Store the changes so far."""
        if self._changes:
            self._shapes.add(self._run, self._changes)
            self._changes = {}

    def refresh(self) -> None:
        """Store the changes so far, and take in those of other workers."""
        self.store()
        self._cached = {}
