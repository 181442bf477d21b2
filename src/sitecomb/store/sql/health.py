"""The hosts that a run has found slowed, down or blocked, and the pages by which their health is judged."""

from collections.abc import Collection

from sitecomb.model.stats import Condition, HostTrouble
from sitecomb.store.sql.database import Database, column, first

# The requests beneath the folder ?2, whose keys are below ?3. `run + 0` in a query keeps the search on the key.
_BENEATH = """requests INDEXED BY requests_known JOIN pages ON request = id
              WHERE short(key) >= ?2 AND short(key) < ?3"""
_IS_GOOD = "state = 'done' AND lane IN ('new', 'begun') AND status BETWEEN 200 AND 299"
_IS_GET = """(sending IS NULL OR substr(sending, 1, 6) = '["GET"')"""
_IS_REPEATABLE = f"{_IS_GET} AND status = 200 AND content IS NOT NULL"
_SEVERITY = f"CASE condition WHEN '{Condition.BLOCKED}' THEN 0 WHEN '{Condition.DOWN}' THEN 1 ELSE 2 END"


class StoredHealth:
    """Each run's troubles, which its workers, `status` and the console all read. A healthy host has no row."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def troubles(self, run: int) -> list[HostTrouble]:
        """The run's hosts that are not healthy, the worst first."""
        sql = f"SELECT host, condition, cause, since FROM troubles WHERE run = ? ORDER BY {_SEVERITY}, since, host"
        rows = self._db.query(sql, run)
        return [HostTrouble(host, Condition(condition), cause, since) for host, condition, cause, since in rows]

    def keep(self, run: int, trouble: HostTrouble, wall: str | None = None) -> float:
        """Store a trouble, unless the host has as bad a one already. Returns since when the host has had that.

        `wall` is the JSON that describes the answers of a host that is blocked.
        """
        sql = f"""INSERT INTO troubles (run, host, condition, cause, since, wall) VALUES (?, ?, ?, ?, ?, ?)
                  ON CONFLICT (run, host) DO UPDATE SET condition = excluded.condition, cause = excluded.cause,
                  since = excluded.since, wall = excluded.wall
                  WHERE troubles.condition NOT IN (excluded.condition, '{Condition.BLOCKED}')
                  AND excluded.condition != '{Condition.SLOWED}'"""
        with self._db.transaction(durable=trouble.condition is Condition.BLOCKED):
            self._db.execute(sql, run, trouble.host, trouble.condition, trouble.cause, trouble.since, wall)
            since = first(self._db, "SELECT since FROM troubles WHERE run = ? AND host = ?", run, trouble.host)
        return float(since or trouble.since)

    def forget(self, run: int, host: str, condition: Condition) -> None:
        """Note that a host is no longer in this condition."""
        with self._db.transaction(durable=False):
            self._db.execute("DELETE FROM troubles WHERE run = ? AND host = ? AND condition = ?", run, host, condition)

    def forget_all(self, run: int) -> None:
        """Give all of a run's hosts a new chance."""
        self._db.execute("DELETE FROM troubles WHERE run = ?", run)

    def walls(self, run: int) -> dict[str, str]:
        """Each blocked host, with the `wall` that `keep` was given."""
        return dict(self._db.query("SELECT host, wall FROM troubles WHERE run = ? AND wall IS NOT NULL", run))

    def update_wall(self, run: int, host: str, wall: str) -> None:
        """Replace what `walls` gives for a host."""
        self._db.execute("UPDATE troubles SET wall = ? WHERE run = ? AND host = ?", wall, run, host)

    def take_probe(self, run: int, host: str, now: float, seconds: float) -> bool:
        """Take the turn to probe a host, and keep other workers from it for `seconds`. False if another has it."""
        now += self._db.skew
        with self._db.transaction(durable=False):
            sql = "UPDATE troubles SET next_probe = ?4 WHERE run = ?1 AND host = ?2 AND next_probe <= ?3"
            is_taken = self._db.execute(sql, run, host, now, now + seconds)
            return bool(is_taken) or not first(self._db, "SELECT 1 FROM troubles WHERE run = ? AND host = ?", run, host)

    def put_off_probe(self, run: int, host: str, until: float) -> None:
        """Give up the turn to probe a host. No worker gets the next one before this time."""
        with self._db.transaction(durable=False):
            sql = "UPDATE troubles SET next_probe = ? WHERE run = ? AND host = ?"
            self._db.execute(sql, until + self._db.skew, run, host)

    def has_good_page(self, run: int, folder: str) -> bool:
        """Whether any request beneath a folder has been answered with a 2xx in the run."""
        sql = f"SELECT 1 FROM {_BENEATH} AND run + 0 = ?1 AND {_IS_GOOD} LIMIT 1"
        return bool(self._db.query(sql, run, folder, _end_of(folder)))

    def good_pages(self, run: int, folder: str, count: int) -> list[int]:
        """The ids of the first pages by URL beneath a folder that have answered a GET with 200 in the run."""
        sql = f"""SELECT id FROM {_BENEATH} AND run + 0 = ?1 AND {_IS_GOOD} AND {_IS_REPEATABLE}
                  ORDER BY short(key) LIMIT ?4"""
        return column(self._db, sql, run, folder, _end_of(folder), count)

    def last_good_run(self, run: int, folder: str) -> int | None:
        """The last run before this one in which the first of a folder's `good_pages` was good."""
        sql = f"""SELECT run FROM {_BENEATH} AND run + 0 < ?1 AND {_IS_GOOD} AND {_IS_REPEATABLE}
                  ORDER BY short(key), run DESC LIMIT 1"""
        number: int | None = first(self._db, sql, run, folder, _end_of(folder))
        return number

    def answers_like(self, run: int, host: str, statuses: Collection[int], sizes: range | None) -> list[int]:
        """The ids of a host's requests that have ended with one of these statuses, and a body of one of these sizes."""
        sql = """SELECT id FROM requests INDEXED BY requests_in_order JOIN pages ON request = id
                 WHERE run = ? AND id > 0 AND host = ? AND state IN ('done', 'failed') AND status = ANY(?)"""
        if sizes is None:
            return column(self._db, sql, run, host, list(statuses))
        return column(self._db, f"{sql} AND size BETWEEN ? AND ?", run, host, list(statuses), sizes.start, sizes.stop)


def _end_of(folder: str) -> str:
    """The first text that sorts after everything beneath a folder: "0" follows "/"."""
    return f"{folder.removesuffix('/')}0"
