"""The half of a store that only reads. `Store` in protocol.py says what each method promises."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
import zstandard
from msgspec.structs import replace

from sitecomb.model.facts import PageFacts
from sitecomb.model.outcome import Attempt, Note, NoteKind
from sitecomb.model.pulse import Progress, Pulse
from sitecomb.model.reasons import Reason
from sitecomb.model.request import (
    CHECK_HANDLER,
    MESSAGE_HANDLER,
    SITEMAP_HANDLER,
    Earlier,
    Lane,
    Request,
    Source,
    State,
    key_of,
)
from sitecomb.model.response import SetCookie
from sitecomb.model.run import Run, RunState, Settings
from sitecomb.model.urls import identity
from sitecomb.store.packing import UNREAD
from sitecomb.store.protocol import Row, Tally
from sitecomb.store.sql.columns import IN_RUN, PAGE, REQUEST, decode_entry, request_from
from sitecomb.store.sql.database import Database

_IN_PAGE_LANE = "lane IN ('new', 'begun')"
# A sitemap that was taken for a page before it was known as a sitemap is still no page.
_IS_PAGE = f"""
    {_IN_PAGE_LANE} AND (state != 'done' OR key NOT IN (
        SELECT key FROM requests INDEXED BY requests_files LEFT JOIN pages ON request = id
        WHERE run = ?1 AND lane = 'sitemap' AND state = 'done' AND location IS NULL
    ))
"""
_MERGED = """
    FROM spellings WHERE run = ?1 AND NOT EXISTS (
        SELECT 1 FROM requests WHERE run = ?1 AND short(key) = short(spellings.key) AND url = spellings.url
    )
"""
_ROW = f"id, state, reason, detail, listed_in, stand_in, {REQUEST}, {PAGE}"
_RUN = "SELECT job, settings, origins, occasion, started_at, id, state, finished_at, pages_tried FROM runs"
_ALL = 1 << 62
_PAGE_AT = 6 + len(REQUEST.split())
_STATES = {state.value: state for state in State}


class SqlReader:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._unpack = zstandard.ZstdDecompressor().decompress

    def paused_hosts(self, now: float) -> dict[str, float]:
        return dict(self._db.query("SELECT host, until - ?1 FROM pauses WHERE until > ?1 + ?2", self._db.skew, now))

    def runs(self, latest: int | None = None) -> list[Run]:
        rows = self._db.query(f"{_RUN} ORDER BY id DESC LIMIT ?", latest or _ALL)
        return [*map(_run, rows)][::-1]

    def run(self, number: int) -> Run | None:
        return next(map(_run, self._db.query(f"{_RUN} WHERE id = ?", number)), None)

    def standing(self, run: int) -> tuple[RunState, Settings] | None:
        rows = self._db.query("SELECT state, settings FROM runs WHERE id = ?", run)
        return next(((RunState(state), msgspec.json.decode(json, type=Settings)) for state, json in rows), None)

    def pulse(self, run: int) -> Pulse:
        for json, done, failed, queued in self._db.query(
            "SELECT pulse, done, failed, queued FROM runs WHERE id = ?", run
        ):
            return replace(msgspec.json.decode(json, type=Pulse), done=done, failed=failed, queued=queued)
        return Pulse()

    def progress(self, run: int) -> Progress:
        return Progress(*next(iter(self._db.query("SELECT done, failed, queued FROM runs WHERE id = ?", run)), ()))

    def runs_with_delays(self, due_by: float = math.inf) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_delayed WHERE state = 'delayed' AND due <= ?"
        return self._values(sql, due_by + self._db.skew)

    def runs_with_failed_messages(self) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_failed WHERE state = 'failed' AND handler = ?"
        return self._values(sql, MESSAGE_HANDLER)

    def cookies(self, run: int) -> list[SetCookie]:
        sql = "SELECT slot, url, header FROM cookies WHERE run = ? ORDER BY turn"
        return [SetCookie(*row) for row in self._db.query(sql, run)]

    def anchors(self, run: int) -> list[str]:
        return self._values("SELECT url FROM anchors WHERE run = ?", run)

    def out_of_scope(self, run: int, host: str) -> list[Request]:
        sql = f"""SELECT {REQUEST} FROM requests INDEXED BY requests_known
                  WHERE run + 0 = ? AND short(key) >= ? AND short(key) < ? AND reason = ? AND {_IN_PAGE_LANE}"""
        return [
            request_from(row)
            for scheme in ("http", "https")
            for row in self._db.query(sql, run, f"{scheme}://{host}/", f"{scheme}://{host}0", Reason.OUT_OF_SCOPE)
        ]

    def tallies(self, run: int) -> list[Tally]:
        rows = self._db.query(
            f"""SELECT lane, state, reason, status, reuse, rendered, file IS NOT NULL, count(*)
                FROM requests INDEXED BY requests_in_order
                LEFT JOIN pages ON request = id WHERE {IN_RUN} AND (NOT {_IN_PAGE_LANE} OR {_IS_PAGE})
                GROUP BY 1, 2, 3, 4, 5, 6, 7
                UNION ALL SELECT 'new', 'skipped', 'merged', NULL, NULL, NULL, NULL, count(*) {_MERGED}""",
            run,
        )
        return [
            Tally(
                Lane(lane), State(state), reason and Reason(reason), status, reuse, bool(rendered), bool(saved), count
            )
            for lane, state, reason, status, reuse, rendered, saved, count in rows
            if count
        ]

    def rows(
        self,
        run: int,
        states: Collection[State] = tuple(State),
        lane: Lane | None = None,
        by_url: bool = False,
        after: int = 0,
    ) -> Iterator[Row]:
        kind, order = f"lane = '{lane}'" if lane else _IS_PAGE, "key, id" if by_url else "id"
        chosen = f"state = '{next(iter(states))}'" if len(states) == 1 else f"state IN {tuple(map(str, states))}"
        index = "files" if lane is Lane.SITEMAP else "failed" if list(states) == [State.FAILED] else "in_order"
        sql = f"""SELECT {_ROW} FROM requests INDEXED BY requests_{index} LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND id > ?2 AND {chosen} AND {kind} ORDER BY {order}"""
        yield from map(_row, self._db.stream(sql, run, after))

    def merged(self, run: int) -> Iterator[Row]:
        for url, key in self._db.stream(f"SELECT url, key {_MERGED} ORDER BY url", run):
            yield Row(0, Request(url, source=Source.LINK), State.SKIPPED, Reason.MERGED, f"the same page as {key}")

    def row(self, number: int) -> Row:
        sql = f"SELECT {_ROW} FROM requests LEFT JOIN pages ON request = id WHERE id = ?"
        return _row(self._db.query(sql, number)[0])

    def find(self, run: int, urls: Collection[str], lane: Lane | None = None) -> list[int]:
        own = {Lane.SITEMAP: SITEMAP_HANDLER, Lane.CHECK: CHECK_HANDLER}
        kind = f"handler = '{own[lane]}'" if lane else f"handler NOT IN {tuple(own.values())}"
        sql = f"""SELECT id FROM requests INDEXED BY requests_known
                  WHERE run = ? AND short(key) = ANY(shorts(?)) AND {kind} ORDER BY key, handler"""
        return self._values(sql, run, [identity(url) for url in urls])

    def earlier(self, run: int, request: Request) -> Earlier | None:
        sql = f"""SELECT id, run, CASE WHEN listed_in > 0 THEN entry END, {PAGE}
                  FROM requests INDEXED BY requests_known JOIN pages ON request = id
                  WHERE short(key) = short(?) AND run < ? AND handler = ? AND state = 'done'
                  AND ? IN (0, status) ORDER BY run DESC LIMIT 1"""
        which = key_of(request), run, request.handler
        row = next(iter(self._db.query(sql, *which, 0)), None)
        if not (is_latest := row is None or row[3] == 200):
            row = next(iter(self._db.query(sql, *which, 200)), None)
        return (
            Earlier(row[0], row[1], PageFacts(*row[3:]), row[2] and decode_entry(row[2]).lastmod, is_latest)
            if row
            else None
        )

    def first_row(self, run: int) -> int:
        return self._values(f"SELECT min(id) FROM requests INDEXED BY requests_in_order WHERE {IN_RUN}", run)[0] or 0

    def rows_from(self, run: int, sources: Collection[Source]) -> list[int]:
        sql = f"""SELECT id FROM requests INDEXED BY requests_in_order WHERE {IN_RUN} AND {_IN_PAGE_LANE}
                  AND source = ANY(?2) ORDER BY id"""
        return self._values(sql, run, list(sources))

    def links(self, rows: Collection[int]) -> Iterator[tuple[int, list[str] | None]]:
        sql = """SELECT requests.id, links FROM requests JOIN pages ON request = coalesce(stand_in, requests.id)
                 JOIN contents ON contents.id = content WHERE requests.id = ANY(?)"""
        for number, packed in self._db.stream(sql, list(rows)):
            yield number, None if (text := self._unpack(packed)) == UNREAD else text.decode().split()

    def locations(self, rows: Collection[int]) -> list[tuple[int, str]]:
        sql = "SELECT request, location FROM pages WHERE request = ANY(?) AND location IS NOT NULL"
        return self._db.query(sql, list(rows))

    def body(self, content: int) -> bytes:
        return self._unpack(self._values("SELECT body FROM contents WHERE id = ?", content)[0])

    def attempts(self, row: int) -> list[Attempt]:
        sql = """SELECT at, status, error FROM attempts WHERE request = ?1
                 UNION ALL SELECT fetched_at, CASE WHEN reuse = 'not-modified' THEN 304 ELSE status END, detail
                 FROM pages JOIN requests ON id = request
                 WHERE id = ?1 AND state = 'done' AND location IS NULL AND coalesce(reuse, '') != 'same-date'
                 ORDER BY 1"""
        return [Attempt(*each) for each in self._db.query(sql, row)]

    def robots(self, run: int, origin: str) -> bytes | None:
        bodies = self._values("SELECT body FROM robots WHERE run = ? AND origin = ?", run, origin)
        return self._unpack(bodies[0]) if bodies and bodies[0] else None

    def fresh_robots(self, run: int, origin: str, age: float) -> bytes | None:
        sql = "SELECT body FROM robots WHERE run = ? AND origin = ? AND verified_at > ?"
        bodies = self._values(sql, run, origin, time.time() + self._db.skew - age)
        return (self._unpack(bodies[0]) if bodies[0] else b"") if bodies else None

    def items(self, run: int | None, dataset: str) -> Iterator[str]:
        sql = "SELECT json FROM items WHERE dataset = ? AND run BETWEEN ? AND ? ORDER BY run, request, id"
        return (json for (json,) in self._db.stream(sql, dataset, run or 0, run or _ALL))

    def latest_items(self, dataset: str, count: int) -> list[str]:
        sql = "SELECT json FROM items WHERE dataset = ? ORDER BY run DESC, request DESC, id DESC LIMIT ?"
        return self._values(sql, dataset, count)

    def datasets(self) -> list[str]:
        names = [""]
        while name := self._values("SELECT min(dataset) FROM items WHERE dataset > ?", names[-1])[0]:
            names.append(name)
        return names[1:]

    def count_items(self, run: int | None, dataset: str) -> int:
        sql = "SELECT count(*) FROM items WHERE dataset = ? AND run BETWEEN ? AND ?"
        return int(self._values(sql, dataset, run or 0, run or _ALL)[0])

    def notes(self, run: int) -> list[Note]:
        sql = "SELECT url, line, message, kind FROM notes WHERE run = ? GROUP BY 1, 2, 3, 4 ORDER BY min(id)"
        return [Note(url, line, text, NoteKind(kind)) for url, line, text, kind in self._db.query(sql, run)]

    def _values(self, sql: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._db.query(sql, *parameters)]


def _run(columns: Sequence[Any]) -> Run:
    job, settings, origins, occasion = map(msgspec.json.decode, columns[:4])
    values = job, settings, origins, *columns[4:], occasion
    return msgspec.convert(dict(zip(Run.__struct_fields__, values, strict=True)), Run)


def _row(columns: Sequence[Any]) -> Row:
    number, state, reason, detail, listed_in, stand_in = columns[:6]
    page = PageFacts(*columns[_PAGE_AT:]) if columns[_PAGE_AT] else None
    request = request_from(columns[6:_PAGE_AT])
    return Row(number, request, _STATES[state], reason and Reason(reason), detail, page, listed_in, stand_in)
