"""Reading and changing the rows that a redirect leads to, inside the transaction that commits the redirect."""

from collections.abc import Callable, Sequence

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import PAGE_QUEUES, Request, key_of
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.store.sql.columns import sending_of
from sitecomb.store.sql.database import Database, column, first
from sitecomb.store.sql.queue import THE_REQUEST, update_counts

_TEMPORARY = f"status IN {TEMPORARY_REDIRECTS}"


class RedirectRows:
    """The rows of one run. A request and a URL name one row: that request, as it would be made to that URL.

    The methods that queue rows again return how many they queued.
    """

    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def location(self, request: Request, url: str) -> str | None:
        """Where the request was redirected to, if it is done."""
        sql = f"SELECT location FROM requests JOIN pages ON request = id WHERE {THE_REQUEST} AND state = 'done'"
        location: str | None = first(self._db, sql, *self._which(request, url))
        return location

    def is_cookie_check(self, request: Request, url: str) -> bool:
        """Whether `mark_cookie_check` has marked the row."""
        sql = f"SELECT 1 FROM requests WHERE {THE_REQUEST} AND is_cookie_check"
        return bool(self._db.query(sql, *self._which(request, url)))

    def mark_cookie_check(self, request: Request, url: str) -> list[str]:
        """Mark the row as a cookie check. Returns its stored URL in a list, or nothing if it was marked already."""
        sql = f"UPDATE requests SET is_cookie_check = TRUE WHERE {THE_REQUEST} AND NOT is_cookie_check RETURNING url"
        return column(self._db, sql, *self._which(request, url))

    def reopen(self, request: Request, chain: Sequence[str]) -> int:
        """Queue a request that was done, with another chain of redirects."""
        sending = sending_of(request) if request.body else None  # the stored body may have had its password erased
        change = f"""state = 'queued', url = ?, redirects = ?, sending = coalesce(?, sending)
                     WHERE {THE_REQUEST} AND state = 'done' AND reason IS NULL"""
        return self._undo(change, request.url, " ".join(chain), sending, *self._which(request, request.url))

    def delay_if_redirected(self, request: Request, url: str, chain: Sequence[str], due: float) -> int:
        """Have the request made again at `due`, if it got a temporary redirect and is not a cookie check."""
        change = f"""state = 'delayed', due = ?, redirects = ? WHERE {THE_REQUEST} AND NOT is_cookie_check
                     AND EXISTS (SELECT 1 FROM pages WHERE request = id AND {_TEMPORARY})"""
        return self._undo(change, due + self._db.skew, " ".join(chain), *self._which(request, url))

    def reopen_redirected_to(self, url: str) -> int:
        """Queue each request that got a temporary redirect to this URL, except for cookie checks."""
        # `run + 0` keeps the planner from scanning the whole run.
        change = f"""state = 'queued' WHERE run + 0 = ? AND state = 'done' AND NOT is_cookie_check AND id IN (
                         SELECT request FROM pages
                         WHERE short(location) = short(?) AND location IS NOT NULL AND {_TEMPORARY}
                     )"""
        return self._undo(change, self._run, url)

    def _which(self, request: Request, url: str) -> tuple[int, str, str]:
        """The parameters of `THE_REQUEST`."""
        return self._run, key_of(request, url), request.handler

    def _undo(self, change: str, *parameters: object) -> int:
        """Change requests that were done, and take their pages out of the run's count."""
        queue_types = column(self._db, f"UPDATE requests SET attempts = 0, {change} RETURNING lane", *parameters)
        pages = sum(1 for each in queue_types if each in PAGE_QUEUES)
        update_counts(self._db, self._run, done=-pages)
        return len(queue_types)


# The rules get a commit's outcomes that involve redirects. They may queue rows again, and return how many.
RedirectRules = Callable[[RedirectRows, Sequence[Outcome]], int]
