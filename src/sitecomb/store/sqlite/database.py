"""One SQLite file, as the `Database` that the shared statements run on."""

import re
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from sitecomb.model.errors import StoreDamagedError, StoreError
from sitecomb.store.sql import schema
from sitecomb.store.sql.columns import ENDING, LEASE, TEXT, as_json, ending_assignments
from sitecomb.store.sql.database import Arguments, Database, Insert, T, Values
from sitecomb.store.sql.migrations import fill_in
from sitecomb.store.sqlite import reading
from sitecomb.store.values import Want

_APPLICATION_ID = 0x53434D42  # "SCMB"
_LOG_BYTES_PER_ROW = 1024  # a rough figure: each row changes a page of some index
_CHECKPOINT_BYTES = 1 << 20
_BUSY_TIMEOUT = 30  # seconds to wait for another writer

# The first two columns are for sorting the rows of several handlers together.
_READY = f"""
    SELECT -priority, depth, {LEASE.replace("lease", "lease + 1")} FROM requests INDEXED BY requests_ready
    WHERE run = ? AND host = ? AND lane = ? AND handler = ? AND state = 'queued' AND depth <= coalesce(?, depth)
    ORDER BY priority DESC, depth, id LIMIT ?
"""
_ENDING_PARAMETERS = {name: f"?{number}" for number, name in enumerate(ENDING.split(", "), 1)}
_END_LEASE = f"""
    UPDATE requests SET {ending_assignments(lambda name: _ENDING_PARAMETERS[name])}
    WHERE id = ?1 AND lease = ?2 AND state = 'leased'
"""
_NEXT_QUEUE = """
    SELECT host, lane, handler FROM requests INDEXED BY requests_ready
    WHERE run = ? AND state = 'queued' AND (host, lane, handler) >= (?, ?, ?) ORDER BY host, lane, handler LIMIT 1
"""


class SqliteDatabase:
    """A `Database` in a file, or in memory if it has no path."""

    skew = 0.0
    worker = 0
    _connection: sqlite3.Connection

    def __init__(self, path: Path | None, may_only_read: bool = False) -> None:
        """With `may_only_read`, a file that cannot be written is opened for reading, and each write raises."""
        if sqlite3.sqlite_version_info < (3, 35):
            raise StoreError(f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed: use a newer Python")
        self._path = path
        self._log_bytes = 0  # roughly how much the log has grown since the last checkpoint
        self._must_shred = False
        self._checkpointer: threading.Thread | None = None
        self._is_disk_full = False

        try:
            self._open(path)
        except StoreError as error:
            if not (path and may_only_read and reading.is_unwritable(error)):
                raise
            with self._explained():
                self._open_for_reading(path)
            self._is_disk_full = reading.name_of(error).startswith(reading.DISK_FULL)

    def become_upgraded_copy(self, version: int, read: reading.Read, but: Collection[str] = ()) -> None:
        """Turn into a temporary, read-only copy of a store in an older format. `but` names tables to leave out."""
        old = self._connection
        self._connection = reading.connect("")
        with closing(old), self.transaction():
            self._run_scripts(schema.MIGRATIONS[:version])
            reading.copy_rows(self._connection, read, but)
            self._upgrade(version)
            for table in but:
                self._connection.execute(f"DROP TABLE {table}")
        self._connection.execute("PRAGMA query_only = ON")

    def write(self, work: Callable[[Database, *Arguments], T], *arguments: *Arguments) -> T:
        """Call `work` in a transaction. With one writer there are no deadlocks."""
        with self.transaction():
            result = work(self, *arguments)
        self._tidy_log()
        return result

    def transaction(self, durable: bool = True) -> AbstractContextManager[None]:
        """Begin a transaction that holds the write lock from the start."""
        return self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        """Begin a transaction that takes no write lock."""
        return self._begun("BEGIN")

    def take_turn(self, name: str) -> None:
        """Do nothing, since only one transaction writes at a time."""

    def shred(self) -> None:
        """Empty the log, which holds the old rows, after the first transaction that no reader overlaps."""
        self._must_shred = True

    def execute(self, sql: str, *parameters: object) -> int:
        """Run a statement. Returns how many rows it changed."""
        return self._run(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None:
        """Run a statement once for each row of parameters."""
        self._connection.executemany(_translated(sql), rows)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run a query, and return all of its rows."""
        try:
            return self._run(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Yield a query's rows. The generator may outlive the connection."""
        with self._explained():
            for row in self._run(sql, parameters):  # noqa: UP028 - `yield from` would close a closed cursor
                yield row

    def insert(self, insert: Insert, rows: Sequence[Values]) -> int:
        """Add rows with one prepared statement."""
        if not rows:
            return 0
        self._log_bytes += _LOG_BYTES_PER_ROW * len(rows)
        return self._connection.executemany(_statement(insert), rows).rowcount

    def keep_contents(self, contents: Sequence[tuple[bytes, bytes]]) -> list[int]:
        """Store links and bodies one pair at a time, to learn their ids."""
        self._log_bytes += sum(len(body) for _, body in contents)
        sql = "INSERT INTO contents (links, body) VALUES (?, ?)"
        return [self._connection.execute(sql, content).lastrowid or 0 for content in contents]

    def lease(self, run: int, wants: Sequence[Want]) -> list[list[Values]]:
        """Read the head of each handler's queue, and lease the best rows among them."""
        leased = []
        for want in wants:
            ready: list[Any] = []
            for handler, count in want.handlers.items():
                parameters = (run, want.host, TEXT[want.queue_type], handler, want.max_depth, count)
                ready += self._connection.execute(_READY, parameters)
            leased.append([row[2:] for row in sorted(ready)[: want.count]])

        sql = "UPDATE requests SET state = 'leased', lease = lease + 1 WHERE id = ?"
        self._connection.executemany(sql, [row[:1] for rows in leased for row in rows])
        return leased

    def end_leases(self, rows: Sequence[Values]) -> set[tuple[int, int]]:
        """End leases one at a time, to learn which still held."""
        return {(row[0], row[1]) for row in rows if self._connection.execute(_END_LEASE, row).rowcount}

    def queues(self, run: int) -> list[tuple[str, str, str]]:
        """Find the queues with one seek in the index for each."""
        queues = []
        place = ("", "", "")
        while found := self._connection.execute(_NEXT_QUEUE, (run, *place)).fetchone():
            queues.append(found)
            host, queue_type, handler = found
            place = (host, queue_type, handler + "\x01")  # just past this queue
        return queues

    def close(self, has_written: bool = False) -> None:
        """Close the file. A process that `has_written` empties the log first."""
        if self._checkpointer:
            self._checkpointer.join()
        if has_written:  # while a scheduler keeps the file open, nothing else would shorten its log
            self._empty_log()
        self._connection.close()

    def _run(self, sql: str, parameters: Values) -> sqlite3.Cursor:
        try:
            values = [as_json(each) if type(each) is list else each for each in parameters]
            return self._connection.execute(_translated(sql), values)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @contextmanager
    def _begun(self, begin: str) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self._connection.execute(begin)
            yield

    def _tidy_log(self) -> None:
        """Checkpoint on another thread now and then, so that commits seldom wait for the disk."""
        if self._must_shred and not self._connection.in_transaction:
            self._must_shred = not self._empty_log()

        if not self._path or self._log_bytes <= _CHECKPOINT_BYTES:
            return
        if self._checkpointer and self._checkpointer.is_alive():
            return
        self._log_bytes = 0
        self._checkpointer = threading.Thread(target=_checkpoint, args=(self._path,), name="sitecomb-checkpoint")
        self._checkpointer.start()

    def _empty_log(self) -> bool:
        """Move the whole log into the file. If the log is in use, return False at once."""
        execute = self._connection.execute
        is_busy = True
        with suppress(sqlite3.Error):
            execute("PRAGMA busy_timeout = 0")
            try:
                [(is_busy, *_)] = execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT * 1000}")
        return not is_busy

    def _open(self, path: Path | None) -> None:
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=_BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def _open_for_reading(self, path: Path) -> None:
        uri = reading.reading_uri(path)
        self._connection = reading.connect(uri)
        version = self._version()
        if version < schema.VERSION:
            # Bodies are most of a store, and no migration changes them. So they are read where they are.
            self.become_upgraded_copy(version, self._connection.execute, but=["contents"])
            self._connection.execute("ATTACH ? AS original", [uri])

    def _prepare(self) -> None:
        execute = self._connection.execute
        execute("PRAGMA secure_delete = ON")  # or an erased password would stay in the file's free space
        if self._version() < schema.VERSION:
            self._migrate()

        # A killed process loses no commit. A power cut may lose the last few, which are then done again.
        execute("PRAGMA synchronous = NORMAL")
        execute("PRAGMA cache_size = -16384")
        execute("PRAGMA wal_autocheckpoint = 4096")
        self._tidy_log()

    def _migrate(self) -> None:
        execute = self._connection.execute
        execute("PRAGMA page_size = 8192")
        execute("PRAGMA journal_mode = WAL")
        with self.transaction():
            self._upgrade(self._version())  # another process may have been first

    def _upgrade(self, version: int) -> None:
        self._run_scripts(schema.MIGRATIONS[version:])
        fill_in(self, version)
        self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._connection.execute(f"PRAGMA user_version = {schema.VERSION}")

    def _run_scripts(self, scripts: Iterable[str]) -> None:
        for script in scripts:
            for statement in script.split(";"):
                self._connection.execute(_translated(statement))

    def _version(self) -> int:
        version, application, tables = self._connection.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError(f"{self._path} is not a sitecomb store: choose another storage folder or project")
        return schema.checked_version(version, str(self._path))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        name = reading.name_of(error)
        is_read_only = name.startswith("SQLITE_READONLY")
        if is_read_only and not self._is_disk_full:
            return StoreError(f"cannot write to {self._path or 'the store'}: it is read-only")
        if name.startswith("SQLITE_CORRUPT"):
            return StoreDamagedError(f"the store {self._path} is damaged ({error}): restore it, or crawl afresh")
        if is_read_only or name.startswith(reading.DISK_FULL):
            return StoreError(
                f"cannot write to {self._path}: the disk is full or failing ({error}). "
                "What was stored is whole: free some space, then start the same crawl again to resume"
            )
        return StoreError(f"cannot use the store {self._path}: {error}")


@lru_cache(512)
def _translated(sql: str) -> str:
    """A shared statement in SQLite's dialect. A list is bound as JSON."""
    sql = re.sub(r"shorts?\(([\w.?]+)\)", r"\1", sql)
    sql = sql.replace("FOR UPDATE SKIP LOCKED", "")
    return re.sub(r"= ANY\((\?\d*)\)", r"IN (SELECT value FROM json_each(\1))", sql)


@cache
def _statement(insert: Insert) -> str:
    conflict = f"ON CONFLICT {insert.conflict}" if insert.conflict else ""
    values = insert.values(lambda _: "?")
    return _translated(f"INSERT INTO {insert.table} ({insert.columns}) VALUES ({values}) {conflict}")


def _checkpoint(path: Path) -> None:
    # A fault is ignored here, because the writer will meet it too.
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
