"""A run's pages, laid out for searching and sorting. It is a cache beside the store, and can always be made again."""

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

MOST_MATCHES = 10_000  # of a search, which are then sorted
MOST_INBOUND = 200

_FEW = 20_000  # so many rows are quicker to sort than to find along another order
_SORTED = ("url", "title", "status", "depth", "milliseconds", "size")
_FIELDS = "id, url, title, status, content_type, depth, milliseconds, size, state"
_TABLES = f"""
    CREATE TABLE pages (id INTEGER PRIMARY KEY, {_FIELDS.removeprefix("id, ")}, folder, kind);
    CREATE TABLE kinds (kind INTEGER PRIMARY KEY, status, content_type, depth, count);
    CREATE TABLE folders (url TEXT PRIMARY KEY, parent, count, broken) WITHOUT ROWID;
    CREATE TABLE inbound (target, source, PRIMARY KEY (target, source)) WITHOUT ROWID;
    CREATE TABLE about (stamp);
    CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'trigram', detail = none, columnsize = 0);
"""


class Listed(Struct):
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
    """How many pages are alike in all that can be filtered by."""

    number: int
    status: int | None
    content_type: str | None
    depth: int | None
    count: int


class Branch(Struct):
    url: str
    count: int
    broken: int


class PageIndex:
    def __init__(self, path: Path) -> None:
        self._path = path

    def stamp(self) -> str | None:
        """What it was made from. None if there is none that can be read."""
        try:
            return str(self._query("SELECT stamp FROM about")[0][0]) if self._path.exists() else None
        except StoreError:
            return None

    def build(self, stamp: str, pages: Iterable[tuple[Listed, str]], inbound: Iterable[tuple[int, int]]) -> None:
        """From each page with its folder's URL, and then each link's target and source."""
        aside = self._path.with_name(f"{self._path.name}.{os.urandom(4).hex()}.part")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            aside.touch(0o600)
            with self._opened(aside) as db:
                db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; {_TABLES}")
                _fill(db, pages)
                db.executemany("INSERT OR IGNORE INTO inbound VALUES (?, ?)", inbound)
                db.execute("INSERT INTO about VALUES (?)", (stamp,))
                db.commit()
            aside.replace(self._path)
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}") from error
        finally:
            aside.unlink(missing_ok=True)

    def kinds(self) -> list[Kind]:
        return [Kind(*row) for row in self._query("SELECT * FROM kinds")]

    def search(
        self, kinds: Sequence[Kind], text: str, sort: Sort, reverse: bool, start: int, count: int
    ) -> tuple[list[Listed], int]:
        """Some of the pages of these kinds whose URL or title holds the text, and how many do in all."""
        total, chosen = sum(kind.count for kind in kinds), f"kind IN ({', '.join(str(kind.number) for kind in kinds)})"
        column, way = "id" if sort == "found" else sort, " DESC" * reverse
        order = f"id{way}" if column == "id" else f"{column}{way}, kind{way}, id{way}"
        if text:
            numbers = self._matching(text.casefold(), chosen, total)
            total, source = len(numbers), f"pages NOT INDEXED WHERE id IN ({', '.join(map(str, numbers))})"
        else:
            source = f"pages INDEXED BY by_{'kind' if total <= _FEW else column} WHERE {'+' * (total > _FEW)}{chosen}"
        # Ids first: the index holds all that finding them needs, and whole rows are then read for only a few.
        ids = f"SELECT id FROM {source} ORDER BY {order} LIMIT ? OFFSET ?"
        rows = self._query(f"SELECT {_FIELDS} FROM pages WHERE id IN ({ids}) ORDER BY {order}", count, start)
        return [Listed(*row) for row in rows], total

    def inbound(self, number: int) -> list[Listed]:
        sql = f"SELECT {_FIELDS} FROM inbound JOIN pages ON id = source WHERE target = ? ORDER BY source"
        return [Listed(*row) for row in self._query(sql, number)]

    def branches(self, folder: str, start: int, count: int) -> list[Branch]:
        sql = "SELECT url, count, broken FROM folders WHERE parent = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Branch(*row) for row in self._query(sql, folder, count, start)]

    def leaves(self, folder: str, start: int, count: int) -> list[Listed]:
        sql = f"SELECT {_FIELDS} FROM pages INDEXED BY by_folder WHERE folder = ? ORDER BY url LIMIT ? OFFSET ?"
        return [Listed(*row) for row in self._query(sql, folder, count, start)]

    def _matching(self, text: str, chosen: str, total: int) -> list[int]:
        if total <= _FEW:
            sql = f"""SELECT id FROM pages INDEXED BY by_kind CROSS JOIN words ON words.rowid = id
                      WHERE {chosen} AND instr(text, ?1) LIMIT ?2"""
        elif len(text) < 3:  # too short for a trigram, and the plain table behind `words` is the quicker to scan
            sql = f"""SELECT id FROM words_content CROSS JOIN pages USING (id)
                      WHERE instr(c0, ?1) AND +{chosen} LIMIT ?2"""
        else:  # LIKE finds them through the index, and takes % and _ for wildcards
            sql = f"""SELECT id FROM words CROSS JOIN pages ON id = words.rowid
                      WHERE text LIKE '%' || ?1 || '%' AND instr(text, ?1) AND +{chosen} LIMIT ?2"""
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


def _fill(db: sqlite3.Connection, pages: Iterable[tuple[Listed, str]]) -> None:
    kinds: dict[tuple[Any, ...], int] = {}
    db.create_function("fold", 1, str.casefold, deterministic=True)
    db.executemany(
        f"INSERT INTO pages VALUES ({', '.join('?' * 11)})",
        (
            (*astuple(page), folder, kinds.setdefault((page.status, page.content_type, page.depth), len(kinds)))
            for page, folder in pages
        ),
    )
    db.execute("INSERT INTO words (rowid, text) SELECT id, fold(url || ' ' || coalesce(title, '')) FROM pages")
    db.execute("INSERT INTO kinds SELECT kind, status, content_type, depth, count(*) FROM pages GROUP BY kind")
    for name, columns in {
        "kind": "kind",
        "folder": "folder, url",
        **{each: f"{each}, kind" for each in ("id", *_SORTED)},
    }.items():
        db.execute(f"CREATE INDEX by_{name} ON pages ({columns})")
    own = db.execute(
        "SELECT folder, count(*), sum(state = 'failed' OR coalesce(status >= 400, 0)) FROM pages GROUP BY 1"
    )
    db.executemany(
        """INSERT INTO folders VALUES (?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, broken = broken + excluded.broken""",
        ((url, parent, count, broken) for folder, count, broken in own for url, parent in _ancestry(folder)),
    )
    db.execute("CREATE INDEX by_parent ON folders (parent, url)")


def _ancestry(folder: str) -> Iterator[tuple[str, str]]:
    """It and each folder above it, with its parent. That of a site's root is the empty string."""
    while folder:
        parent = folder[: folder.rindex("/", 0, -1) + 1] if folder.count("/") > 3 else ""
        yield folder, parent
        folder = parent
