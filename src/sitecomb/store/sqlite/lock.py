"""The lock that admits one crawler, or one scheduler, to a project.

It is an exclusive transaction on an empty SQLite file. That works on every system and between
threads, and the system lets go of it when a process dies.
"""

import sqlite3
from pathlib import Path

from sitecomb.model.errors import StoreError

_EXCLUSIVELY = "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"
_SHARED = "PRAGMA schema_version"  # a read, so that two who only ask do not take each other for the holder


class Lock:
    """With no path, it is nobody's and anybody's."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._held: sqlite3.Connection | None = None

    @property
    def is_ours(self) -> bool:
        return self._held is not None

    def take(self) -> bool:
        if self._path and not self._held:
            self._held = _take(self._path, _EXCLUSIVELY, patience=0.25)  # `is_held` reads it for a moment
        return bool(self._held or not self._path)

    def is_held(self) -> bool:
        if not self._path or not self._path.exists():
            return False
        if probe := _take(self._path, _SHARED, patience=0):
            probe.close()
        return probe is None

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None


def _take(path: Path, how: str, patience: float) -> sqlite3.Connection | None:
    """The connection that ran the statements, or None if another holds the lock."""
    connection = None
    try:
        connection = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        connection.executescript(how)
    except sqlite3.Error as error:
        if connection:
            connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise StoreError(f"cannot use the lock {path}: {error}") from error
    return connection
