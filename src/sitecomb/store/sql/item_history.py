"""How items have fared from run to run, and what became of the requests that gave them."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.store.sql.columns import IN_RUN
from sitecomb.store.sql.database import Database, column, first

_OF_THE_KEY = "dataset = ?1 AND key IS NOT NULL AND short(key) = short(latest.key) AND NOT (run = ANY(?4))"


class Version(Struct, gc=False):
    """An item as one run saved it."""

    run: int
    request: int
    json: str


class Source(Struct, gc=False):
    """The request that gave an item, and how it ended in each later run that has met it."""

    depth: int
    was_redirected: bool
    endings: dict[int, tuple[State, int | None]]  # the state and the status, by run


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

    def source(self, request: int, since: int) -> Source | None:
        """A request, with its endings from the run `since` on. None if its run has been dropped."""
        rows = self._db.query("SELECT depth, redirects IS NOT NULL FROM requests WHERE id = ?", request)
        if not rows:
            return None

        sql = """SELECT new.run, new.state, status FROM requests AS old
                 JOIN requests AS new INDEXED BY requests_known
                     ON short(new.key) = short(old.key) AND new.run >= ?2 AND new.handler = old.handler
                 LEFT JOIN pages ON request = new.id WHERE old.id = ?1"""
        endings = {run: (State(state), status) for run, state, status in self._db.query(sql, request, since)}
        depth, was_redirected = rows[0]
        return Source(depth, bool(was_redirected), endings)

    def shallowest_obstacle(self, run: int) -> int | None:
        """The least depth at which a run was kept from a page, and so from all that the page leads to.

        A page that is gone is no obstacle. Nor is a skipped URL that no run has ever fetched, such as an outside link.
        """
        sql = f"""SELECT min(CASE WHEN lane = 'call' THEN -1 ELSE depth END)
                  FROM requests AS this INDEXED BY requests_in_order LEFT JOIN pages ON request = id
                  WHERE {IN_RUN} AND coalesce(status, 0) NOT IN (404, 410) AND (state != 'done' OR status >= 400)
                  AND (state != 'skipped' OR reason = ?2 OR EXISTS (
                      SELECT 1 FROM requests AS other INDEXED BY requests_known
                      WHERE short(other.key) = short(this.key) AND other.run < ?1 AND other.state = 'done'
                  ))"""
        depth: int | None = first(self._db, sql, run, Reason.FRESH)
        return depth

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
