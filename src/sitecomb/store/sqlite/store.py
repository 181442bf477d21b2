"""What is particular to a store in a file: its locks, its permissions and its size."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from sitecomb.model.errors import ProjectBusyError
from sitecomb.store.sql.database import first
from sitecomb.store.sqlite.database import SqliteDatabase
from sitecomb.store.sqlite.lock import Lock
from sitecomb.store.sqlite.reading import Read
from sitecomb.store.store import Store

FILE_NAME = "store.sqlite3"


class SqliteStore(Store):
    """A project in its own folder, or in memory if it has no folder."""

    def __init__(self, project: str, folder: Path | None, may_only_read: bool = False) -> None:
        self._file = SqliteDatabase(folder and folder / FILE_NAME, may_only_read)
        super().__init__(project, folder, self._file)
        self._crawling = Lock(folder and folder / "lock")
        self._scheduling = Lock(folder and folder / "schedule-lock")

    @classmethod
    def upgraded_copy(cls, project: str, version: int, read: Read) -> Self:
        """A temporary, read-only store with the rows of another, which has an older format and cannot be migrated."""
        store = cls(project, None)
        store._file.become_upgraded_copy(version, read)
        return store

    def lock(self, beside_workers: bool = False) -> None:
        """Take the crawler's lock, or raise ProjectBusyError. A file has no workers."""
        if not self._crawling.take():
            raise ProjectBusyError(
                f"another crawl of the project {self.project} is already running: "
                "wait for it, or give a second crawl another project name"
            )

    def is_locked(self) -> bool:
        """Whether a process holds the crawler's lock."""
        return self._crawling.is_held()

    def take_schedule(self) -> bool:
        """Take the scheduler's lock, if it is free."""
        return self._scheduling.take()

    def is_scheduled(self) -> bool:
        """Whether a process holds the scheduler's lock."""
        return self._scheduling.is_held()

    def keep_private(self) -> None:
        """Let only the owner read the file and its log."""
        if not self.folder:
            return
        for path in self.folder.glob(f"{FILE_NAME}*"):
            with suppress(OSError):
                path.chmod(0o600)

    def close(self) -> None:
        """Close the file, and then release the locks."""
        self._file.close(has_written=self._crawling.is_ours)
        self._crawling.release()
        self._scheduling.release()

    def drop_tables(self) -> None:
        """Do nothing, since the tables are in the folder."""

    def size(self) -> int:
        """The size of the database's pages, in bytes."""
        return int(first(self._file, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def compact(self) -> None:
        """Rewrite the file without its free pages, and empty the log."""
        self._file.execute("VACUUM")
        self._file.query("PRAGMA wal_checkpoint(TRUNCATE)")
