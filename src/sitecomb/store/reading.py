"""The half of the SQLite store that only reads. `Store` in protocol.py says what each method promises."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
import zstandard

from sitecomb.model.facts import PageFacts
from sitecomb.model.outcome import Attempt, Note, NoteKind
from sitecomb.model.pulse import Pulse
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
from sitecomb.model.run import Run
from sitecomb.model.urls import identity
from sitecomb.store.columns import PAGE, REQUEST, as_json, decode_entry, request_from
from sitecomb.store.database import Database
from sitecomb.store.packing import UNREAD
from sitecomb.store.protocol import Row, Tally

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
        SELECT 1 FROM requests WHERE run = ?1 AND key = spellings.key AND url = spellings.url
    )
"""
_ROW = f"id, state, reason, detail, listed_in, stand_in, {REQUEST}, {PAGE}"
_RUN = "SELECT job, settings, origins, occasion, started_at, id, state, finished_at, pages_tried FROM runs"
_PAGE_AT = 6 + len(REQUEST.split())
_LISTED = "(SELECT value FROM json_each(?))"
_STATES = {state.value: state for state in State}


class SqliteReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unpack = zstandard.ZstdDecompressor().decompress

    def paused_hosts(self, now: float) -> dict[str, float]:
        return dict(self._database.query("SELECT host, until FROM pauses WHERE until > ?", (now,)))

    def runs(self, latest: int | None = None) -> list[Run]:
        rows = self._database.query(f"{_RUN} ORDER BY id DESC LIMIT ?", (latest or -1,))
        return [*map(_run, rows)][::-1]

    def run(self, number: int) -> Run | None:
        return next(map(_run, self._database.query(f"{_RUN} WHERE id = ?", (number,))), None)

    def pulse(self, run: int) -> Pulse:
        return msgspec.json.decode(
            next(iter(self._values("SELECT pulse FROM runs WHERE id = ?", run)), "{}"), type=Pulse
        )

    def runs_with_delays(self, due_by: float = math.inf) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_delayed WHERE state = 'delayed' AND due <= ?"
        return self._values(sql, due_by)

    def runs_with_failed_messages(self) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_failed WHERE state = 'failed' AND handler = ?"
        return self._values(sql, MESSAGE_HANDLER)

    def cookies(self, run: int) -> list[SetCookie]:
        sql = "SELECT slot, url, header FROM cookies WHERE run = ? ORDER BY rowid"
        return [SetCookie(*row) for row in self._database.query(sql, (run,))]

    def anchors(self, run: int) -> list[str]:
        return self._values("SELECT url FROM anchors WHERE run = ?", run)

    def out_of_scope(self, run: int, host: str) -> list[Request]:
        sql = f"""SELECT {REQUEST} FROM requests INDEXED BY requests_known
                  WHERE run = ?1 AND key >= ?2 || '/' AND key < ?2 || '0' AND reason = ?3 AND {_IN_PAGE_LANE}"""
        return [
            request_from(row)
            for scheme in ("http", "https")
            for row in self._database.query(sql, (run, f"{scheme}://{host}", Reason.OUT_OF_SCOPE))
        ]

    def tallies(self, run: int) -> list[Tally]:
        rows = self._database.query(
            f"""SELECT lane, state, reason, status, reuse, count(*) FROM requests INDEXED BY requests_in_order
                LEFT JOIN pages ON request = id WHERE run = ?1 AND (NOT {_IN_PAGE_LANE} OR {_IS_PAGE})
                GROUP BY 1, 2, 3, 4, 5
                UNION ALL SELECT 'new', 'skipped', 'merged', NULL, NULL, count(*) {_MERGED}""",
            (run,),
        )
        return [
            Tally(Lane(lane), State(state), reason and Reason(reason), status, reuse, count)
            for lane, state, reason, status, reuse, count in rows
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
                  WHERE run = ?1 AND id > ?2 AND {chosen} AND {kind} ORDER BY {order}"""
        yield from map(_row, self._database.query(sql, (run, after)))

    def merged(self, run: int) -> Iterator[Row]:
        for url, key in self._database.query(f"SELECT url, key {_MERGED}", (run,)):
            yield Row(0, Request(url, source=Source.LINK), State.SKIPPED, Reason.MERGED, f"the same page as {key}")

    def row(self, number: int) -> Row:
        sql = f"SELECT {_ROW} FROM requests LEFT JOIN pages ON request = id WHERE id = ?"
        return _row(next(self._database.query(sql, (number,))))

    def find(self, run: int, urls: Collection[str], lane: Lane | None = None) -> list[int]:
        own = {Lane.SITEMAP: SITEMAP_HANDLER, Lane.CHECK: CHECK_HANDLER}
        kind = f"handler = '{own[lane]}'" if lane else f"handler NOT IN {tuple(own.values())}"
        sql = f"SELECT id FROM requests INDEXED BY requests_known WHERE run = ? AND key IN {_LISTED} AND {kind}"
        return self._values(sql, run, as_json([identity(url) for url in urls]))

    def earlier(self, run: int, request: Request) -> Earlier | None:
        sql = f"""SELECT id, run, iif(listed_in, entry, NULL), {PAGE} FROM requests INDEXED BY requests_known
                  JOIN pages ON request = id WHERE key = ? AND run < ? AND handler = ? AND state = 'done'
                  AND ? IN (0, status) ORDER BY run DESC LIMIT 1"""
        which = key_of(request), run, request.handler
        row = self._database.first(sql, (*which, 0))
        if not (is_latest := row is None or row[3] == 200):
            row = self._database.first(sql, (*which, 200))
        return (
            Earlier(row[0], row[1], PageFacts(*row[3:]), row[2] and decode_entry(row[2]).lastmod, is_latest)
            if row
            else None
        )

    def first_row(self, run: int) -> int:
        return self._values("SELECT min(id) FROM requests WHERE run = ?", run)[0] or 0

    def rows_from(self, run: int, sources: Collection[Source]) -> list[int]:
        sql = f"""SELECT id FROM requests INDEXED BY requests_in_order WHERE run = ?1 AND {_IN_PAGE_LANE}
                  AND source IN (SELECT value FROM json_each(?2))"""
        return self._values(sql, run, as_json(list(sources)))

    def links(self, rows: Collection[int]) -> Iterator[tuple[int, list[str] | None]]:
        sql = """SELECT value, links FROM json_each(?) CROSS JOIN requests ON requests.id = value
                 JOIN pages ON request = coalesce(stand_in, value) JOIN contents ON contents.id = content"""
        for number, packed in self._database.query(sql, (as_json(rows),)):
            yield number, None if (text := self._unpack(packed)) == UNREAD else text.decode().split()

    def locations(self, rows: Collection[int]) -> list[tuple[int, str]]:
        sql = f"SELECT request, location FROM pages WHERE request IN {_LISTED} AND location IS NOT NULL"
        return list(self._database.query(sql, (as_json(rows),)))

    def body(self, content: int) -> bytes:
        return self._unpack(self._values("SELECT body FROM contents WHERE id = ?", content)[0])

    def attempts(self, row: int) -> list[Attempt]:
        sql = """SELECT at, status, error FROM attempts WHERE request = ?1
                 UNION ALL SELECT fetched_at, iif(reuse = 'not-modified', 304, status), detail
                 FROM pages JOIN requests ON id = request
                 WHERE id = ?1 AND state = 'done' AND location IS NULL AND reuse IS NOT 'same-date' ORDER BY 1"""
        return [Attempt(*each) for each in self._database.query(sql, (row,))]

    def robots(self, run: int, origin: str) -> bytes | None:
        bodies = self._values("SELECT body FROM robots WHERE run = ? AND origin = ?", run, origin)
        return self._unpack(bodies[0]) if bodies else None

    def items(self, run: int | None, dataset: str) -> Iterator[str]:
        sql = "SELECT json FROM items WHERE dataset = ? AND run BETWEEN ? AND ? ORDER BY run, request, id"
        return (json for (json,) in self._database.query(sql, (dataset, run or 0, run or 1 << 62)))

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
        return int(self._values(sql, dataset, run or 0, run or 1 << 62)[0])

    def notes(self, run: int) -> list[Note]:
        sql = "SELECT DISTINCT url, line, message, kind FROM notes WHERE run = ?"
        return [Note(url, line, text, NoteKind(kind)) for url, line, text, kind in self._database.query(sql, (run,))]

    def _values(self, sql: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._database.query(sql, parameters)]


def _run(columns: Sequence[Any]) -> Run:
    job, settings, origins, occasion = map(msgspec.json.decode, columns[:4])
    values = job, settings, origins, *columns[4:], occasion
    return msgspec.convert(dict(zip(Run.__struct_fields__, values, strict=True)), Run)


def _row(columns: Sequence[Any]) -> Row:
    number, state, reason, detail, listed_in, stand_in = columns[:6]
    page = PageFacts(*columns[_PAGE_AT:]) if columns[_PAGE_AT] else None
    request = request_from(columns[6:_PAGE_AT])
    return Row(number, request, _STATES[state], reason and Reason(reason), detail, page, listed_in, stand_in)
