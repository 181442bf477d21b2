"""How items have fared from run to run, and what became of the requests that gave them."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from sitecomb.model.reasons import Reason
from sitecomb.model.request import AGAIN, State, first_key
from sitecomb.store.sql.columns import IN_RUN
from sitecomb.store.sql.database import Database, column, first

_OF_THE_KEY = "dataset = ?1 AND key IS NOT NULL AND short(key) = short(latest.key) AND NOT (run = ANY(?4))"
_SAME_REQUEST = "SELECT 1 FROM requests AS other INDEXED BY requests_known WHERE short(other.key) = short(this.key)"


class Version(Struct, gc=False):
    """An item as one run saved it."""

    run: int
    request: int
    json: str


class Source(Struct, gc=False):
    """A request, as every run knows it."""

    handler: str
    key: str  # without the mark of `again`
    depth: int
    was_redirected: bool


class Ending(Struct, gc=False):
    """How a request ended in one run."""

    state: State
    status: int | None

    @property
    def is_gone(self) -> bool:
        """Whether the server says that there is no such page."""
        return self.status in (404, 410)

    @property
    def is_conclusive(self) -> bool:
        """Whether the run has learnt what is at the address, be it a page, a redirect or nothing."""
        return self.is_gone or (self.state is State.DONE and (self.status or 0) < 400)


class ItemHistory:
    """Reads the versions of keyed items, and the evidence on those that a run lacks."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def versions(
        self, dataset: str, old: int, new: int, ignored: Collection[int]
    ) -> Iterator[tuple[str, Version | None, Version]]:
        """Each key, with its latest version up to the run `old` and up to the run `new`. `ignored` runs do not count.

        A key that both runs saved alike is left out.
        """
        # Only a later or an ignored run can have superseded a version that is wanted. This saves a search for each.
        needs_superseded = bool(ignored or first(self._db, "SELECT 1 FROM runs WHERE id > ? LIMIT 1", new))
        sql = f"""SELECT latest.key, was.run, was.request, was.json, latest.run, latest.request, latest.json
                  FROM items AS latest LEFT JOIN items AS was
                      ON was.dataset = ?1 AND was.key IS NOT NULL AND short(was.key) = short(latest.key)
                      AND was.run = (SELECT max(run) FROM items WHERE {_OF_THE_KEY} AND run <= ?2)
                  WHERE latest.dataset = ?1 AND latest.key IS NOT NULL AND (?5 OR NOT latest.is_superseded)
                  AND latest.run = (SELECT max(run) FROM items WHERE {_OF_THE_KEY} AND run <= ?3)
                  AND (was.run IS NULL OR was.run != ?2 OR latest.run != ?3 OR was.json != latest.json)"""
        for key, *columns in self._db.stream(sql, dataset, old, new, list(ignored), needs_superseded):
            was = Version(*columns[:3]) if columns[0] else None
            yield key, was, Version(*columns[3:])

    def has_keys(self, dataset: str) -> bool:
        """Whether any item of a dataset has a key."""
        return bool(first(self._db, "SELECT 1 FROM items WHERE dataset = ? AND key IS NOT NULL LIMIT 1", dataset))

    def has_items(self, run: int, dataset: str) -> bool:
        """Whether a run saved anything in a dataset."""
        return bool(first(self._db, "SELECT 1 FROM items WHERE dataset = ? AND run = ? LIMIT 1", dataset, run))

    def has_items_of_handlers(self, run: int, dataset: str) -> bool:
        """Whether a run saved anything in a dataset, other than in `on_error`."""
        sql = """SELECT 1 FROM items JOIN requests ON requests.id = request
                 WHERE dataset = ? AND items.run = ? AND state != 'failed' LIMIT 1"""
        return bool(first(self._db, sql, dataset, run))

    def source(self, request: int) -> Source | None:
        """The request that has this id. None if its run has been dropped."""
        sql = "SELECT handler, key, depth, redirects IS NOT NULL FROM requests WHERE id = ?"
        for handler, key, depth, was_redirected in self._db.query(sql, request):
            return Source(handler, first_key(key), depth, bool(was_redirected))
        return None

    def first_ending(self, run: int, handler: str, key: str) -> Ending | None:
        """How a request ended in a run, before any repeat. None if the run has not met it."""
        sql = """SELECT state, status FROM requests INDEXED BY requests_known LEFT JOIN pages ON request = id
                 WHERE short(key) = short(?2) AND run = ?1 AND handler = ?3"""
        for state, status in self._db.query(sql, run, key, handler):
            return Ending(State(state), status)
        return None

    def endings_of_repeats(self, run: int) -> dict[tuple[str, str], Ending]:
        """How each request that a run made with `again=True` ended the last time, by its handler and key."""
        sql = f"""SELECT handler, key, state, status FROM requests INDEXED BY requests_in_order
                  LEFT JOIN pages ON request = id WHERE {IN_RUN} AND key LIKE ?2 ORDER BY id"""
        rows = self._db.stream(sql, run, f"%{AGAIN}%")
        return {(handler, first_key(key)): Ending(State(state), status) for handler, key, state, status in rows}

    def obstacles(self, run: int, unknown_to: int | None = None) -> Iterator[Source]:
        """The requests that kept a run from a page, and so from all that the page leads to.

        A page that is gone is no obstacle. Nor is a skipped URL that no run has ever fetched, such as an outside link.
        With `unknown_to`, the requests that this other run had are left out.
        """
        sql = f"""SELECT handler, key, CASE WHEN lane = 'call' THEN -1 ELSE depth END, redirects IS NOT NULL
                  FROM requests AS this INDEXED BY requests_in_order LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND coalesce(status, 0) NOT IN (404, 410) AND (state != 'done' OR status >= 400)
                  AND (state != 'skipped' OR reason IN (?2, ?3)
                      OR EXISTS ({_SAME_REQUEST} AND other.run < ?1 AND other.state = 'done'))
                  AND NOT EXISTS ({_SAME_REQUEST} AND other.run = ?4)"""
        rows = self._db.stream(sql, run, Reason.FRESH, Reason.HANDED_ON, unknown_to or 0)
        for handler, key, depth, was_redirected in rows:
            yield Source(handler, first_key(key), depth, bool(was_redirected))

    def producers(self, run: int, dataset: str) -> set[str]:
        """The handlers that saved to a dataset in a run."""
        sql = """SELECT DISTINCT handler FROM items JOIN requests ON requests.id = request
                 WHERE dataset = ? AND items.run = ?"""
        return set(column(self._db, sql, dataset, run))

    def called_handlers(self, run: int) -> set[str]:
        """The handlers whose requests got a page in a run."""
        sql = f"""SELECT DISTINCT handler FROM requests INDEXED BY requests_in_order JOIN pages ON request = id
                  WHERE {IN_RUN} AND status BETWEEN 200 AND 299"""
        return set(column(self._db, sql, run))

    def spared_handlers(self, run: int) -> set[str]:
        """The handlers whose `age` skipped a request in a run."""
        sql = f"SELECT DISTINCT handler FROM requests INDEXED BY requests_in_order WHERE {IN_RUN} AND reason = ?2"
        return set(column(self._db, sql, run, Reason.FRESH))
