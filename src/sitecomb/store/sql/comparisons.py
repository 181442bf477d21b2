"""Queries that set pages side by side: those of one run, or those of two runs."""

from collections.abc import Iterator

from sitecomb.store.sql.columns import IN_RUN
from sitecomb.store.sql.database import Database, column, first

_LARGEST_MESSAGE = 4 * 2**20  # no "not found" page is larger, and a larger page is costly to parse

# The pages of run ?1 that answered with success.
_ANSWERED = f"""
    requests AS old INDEXED BY requests_in_order JOIN pages ON request = id
    WHERE {IN_RUN} AND lane IN ('new', 'begun') AND state = 'done' AND status BETWEEN 200 AND 299
"""
# The same request as `old`, if it answered with success in run ?2.
_ANSWERED_LATER = """
    SELECT 1 FROM requests AS new INDEXED BY requests_known JOIN pages AS answer ON answer.request = new.id
    WHERE short(new.key) = short(old.key) AND new.run = ?2 AND new.handler = old.handler
    AND new.state = 'done' AND answer.status BETWEEN 200 AND 299
"""


class Comparisons:
    """Finds the few pages that are worth a closer look, without reading any page."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def smallest_pages(self, run: int, of_host: int, of_title: int, least: int) -> Iterator[tuple[str, int, str, str]]:
        """The host, id, URL and title of the smallest pages of each host, and of each title that `least` pages share.

        They come by host, and then by size. A page of over `_LARGEST_MESSAGE` bytes is left out.
        """
        sql = f"""SELECT host, id, url, coalesce(title, '') FROM (
                      SELECT host, id, url, title, size, count(*) OVER alike AS sharers,
                          row_number() OVER (alike ORDER BY size, id) AS place_in_title,
                          row_number() OVER (PARTITION BY host ORDER BY size, id) AS place_in_host
                      FROM {_ANSWERED} AND content IS NOT NULL AND size <= {_LARGEST_MESSAGE}
                      WINDOW alike AS (PARTITION BY host, title)
                  ) AS ranked WHERE place_in_host <= ?2 OR (place_in_title <= ?3 AND sharers >= ?4)
                  ORDER BY host, size, id"""
        return self._db.stream(sql, run, of_host, of_title, least)

    def unanswered_since(self, earlier: int, later: int) -> list[int]:
        """The ids of the pages that answered with success in one run, and not in another."""
        sql = f"SELECT id FROM {_ANSWERED} AND NOT EXISTS ({_ANSWERED_LATER}) ORDER BY id"
        return column(self._db, sql, earlier, later)

    def commonest_title(self, run: int) -> tuple[str, int]:
        """The title that most of a run's pages have, and how many have it. No title counts as an empty one."""
        sql = f"SELECT coalesce(title, ''), count(*) FROM {_ANSWERED} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
        title, count = next(iter(self._db.query(sql, run)), ("", 0))
        return title, count

    def retitled(self, earlier: int, later: int, title: str) -> list[int]:
        """The ids of one run's pages that had another title, and answered with this one in the later run."""
        sql = f"""SELECT id FROM {_ANSWERED} AND coalesce(title, '') != ?3
                  AND EXISTS ({_ANSWERED_LATER} AND coalesce(answer.title, '') = ?3) ORDER BY id"""
        return column(self._db, sql, earlier, later, title)

    def same_request(self, row: int, run: int) -> int | None:
        """The id that a request has in another run, if that run has met it."""
        sql = """SELECT new.id FROM requests AS old, requests AS new INDEXED BY requests_known
                 WHERE old.id = ? AND short(new.key) = short(old.key) AND new.run = ? AND new.handler = old.handler"""
        found: int | None = first(self._db, sql, row, run)
        return found

    def count_answered(self, run: int) -> int:
        """How many of a run's pages answered with success."""
        return int(first(self._db, f"SELECT count(*) FROM {_ANSWERED}", run))

    def has_answered(self, run: int) -> bool:
        """Whether any of a run's pages answered with success."""
        return bool(self._db.query(f"SELECT 1 FROM {_ANSWERED} LIMIT 1", run))
