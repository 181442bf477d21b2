"""Writing a `PageIndex`. The new file takes the place of the old one when it is whole, so readers never wait."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from sitecomb import system
from sitecomb.model.errors import StoreError
from sitecomb.store.page_index import BUILT_IN_KEYS, Cell, Listed, PageIndex, opened_index

_INDEXES = {
    "kind": "kind",
    "folder": "folder, url",
    **{key: f"{key}, kind" for key in ("id", *BUILT_IN_KEYS.values())},
}
_TABLES = """
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, url, title, status, content_type, depth, milliseconds, size, state,
        title_key, folder, kind
    );
    CREATE TABLE kinds (kind INTEGER PRIMARY KEY, status, content_type, depth, count);
    CREATE TABLE columns (number INTEGER PRIMARY KEY, name UNIQUE);
    CREATE TABLE folders (url TEXT PRIMARY KEY, parent, count, broken) WITHOUT ROWID;
    CREATE TABLE inbound (target, source, PRIMARY KEY (target, source)) WITHOUT ROWID;
    CREATE TABLE about (stamp);
    CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'trigram', detail = none, columnsize = 0);
"""


class NewPage(Struct, gc=False):
    """A page for the index."""

    listed: Listed
    folder: str
    url_key: str  # folded, as a search compares it
    title_key: str | None


class NewCell(Struct, gc=False):
    """What a page shows in an added column, and what it is sorted and tested by."""

    shown: Cell
    key: Cell


class IndexWriter:
    """Fills a new file of an index."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def fill(self, stamp: str, pages: Iterable[NewPage], inbound: Iterable[tuple[int, int]]) -> None:
        """Fill an empty index with the pages, and with each link's target and source."""
        self._db.executescript(_TABLES)
        self._fill_pages(pages)
        self._fill_folders()
        self._db.executemany("INSERT OR IGNORE INTO inbound VALUES (?, ?)", inbound)
        self._db.execute("INSERT INTO about VALUES (?)", (stamp,))

    def add_columns(self, names: Sequence[str], rows: Iterable[tuple[int, Sequence[NewCell]]]) -> None:
        """Add columns, from each page's id with its cell in each of them."""
        db = self._db
        numbers = [db.execute("INSERT INTO columns (name) VALUES (?)", (name,)).lastrowid for name in names]
        added = [f"{part}_{number}" for number in numbers for part in ("cell", "key")]
        for column in added:
            db.execute(f"ALTER TABLE pages ADD COLUMN {column}")

        assignments = ", ".join(f"{column} = ?" for column in added)
        values = ((*(part for cell in cells for part in astuple(cell)), page) for page, cells in rows)
        db.executemany(f"UPDATE pages SET {assignments} WHERE id = ?", values)
        for number in numbers:
            db.execute(f"CREATE INDEX by_key_{number} ON pages (key_{number}, kind)")

    def _fill_pages(self, pages: Iterable[NewPage]) -> None:
        db = self._db
        kinds: dict[tuple[Any, ...], int] = {}
        for page in pages:
            listed = page.listed
            kind = kinds.setdefault((listed.status, listed.content_type, listed.depth), len(kinds))
            row = (*astuple(listed), page.title_key, page.folder, kind)
            db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            text = f"{page.url_key} {page.title_key or ''}"
            db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (listed.id, text))

        db.execute("INSERT INTO kinds SELECT kind, status, content_type, depth, count(*) FROM pages GROUP BY kind")
        for name, columns in _INDEXES.items():
            db.execute(f"CREATE INDEX by_{name} ON pages ({columns})")

    def _fill_folders(self) -> None:
        """Count each folder's pages, and add the counts to every folder above it."""
        sql = "SELECT folder, count(*), sum(state = 'failed' OR coalesce(status >= 400, 0)) FROM pages GROUP BY 1"
        counts = self._db.execute(sql)
        self._db.executemany(
            """INSERT INTO folders VALUES (?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET count = count + excluded.count, broken = broken + excluded.broken""",
            ((url, parent, count, broken) for folder, count, broken in counts for url, parent in _ancestry(folder)),
        )
        self._db.execute("CREATE INDEX by_parent ON folders (parent, url)")


@contextmanager
def rewriting(index: PageIndex, from_scratch: bool) -> Iterator[IndexWriter]:
    """Write to an empty file, or to a copy of the index. That file becomes the index when the block ends."""
    path = index.path
    aside = path.with_name(f"{path.name}.{os.urandom(4).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        aside.touch(0o600)
        if not from_scratch:
            shutil.copyfile(path, aside)
        with opened_index(aside) as db:
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768;")
            yield IndexWriter(db)
            db.commit()
        system.replace_file(aside, path)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
    finally:
        aside.unlink(missing_ok=True)


def _ancestry(folder: str) -> Iterator[tuple[str, str]]:
    """A folder and each folder above it, each with its parent. The parent of a site's root is the empty string."""
    while folder:
        is_root = folder.count("/") <= 3
        parent = "" if is_root else folder[: folder.rindex("/", 0, -1) + 1]
        yield folder, parent
        folder = parent
