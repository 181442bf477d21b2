"""The files that handlers save. Each is staged, named in its request's commit, and only then put in place."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sitecomb.model.errors import StoreError
from sitecomb.model.file_names import flat_name
from sitecomb.model.outcome import StagedFile
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_ABANDONED = 24 * 3600.0  # a file that another worker has staged may be younger


class SavedFiles:
    def __init__(self, store: Store) -> None:
        self._ledger, self._folder = store.ledger, store.folder
        self._is_shared = store.crew is not None

    @contextmanager
    def staging(self, name: str) -> Iterator[tuple[StagedFile, BinaryIO]]:
        """The caller makes the file safe on disk with `files.finish`, which it may do on another thread."""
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

    def publish(self, sweep: bool = False) -> None:
        """Put in place what has been committed. With `sweep`, which needs the lock, delete what has not."""
        if self._folder is None:
            return
        staged, root = self._folder / "staged", self._folder / "files"
        try:
            placed = []
            for file in self._ledger.staged_files():
                try:
                    _move(staged / file.staged, root, file.name)
                except FileNotFoundError:  # another worker has moved it, or it was moved just before a crash
                    if self._is_shared and not os.path.lexists(root / file.name):
                        continue  # unless it is on another machine's disk, and must not be forgotten
                placed.append(file)
            if placed:
                self._ledger.forget_files(placed)
            for path in staged.glob("*") if sweep else ():
                with suppress(FileNotFoundError):
                    if not self._is_shared or path.stat().st_mtime < time.time() - _ABANDONED:
                        path.unlink()
        except OSError as error:
            raise StoreError(f"cannot save files in {root}: {error.strerror}") from error


def _move(source: Path, root: Path, name: str) -> None:
    target = root / name
    source.stat()  # no folder is made for a file that is not there
    with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
        if target.parent.resolve().is_relative_to(root.resolve()):  # a link in the folder may lead out of it
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            return
    source.replace(root / flat_name(name))
    log.warning("Saved %s as %s, since a file, folder or link is in its way.", name, flat_name(name))
