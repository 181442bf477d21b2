"""The lock that admits one crawler to a project.

It is an exclusive transaction on an empty SQLite file. That works on every system and between
threads, and the system lets go of it when a process dies.
"""

import sqlite3
from pathlib import Path

from sitecomb.model.errors import StoreError


def take_lock(path: Path, patience: float) -> sqlite3.Connection | None:
    """A connection that holds the lock until it is closed, or None if another holds it."""
    connection = None
    try:
        connection = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if connection:
            connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise StoreError(f"cannot use the lock {path}: {error}") from error
    return connection
