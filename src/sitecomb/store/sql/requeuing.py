"""Putting requests back in the queue."""

from collections import Counter
from collections.abc import Collection, Sequence

from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, State
from sitecomb.model.response import GIVEN_COOKIE, Reuse
from sitecomb.model.run import Run
from sitecomb.model.urls import without_tls
from sitecomb.store.sql import counts, queue
from sitecomb.store.sql.columns import IN_RUN, MET_LATER, as_json
from sitecomb.store.sql.database import Database, Values, column
from sitecomb.store.sql.handover import HELD
from sitecomb.store.sql.items import StoredItems
from sitecomb.store.sql.lineages import drop_items
from sitecomb.store.sql.results import erase_passwords
from sitecomb.store.sql.runs import lost_logins_memo

_ON_ORIGIN = "run + 0 = ?1 AND short(key) >= ?2 AND short(key) < ?3"  # `run + 0` keeps the search on the key


class Requeuing:
    """Each method queues some of a run's requests again, and returns how many.

    To redo a request that has an answer is to drop its page and its items first.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def leased(self, run: int) -> int:
        """Queue the requests that a dead process left leased, as suspects in its crash."""
        return self._db.write(queue.release, run)

    def failed(self, run: int) -> int:
        """Queue the requests that failed."""
        return self._db.write(_retry, run, "state = 'failed'", State.QUEUED)

    def failed_for_next_run(self, run: int) -> int:
        """Delay a spider's failed requests for its next run, except those that a later run has met."""
        return self._db.write(_retry, run, f"state = 'failed' AND NOT {MET_LATER}", State.DELAYED)

    def held(self, run: int) -> int:
        """Release the requests that a handover held. Each is due when it would have been."""
        sql = f"UPDATE requests SET due = due - {HELD} WHERE run = ? AND state = 'delayed' AND due > {HELD}"
        return self._db.execute(sql, run)

    def sooner(self, run: int, seconds: float) -> int:
        """Shorten every wait of the project, in any run, because the clock has been set back."""
        with self._db.transaction():
            self._db.execute("UPDATE pauses SET until = until - ?", seconds)
            self._db.execute("UPDATE troubles SET next_probe = next_probe - ?", seconds)
            sql = f"""UPDATE requests SET due = due - ?1
                      WHERE state = 'delayed' AND CASE WHEN due > {HELD} THEN due - {HELD} ELSE due END > ?1"""
            return self._db.execute(sql, seconds)

    def unasked(self, run: int) -> int:
        """Redo the pages that were not fetched because their sitemap dates were unchanged."""
        return self._db.write(_redo, run, "reuse = ?2", Reuse.SAME_DATE)

    def not_modified(self, run: int, hosts: Collection[str], handlers: Collection[str]) -> int:
        """Redo the pages of these hosts and handlers that were answered with 304."""
        condition = "reuse = ?2 AND host = ANY(?3) AND handler = ANY(?4)"
        return self._db.write(lambda db: _redo(db, run, condition, Reuse.NOT_MODIFIED, list(hosts), list(handlers)))

    def plain(self, run: int, kinds: Collection[int]) -> int:
        """Redo the pages of these kinds that were not rendered."""
        return self._db.write(_redo, run, "kind = ANY(?2) AND NOT rendered", list(kinds))

    def rows(self, run: int, numbers: Collection[int]) -> int:
        """Redo the requests with these ids."""
        return self._db.write(_redo, run, "id = ANY(?2)", list(numbers))

    def after_lost_login(self, run: int, numbers: Collection[int], hops: Collection[int]) -> int:
        """Redo the requests with these ids, but skip the `hops` among them. Forget the cookies that sites have set."""
        return self._db.write(_after_lost_login, run, numbers, hops)

    def is_unanswered(self, run: int, origin: str) -> bool:
        """Whether requests wait for an https origin that has answered none, and the run has none for its http twin."""
        sql = f"SELECT DISTINCT state FROM requests INDEXED BY requests_known WHERE {_ON_ORIGIN}"
        states = column(self._db, sql, run, *_key_range(origin))
        has_twin = column(self._db, sql, run, *_key_range(without_tls(origin)))
        return State.QUEUED in states and State.DONE not in states and not has_twin

    def without_tls(self, run: Run, origin: str) -> int:
        """Move a run's requests, scope and credentials from an unanswered https origin to its http twin."""
        plain = without_tls(origin)
        run.origins = [plain if each == origin else each for each in run.origins]
        with self._db.transaction():
            self._db.execute("UPDATE runs SET origins = ? WHERE id = ?", as_json(run.origins), run.id)
            sql = "UPDATE anchors SET url = 'http' || substr(url, 6) WHERE run = ?1 AND url >= ?2 AND url < ?3"
            self._db.execute(sql, run.id, *_key_range(origin))
            sql = f"""UPDATE requests SET url = 'http' || substr(url, 6), key = 'http' || substr(key, 6),
                      site = 'http' || substr(site, 6) WHERE {_ON_ORIGIN}"""
            return self._db.execute(sql, run.id, *_key_range(origin))

    def skip_rest(self, run: int, detail: str) -> int:
        """Do the opposite, for a run that a handler has ended: skip all that waits, except ticks and messages."""
        return self._db.write(_skip_rest, run, detail)

    def from_behind_wall(self, run: int, host: str, numbers: Collection[int], hops: Collection[int]) -> int:
        """Redo the requests with these ids, and skip the `hops` that they were redirected to.

        The search for the host's sitemaps is made again too, since it may have met the wall.
        """
        return self._db.write(_from_behind_wall, run, host, numbers, hops)

    def drop_links_of_wall(self, run: int, numbers: Collection[int]) -> None:
        """Skip the queued links with these ids, which only a wall has led to. A page's link queues them again."""
        is_only_a_link = "source = 'link' AND listed_in IS NULL AND redirects IS NULL"
        self._db.write(_skip_for_wall, run, numbers, is_only_a_link)


def _key_range(origin: str) -> tuple[str, str]:
    return f"{origin}/", f"{origin}0"  # "0" follows "/"


def _skip_rest(db: Database, run: int, detail: str) -> int:
    ids = []
    for state, index in (("queued", "requests_ready"), ("delayed", "requests_delayed")):
        sql = f"""UPDATE requests SET state = 'skipped', reason = ?2, detail = ?3 WHERE id IN (
                      SELECT id FROM requests INDEXED BY {index}
                      WHERE run = ?1 AND state = '{state}' AND lane != 'call' FOR UPDATE SKIP LOCKED
                  ) RETURNING id"""
        ids += column(db, sql, run, Reason.RUN_FINISHED, detail)
    erase_passwords(db, "id = ANY(?)", ids)
    queue.update_counts(db, run, queued=-len(ids))
    return len(ids)


def _from_behind_wall(db: Database, run: int, host: str, ids: Collection[int], hops: Collection[int]) -> int:
    db.take_turn("walls")  # each worker does this
    # Otherwise a handler's `age` would skip them as fresh.
    db.execute_many(
        "DELETE FROM fetched WHERE short(key) = short(?) AND handler = ?",
        db.query("SELECT key, handler FROM requests WHERE id = ANY(?)", list(ids)),
    )
    origins = [f"http://{host}", f"https://{host}"]
    db.execute("UPDATE robots SET verified_at = NULL WHERE run = ? AND origin = ANY(?)", run, origins)

    sql = """SELECT id, lane, state FROM requests INDEXED BY requests_files
             WHERE run = ? AND lane = 'sitemap' AND host = ?
             AND (state = 'failed' OR (state = 'skipped' AND attempts > 0) OR (state = 'done' AND source = 'site'))"""
    sitemaps = _reset(db, run, db.query(sql, run, host), State.QUEUED)
    queued = sitemaps + _redo(db, run, "id = ANY(?2)", [*ids, *hops])
    return queued - _skip_for_wall(db, run, hops, "TRUE")


def _skip_for_wall(db: Database, run: int, ids: Collection[int], condition: str) -> int:
    sql = f"UPDATE requests SET state = 'skipped', reason = ?, detail = ? WHERE id = ANY(?) AND {condition}"
    values = (Reason.BLOCKED, "only the wall that blocked the crawl has led to it", list(ids))
    db.execute(f"{sql} AND state = 'skipped'", *values)  # these may be waiting for their shape's turn
    skipped = db.execute(f"{sql} AND state IN ('queued', 'delayed')", *values)
    queue.update_counts(db, run, queued=-skipped)
    return skipped


def _after_lost_login(db: Database, run: int, ids: Collection[int], hops: Collection[int]) -> int:
    queued = _redo(db, run, "id = ANY(?2)", list(ids))
    sql = "UPDATE requests SET state = 'skipped', reason = ?, detail = ? WHERE id = ANY(?)"
    skipped = db.execute(sql, Reason.LOGGED_OUT, "a redirect led here after the login was lost", list(hops))

    db.execute("DELETE FROM cookies WHERE run = ? AND slot NOT LIKE ?", run, f"{GIVEN_COOKIE}%")
    db.execute("DELETE FROM memos WHERE name = ?", lost_logins_memo(run))
    queue.update_counts(db, run, queued=-skipped)
    return queued - skipped


def _retry(db: Database, run: int, condition: str, new_state: State) -> int:
    rows = db.query(f"SELECT id, lane, state FROM requests WHERE run = ?1 AND {condition}", run)
    return _reset(db, run, rows, new_state)


def _redo(db: Database, run: int, condition: str, *parameters: object) -> int:
    sql = f"""SELECT id, lane, state FROM requests JOIN pages ON request = id
              WHERE {IN_RUN} AND state IN ('done', 'failed') AND {condition}"""
    return _reset(db, run, db.query(sql, run, *parameters), State.QUEUED)


def _reset(db: Database, run: int, rows: Sequence[Values], new_state: State) -> int:
    """Take back the results of requests that had ended. Each row is a request's id, queue type and state."""
    ids = [request_id for request_id, _, _ in rows]
    if ids:
        drop_items(db, run, ids, StoredItems(db).datasets())
        counts.drop(db, run, ids)
    cause = "" if new_state is State.DELAYED else ", reason = NULL, detail = NULL"  # a request that waits shows why
    sql = f"""UPDATE requests SET state = ?, due = 1, attempts = 0, stand_in = NULL, strikes = NULL {cause}
              WHERE id = ANY(?)"""
    db.execute(sql, new_state, ids)
    db.execute("DELETE FROM pages WHERE request = ANY(?)", ids)

    pages = Counter(state for _, queue_type, state in rows if queue_type in PAGE_QUEUES)
    queue.update_counts(db, run, queued=len(rows), done=-pages[State.DONE], failed=-pages[State.FAILED])
    return len(rows)
