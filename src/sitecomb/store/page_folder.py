"""A folder with a file for each page, under safe and distinct names."""

import logging
import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from sitecomb.model.urls import host_of, target_of
from sitecomb.store.file_names import marked, safe_name

log = logging.getLogger("sitecomb")

_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp|md)$", re.IGNORECASE)


class PageFolder:
    """A file that does not begin with `mark` is somebody else's, and is never replaced. Its faults are OSErrors."""

    def __init__(self, root: Path, mark: bytes, has_hosts: bool) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root, self._mark, self._has_hosts = root.resolve(), mark, has_hosts
        self._aside = self._root / f".{os.getpid()}.part"
        self._taken: set[int] = set()
        self._is_open = lru_cache(1024)(self._make)

    def write(self, url: str, data: bytes) -> None:
        """Whole or not at all, but with no wait for the disk, since there may be a million."""
        folder, _, name = self._name(url).rpartition("/")
        if not self._is_open(folder):
            folder, name = "", marked(name, url)
        target = f"{self._root}/{folder}/{name}"
        if hash(target.casefold()) in self._taken or not self._is_ours(target):
            target = f"{self._root}/{folder}/{marked(name, url)}"
        self._taken.add(hash(target.casefold()))
        try:
            self._aside.write_bytes(data)
            os.replace(self._aside, target)  # noqa: PTH105 - a Path for each file would cost as much as writing it
        except BaseException:
            self._aside.unlink(missing_ok=True)
            raise

    def _name(self, url: str) -> str:
        path, _, query = target_of(url).partition("?")
        *folders, last = (unquote(part).replace("/", "%2F") for part in path.split("/"))
        # A folder that ended as a file does might be another page's file.
        folders = [each + "_" * each.lower().endswith(".md") for each in folders]
        name = f"{_PAGE_ENDING.sub('', last) or 'index'}.md"
        host = host_of(url).replace(":", "_") * self._has_hosts
        return safe_name("/".join([host, *folders, marked(name, url) if query else name]))

    def _make(self, folder: str) -> bool:
        """False if a file is in its way, or a link leads out."""
        path = self._root / folder
        if not path.resolve().is_relative_to(self._root):
            return False
        try:
            path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        return True

    def _is_ours(self, target: str) -> bool:
        if not os.path.lexists(target):
            return True
        if (path := Path(target)).is_file():
            with path.open("rb") as file:
                if file.read(len(self._mark)) == self._mark:
                    return True
        log.warning("Left %s as it was, since sitecomb did not write it.", path)
        return False
