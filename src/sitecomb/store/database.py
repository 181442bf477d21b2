"""One SQLite file: opening it, bringing it up to date, and explaining its errors."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sitecomb.model.errors import StoreError
from sitecomb.store import schema

_TIDY_BYTES = 1 << 20


class Database:
    """With no path it is held in memory. Threads may take turns at it, but not overlap."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._untidy = 0
        self._tidying: threading.Thread | None = None
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        try:
            for row in self._connection.execute(sql, parameters):  # noqa: UP028 - outlives the connection
                yield row
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def first(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The one row of a query, or None."""
        rows = list(self.query(sql, parameters))
        return rows[0] if rows else None

    def tidy(self, written: int) -> None:
        """Move the log into the file on another thread now and then, so that commits seldom wait for the disk."""
        self._untidy += written
        if self._path and self._untidy > _TIDY_BYTES and not (self._tidying and self._tidying.is_alive()):
            self._untidy = 0
            self._tidying = threading.Thread(target=_checkpoint, args=(self._path,), name="sitecomb-checkpoint")
            self._tidying.start()

    def size(self) -> int:
        return int(next(self.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))[0])

    def compact(self) -> None:
        with self._explained():
            self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self, has_written: bool = False) -> None:
        if self._tidying:
            self._tidying.join()
        if has_written:  # while a scheduler keeps the file open, nothing else would shorten its log
            with suppress(sqlite3.Error):
                self._connection.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
        self._connection.close()

    def _prepare(self) -> None:
        execute = self._connection.execute
        if self._version() < schema.VERSION:
            execute("PRAGMA page_size = 8192")
            execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                for script in schema.MIGRATIONS[self._version() :]:  # another process may have been first
                    for statement in script.split(";"):
                        execute(statement)
                execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                execute(f"PRAGMA user_version = {schema.VERSION}")
        # A killed process loses no commit. A power cut may lose the last few, which are then done again.
        execute("PRAGMA synchronous = NORMAL")
        execute("PRAGMA cache_size = -16384")
        execute("PRAGMA wal_autocheckpoint = 4096")

    def _version(self) -> int:
        version, application, tables = self._connection.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != schema.APPLICATION_ID:
            raise StoreError(f"{self._path} is not a sitecomb store: choose another storage folder or project")
        if version > schema.VERSION:
            raise StoreError(
                f"{self._path} was written by a newer sitecomb (store format {version}, and this release "
                f"reads up to {schema.VERSION}): upgrade sitecomb"
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StoreError(
                f"cannot write to {self._path}: the disk is full or failing ({error}). "
                "What was stored is whole: free some space, then start the same crawl again to resume"
            )
        return StoreError(f"cannot use the store {self._path}: {error}")


def _checkpoint(path: Path) -> None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:  # the writer will meet any fault too
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
