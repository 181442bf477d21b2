"""Reading the items that handlers have saved. `lineages.py` writes them."""

from collections.abc import Iterator

from sitecomb.store.sql.database import NO_LIMIT, Database, column, first

_CHOSEN = "dataset = ? AND run BETWEEN ? AND ? AND (? OR NOT is_superseded)"


class StoredItems:
    """A project's items, as JSON. A `run` of None means all runs, less the items that are superseded."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, run: int | None, dataset: str) -> Iterator[str]:
        """A dataset's items, in the order that their pages were found."""
        sql = f"SELECT json FROM items WHERE {_CHOSEN} ORDER BY run, request, id"
        return (json for (json,) in self._db.stream(sql, *_parameters(run, dataset)))

    def with_requests(self, run: int, datasets: list[str]) -> Iterator[tuple[int, str]]:
        """A run's items in these datasets, in the order of `of`, each after the id of the request that saved it."""
        sql = "SELECT request, json FROM items WHERE dataset = ANY(?) AND run = ? ORDER BY request, id"
        return self._db.stream(sql, datasets, run)

    def latest(self, dataset: str, count: int) -> list[str]:
        """A dataset's last few items, the newest first."""
        sql = f"SELECT json FROM items WHERE {_CHOSEN} ORDER BY run DESC, request DESC, id DESC LIMIT ?"
        return column(self._db, sql, *_parameters(None, dataset), count)

    def count(self, run: int | None, dataset: str) -> int:
        """How many items `of` gives."""
        return int(first(self._db, f"SELECT count(*) FROM items WHERE {_CHOSEN}", *_parameters(run, dataset)))

    def datasets(self) -> list[str]:
        """The datasets' names, sorted. Each costs one seek in an index, where DISTINCT would read every item."""
        names = [""]
        while name := first(self._db, "SELECT min(dataset) FROM items WHERE dataset > ?", names[-1]):
            names.append(name)
        return names[1:]


def _parameters(run: int | None, dataset: str) -> tuple[str, int, int, bool]:
    """The parameters of `_CHOSEN`."""
    if run:
        return dataset, run, run, True
    return dataset, 0, NO_LIMIT, False
