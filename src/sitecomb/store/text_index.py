"""A project's text, in SQLite's FTS5. The index is a cache, and can always be built again.

A document is one version of one page, and is indexed once. An edition lists the documents of one run.
"""

import os
import sqlite3
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
import zstandard
from msgspec import Struct

from sitecomb.formats.searchable import Searchable
from sitecomb.model.errors import StoreDamagedError, StoreError
from sitecomb.store.files import cache_for
from sitecomb.store.sqlite.lock import Lock
from sitecomb.store.sqlite.reading import file_uri, name_of
from sitecomb.store.store import Store
from sitecomb.store.text_ranking import rank

MOST_RANKED = 5_000  # ranking takes time for each match, so a search stops at this many

# A document is deleted by giving its words again, so other rules for folding words need another file.
_FILE_NAME = f"text-1-{unicodedata.unidata_version}.sqlite3"
_EDITIONS_KEPT = 3
_COMMIT_INTERVAL = 2.0  # seconds of work that a crash may lose
_BUSY_TIMEOUT = 60.0
_TABLES = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS editions (id INTEGER PRIMARY KEY AUTOINCREMENT, run, stamp);
    CREATE TABLE IF NOT EXISTS members (
        edition, page,
        document INTEGER,  -- with no type, its key could not serve a join with a rowid
        PRIMARY KEY (edition, document)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, version BLOB UNIQUE, url, text);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, headings, text, content = '', tokenize = 'ascii');
"""


class Match(Struct):
    """A page that holds all of a query's terms."""

    page: int  # the id of its request in the run
    url: str
    text: Searchable


class Ranking:
    """The ids of the `pages` that hold a query's terms, best first."""

    def __init__(self, db: sqlite3.Connection, ranked: list[tuple[int, int]]) -> None:
        self._db = db
        self._documents = {page: document for document, page in ranked}
        self.pages = list(self._documents)

    def match(self, page: int) -> Match:
        """Read one of the pages."""
        return Match(page, *_read(self._db, self._documents[page]))


class TextIndex:
    """A project's index, in an SQLite file of its own."""

    def __init__(self, store: Store) -> None:
        if store.folder is None:
            raise StoreError("a store with no folder has no index")
        self._path = _writable_folder(store.folder) / _FILE_NAME

    def stamp(self, run: int) -> str | None:
        """The stamp that a run was last indexed with. None if it has no whole edition."""
        with suppress(StoreError), self._opened() as db:
            return _edition_of(db, run)[1]
        return None

    @contextmanager
    def updating(self, run: int, stamp: str) -> Iterator["NewEdition"]:
        """Make a new edition of a run. Searches see it once the block has ended, and writers take turns."""
        lock = Lock(self._path.with_suffix(".lock"))
        with self._translating_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True)
        while not lock.take():  # each try waits a moment
            pass
        try:
            with self._opened(create=True) as db:
                db.executescript(f"{_TABLES} PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768;")
                edition = NewEdition(db, run)
                yield edition
                edition.publish(stamp)
        finally:
            lock.release()

    def search(self, run: int, terms: Sequence[str], start: int, count: int) -> tuple[list[Match], int]:
        """Some of a run's pages that hold all of these folded terms, best first, and how many were ranked."""
        with self.ranking(run, terms, MOST_RANKED) as ranking:
            pages = ranking.pages
            return list(map(ranking.match, pages[start : start + count])), len(pages)

    @contextmanager
    def ranking(self, run: int, terms: Sequence[str], most: int = MOST_RANKED) -> Iterator[Ranking]:
        """Rank up to `most` of a run's pages that hold all of these folded terms. -1 ranks them all."""
        with self._opened() as db:
            db.execute("BEGIN")  # so that an update meanwhile takes nothing away
            edition, _ = _edition_of(db, run)
            yield Ranking(db, rank(db, edition, terms, most) if edition and terms else [])

    @contextmanager
    def _opened(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        with self._translating_errors():
            if create and not self._path.exists():
                self._path.touch(0o600)
            uri = file_uri(self._path, "rw")
            with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT)) as db:
                yield db

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, zstandard.ZstdError, msgspec.DecodeError) as error:
            is_unreadable = not isinstance(error, OSError | sqlite3.Error)
            if is_unreadable or name_of(error).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                for path in self._path.parent.glob(f"{_FILE_NAME}*"):
                    path.unlink(missing_ok=True)
                raise StoreDamagedError(f"the index {self._path} was damaged: search again to rebuild it") from error
            raise StoreError(f"cannot use the index {self._path}: {error}") from error


class NewEdition:
    """An edition that is being made. Its documents are committed as they come, so they outlast a crash."""

    def __init__(self, db: sqlite3.Connection, run: int) -> None:
        self._db = db
        self._run = run
        self._id = db.execute("INSERT INTO editions (run) VALUES (?)", (run,)).lastrowid
        self._compress = zstandard.ZstdCompressor().compress
        self._committed_at = time.monotonic()

    def reuse(self, page: int, version: bytes) -> bool:
        """Take in a page whose version has been indexed before. Returns False if it has not."""
        sql = (
            "INSERT OR REPLACE INTO members (edition, document, page) SELECT ?, id, ? FROM documents WHERE version = ?"
        )
        return self._db.execute(sql, (self._id, page, version)).rowcount > 0

    def add(self, page: int, version: bytes, url: str, text: Searchable) -> None:
        """Index a new version of a page, and take it in."""
        packed = self._compress(msgspec.msgpack.encode(text))
        document = self._db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?)", (version, url, packed)).lastrowid
        self._db.execute(
            "INSERT INTO words (rowid, title, headings, text) VALUES (?, ?, ?, ?)", (document, *text.words())
        )
        self.reuse(page, version)

        if time.monotonic() - self._committed_at >= _COMMIT_INTERVAL:
            self._db.commit()
            self._committed_at = time.monotonic()

    def publish(self, stamp: str) -> None:
        """Make this the run's edition, and delete what only outdated editions hold."""
        db = self._db
        db.execute("DELETE FROM editions WHERE id != ? AND (run = ? OR stamp IS NULL)", (self._id, self._run))
        db.execute("UPDATE editions SET stamp = ? WHERE id = ?", (stamp, self._id))
        latest = "SELECT id FROM editions ORDER BY id DESC LIMIT ?"
        db.execute(f"DELETE FROM editions WHERE id NOT IN ({latest})", (_EDITIONS_KEPT,))
        db.execute("DELETE FROM members WHERE edition NOT IN (SELECT id FROM editions)")
        self._delete(db.execute("SELECT id FROM documents EXCEPT SELECT document FROM members"))
        db.commit()

    def _delete(self, documents: Iterable[tuple[int]]) -> None:
        sql = "INSERT INTO words (words, rowid, title, headings, text) VALUES ('delete', ?, ?, ?, ?)"
        for (document,) in documents:
            _, text = _read(self._db, document)
            self._db.execute(sql, (document, *text.words()))
            self._db.execute("DELETE FROM documents WHERE id = ?", (document,))


def _edition_of(db: sqlite3.Connection, run: int) -> tuple[int | None, str | None]:
    """The id and the stamp of a run's whole edition."""
    found = db.execute("SELECT id, stamp FROM editions WHERE run = ? AND stamp IS NOT NULL", (run,)).fetchone()
    return found or (None, None)


def _read(db: sqlite3.Connection, document: int) -> tuple[str, Searchable]:
    url, packed = db.execute("SELECT url, text FROM documents WHERE id = ?", (document,)).fetchone()
    return url, msgspec.msgpack.decode(zstandard.decompress(packed), type=Searchable)


def _writable_folder(project: Path) -> Path:
    """The project's folder for indexes or, if that cannot be written, one in the user's cache."""
    folder = project.absolute() / "indexes"
    nearest = next(path for path in (folder / _FILE_NAME, folder, *folder.parents) if os.access(path, os.F_OK))
    needed = (nearest, folder) if nearest.is_file() else (nearest,)
    if all(os.access(path, os.W_OK) for path in needed):
        return folder
    return cache_for(folder)
