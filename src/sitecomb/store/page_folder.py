"""A folder with a file for each page, under safe and distinct names."""

import logging
import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from sitecomb.model.routes import route_as_path
from sitecomb.model.urls import host_of, public_form, target_of
from sitecomb.store.file_names import marked, safe_name
from sitecomb.store.files import aside_for, clear_leftovers

log = logging.getLogger("sitecomb")

_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp|md)$", re.IGNORECASE)
_WORD = re.compile(r"[^\x00-\x2d/:-@\[-^`{-\x7f]+")  # no ASCII control, space or punctuation but "." and "_"


class PageFolder:
    """Writes pages as files, and raises OSError if it cannot.

    A file that does not begin with `mark` is somebody else's, and is never replaced.
    """

    def __init__(self, root: Path, mark: bytes, has_hosts: bool) -> None:
        root.mkdir(parents=True, exist_ok=True)
        clear_leftovers(root)
        self._root = root.resolve()
        self._mark = mark
        self._has_hosts = has_hosts
        self._aside = aside_for(self._root / "page")
        self._taken: set[int] = set()  # hashes of the paths written so far, in any letter case
        self._is_usable = lru_cache(1024)(self._make_folder)

    def write(self, url: str, data: bytes) -> None:
        """Write a page whole or not at all. It does not wait for the disk, since there may be a million pages."""
        folder, _, name = self._name(url).rpartition("/")
        if not self._is_usable(folder):
            folder = ""
            name = marked(name, url)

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
        path, _, query = route_as_path(target_of(public_form(url))).partition("?")
        *folders, last = (unquote(part).replace("/", "%2F") for part in path.split("/"))
        # A folder whose name ends in .md could collide with another page's file.
        folders = [f"{each}_" if each.lower().endswith(".md") else each for each in folders]
        stem = _PAGE_ENDING.sub("", last) or "index"
        name = "-".join([stem, *_WORD.findall(unquote_plus(query))]) + ".md"
        host = host_of(url).replace(":", "_") if self._has_hosts else ""
        return safe_name("/".join([host, *folders, name]))

    def _make_folder(self, folder: str) -> bool:
        """Returns False if a file is in the folder's way, or a link leads out of the root."""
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
        path = Path(target)
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(self._mark)) == self._mark:
                    return True
        log.warning("Left %s as it was, since sitecomb did not write it.", path)
        return False
