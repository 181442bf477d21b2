"""The files that handlers save. Each is staged, named in its request's commit, and only then put in place."""

import errno
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sitecomb import system
from sitecomb.model.errors import FolderNotSharedError, StoreError
from sitecomb.model.outcome import StagedFile
from sitecomb.store.file_names import flat_name, marked
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_ABANDONED_AFTER = 24 * 3600.0  # a staged file that is younger may belong to another worker
_FOLDER_ID = "folder-id"  # the name of a file in the project's folder, and of the memo that says what it must hold


class SavedFiles:
    """The `files` folder of a project. No file is lost: one that cannot have its name gets another."""

    def __init__(self, store: Store) -> None:
        self._state = store.state
        self._folder = store.folder
        self._is_shared = store.cluster is not None
        self._is_known_to_be_shared = False

    def claim_folder(self) -> None:
        """Make this process's folder the one that all workers must have."""
        if not (self._is_shared and self._folder):
            return
        path = self._folder / _FOLDER_ID
        with suppress(OSError):  # a process that cannot write there will say so if it ever saves a file
            self._folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), path.open("x") as file:
                file.write(os.urandom(12).hex())
            self._state.remember(_FOLDER_ID, path.read_text())

    def check_folder(self) -> None:
        """Raise FolderNotSharedError if a file that is saved here would not be with the others."""
        if self._is_known_to_be_shared or not (self._is_shared and self._folder):
            return
        if self._state.recall(_FOLDER_ID, str) is None:
            self.claim_folder()

        ours = None
        with suppress(OSError):
            ours = (self._folder / _FOLDER_ID).read_text()
        if ours != self._state.recall(_FOLDER_ID, str):
            raise FolderNotSharedError(
                f"{self._folder.absolute()} is not the folder in which the crawl keeps its files: "
                "share that folder, and name its parent with ?files= in the database's address"
            )
        self._is_known_to_be_shared = True

    @contextmanager
    def staging(self, name: str) -> Iterator[tuple[StagedFile, BinaryIO]]:
        """Open a staged file for writing. The caller flushes it with `files.finish`, perhaps on another thread."""
        if self._folder is None:
            raise StoreError("files cannot be saved with no project")

        file = StagedFile(os.urandom(12).hex(), name)
        path = self._folder / "staged" / file.staged
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as out:
                yield file, out
        except BaseException as error:
            with suppress(OSError):
                path.unlink()
            if isinstance(error, OSError) and not isinstance(error, TimeoutError):
                raise StoreError(f"cannot write to {path.parent}: {error.strerror}") from error
            raise

    def distinct_name(self, name: str) -> str:
        """Make a generated name differ from every other in more than letter case, so the folder can be copied."""
        if self._state.claim_file_name(name) == name or self._is_listed(name):
            return name
        return _beside(name)

    def publish(self, sweep: bool = False) -> None:
        """Put committed files in place. With `sweep`, which needs the project's lock, delete uncommitted ones."""
        if self._folder is None:
            return

        staged = self._folder / "staged"
        root = self._folder / "files"
        try:
            placed = [file for file in self._state.staged_files() if self._place(file, staged / file.staged, root)]
            if placed:
                self._state.forget_files(placed)
            if sweep:
                self._sweep(staged)
        except OSError as error:
            raise StoreError(f"cannot save files in {root}: {error.strerror}") from error

    def _sweep(self, staged: Path) -> None:
        for path in staged.glob("*"):
            with suppress(FileNotFoundError):
                if not self._is_shared or path.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                    path.unlink()

    def _place(self, file: StagedFile, source: Path, root: Path) -> bool:
        """Returns whether the file is in place, and so can be forgotten."""
        if not source.exists():
            # Another worker has moved the file, or it was moved just before a crash, or it is on another machine.
            return not self._is_shared or os.path.lexists(root / file.name)

        name = file.name
        if self._state.claim_file_name(name) != name and _ignores_case(source):
            name = self._rename(file, _beside(name), "another file has that name in other letter case")

        # The last fallback makes a path no longer than the staged file's, so the system has room for it.
        for fallback in (flat_name(name), file.staged):
            obstacle = _move(source, root, name)
            if not obstacle:
                return True
            name = self._rename(file, fallback, obstacle)
        if obstacle := _move(source, root, name):
            raise StoreError(f"cannot save files in {root}: {obstacle}")
        return True

    def _rename(self, file: StagedFile, name: str, cause: str) -> str:
        self._state.rename_file(file, name)
        log.warning("Saving %s as %s, since %s.", file.name, name, cause)
        return name

    def _is_listed(self, name: str) -> bool:
        """Whether a file has this very spelling."""
        assert self._folder
        path = self._folder / "files" / name
        with suppress(OSError):
            return path.exists() and any(each.name == path.name for each in path.parent.iterdir())
        return False


def _beside(name: str) -> str:
    """A name in the same folder, which no other spelling of this one gets."""
    folder, slash, last = name.rpartition("/")
    return f"{folder}{slash}{marked(last, name)}"


def _ignores_case(staged: Path) -> bool:
    """Whether the file system finds a staged file under its folder's name in upper case."""
    return (staged.parent.with_name(staged.parent.name.upper()) / staged.name).exists()


def _move(source: Path, root: Path, name: str) -> str | None:
    """Move a file into place. If that fails and another name may do better, return what stood in the way."""
    target = root / name
    try:
        if not target.parent.resolve().is_relative_to(root.resolve()):
            return "a link in its way leads out of the folder"
        target.parent.mkdir(parents=True, exist_ok=True)
        system.replace_file(source, target)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        return "a file or folder is in its way"
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES):
            raise
        # Windows reports a path that is too long as not found. If the source is gone, another worker has moved it.
        return f"the system refuses its path ({error.strerror})" if source.exists() else None
    return None
