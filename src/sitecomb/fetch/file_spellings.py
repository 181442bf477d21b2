"""Finding a folder's files as a web server does: only by the very spelling of their names."""

import unicodedata
from functools import lru_cache
from pathlib import Path

from sitecomb import system

_FOLDERS_REMEMBERED = 256


class FileSpellings:
    """macOS and Windows find `About.html` for `about.html`, where the published site answers 404.

    Windows also takes a name with backslashes for a path, which may lead to another machine.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names_in = lru_cache(_FOLDERS_REMEMBERED)(_names_in)

    def may_look_up(self, name: str) -> bool:
        """Whether the system can be trusted with this path under the root, which has slashes."""
        if system.HAS_EXACT_NAMES:
            return "\0" not in name

        folder = self._root
        for part in filter(None, name.split("/")):
            if _composed(part) not in self._names_in(folder):
                return False
            folder /= part
        return True


def _names_in(folder: Path) -> set[str]:
    try:
        return {_composed(path.name) for path in folder.iterdir()}
    except OSError:
        return set()


def _composed(name: str) -> str:
    """macOS may list an accented letter as two characters."""
    return unicodedata.normalize("NFC", name)
