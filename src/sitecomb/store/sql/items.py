"""Reading what handlers have saved."""

from collections.abc import Iterator

from sitecomb.store.sql.database import NO_LIMIT, Database, column


class StoredItems:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, run: int | None, dataset: str) -> Iterator[str]:
        """As JSON, from one run or from all, in the order that their pages were found."""
        sql = "SELECT json FROM items WHERE dataset = ? AND run BETWEEN ? AND ? ORDER BY run, request, id"
        return (json for (json,) in self._db.stream(sql, dataset, run or 0, run or NO_LIMIT))

    def latest(self, dataset: str, count: int) -> list[str]:
        sql = "SELECT json FROM items WHERE dataset = ? ORDER BY run DESC, request DESC, id DESC LIMIT ?"
        return column(self._db, sql, dataset, count)

    def count(self, run: int | None, dataset: str) -> int:
        sql = "SELECT count(*) FROM items WHERE dataset = ? AND run BETWEEN ? AND ?"
        return int(column(self._db, sql, dataset, run or 0, run or NO_LIMIT)[0])

    def datasets(self) -> list[str]:
        names = [""]
        while name := column(self._db, "SELECT min(dataset) FROM items WHERE dataset > ?", names[-1])[0]:
            names.append(name)
        return names[1:]
