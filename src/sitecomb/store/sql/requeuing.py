"""Giving requests another turn. Each method returns how many it has queued."""

from collections import Counter
from collections.abc import Collection, Sequence

from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, State
from sitecomb.model.response import GIVEN_COOKIE, Reuse
from sitecomb.store.sql import queue
from sitecomb.store.sql.columns import IN_RUN
from sitecomb.store.sql.database import Database, Values, count
from sitecomb.store.sql.handover import HELD
from sitecomb.store.sql.items import StoredItems
from sitecomb.store.sql.lineages import drop_items
from sitecomb.store.sql.runs import lost_logins_memo

_MET_LATER = """EXISTS (
    SELECT 1 FROM requests AS later
    WHERE short(later.key) = short(requests.key) AND later.run > ?1 AND later.handler = requests.handler
)"""


class Requeuing:
    def __init__(self, db: Database) -> None:
        self._db = db

    def leased(self, run: int) -> int:
        """As suspects in the end of their process."""
        return self._db.write(queue.release, run)

    def failed(self, run: int) -> int:
        return self._db.write(_begin_again, run, "state = 'failed'", State.QUEUED)

    def failed_for_next_run(self, run: int) -> int:
        """Of a spider, but for those that a later run has met."""
        return self._db.write(_begin_again, run, f"state = 'failed' AND NOT {_MET_LATER}", State.DELAYED)

    def held(self, run: int) -> int:
        """Those of a handover that were to wait. Each is due when it would have been."""
        sql = f"UPDATE requests SET due = due - {HELD} WHERE run = ? AND state = 'delayed' AND due > {HELD}"
        return self._db.execute(sql, run)

    def unasked(self, run: int) -> int:
        """The pages that their sitemap dates vouched for. The items that they gave are dropped."""
        return self._db.write(_redo, run, "reuse = ?2", Reuse.SAME_DATE)

    def plain(self, run: int, kinds: Collection[int]) -> int:
        """The same, for the pages of these kinds that were not rendered."""
        return self._db.write(_redo, run, "kind = ANY(?2) AND NOT rendered", list(kinds))

    def rows(self, run: int, numbers: Collection[int]) -> int:
        """The same, for these requests."""
        return self._db.write(_redo, run, "id = ANY(?2)", list(numbers))

    def after_lost_login(self, run: int, numbers: Collection[int], hops: Collection[int]) -> int:
        """The same, less the `hops`, which are skipped. The cookies that sites have set are forgotten."""
        return self._db.write(_after_lost_login, run, numbers, hops)


def _after_lost_login(db: Database, run: int, numbers: Collection[int], hops: Collection[int]) -> int:
    queued = _redo(db, run, "id = ANY(?2)", list(numbers))
    sql = "UPDATE requests SET state = 'skipped', reason = ?, detail = ? WHERE id = ANY(?)"
    skipped = db.execute(sql, Reason.LOGGED_OUT, "a redirect led here after the login was lost", list(hops))
    db.execute("DELETE FROM cookies WHERE run = ? AND slot NOT LIKE ?", run, f"{GIVEN_COOKIE}%")
    db.execute("DELETE FROM memos WHERE name = ?", lost_logins_memo(run))
    count(db, run, queued=-skipped)
    return queued - skipped


def _begin_again(db: Database, run: int, chosen: str, state: State) -> int:
    rows = db.query(f"SELECT id, lane, state FROM requests WHERE run = ?1 AND {chosen}", run)
    return _take_back(db, run, rows, state)


def _redo(db: Database, run: int, chosen: str, value: object) -> int:
    sql = f"""SELECT id, lane, state FROM requests JOIN pages ON request = id
              WHERE {IN_RUN} AND state IN ('done', 'failed') AND {chosen}"""
    if rows := db.query(sql, run, value):
        drop_items(db, run, [row[0] for row in rows], StoredItems(db).datasets())
    return _take_back(db, run, rows, State.QUEUED)


def _take_back(db: Database, run: int, rows: Sequence[Values], state: State) -> int:
    """Take back the results of requests that had ended, each given as its id, lane and state."""
    numbers, pages = (
        [row[0] for row in rows],
        Counter(state for _, queue_type, state in rows if queue_type in PAGE_QUEUES),
    )
    sql = """UPDATE requests SET state = ?, due = 1, attempts = 0, reason = NULL, detail = NULL, stand_in = NULL,
             strikes = NULL WHERE id = ANY(?)"""
    db.execute(sql, state, numbers)
    db.execute("DELETE FROM pages WHERE request = ANY(?)", numbers)
    count(db, run, queued=len(rows), done=-pages[State.DONE], failed=-pages[State.FAILED])
    return len(rows)
