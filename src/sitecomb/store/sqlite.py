"""The SQLite store. `Store` in protocol.py says what each method promises."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from sitecomb.model.errors import ProjectBusyError
from sitecomb.model.outcome import Note, Outcome, PageFacts
from sitecomb.model.reasons import Reason
from sitecomb.model.request import SITEMAP_HANDLER, Lane, Lead, Lease, Request, Source, State
from sitecomb.model.run import Run
from sitecomb.model.urls import identity
from sitecomb.store import queue, redirects
from sitecomb.store.columns import PAGE, REQUEST, as_json, request_from
from sitecomb.store.database import Database
from sitecomb.store.lock import take_lock
from sitecomb.store.protocol import Backlog, Receipt, Row, Tally, Want

FILE_NAME = "store.sqlite3"

# A sitemap that was taken for a page before it was known as a sitemap is still no page.
_IS_PAGE = f"""
    lane != 'sitemap' AND (state != 'done' OR key NOT IN (
        SELECT key FROM requests INDEXED BY requests_in_order LEFT JOIN pages ON request = id
        WHERE run = ?1 AND handler = '{SITEMAP_HANDLER}' AND state = 'done' AND location IS NULL
    ))
"""
_MERGED = """
    FROM spellings WHERE run = ?1 AND NOT EXISTS (
        SELECT 1 FROM requests WHERE run = ?1 AND key = spellings.key AND url = spellings.url
    )
"""


class SqliteStore:
    """A project in its own folder, or with no folder in memory."""

    def __init__(self, project: str, folder: Path | None) -> None:
        self.project = project
        self._lock_path = folder and folder / "lock"
        self._lock: sqlite3.Connection | None = None
        self._database = Database(folder and folder / FILE_NAME)
        self._unpack = zstandard.ZstdDecompressor().decompress

    def lock(self) -> None:
        if self._lock_path and not self._lock:
            self._lock = take_lock(self._lock_path, patience=0.25)  # `is_locked` holds it for a moment
            if self._lock is None:
                raise ProjectBusyError(
                    f"another crawl of the project {self.project} is already running: "
                    "wait for it, or give this one another project name"
                )

    def is_locked(self) -> bool:
        if not self._lock_path or not self._lock_path.exists():
            return False
        if probe := take_lock(self._lock_path, patience=0):
            probe.close()
        return probe is None

    def close(self) -> None:
        self._database.close()
        if self._lock:
            self._lock.close()
            self._lock = None

    def begin_run(self, run: Run, leads: Iterable[Lead], anchors: Iterable[str]) -> None:
        with self._database.transaction() as db:
            [(number,)] = db.execute(
                "INSERT INTO runs (state, started_at, job, settings, origins) VALUES (?, ?, ?, ?, ?) RETURNING id",
                (run.state, run.started_at, *map(as_json, (run.job, run.settings, run.origins))),
            )
            queue.add(db, number, leads, anchors)
        run.id = number

    def update_run(self, run: Run) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE runs SET state = ?, finished_at = ?, settings = ? WHERE id = ?",
                (run.state, run.finished_at, as_json(run.settings), run.id),
            )

    def add(self, run: int, leads: Iterable[Lead], anchors: Iterable[str] = ()) -> int:
        with self._database.transaction() as db:
            return queue.add(db, run, leads, anchors)

    def claim(self, run: int, wants: Sequence[Want]) -> list[list[Lease]]:
        with self._database.transaction() as db:
            return [queue.claim(db, run, want) for want in wants]

    def commit(self, run: int, outcomes: Sequence[Outcome]) -> Receipt:
        with self._database.transaction() as db:
            accepted = [outcome for outcome in outcomes if queue.finish(db, outcome)]
            tried = sum(each.tried and each.lease.lane is Lane.NEW for each in accepted)
            db.execute("UPDATE runs SET pages_tried = pages_tried + ? WHERE id = ?", (tried, run))
            queue.keep_results(db, run, accepted)
            queued = queue.add(db, run, (lead for each in accepted for lead in each.leads))
            for each in accepted:
                if each.lease.request.redirects and each.state is State.DONE and not (each.page and each.page.location):
                    queued += redirects.note_checks(db, run, each.lease.request)
        self._database.tidy(sum(len(each.packed[1]) for each in accepted if each.packed))
        return Receipt(accepted, queued)

    def backlog(self, run: int, now: float) -> Backlog:
        with self._database.transaction() as db:
            return queue.backlog(db, run, now)

    def requeue(self, run: int, state: State) -> int:
        with self._database.transaction() as db:
            return queue.requeue(db, run, state)

    def pause_host(self, host: str, until: float) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO pauses VALUES (?, ?) ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
                (host, until),
            )

    def paused_hosts(self, now: float) -> dict[str, float]:
        return dict(self._database.query("SELECT host, until FROM pauses WHERE until > ?", (now,)))

    def runs(self) -> list[Run]:
        decode = msgspec.json.decode
        rows = self._database.query(
            "SELECT job, settings, origins, started_at, id, state, finished_at, pages_tried FROM runs ORDER BY id"
        )
        return [
            msgspec.convert(dict(zip(Run.__struct_fields__, [*map(decode, row[:3]), *row[3:]], strict=True)), Run)
            for row in rows
        ]

    def anchors(self, run: int) -> list[str]:
        return [url for (url,) in self._database.query("SELECT url FROM anchors WHERE run = ?", (run,))]

    def out_of_scope(self, run: int, host: str) -> list[Request]:
        sql = f"""SELECT {REQUEST} FROM requests INDEXED BY requests_known
                  WHERE run = ?1 AND key >= ?2 || '/' AND key < ?2 || '0' AND reason = ?3 AND lane != 'sitemap'"""
        return [
            request_from(row)
            for scheme in ("http", "https")
            for row in self._database.query(sql, (run, f"{scheme}://{host}", Reason.OUT_OF_SCOPE))
        ]

    def tallies(self, run: int) -> list[Tally]:
        rows = self._database.query(
            f"""SELECT lane, state, reason, status, count(*) FROM requests INDEXED BY requests_in_order
                LEFT JOIN pages ON request = id WHERE run = ?1 AND (lane = 'sitemap' OR {_IS_PAGE})
                GROUP BY 1, 2, 3, 4
                UNION ALL SELECT 'new', 'skipped', 'merged', NULL, count(*) {_MERGED}""",
            (run,),
        )
        return [
            Tally(Lane(lane), State(state), reason and Reason(reason), status, count)
            for lane, state, reason, status, count in rows
            if count
        ]

    def rows(self, run: int, states: Collection[State] = tuple(State), sitemaps: bool = False) -> Iterator[Row]:
        kind = "lane = 'sitemap'" if sitemaps else _IS_PAGE
        rows = self._database.query(
            f"""SELECT id, state, reason, detail, {REQUEST}, {PAGE} FROM requests INDEXED BY requests_in_order
                LEFT JOIN pages ON request = id
                WHERE run = ?1 AND state IN (SELECT value FROM json_each(?2)) AND {kind} ORDER BY id""",
            (run, as_json(list(states))),
        )
        page_at = 4 + len(REQUEST.split())
        for row in rows:
            number, state, reason, detail = row[:4]
            page = PageFacts(*row[page_at:]) if row[page_at] else None
            yield Row(number, request_from(row[4:page_at]), State(state), reason and Reason(reason), detail, page)
        if State.SKIPPED in states and not sitemaps:
            for url, key in self._database.query(f"SELECT url, key {_MERGED}", (run,)):
                request = Request(url, source=Source.LINK)
                yield Row(0, request, State.SKIPPED, Reason.MERGED, f"the same page as {key}", None)

    def find(self, run: int, urls: Collection[str]) -> list[int]:
        rows = self._database.query(
            """SELECT id FROM requests INDEXED BY requests_known
               WHERE run = ? AND key IN (SELECT value FROM json_each(?)) AND handler != ?""",
            (run, as_json([identity(url) for url in urls]), SITEMAP_HANDLER),
        )
        return [number for (number,) in rows]

    def first_row(self, run: int) -> int:
        return self._value("SELECT min(id) FROM requests WHERE run = ?", run) or 0

    def rows_from(self, run: int, sources: Collection[Source]) -> list[int]:
        rows = self._database.query(
            """SELECT id FROM requests INDEXED BY requests_in_order
               WHERE run = ? AND lane != 'sitemap' AND source IN (SELECT value FROM json_each(?))""",
            (run, as_json(list(sources))),
        )
        return [number for (number,) in rows]

    def links(self, rows: Collection[int]) -> Iterator[list[str]]:
        sql = "SELECT links FROM contents WHERE request IN (SELECT value FROM json_each(?))"
        for (packed,) in self._database.query(sql, (as_json(rows),)):
            yield self._unpack(packed).decode().split()

    def locations(self, rows: Collection[int]) -> list[str]:
        sql = "SELECT location FROM pages WHERE request IN (SELECT value FROM json_each(?)) AND location IS NOT NULL"
        return [location for (location,) in self._database.query(sql, (as_json(rows),))]

    def body(self, row: int) -> bytes | None:
        packed = self._value("SELECT body FROM contents WHERE request = ?", row)
        return self._unpack(packed) if packed else None

    def items(self, run: int | None, dataset: str) -> Iterator[str]:
        sql = "SELECT json FROM items WHERE dataset = ? AND run BETWEEN ? AND ? ORDER BY run, request, id"
        return (json for (json,) in self._database.query(sql, (dataset, run or 0, run or 1 << 62)))

    def notes(self, run: int) -> list[Note]:
        sql = "SELECT DISTINCT url, line, message FROM notes WHERE run = ?"
        return [Note(*row) for row in self._database.query(sql, (run,))]

    def _value(self, sql: str, parameter: int) -> Any:
        return next(self._database.query(sql, (parameter,)), [None])[0]
