"""A run's pages, laid out for searching and sorting. The index is a cache, and can always be built again."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple

from sitecomb.model.errors import StoreError

Sort = Literal["found", "url", "title", "status", "depth", "milliseconds", "size"]

MOST_MATCHES = 10_000  # a search stops at this many pages, and sorts those
MOST_INBOUND = 200

_FEW = 20_000  # up to this many rows, sorting them is quicker than walking the index of the wanted order
_SORTED = ("url", "title", "status", "depth", "milliseconds", "size")
_FIELDS = "id, url, title, status, content_type, depth, milliseconds, size, state"
_INDEXES = {"kind": "kind", "folder": "folder, url", **{name: f"{name}, kind" for name in ("id", *_SORTED)}}
_TABLES = f"""
    CREATE TABLE pages (id INTEGER PRIMARY KEY, {_FIELDS.removeprefix("id, ")}, folder, kind);
    CREATE TABLE kinds (kind INTEGER PRIMARY KEY, status, content_type, depth, count);
    CREATE TABLE folders (url TEXT PRIMARY KEY, parent, count, broken) WITHOUT ROWID;
    CREATE TABLE inbound (target, source, PRIMARY KEY (target, source)) WITHOUT ROWID;
    CREATE TABLE about (stamp);
    CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'trigram', detail = none, columnsize = 0);
"""


class Listed(Struct):
    """A page, as a list shows it."""

    id: int
    url: str
    title: str | None
    status: int | None
    content_type: str | None
    depth: int | None
    milliseconds: int | None
    size: int | None
    state: str


class Kind(Struct):
    """How many pages share a status, a content type and a depth, which are all that a filter can ask for."""

    number: int
    status: int | None
    content_type: str | None
    depth: int | None
    count: int


class Branch(Struct):
    """A folder of a site, with how many pages are beneath it and how many of those are broken."""

    url: str
    count: int
    broken: int


class PageIndex:
    """One run's index, in an SQLite file of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def stamp(self) -> str | None:
        """The stamp that the index was built with, or None if there is no readable index."""
        if not self._path.exists():
            return None
        try:
            return str(self._query("SELECT stamp FROM about")[0][0])
        except StoreError:
            return None

    def build(self, stamp: str, pages: Iterable[tuple[Listed, str]], inbound: Iterable[tuple[int, int]]) -> None:
        """Build the index from each page with its folder's URL, and from each link's target and source."""
        aside = self._path.with_name(f"{self._path.name}.{os.urandom(4).hex()}.part")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            aside.touch(0o600)
            with self._opened(aside) as db:
                db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; {_TABLES}")
                _fill_pages(db, pages)
                _fill_folders(db)
                db.executemany("INSERT OR IGNORE INTO inbound VALUES (?, ?)", inbound)
                db.execute("INSERT INTO about VALUES (?)", (stamp,))
                db.commit()
            aside.replace(self._path)
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}") from error
        finally:
            aside.unlink(missing_ok=True)

    def kinds(self) -> list[Kind]:
        """Every kind of page in the run."""
        return [Kind(*row) for row in self._query("SELECT * FROM kinds")]

    def search(
        self, kinds: Sequence[Kind], text: str, sort: Sort, reverse: bool, start: int, count: int
    ) -> tuple[list[Listed], int]:
        """Some of the pages of these kinds whose URL or title holds the text, and how many do in all."""
        total = sum(kind.count for kind in kinds)
        of_kinds = f"kind IN ({', '.join(str(kind.number) for kind in kinds)})"
        column = "id" if sort == "found" else sort
        way = "DESC" if reverse else "ASC"
        order = f"id {way}" if column == "id" else f"{column} {way}, kind {way}, id {way}"

        if text:
            matches = self._matching(text.casefold(), of_kinds, total)
            total = len(matches)
            source = f"pages NOT INDEXED WHERE id IN ({', '.join(map(str, matches))})"
        elif total <= _FEW:
            source = f"pages INDEXED BY by_kind WHERE {of_kinds}"
        else:  # the + keeps SQLite from searching by kind
            source = f"pages INDEXED BY by_{column} WHERE +{of_kinds}"

        # The ids are found from an index alone, so whole rows are read for only the few that are shown.
        ids = f"SELECT id FROM {source} ORDER BY {order} LIMIT ? OFFSET ?"
        rows = self._query(f"SELECT {_FIELDS} FROM pages WHERE id IN ({ids}) ORDER BY {order}", count, start)
        return [Listed(*row) for row in rows], total

    def inbound(self, number: int) -> list[Listed]:
        """The pages that link or redirect to a page."""
        sql = f"SELECT {_FIELDS} FROM inbound JOIN pages ON id = source WHERE target = ? ORDER BY source"
        return [Listed(*row) for row in self._query(sql, number)]

    def branches(self, folder: str, start: int, count: int) -> list[Branch]:
        """Some of a folder's subfolders, by URL."""
        sql = "SELECT url, count, broken FROM folders WHERE parent = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Branch(*row) for row in self._query(sql, folder, count, start)]

    def leaves(self, folder: str, start: int, count: int) -> list[Listed]:
        """Some of the pages directly in a folder, by URL."""
        sql = f"SELECT {_FIELDS} FROM pages INDEXED BY by_folder WHERE folder = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Listed(*row) for row in self._query(sql, folder, count, start)]

    def _matching(self, text: str, of_kinds: str, total: int) -> list[int]:
        """The ids of the pages that hold the text, among the `total` that meet the condition `of_kinds`."""
        if total <= _FEW:
            sql = f"""SELECT id FROM pages INDEXED BY by_kind CROSS JOIN words ON words.rowid = id
                      WHERE {of_kinds} AND instr(text, ?1) LIMIT ?2"""
        elif len(text) < 3:  # too short for a trigram, so scan the plain table behind `words`, which is quicker
            sql = f"""SELECT id FROM words_content CROSS JOIN pages USING (id)
                      WHERE instr(c0, ?1) AND +{of_kinds} LIMIT ?2"""
        else:  # LIKE uses the index but takes % and _ for wildcards, so instr checks each match
            sql = f"""SELECT id FROM words CROSS JOIN pages ON id = words.rowid
                      WHERE text LIKE '%' || ?1 || '%' AND instr(text, ?1) AND +{of_kinds} LIMIT ?2"""
        return [number for (number,) in self._query(sql, text, MOST_MATCHES)]

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._opened(self._path) as db:
            return db.execute(sql, parameters).fetchall()

    @contextmanager
    def _opened(self, path: Path) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as db:
                yield db
        except sqlite3.Error as error:
            raise StoreError(f"cannot use the index {self._path}: {error}") from error


def _fill_pages(db: sqlite3.Connection, pages: Iterable[tuple[Listed, str]]) -> None:
    kinds: dict[tuple[Any, ...], int] = {}

    def kind_of(page: Listed) -> int:
        return kinds.setdefault((page.status, page.content_type, page.depth), len(kinds))

    rows = ((*astuple(page), folder, kind_of(page)) for page, folder in pages)
    db.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    db.create_function("fold", 1, str.casefold, deterministic=True)
    db.execute("INSERT INTO words (rowid, text) SELECT id, fold(url || ' ' || coalesce(title, '')) FROM pages")
    db.execute("INSERT INTO kinds SELECT kind, status, content_type, depth, count(*) FROM pages GROUP BY kind")
    for name, columns in _INDEXES.items():
        db.execute(f"CREATE INDEX by_{name} ON pages ({columns})")


def _fill_folders(db: sqlite3.Connection) -> None:
    """Count each folder's pages, and add the counts to every folder above it."""
    sql = "SELECT folder, count(*), sum(state = 'failed' OR coalesce(status >= 400, 0)) FROM pages GROUP BY 1"
    counts = db.execute(sql)
    db.executemany(
        """INSERT INTO folders VALUES (?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, broken = broken + excluded.broken""",
        ((url, parent, count, broken) for folder, count, broken in counts for url, parent in _ancestry(folder)),
    )
    db.execute("CREATE INDEX by_parent ON folders (parent, url)")


def _ancestry(folder: str) -> Iterator[tuple[str, str]]:
    """A folder and each folder above it, each with its parent. The parent of a site's root is the empty string."""
    while folder:
        is_root = folder.count("/") <= 3
        parent = "" if is_root else folder[: folder.rindex("/", 0, -1) + 1]
        yield folder, parent
        folder = parent
