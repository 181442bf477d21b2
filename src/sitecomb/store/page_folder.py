"""A folder with a file for each page, under safe and distinct names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from sitecomb import system
from sitecomb.formats.markdown.page_files import PageFile, parse_page_file
from sitecomb.model.routes import route_as_path
from sitecomb.model.urls import host_of, public_form, resolve, target_of
from sitecomb.store.file_names import folded, marked, safe_name
from sitecomb.store.files import aside_for, clear_leftovers

_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp|md)$", re.IGNORECASE)
_WORD = re.compile(r"[^\x00-\x2d/:-@\[-^`{-\x7f]+")  # no ASCII control, space or punctuation but "." and "_"


class PageFolder:
    """Reads, writes and removes files by their paths in the folder, and raises OSError if it cannot."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        clear_leftovers(root)
        self._root = root.resolve()
        self._aside = aside_for(self._root / "page")
        self._is_usable = lru_cache(1024)(self._make_folder)

    def names_for(self, url: str, has_hosts: bool) -> tuple[str, ...]:
        """The names that a page's new file may have, the best first. This makes their folder."""
        folder, slash, name = _name(url, has_hosts).rpartition("/")
        names = (f"{folder}{slash}{name}", f"{folder}{slash}{marked(name, url)}")
        is_too_long = any(len(f"{self._root}/{each}") > system.LONGEST_PATH for each in names)
        if is_too_long or not self._is_usable(folder):
            return (marked(name, url),)
        return names

    def files(self) -> Iterator[tuple[str, PageFile]]:
        """Each page's file. One that somebody has copied or moved to another name is theirs."""
        for name in self._markdown_names(""):
            file = self.read(name)
            if file and (file.is_as_stamped(folded(name)) or _may_be_named(file.url, name)):
                yield name, file

    def has(self, name: str) -> bool:
        """Whether anything has this name."""
        return os.path.lexists(f"{self._root}/{name}")

    def read(self, name: str) -> PageFile | None:
        """The file, unless there is none, or it is a link, or does not begin as a page's file does."""
        path = self._root / name
        if path.is_symlink() or not path.is_file():
            return None
        with suppress(PermissionError), path.open("rb") as file:
            return parse_page_file(file)
        return None

    def write(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all. It does not wait for the disk, since there may be a million pages."""
        try:
            self._aside.write_bytes(data)
            system.replace_file(self._aside, f"{self._root}/{name}")
        except BaseException:
            self._aside.unlink(missing_ok=True)
            raise

    def remove(self, name: str) -> None:
        """Remove a file, and the folders that it leaves empty."""
        (self._root / name).unlink()
        with suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self._root / folder).rmdir()

    def _markdown_names(self, folder: str) -> Iterator[str]:
        """The .md files beneath a folder, one at a time, where `os.walk` would list a million at once."""
        with suppress(PermissionError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    yield from self._markdown_names(f"{folder}{entry.name}/")
                elif entry.name.endswith(".md"):
                    yield folder + entry.name

    def _make_folder(self, folder: str) -> bool:
        """Returns False if a file or a link is in the folder's way."""
        path = self._root / folder
        if path.resolve() != path:
            return False
        try:
            path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        return True


def _name(url: str, has_hosts: bool) -> str:
    path, _, query = route_as_path(target_of(public_form(url))).partition("?")
    *folders, last = (unquote(part).replace("/", "%2F") for part in path.split("/"))
    # A folder whose name ends in .md could collide with another page's file.
    folders = [f"{each}_" if each.lower().endswith(".md") else each for each in folders]
    stem = _PAGE_ENDING.sub("", last) or "index"
    name = "-".join([stem, *_WORD.findall(unquote_plus(query))]) + ".md"
    host = host_of(url).replace(":", "_") if has_hosts else ""
    return safe_name("/".join([host, *folders, name]))


def _may_be_named(url: str, name: str) -> bool:
    """Whether an export could have given this name to a URL's file."""
    if resolve(url) != url.partition("#")[0]:  # an export writes only URLs in their normal form
        return False
    if name.endswith(marked("", url) + ".md"):
        return True
    return folded(name) in (folded(_name(url, has_hosts)) for has_hosts in (False, True))
