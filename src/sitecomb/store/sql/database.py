"""What the shared statements need of a database.

They are written in the SQL that SQLite and PostgreSQL have in common, with `?` or `?1` for a parameter, and with
four idioms that the other one rewrites:

- `INDEXED BY name` is SQLite's.
- `= ANY(?)`, which takes a list, and `FOR UPDATE SKIP LOCKED` are PostgreSQL's.
- `short(text)` is what an index holds of a text that may be long, since PostgreSQL's entries have a limit.
  `shorts(?)` is that of each in a list.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar, TypeVarTuple

from msgspec import Struct

from sitecomb.store.values import Want

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

Values = Sequence[Any]
NO_LIMIT = 1 << 62


class Insert(Struct, frozen=True):
    """A statement that adds many rows."""

    table: str
    columns: str
    conflict: str = ""  # what follows ON CONFLICT
    unique: str = ""  # the columns on which writers may meet, for a table whose ids are made for it
    only_if: str = ""  # a test of the row `given`, which may spare it the conflict
    blanks: tuple[tuple[str, str], ...] = ()  # columns, each with the literal that stands for NULL in it

    def values(self, source: Callable[[str], str]) -> str:
        """The list of values, from a function that gives each column's place in the input."""
        blanks, names = dict(self.blanks), self.columns.split(", ")
        return ", ".join(f"nullif({source(n)}, {blanks[n]})" if n in blanks else source(n) for n in names)


class Database(Protocol):
    """Threads may take turns at it, but not overlap. Its faults are StoreErrors."""

    worker: int  # who claims through it, or 0 for the only process

    @property
    def skew(self) -> float:
        """How far its clock is ahead of ours."""

    def write(self, work: Callable[["Database", *Arguments], T], *arguments: *Arguments) -> T:
        """Call `work` in a transaction, and again if it has met another in a deadlock."""

    def transaction(self, lasting: bool = True) -> AbstractContextManager[object]:
        """One inside another is part of it. One that is not `lasting` need not outlive a crash of the database."""

    def snapshot(self) -> AbstractContextManager[object]:
        """Reads that see one moment."""

    def take_turn(self, name: str) -> None:
        """Wait until no other transaction is in the turn of that name, and stay in it to the end of this one."""

    def shred(self) -> None:
        """Leave no copy in its files of what this transaction overwrites, as far as a client can see to that."""

    def execute(self, sql: str, *parameters: object) -> int:
        """Returns how many rows it changed."""

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None: ...

    def query(self, sql: str, *parameters: object) -> list[Any]: ...

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """`query`, in flat memory."""

    def insert(self, insert: Insert, rows: Sequence[Values]) -> int:
        """Returns how many rows it added or changed. No two of them may conflict with each other."""

    def keep_contents(self, contents: Sequence[tuple[bytes, bytes]]) -> list[int]:
        """Store links and bodies, and return their ids."""

    def lease(self, run: int, wants: Sequence[Want]) -> list[list[Values]]:
        """For each want, the `LEASE` columns of the rows that it now holds, in the order of the queue."""

    def end_leases(self, rows: Sequence[Values]) -> set[tuple[int, int]]:
        """From rows of the `ENDING` columns. Returns the id and token of each lease that still held."""

    def queues(self, run: int) -> list[tuple[str, str, str]]:
        """The host, lane and handler of each that holds a request. The cost does not grow with their lengths."""


def column(db: Database, sql: str, *parameters: object) -> list[Any]:
    return [value for (value,) in db.query(sql, *parameters)]


def count(
    db: Database, run: int, *, queued: int = 0, done: int = 0, failed: int = 0, tried: int = 0, repeats: int = 0
) -> None:
    """It comes last in a transaction, since other workers wait for this row from here on."""
    if queued or done or failed or tried or repeats:
        sql = """UPDATE runs SET queued = queued + ?, done = done + ?, failed = failed + ?,
                 pages_tried = pages_tried + ?, repeats = repeats + ? WHERE id = ?"""
        db.execute(sql, queued, done, failed, tried, repeats, run)
