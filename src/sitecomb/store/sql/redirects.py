"""Reading and changing the rows that a redirect leads to, inside the transaction that commits it."""

from collections.abc import Callable, Iterable, Sequence

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import PAGE_QUEUES, NewRequest, Request, key_of
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.store.sql.columns import sending_of
from sitecomb.store.sql.database import Database, column, count

_THE_ROW = "run = ? AND short(key) = short(?) AND handler = ?"
_TEMPORARY = f"status IN {TEMPORARY_REDIRECTS}"


def take_turn(db: Database) -> None:
    """The rules for redirects read what other redirects have done, so transactions that hold any go one at a time."""
    db.take_turn("redirects")


def move_ahead(db: Database, run: int, targets: Iterable[NewRequest]) -> None:
    """A target that was queued already takes the redirect's chain, and its place in the queue."""
    # The state is disguised, or PostgreSQL may search the whole queue for the key.
    sql = f"""UPDATE requests SET lane = ?, redirects = ?, depth = CASE WHEN depth < ? THEN depth ELSE ? END
              WHERE {_THE_ROW} AND state || '' = 'queued' AND lane = 'new'"""
    for target in targets:
        request = target.request
        chain = " ".join(request.redirects)
        db.execute(sql, target.queue_type, chain, request.depth, request.depth, run, key_of(request), request.handler)


class RedirectRows:
    """The rows of one run. Each is named by a request and a URL: it is that request, as made to that URL.

    The methods that queue rows again return how many.
    """

    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def location(self, request: Request, url: str) -> str | None:
        """Where it has redirected to."""
        sql = f"SELECT location FROM requests JOIN pages ON request = id WHERE {_THE_ROW} AND state = 'done'"
        return next(iter(column(self._db, sql, *self._which(request, url))), None)

    def is_cookie_check(self, request: Request, url: str) -> bool:
        """Whether `mark_cookie_check` has been called for it."""
        sql = f"SELECT 1 FROM requests WHERE {_THE_ROW} AND is_cookie_check"
        return bool(self._db.query(sql, *self._which(request, url)))

    def mark_cookie_check(self, request: Request, url: str) -> list[str]:
        """Returns its stored URL, unless it was marked already."""
        sql = f"UPDATE requests SET is_cookie_check = TRUE WHERE {_THE_ROW} AND NOT is_cookie_check RETURNING url"
        return column(self._db, sql, *self._which(request, url))

    def reopen(self, request: Request, chain: Sequence[str]) -> int:
        """Queue a request that was done, with another chain of redirects."""
        sending = sending_of(request) if request.body else None  # the row's own may have had its password erased
        change = f"""state = 'queued', url = ?, redirects = ?, sending = coalesce(?, sending)
                     WHERE {_THE_ROW} AND state = 'done' AND reason IS NULL"""
        return self._undo(change, request.url, " ".join(chain), sending, *self._which(request, request.url))

    def delay_if_redirected(self, request: Request, url: str, chain: Sequence[str], due: float) -> int:
        """Have it made again at that time, if it got a temporary redirect and is no cookie check itself."""
        change = f"""state = 'delayed', due = ?, redirects = ? WHERE {_THE_ROW} AND NOT is_cookie_check
                     AND EXISTS (SELECT 1 FROM pages WHERE request = id AND {_TEMPORARY})"""
        return self._undo(change, due + self._db.skew, " ".join(chain), *self._which(request, url))

    def reopen_redirected_to(self, url: str) -> int:
        """Queue each request that got a temporary redirect to this URL, but for cookie checks."""
        change = f"""state = 'queued' WHERE run + 0 = ? AND state = 'done' AND NOT is_cookie_check AND id IN (
                         SELECT request FROM pages
                         WHERE short(location) = short(?) AND location IS NOT NULL AND {_TEMPORARY}
                     )"""
        return self._undo(change, self._run, url)

    def _which(self, request: Request, url: str) -> tuple[int, str, str]:
        return self._run, key_of(request, url), request.handler

    def _undo(self, change: str, *parameters: object) -> int:
        queue_types = column(self._db, f"UPDATE requests SET attempts = 0, {change} RETURNING lane", *parameters)
        count(self._db, self._run, done=-sum(each in PAGE_QUEUES for each in queue_types))
        return len(queue_types)


# Given the outcomes of a commit that involve redirects, it may queue rows again. It returns how many.
RedirectRules = Callable[[RedirectRows, Sequence[Outcome]], int]
