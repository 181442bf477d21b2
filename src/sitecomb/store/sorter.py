"""Grouping more records than memory holds."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from sqlite3 import Error, connect
from typing import Any, Self

from sitecomb.model.errors import StoreError

_BATCH = 2_000


class Sorter:
    """Takes records of `width` values, and gives them back sorted. Its temporary file goes even after a crash."""

    def __init__(self, width: int) -> None:
        self._columns = ", ".join(f"c{index}" for index in range(width))
        self._insert = f"INSERT INTO records VALUES ({', '.join('?' * width)})"
        self._pending: list[tuple[Any, ...]] = []
        self._connection = connect("")
        self._connection.execute(f"CREATE TABLE records ({self._columns})")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._connection.close()
        if isinstance(error, Error):
            raise StoreError(f"cannot use the folder for temporary files ({error}): set TMPDIR to another") from error

    def add(self, *record: str | bytes | int | None) -> None:
        """Add one record."""
        self._pending.append(record)
        if len(self._pending) >= _BATCH:
            self._flush()

    def __iter__(self) -> Iterator[Any]:
        self._flush()
        return self._connection.execute(f"SELECT * FROM records ORDER BY {self._columns}")

    def groups(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        """Each distinct first value, with the records that begin with it."""
        return groupby(self, itemgetter(0))

    def _flush(self) -> None:
        self._connection.executemany(self._insert, self._pending)
        self._pending = []
