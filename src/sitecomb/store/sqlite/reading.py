"""Reading a store that cannot be written, because it is read-only or its disk is full."""

import os
import sqlite3
from collections.abc import Callable, Container, Iterable
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from sitecomb import system
from sitecomb.store.sql.database import Values

DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR")
_CANNOT_WRITE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", *DISK_FULL)

Read = Callable[[str], Iterable[Values]]  # runs a query on another database


def name_of(error: BaseException) -> str:
    """SQLite's name for an error, or for the error that caused it. Empty if it has none."""
    return getattr(error, "sqlite_errorname", None) or getattr(error.__cause__, "sqlite_errorname", "")


def is_unwritable(error: BaseException) -> bool:
    """Whether an error may only mean that nothing can be written."""
    return name_of(error).startswith(_CANNOT_WRITE)


def file_uri(path: Path, mode: str) -> str:
    """The URI that opens a file in a mode. SQLite refuses what `Path.as_uri` makes of a share on Windows."""
    return f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}"


def reading_uri(path: Path) -> str:
    """The URI by which a file can be read with nothing written in its folder.

    The readers of a file in WAL mode share an index in a file beside it. If that index cannot be made, no crawl has the
    store open either, so the reader needs no locks.
    """
    uri = file_uri(path, "ro")
    with suppress(sqlite3.OperationalError), closing(connect(uri)) as connection:
        connection.execute("PRAGMA user_version")
        return uri

    has_log = Path(f"{path}-wal").exists()  # a killed crawl leaves its last commits there
    return f"{uri}&vfs={system.SQLITE_WITHOUT_LOCKS}" if has_log else f"{uri}&immutable=1"


def connect(uri: str) -> sqlite3.Connection:
    """Connect to what `reading_uri` gave. An empty URI makes a temporary database, which goes even after a crash."""
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    if not uri or uri.endswith(system.SQLITE_WITHOUT_LOCKS):
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the index of a log is then kept in memory
    return connection


def copy_rows(connection: sqlite3.Connection, read: Read, but: Container[str] = ()) -> None:
    """Fill the connection's empty tables, but for some, from those of the same names in another database."""
    tables = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    for (table,) in tables.fetchall():
        if table in but:
            continue
        columns = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]
        rows = read(f"SELECT {', '.join(columns)} FROM {table}")
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
