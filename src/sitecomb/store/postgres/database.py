"""A session, as the `Database` that the shared statements run on. A batch is one statement, with its rows as JSON."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import cache, lru_cache
from typing import Any

import msgspec
import psycopg

from sitecomb.model.limits import MIB
from sitecomb.store.postgres.session import DeadlockError, Session
from sitecomb.store.sql.columns import ENDING, LEASE, ending_assignments
from sitecomb.store.sql.database import Arguments, Database, Insert, T, Values
from sitecomb.store.values import Want

_DEADLOCK_RETRIES = 10
_FETCHED_AT_ONCE = 500
_BYTES_AT_ONCE = 64 * MIB

# The columns before `LEASE` are for sorting the rows and matching them to their wants.
_LEASE = f"""
    UPDATE requests SET state = 'leased', lease = lease + 1, worker = $3 WHERE id = ANY(ARRAY(
        SELECT best.id
        FROM json_to_recordset($2) AS want (host text, queue_type text, count int, handlers json, max_depth bigint),
        LATERAL (
            SELECT ready.id FROM json_each_text(want.handlers) AS named, LATERAL (
                SELECT id, priority, depth FROM requests
                WHERE run = $1 AND host = want.host AND lane = want.queue_type AND handler = named.key
                    AND state = 'queued' AND depth <= coalesce(want.max_depth, 1 << 30)
                ORDER BY priority DESC, depth, id LIMIT least(named.value::int, want.count) FOR UPDATE SKIP LOCKED
            ) AS ready ORDER BY priority DESC, depth, id LIMIT want.count
        ) AS best
    )) RETURNING host, lane, -priority, depth, {LEASE}
"""
# This is written so that the planner can only choose the primary key. The index of leased rows is full of dead ones.
_END_LEASES = f"""
    UPDATE requests SET {ending_assignments("given.{}".format)}
    FROM json_populate_recordset(NULL::requests, $1) AS given
    WHERE requests.id = given.id AND requests.lease = given.lease AND requests.state IS NOT DISTINCT FROM 'leased'
    AND requests.id = ANY($2::text::bigint[]) RETURNING requests.id, requests.lease
"""
_KEEP_CONTENTS = """
    INSERT INTO contents (links, body)
    SELECT substring($1::bytea FROM start FOR links), substring($1::bytea FROM start + links FOR body)
    FROM json_to_recordset($2) AS span (start int, links int, body int) RETURNING id
"""
# A skip scan: each step seeks the next handler, or else the next queue type, or else the next host.
_QUEUES = """
    WITH RECURSIVE queue AS (
        (SELECT host, lane, handler FROM requests WHERE run = $1 AND state = 'queued' ORDER BY 1, 2, 3 LIMIT 1)
        UNION ALL SELECT next.* FROM queue, LATERAL (
            (SELECT host, lane, handler FROM requests WHERE run = $1 AND state = 'queued'
                AND host = queue.host AND lane = queue.lane AND handler > queue.handler ORDER BY 1, 2, 3 LIMIT 1)
            UNION ALL (SELECT host, lane, handler FROM requests WHERE run = $1 AND state = 'queued'
                AND host = queue.host AND lane > queue.lane ORDER BY 1, 2, 3 LIMIT 1)
            UNION ALL (SELECT host, lane, handler FROM requests WHERE run = $1 AND state = 'queued'
                AND host > queue.host ORDER BY 1, 2, 3 LIMIT 1)
            LIMIT 1
        ) AS next
    ) SELECT * FROM queue
"""


class PostgresDatabase:
    """A `Database` on one session."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.worker = 0

    @property
    def skew(self) -> float:
        """How many seconds the server's clock is ahead of ours."""
        return self._session.skew

    def write(self, work: Callable[[Database, *Arguments], T], *arguments: *Arguments) -> T:
        """Call `work` in a transaction, and call it again after a deadlock."""
        # Inside another transaction, a deadlock undoes more than `work`, so that cannot be retried alone.
        retries = 0 if self._session.is_begun else _DEADLOCK_RETRIES
        for _ in range(retries):
            try:
                with self.transaction():
                    return work(self, *arguments)
            except DeadlockError:
                continue
        with self.transaction():
            return work(self, *arguments)

    def transaction(self, durable: bool = True) -> AbstractContextManager[None]:
        """Begin a transaction. One that is not `durable` commits without waiting for the disk."""
        return self._session.begun("BEGIN" if durable else "BEGIN; SET LOCAL synchronous_commit = off")

    def snapshot(self) -> AbstractContextManager[None]:
        """Begin a read-only transaction that sees one moment."""
        return self._session.begun("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def take_turn(self, name: str) -> None:
        """Take an advisory lock until this transaction ends."""
        self._session.run("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [f"{self._session.schema} {name}"])

    def shred(self) -> None:
        """Do nothing, since the server decides when its log and its dead rows are overwritten."""

    def execute(self, sql: str, *parameters: object) -> int:
        """Run a statement. Returns how many rows it changed."""
        return self._session.run(_translated(sql), _for_driver(parameters)).rowcount

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None:
        """Run a statement once for each row of parameters."""
        try:
            self._session.connection.cursor().executemany(_translated(sql), map(_for_driver, rows))
        except psycopg.Error as error:
            raise self._session.explain(error) from None

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run a query, and return all of its rows."""
        return self._session.run(_translated(sql), _for_driver(parameters)).fetchall()

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Yield a query's rows. A long answer gets its own connection, so that the caller can still use this one."""
        rows = self.query(f"{sql} LIMIT {_FETCHED_AT_ONCE}", *parameters)
        if len(rows) < _FETCHED_AT_ONCE:
            yield from rows
            return

        with closing(self._session.twin()) as own, own.begun("BEGIN READ ONLY"):
            own.run(f"DECLARE answer NO SCROLL CURSOR FOR {_translated(sql)}", _for_driver(parameters))
            while rows := own.run(f"FETCH {_FETCHED_AT_ONCE} FROM answer").fetchall():
                yield from rows

    def insert(self, insert: Insert, rows: Sequence[Values]) -> int:
        """Add rows with one statement."""
        if not rows:
            return 0
        return self._session.run(_statement(insert), [_records(insert.columns, rows)]).rowcount

    def keep_contents(self, contents: Sequence[tuple[bytes, bytes]]) -> list[int]:
        """Store links and bodies, sent as one run of bytes and a list of spans in it."""
        data = bytearray()
        spans = []
        for links, body in contents:
            spans.append((len(data) + 1, len(links), len(body)))
            data += links + body
            if len(data) > _BYTES_AT_ONCE:
                break

        rows = self._session.run(_KEEP_CONTENTS, [data, _records("start, links, body", spans)])
        ids = sorted(content_id for (content_id,) in rows)
        if rest := contents[len(spans) :]:
            ids += self.keep_contents(rest)
        return ids

    def lease(self, run: int, wants: Sequence[Want]) -> list[list[Values]]:
        """Lease the rows of all wants with one statement, skipping rows that another worker is leasing."""
        leased: dict[Values, list[Values]] = {(want.host, want.queue_type): [] for want in wants}
        for row in sorted(self._session.run(_LEASE, [run, as_text(wants), self.worker]).fetchall()):
            leased[row[:2]].append(row[4:])
        return list(leased.values())

    def end_leases(self, rows: Sequence[Values]) -> set[tuple[int, int]]:
        """End leases with one statement."""
        ids = _array(row[0] for row in rows)
        return set(self._session.run(_END_LEASES, [_records(ENDING, rows), ids]).fetchall())

    def queues(self, run: int) -> list[tuple[str, str, str]]:
        """Find the queues with a few seeks in the index for each."""
        return self._session.run(_QUEUES, [run]).fetchall()


def as_text(value: object) -> str:
    """A value as JSON. PostgreSQL's text cannot hold NUL, so that becomes U+FFFD."""
    text = msgspec.json.encode(value).decode()
    if "\\u0000" in text:
        return re.sub(r"\\\\|\\u0000", lambda found: "\ufffd" if found[0] == "\\u0000" else found[0], text)
    return text


def _records(columns: str, rows: Sequence[Values]) -> str:
    names = columns.split(", ")
    return as_text([dict(zip(names, row, strict=True)) for row in rows])


def _for_driver(parameters: Values) -> list[object]:
    return [_parameter(each) for each in parameters]


def _parameter(value: object) -> object:
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, list) and all(type(each) is int for each in value):
        return _array(value)
    return value


def _array(numbers: Iterable[int]) -> str:
    """An array's literal. psycopg is several times slower to send a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


@lru_cache(512)
def _translated(sql: str) -> str:
    """A shared statement in PostgreSQL's dialect."""
    numbers = itertools.count(1)
    sql = re.sub(r"INDEXED BY \w+", "", sql)
    return re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", sql)


@cache
def _statement(insert: Insert) -> str:
    table = insert.table
    columns = insert.columns
    values = insert.values("given.{}".format)
    source = f"FROM json_populate_recordset(NULL::{table}, $1) AS given WHERE {insert.only_if or 'TRUE'}"
    conflict = f"ON CONFLICT {insert.conflict}" if insert.conflict else ""
    if not insert.unique:
        return f"INSERT INTO {table} ({columns}) SELECT {values} {source} {conflict}"

    # Ids follow the order given, but rows are inserted sorted, so that writers whose batches overlap cannot deadlock.
    return f"""INSERT INTO {table} (id, {columns})
        SELECT * FROM (SELECT nextval('{table}_id_seq'), {values} {source}) AS new (id, {columns})
        ORDER BY {insert.unique} {conflict}"""
