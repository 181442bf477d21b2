"""One connection to PostgreSQL: making it, making it again, and explaining its errors."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from sitecomb.model.errors import SitecombError, StoreAwayError, StoreError, UsageError
from sitecomb.store.postgres.address import ServerAddress

Connection = psycopg.Connection[tuple[Any, ...]]

CLOCK = "extract(epoch FROM clock_timestamp())::float8"

# With these, a server that has vanished is noticed in seconds. The address may override any of them.
_DEFAULTS = {
    "application_name": "sitecomb",
    "connect_timeout": 10,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# A queue grows from nothing to millions between two ANALYZEs, so no plan may assume that a table is small.
_SETTINGS = """
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3
"""


class DeadlockError(StoreAwayError):
    """The transaction was undone, and may be tried again."""


class Session:
    """A connection to one schema. Outside a transaction, a lost connection is made again once."""

    def __init__(self, address: ServerAddress, schema: str = "pg_catalog") -> None:
        self.address = address
        self.schema = schema
        self.skew = 0.0  # how many seconds the server's clock is ahead of ours
        # A pinned session never reconnects by itself, because a worker loses its place with its connection.
        self.is_pinned = False
        self.on_reconnect: Callable[[], None] = lambda: None
        self.is_begun = False  # whether a transaction is open
        self._connect()

    def twin(self) -> "Session":
        """Open another connection to the same schema."""
        return Session(self.address, self.schema)

    def run(self, sql: str, parameters: Sequence[object] | None = None) -> psycopg.Cursor[tuple[Any, ...]]:
        """Run a statement, or several if there are no parameters. The cursor is valid until the next call."""
        may_reconnect = not self.is_pinned and not self.is_begun
        try:
            try:
                return self._cursor.execute(sql, parameters, prepare=parameters is not None)
            except psycopg.Error:
                if not (may_reconnect and self.connection.broken):
                    raise
            self._connect()
            self.on_reconnect()
            return self._cursor.execute(sql, parameters, prepare=parameters is not None)
        except psycopg.Error as error:
            raise self.explain(error) from None

    @contextmanager
    def begun(self, begin: str = "BEGIN") -> Iterator[None]:
        """Begin a transaction with this statement, or join the open one."""
        if self.is_begun:
            yield
            return

        self.run(begin)
        self.is_begun = True
        try:
            yield
            self.run("COMMIT")
        finally:
            self.is_begun = False
            if self.connection.info.transaction_status is not TransactionStatus.IDLE:
                with suppress(psycopg.Error):
                    self.connection.rollback()

    @property
    def is_busy(self) -> bool:
        """Whether a statement is running, on another thread."""
        return self.connection.info.transaction_status is TransactionStatus.ACTIVE

    def set_clock(self, now: float, asked_at: float) -> None:
        """Work out `skew` from the server's time `now`, which has just arrived."""
        round_trip = time.time() - asked_at
        if round_trip < 0.1 or not self.skew:  # a slow answer says little about the clock
            self.skew = now - asked_at - round_trip / 2

    def close(self) -> None:
        """Close the connection."""
        self.connection.close()

    def explain(self, error: psycopg.Error) -> SitecombError:
        """Our error for the driver's, which must not escape because it carries the connection and its password."""
        message = (error.diag.message_primary or str(error)).strip().partition("\n")[0]
        where = self.address.shown
        if isinstance(error, errors.DeadlockDetected):
            return DeadlockError(f"a transaction met another in {where}")
        if self.connection.broken or isinstance(error, errors.LockNotAvailable | errors.QueryCanceled):
            return StoreAwayError(f"lost the database {where} ({message})")
        if isinstance(error, errors.DiskFull):
            return StoreError(
                f"cannot write to {where}: its disk is full. "
                "What was stored is whole: free some space, then start the same crawl again to resume"
            )
        return StoreError(f"cannot use the database {where}: {message}")

    def _connect(self) -> None:
        try:
            options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(self.address.url) | {"client_encoding": "utf8"}
        except psycopg.Error:  # the driver's message may quote the password
            raise UsageError(f"{self.address.shown} has a parameter that PostgreSQL does not know") from None

        try:
            self.connection: Connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **options)
            self._cursor = self.connection.cursor()
            self._cursor.execute(f"SET search_path = {self.schema}; {_SETTINGS}")
            asked_at = time.time()
            [(now,)] = self._cursor.execute(f"SELECT {CLOCK}")
        except psycopg.Error as error:
            raise StoreAwayError(f"cannot connect to {self.address.shown}: {_why_not_connected(error)}") from None
        self.set_clock(now, asked_at)


def _why_not_connected(error: psycopg.Error) -> str:
    first_line = str(error).partition("\n")[0]
    cause = first_line.rpartition("failed: ")[2].removeprefix("FATAL:")
    return " ".join(cause.split())
