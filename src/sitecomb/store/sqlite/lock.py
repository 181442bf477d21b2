"""The lock that admits one crawler, or one scheduler, to a project.

The lock is an exclusive transaction on an empty SQLite file. That works on every system and between
threads, and the system releases it when a process dies.
"""

import sqlite3
from pathlib import Path

from sitecomb.model.errors import StoreError

_EXCLUSIVELY = "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"
# A probe only reads, so two probes do not mistake each other for the holder.
_PROBE = "PRAGMA schema_version"


class Lock:
    """A lock on a file. With no path, `take` always succeeds and nobody holds the lock."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._held: sqlite3.Connection | None = None

    @property
    def is_ours(self) -> bool:
        """Whether this object holds the lock."""
        return self._held is not None

    def take(self) -> bool:
        """Take the lock. Returns False if another holds it."""
        if not self._path:
            return True
        if not self._held:
            self._held = _try(self._path, _EXCLUSIVELY, timeout=0.25)  # long enough for a probe to finish
        return self.is_ours

    def is_held(self) -> bool:
        """Whether anyone holds the lock."""
        if not self._path or not self._path.exists():
            return False
        if probe := _try(self._path, _PROBE, timeout=0):
            probe.close()
        return probe is None

    def release(self) -> None:
        """Release the lock, if this object holds it."""
        if self._held:
            self._held.close()
            self._held = None


def _try(path: Path, script: str, timeout: float) -> sqlite3.Connection | None:
    """The connection that ran the script, or None if another connection holds the lock."""
    connection = None
    try:
        connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
        connection.executescript(script)
    except sqlite3.Error as error:
        if connection:
            connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise StoreError(f"cannot use the lock {path}: {error}") from error
    return connection
