"""What the shared statements need of a database.

The statements use the SQL that SQLite and PostgreSQL have in common, with `?` or `?1` for a parameter. They also use
these idioms, which each database translates or drops:

- `INDEXED BY name` is SQLite's.
- `= ANY(?)`, which takes a list, and `FOR UPDATE SKIP LOCKED` are PostgreSQL's.
- `short(text)` is the form in which an index holds a text that may be long, since PostgreSQL limits an index entry.
  `shorts(?)` applies `short` to each text in a list.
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
    """A statement that adds many rows. Each database builds its own SQL from this, once."""

    table: str
    columns: str
    conflict: str = ""  # what follows ON CONFLICT
    unique: str = ""  # the columns on which two writers may conflict, for a table with generated ids
    only_if: str = ""  # a test of the row `given`, with which PostgreSQL leaves a row out before it can conflict
    blanks: tuple[tuple[str, str], ...] = ()  # columns, each with the literal that stands for NULL in the input

    def values(self, source: Callable[[str], str]) -> str:
        """The list of values. `source` gives the SQL that reads a column from the input."""
        blanks = dict(self.blanks)
        return ", ".join(
            f"nullif({source(name)}, {blanks[name]})" if name in blanks else source(name)
            for name in self.columns.split(", ")
        )


class Database(Protocol):
    """A connection that raises StoreError for any fault. Threads may take turns with it, but not overlap."""

    worker: int  # the id of the worker that claims through this connection, or 0 for a lone process

    @property
    def skew(self) -> float:
        """How many seconds the database's clock is ahead of ours."""

    def write(self, work: Callable[["Database", *Arguments], T], *arguments: *Arguments) -> T:
        """Call `work` in a transaction, and call it again after a deadlock."""

    def transaction(self, durable: bool = True) -> AbstractContextManager[object]:
        """Begin a transaction, or join the open one. One that is not `durable` may be lost if the database crashes."""

    def snapshot(self) -> AbstractContextManager[object]:
        """Begin a transaction whose reads all see the same moment."""

    def take_turn(self, name: str) -> None:
        """Wait for the lock of that name, and hold it until this transaction ends."""

    def shred(self) -> None:
        """Leave no copy on disk of what this transaction overwrites, as far as a client can ensure that."""

    def execute(self, sql: str, *parameters: object) -> int:
        """Run a statement. Returns how many rows it changed."""

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None:
        """Run a statement once for each row of parameters."""

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run a query, and return all of its rows."""

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Run a query, and yield its rows in constant memory."""

    def insert(self, insert: Insert, rows: Sequence[Values]) -> int:
        """Add rows, which must not conflict with each other. Returns how many were added or changed."""

    def keep_contents(self, contents: Sequence[tuple[bytes, bytes]]) -> list[int]:
        """Store pairs of compressed links and body, and return their ids."""

    def lease(self, run: int, wants: Sequence[Want]) -> list[list[Values]]:
        """Lease requests. Returns the `LEASE` columns of each want's rows, in the order of the queue."""

    def end_leases(self, rows: Sequence[Values]) -> set[tuple[int, int]]:
        """End leases, given as rows of the `ENDING` columns. Returns the id and token of each that still held."""

    def queues(self, run: int) -> list[tuple[str, str, str]]:
        """The host, queue type and handler of each queue that holds a request. A long queue costs no more."""


def column(db: Database, sql: str, *parameters: object) -> list[Any]:
    """The values of a query that has one column."""
    return [value for (value,) in db.query(sql, *parameters)]


def first(db: Database, sql: str, *parameters: object) -> Any:
    """The first value of a query's first row, or None if it has no row."""
    rows = db.query(sql, *parameters)
    return rows[0][0] if rows else None
