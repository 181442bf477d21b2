"""What the judging of changes reads and writes: samples of a run's pages, and the dates of those that seem changed."""

import heapq
from array import array
from collections.abc import Iterable, Mapping, Sequence
from zlib import crc32

from msgspec import Struct

from sitecomb.model.response import PageRecord
from sitecomb.store.sql.columns import IN_RUN
from sitecomb.store.sql.database import Database, column

_DONE = f"""
    requests INDEXED BY requests_in_order JOIN pages ON request = id
    WHERE {IN_RUN} AND lane IN ('new', 'begun') AND state = 'done'
"""
_IS_HTML = "coalesce(content_type, 'text/html') IN ('text/html', 'application/xhtml+xml')"
_SEEMS_CHANGED = "status = 200 AND reuse IS NULL AND since = fetched_at"


class Sample(Struct):
    """Some of a run's pages, and how many there were to choose from."""

    ids: list[int]
    total: int


class PageHistory:
    """A sample is chosen by a hash of the URL. So it is much the same in every run, whatever the order of the crawl."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def sample(self, run: int, count: int, largest: int, only_indexable: bool) -> Sample:
        """Some of the run's HTML pages of at most `largest` bytes."""
        indexable = "AND NOT noindex AND coalesce(canonical, url) = url" if only_indexable else ""
        sql = f"""SELECT id, url FROM {_DONE} AND status = 200 AND {_IS_HTML} AND content IS NOT NULL
                  AND refresh IS NULL AND size BETWEEN 1 AND ?2 {indexable}"""
        return _sample(self._db.stream(sql, run, largest), count)

    def seeming_changed(self, run: int) -> Sequence[int]:
        """The ids of the pages that the run has given a new date."""
        rows = self._db.stream(f"SELECT id FROM {_DONE} AND {_SEEMS_CHANGED} ORDER BY id", run)
        return array("q", (row_id for (row_id,) in rows))

    def sample_seeming_changed(self, run: int, count: int) -> list[int]:
        """Some of `seeming_changed`, with the `noindex` pages only if there are no others."""
        sql = f"SELECT id, url FROM {_DONE} AND {_SEEMS_CHANGED}"
        indexable = _sample(self._db.stream(f"{sql} AND NOT noindex", run), count)
        return indexable.ids or _sample(self._db.stream(sql, run), count).ids

    def count_files(self, run: int) -> int:
        """How many of the run's answers are files that have an ETag."""
        sql = f"""SELECT count(*) FROM {_DONE} AND status = 200 AND NOT {_IS_HTML}
                  AND replace(headers, '["etag",', '') != headers"""
        return int(column(self._db, sql, run)[0])

    def sample_redirected_anew(self, run: int, count: int) -> list[int]:
        """Some temporary redirects that led elsewhere when they were last requested."""
        sql = f"""SELECT id, url FROM {_DONE} AND status IN (302, 303, 307) AND location != (
                      SELECT answer.location FROM requests AS earlier INDEXED BY requests_known
                      JOIN pages AS answer ON answer.request = earlier.id
                      WHERE short(earlier.key) = short(requests.key) AND earlier.run < ?1
                      AND earlier.handler = requests.handler ORDER BY earlier.run DESC LIMIT 1
                  )"""
        return _sample(self._db.stream(sql, run), count).ids

    def keep_dates(self, records: Mapping[int, PageRecord]) -> None:
        """Store the `since` and `lastmod` of each record, by its request's id."""
        rows = [(record.since, record.lastmod, row_id) for row_id, record in records.items()]
        with self._db.transaction():
            self._db.execute_many("UPDATE pages SET since = ?, lastmod = ? WHERE request = ?", rows)


def _sample(rows: Iterable[tuple[int, str]], count: int) -> Sample:
    kept: list[tuple[int, str, int]] = []
    total = 0
    for row_id, url in rows:
        total += 1
        heapq.heappush(kept, (crc32(url.encode(errors="replace")), url, row_id))
        if len(kept) > count:
            heapq.heappop(kept)
    return Sample([row_id for _, _, row_id in sorted(kept, reverse=True)], total)
