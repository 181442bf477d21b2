"""Reading a run's requests, with their answers."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import zstandard

from sitecomb.model.errors import StoreDamagedError
from sitecomb.model.outcome import Attempt
from sitecomb.model.reasons import Reason
from sitecomb.model.request import (
    CHECK_HANDLER,
    SITEMAP_HANDLER,
    EarlierPage,
    QueueType,
    Request,
    Source,
    State,
    key_of,
)
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.store.sql.columns import IN_RUN, MET_LATER, PAGE, REQUEST, UNREAD, decode_entry, request_from
from sitecomb.store.sql.database import Database, column, first
from sitecomb.store.values import Row, Tally

_IN_PAGE_QUEUE = "lane IN ('new', 'begun')"
# A URL that was fetched as a page, and later turned out to be a sitemap, does not count as a page.
_IS_PAGE = f"""
    {_IN_PAGE_QUEUE} AND (state != 'done' OR key NOT IN (
        SELECT key FROM requests INDEXED BY requests_files LEFT JOIN pages ON request = id
        WHERE run = ?1 AND lane = 'sitemap' AND state = 'done' AND location IS NULL
    ))
"""
_MERGED = """
    FROM spellings WHERE run = ?1 AND NOT EXISTS (
        SELECT 1 FROM requests WHERE run = ?1 AND short(key) = short(spellings.key) AND url = spellings.url
    )
"""
# `stand_in` holds `Row.stale_fallback`.
_ROW = f"id, state, reason, detail, listed_in, stand_in, {REQUEST}, {PAGE}"
_REQUEST_AT = 6
_PAGE_AT = _REQUEST_AT + len(REQUEST.split())
_OWN_HANDLERS = {QueueType.SITEMAP: SITEMAP_HANDLER, QueueType.CHECK: CHECK_HANDLER}
_ANY_STATUS = 0
_STATES = {state.value: state for state in State}


class StoredPages:
    """The requests of a project's runs, with their answers, links and bodies."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._decompress = zstandard.ZstdDecompressor().decompress
        self.damaged: set[int] = set()  # the contents whose bodies have been found unreadable

    def rows(
        self,
        run: int,
        states: Collection[State] = tuple(State),
        queue_type: QueueType | None = None,
        by_url: bool = False,
        after: int = 0,
    ) -> Iterator[Row]:
        """A run's pages, or its requests of another queue type, from the id after `after`.

        They come in the order that they were found, or with `by_url` in the order of their keys.
        """
        # The states and the queue type are literals, or the planner could not use a partial index.
        in_state = f"state = '{next(iter(states))}'" if len(states) == 1 else f"state IN {tuple(map(str, states))}"
        in_queue = f"lane = '{queue_type}'" if queue_type else _IS_PAGE
        order = "key, id" if by_url else "id"
        sql = f"""SELECT {_ROW} FROM requests INDEXED BY {_index_for(states, queue_type)}
                  LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND id > ?2 AND {in_state} AND {in_queue} ORDER BY {order}"""
        yield from map(_row, self._db.stream(sql, run, after))

    def row(self, number: int) -> Row:
        """The request with this id."""
        sql = f"SELECT {_ROW} FROM requests LEFT JOIN pages ON request = id WHERE id = ?"
        return _row(self._db.query(sql, number)[0])

    def has_page(self, run: int, takes_errors: bool) -> bool:
        """Whether a run has got a page, or has skipped one as fresh. With `takes_errors`, a 404 or a 500 counts too."""
        is_good = "coalesce(status, 0) NOT BETWEEN 300 AND 399" if takes_errors else "status BETWEEN 200 AND 299"
        sql = f"""SELECT id FROM requests INDEXED BY requests_in_order LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND (state = 'done' AND {is_good} OR reason = '{Reason.FRESH}') AND {_IS_PAGE}
                  ORDER BY id LIMIT 1"""
        return first(self._db, sql, run) is not None

    def failures(self, run: int, count: int, unmended: bool = False) -> list[Row]:
        """Up to `count` pages and calls that have failed, and then those that wait for a spider's next run.

        `unmended` leaves out those that a later run has had again. Calls come before pages.
        """
        failed = f"requests_failed WHERE run = ?1 AND state = 'failed' AND NOT {MET_LATER if unmended else 'FALSE'}"
        waiting = """requests_delayed WHERE run = ?1 AND state = 'delayed' AND reason IS NOT NULL
                     AND EXISTS (SELECT 1 FROM runs WHERE runs.id = ?1 AND finished_at IS NOT NULL)"""
        found: list[int] = []
        for which in (failed, waiting):
            for queue in ("lane = 'call'", _IN_PAGE_QUEUE):
                sql = f"SELECT id FROM requests INDEXED BY {which} AND {queue} ORDER BY id LIMIT ?2"
                found += column(self._db, sql, run, count - len(found))
        return [self.row(number) for number in found]

    def find(self, run: int, urls: Collection[str], queue_type: QueueType | None = None) -> list[int]:
        """The ids of the pages, or the sitemap files or checks, with these URLs in any spelling."""
        if queue_type:
            kind = f"handler = '{_OWN_HANDLERS[queue_type]}'"
        else:
            kind = f"handler NOT IN {tuple(_OWN_HANDLERS.values())}"
        sql = f"""SELECT id FROM requests INDEXED BY requests_known
                  WHERE run = ? AND short(key) = ANY(shorts(?)) AND {kind} ORDER BY key, handler"""
        return column(self._db, sql, run, [identity(url) for url in urls])

    def earlier(self, run: int, request: Request) -> EarlierPage | None:
        """The last 200 that a run before this one got for the request."""
        sql = f"""SELECT id, run, CASE WHEN listed_in > 0 THEN entry END, {PAGE}
                  FROM requests INDEXED BY requests_known JOIN pages ON request = id
                  WHERE short(key) = short(?) AND run < ? AND handler = ? AND state = 'done'
                  AND ? IN (0, status) ORDER BY run DESC LIMIT 1"""
        which = (key_of(request), run, request.handler)
        rows = self._db.query(sql, *which, _ANY_STATUS)
        if not rows:
            return None

        is_latest = rows[0][3] == 200  # the status is the first of the page's columns
        if not is_latest:
            rows = self._db.query(sql, *which, 200)
        if not rows:
            return None

        request_id, earlier_run, entry, *page = rows[0]
        listed_date = decode_entry(entry).lastmod if entry else None
        return EarlierPage(request_id, earlier_run, PageRecord(*page), listed_date, is_latest)

    def answered(self, run: int, folder: str, count: int, newest_first: bool = True) -> list[str]:
        """The URLs of some pages beneath a folder that have answered a plain GET with 200."""
        sql = f"""SELECT url FROM requests INDEXED BY requests_in_order JOIN pages ON request = id
                  WHERE {IN_RUN} AND state = 'done' AND {_IN_PAGE_QUEUE} AND sending IS NULL AND status = 200
                  AND content IS NOT NULL AND substr(url, 1, length(?2)) = ?2
                  ORDER BY id {"DESC" if newest_first else "ASC"} LIMIT ?3"""
        return column(self._db, sql, run, folder, count)

    def find_sent(self, run: int, url: str) -> list[int]:
        """The ids of the requests for a URL that have a method, headers or a file's name of their own."""
        # Such a key is the URL, a space and more, and "!" follows the space. `run + 0` keeps the search on the key.
        sql = """SELECT id FROM requests INDEXED BY requests_known
                 WHERE run + 0 = ? AND short(key) > ? AND short(key) < ? ORDER BY id"""
        return column(self._db, sql, run, f"{identity(url)} ", f"{identity(url)}!")

    def first_row(self, run: int) -> int:
        """The lowest id of a request in the run, or 0."""
        return first(self._db, f"SELECT min(id) FROM requests INDEXED BY requests_in_order WHERE {IN_RUN}", run) or 0

    def rows_from(self, run: int, sources: Collection[Source]) -> list[int]:
        """The ids of the pages that were asked for in one of these ways."""
        sql = f"""SELECT id FROM requests INDEXED BY requests_in_order WHERE {IN_RUN} AND {_IN_PAGE_QUEUE}
                  AND source = ANY(?2) ORDER BY id"""
        return column(self._db, sql, run, list(sources))

    def out_of_scope(self, run: int, host: str) -> list[Request]:
        """The pages of a host that were skipped as outside the scope."""
        # "0" follows "/", so the range holds the host's keys. `run + 0` keeps the search on the key.
        sql = f"""SELECT {REQUEST} FROM requests INDEXED BY requests_known
                  WHERE run + 0 = ? AND short(key) >= ? AND short(key) < ? AND reason = ? AND {_IN_PAGE_QUEUE}"""
        return [
            request_from(row)
            for scheme in ("http", "https")
            for row in self._db.query(sql, run, f"{scheme}://{host}/", f"{scheme}://{host}0", Reason.OUT_OF_SCOPE)
        ]

    def merged(self, run: int) -> Iterator[Row]:
        """The URLs that the run met and that are only other spellings of a request's URL."""
        for url, key in self._db.stream(f"SELECT url, key {_MERGED} ORDER BY url", run):
            yield Row(0, Request(url, source=Source.LINK), State.SKIPPED, Reason.MERGED, f"the same page as {key}")

    def bad_hrefs(self, run: int) -> Iterator[Row]:
        """The hrefs that could not be resolved, each with one page that holds it."""
        sql = """SELECT url, bad_hrefs FROM pages INDEXED BY pages_with_bad_hrefs CROSS JOIN requests
                 WHERE id = request AND run + 0 = ? AND bad_hrefs IS NOT NULL ORDER BY request"""
        seen: set[int] = set()
        for url, hrefs in self._db.stream(sql, run):
            for href in hrefs.split("\n"):
                if hash(href) not in seen:
                    seen.add(hash(href))
                    detail = f"it is not a valid URL: linked from {url}"
                    yield Row(0, Request(href, source=Source.LINK), State.SKIPPED, Reason.BAD_URL, detail)

    def tallies(self, run: int) -> list[Tally]:
        """The run's requests, counted by how they ended."""
        rows = self._db.query(
            f"""SELECT lane, state, reason, status, reuse, rendered, file IS NOT NULL, count(*)
                FROM requests INDEXED BY requests_in_order
                LEFT JOIN pages ON request = id WHERE {IN_RUN} AND (NOT {_IN_PAGE_QUEUE} OR {_IS_PAGE})
                GROUP BY 1, 2, 3, 4, 5, 6, 7
                UNION ALL SELECT 'new', 'skipped', 'merged', NULL, NULL, NULL, NULL, count(*) {_MERGED}""",
            run,
        )
        rows.append(("new", "skipped", Reason.BAD_URL, None, None, None, None, sum(1 for _ in self.bad_hrefs(run))))
        return [_tally(row) for row in rows if row[-1]]

    def timings(self, run: int) -> list[tuple[bool, int | None, int]]:
        """The pages that were tried, counted by whether they are errors and by how many milliseconds they took."""
        sql = f"""SELECT state = 'failed' OR coalesce(status, 0) >= 400,
                         CASE WHEN coalesce(reuse, '') != 'same-date' THEN CAST(round(elapsed * 1000) AS INTEGER) END,
                         count(*)
                  FROM requests INDEXED BY requests_in_order LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND state IN ('done', 'failed') AND {_IS_PAGE} GROUP BY 1, 2"""
        return self._db.query(sql, run)

    def links(self, rows: Collection[int]) -> Iterator[tuple[int, list[str] | None]]:
        """The id and the links of each of these pages that has a body, or whose stale fallback has one.

        The links are None if the crawl did not read them, or if they are damaged.
        """
        sql = """SELECT requests.id, links FROM requests JOIN pages ON request = coalesce(stand_in, requests.id)
                 JOIN contents ON contents.id = content WHERE requests.id = ANY(?)"""
        for number, packed in self._db.stream(sql, list(rows)):
            text = self._unpack(packed)
            yield number, (None if text is None or text == UNREAD else text.decode(errors="replace").split())

    def locations(self, rows: Collection[int]) -> list[tuple[int, str]]:
        """The id and the target of each of these pages that redirects."""
        sql = "SELECT request, location FROM pages WHERE request = ANY(?) AND location IS NOT NULL"
        return self._db.query(sql, list(rows))

    def body(self, content: int) -> bytes | None:
        """The body that a `PageRecord.content` names, or None if it is damaged."""
        body = None
        with suppress(StoreDamagedError):
            body = self._unpack(first(self._db, "SELECT body FROM contents WHERE id = ?", content))
        if body is None:
            self.damaged.add(content)
        return body

    def attempts(self, row: int) -> list[Attempt]:
        """Each try at a request, oldest first."""
        # A final answer has no row in `attempts`, so it is read from `pages`.
        sql = """SELECT at, status, error FROM attempts WHERE request = ?1
                 UNION ALL SELECT fetched_at, CASE WHEN reuse = 'not-modified' THEN 304 ELSE status END, detail
                 FROM pages JOIN requests ON id = request
                 WHERE id = ?1 AND state = 'done' AND location IS NULL AND coalesce(reuse, '') != 'same-date'
                 ORDER BY 1"""
        return [Attempt(*each) for each in self._db.query(sql, row)]

    def _unpack(self, packed: Any) -> bytes | None:
        try:
            return self._decompress(packed)
        except (zstandard.ZstdError, TypeError, MemoryError, OverflowError):  # damage may claim any type or size
            return None


def _index_for(states: Collection[State], queue_type: QueueType | None) -> str:
    """The smallest index that holds all such rows."""
    if queue_type is QueueType.SITEMAP:
        return "requests_files"
    if list(states) == [State.FAILED]:
        return "requests_failed"
    return "requests_in_order"


def _row(columns: Sequence[Any]) -> Row:
    number, state, reason, detail, listed_in, stale_fallback = columns[:_REQUEST_AT]
    request = request_from(columns[_REQUEST_AT:_PAGE_AT])
    page = PageRecord(*columns[_PAGE_AT:]) if columns[_PAGE_AT] else None
    return Row(number, request, _STATES[state], reason and Reason(reason), detail, page, listed_in, stale_fallback)


def _tally(columns: Sequence[Any]) -> Tally:
    queue_type, state, reason, status, reuse, rendered, saved, count = columns
    reason = reason and Reason(reason)
    return Tally(QueueType(queue_type), State(state), reason, status, reuse, bool(rendered), bool(saved), count)
