"""Reading what handlers have saved."""

from collections.abc import Iterator

from sitecomb.store.sql.database import NO_LIMIT, Database, column

_CHOSEN = "dataset = ? AND run BETWEEN ? AND ? AND (? OR NOT is_superseded)"


class StoredItems:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, run: int | None, dataset: str) -> Iterator[str]:
        """As JSON, in the order that their pages were found: all of one run, or of all runs those that still count."""
        sql = f"SELECT json FROM items WHERE {_CHOSEN} ORDER BY run, request, id"
        return (json for (json,) in self._db.stream(sql, *_parameters(run, dataset)))

    def latest(self, dataset: str, count: int) -> list[str]:
        sql = f"SELECT json FROM items WHERE {_CHOSEN} ORDER BY run DESC, request DESC, id DESC LIMIT ?"
        return column(self._db, sql, *_parameters(None, dataset), count)

    def count(self, run: int | None, dataset: str) -> int:
        return int(column(self._db, f"SELECT count(*) FROM items WHERE {_CHOSEN}", *_parameters(run, dataset))[0])

    def datasets(self) -> list[str]:
        names = [""]
        while name := column(self._db, "SELECT min(dataset) FROM items WHERE dataset > ?", names[-1])[0]:
            names.append(name)
        return names[1:]


def _parameters(run: int | None, dataset: str) -> tuple[str, int, int, bool]:
    return dataset, run or 0, run or NO_LIMIT, bool(run)
