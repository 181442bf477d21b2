"""What is particular to a store in a file: its locks, its permissions and its size."""

from contextlib import suppress
from pathlib import Path

from sitecomb.model.errors import ProjectBusyError
from sitecomb.store.sqlite.database import SqliteDatabase
from sitecomb.store.sqlite.lock import Lock
from sitecomb.store.store import Store

FILE_NAME = "store.sqlite3"


class SqliteStore(Store):
    """A project in its own folder, or with no folder in memory."""

    def __init__(self, project: str, folder: Path | None) -> None:
        self._file = SqliteDatabase(folder and folder / FILE_NAME)
        super().__init__(project, folder, self._file)
        self._crawling, self._scheduling = (Lock(folder and folder / name) for name in ("lock", "schedule-lock"))

    def lock(self, beside_workers: bool = False) -> None:
        if not self._crawling.take():
            raise ProjectBusyError(
                f"another crawl of the project {self.project} is already running: "
                "wait for it, or give a second crawl another project name"
            )

    def is_locked(self) -> bool:
        return self._crawling.is_held()

    def take_schedule(self) -> bool:
        return self._scheduling.take()

    def is_scheduled(self) -> bool:
        return self._scheduling.is_held()

    def keep_private(self) -> None:
        for path in self.folder.glob(f"{FILE_NAME}*") if self.folder else ():
            with suppress(OSError):
                path.chmod(0o600)

    def close(self) -> None:
        self._file.close(has_written=self._crawling.is_ours)
        self._crawling.release()
        self._scheduling.release()

    def size(self) -> int:
        return int(self._file.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])

    def compact(self) -> None:
        self._file.execute("VACUUM")
        self._file.query("PRAGMA wal_checkpoint(TRUNCATE)")
