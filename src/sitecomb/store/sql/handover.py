"""What a spider's run takes over from earlier runs, inside the transaction that begins the run."""

from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.model.run import RunState
from sitecomb.store.sql import queue
from sitecomb.store.sql.columns import IN_RUN, NEW_REQUEST
from sitecomb.store.sql.database import Database
from sitecomb.store.sql.results import erase_passwords
from sitecomb.store.values import Handover

# A held request has this added to its due time. That is beyond the end of any run, and can be subtracted again.
HELD = 1e13

# The requests of run ?1 that are handed over: all that wait if ?2 is true, or else only retries and messages.
_WAITING = f"""
    {IN_RUN} AND state IN ('delayed', 'queued')
    AND (?2 OR state = 'delayed' OR (lane = 'call' AND handler = '{MESSAGE_HANDLER}'))
"""
_COPIED = f"{NEW_REQUEST}, attempts, due, strikes"
_COPY_REQUESTS = f"""
    INSERT INTO requests (run, {_COPIED}) SELECT ?3, {_COPIED} FROM requests WHERE {_WAITING} ORDER BY id
    ON CONFLICT DO NOTHING
"""
_COPY_COOKIES = """
    INSERT INTO cookies (run, slot, url, header, turn) SELECT ?, slot, url, header, turn FROM cookies WHERE run = ?
    ON CONFLICT (run, short(slot)) DO UPDATE SET url = excluded.url, header = excluded.header, turn = excluded.turn
"""
# Start requests and POSTs are not held, since one of them may be the login itself.
_HOLD = f"""
    UPDATE requests SET state = 'delayed', due = {HELD} + CASE WHEN state = 'delayed' THEN due ELSE 1 END
    WHERE {IN_RUN} AND lane IN ('new', 'begun') AND (state = 'queued' OR (state = 'delayed' AND due < {HELD}))
    AND source != 'start' AND key NOT LIKE '% POST %'
"""


def take_over(db: Database, run: int, source: Handover, now: float) -> None:
    """Move an earlier run's waiting requests to this run, copy its cookies, and end it if it is unfinished."""
    earlier = source.run
    queue.release(db, earlier)

    copied = db.execute(_COPY_REQUESTS, earlier, source.everything, run)
    queue.update_counts(db, run, queued=copied)
    if source.is_held:
        db.execute(_HOLD, run)
    db.execute(_COPY_COOKIES, run, earlier)

    sql = f"UPDATE requests SET state = 'skipped', reason = ?3, detail = ?4 WHERE {_WAITING}"
    handed_on = db.execute(sql, earlier, source.everything, Reason.HANDED_ON, f"to run {run}")
    queue.update_counts(db, earlier, queued=-handed_on)
    erase_passwords(db, f"{IN_RUN} AND reason = ?2", earlier, Reason.HANDED_ON)

    state = RunState.FINISHED if source.everything else RunState.LIMITED
    db.execute("UPDATE runs SET state = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL", state, now, earlier)
