"""What a spider's run takes over from its earlier ones. It runs inside the transaction that begins it."""

from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.store.sql import queue
from sitecomb.store.sql.columns import IN_RUN, NEW_REQUEST
from sitecomb.store.sql.database import Database, count
from sitecomb.store.sql.passwords import erase_passwords
from sitecomb.store.values import Handover

HELD = 1e13  # added to a due time, which puts it beyond any run's end and keeps it
_COPIED = f"{NEW_REQUEST}, attempts, due, strikes"
# Not those that may be the login itself.
_HOLD = f"""
    UPDATE requests SET state = 'delayed', due = {HELD} + CASE WHEN state = 'delayed' THEN due ELSE 1 END
    WHERE {IN_RUN} AND lane IN ('new', 'begun') AND (state = 'queued' OR (state = 'delayed' AND due < {HELD}))
    AND source != 'start' AND key NOT LIKE '% POST %'
"""


def take_over(db: Database, run: int, source: Handover) -> None:
    """Move the requests that wait: all of them, or only the retries and the messages."""
    earlier, everything = source.run, source.everything
    queue.release(db, earlier)
    chosen = f"""{IN_RUN} AND state IN ('delayed', 'queued')
                 AND (?2 OR state = 'delayed' OR (lane = 'call' AND handler = '{MESSAGE_HANDLER}'))"""
    sql = f"""INSERT INTO requests (run, {_COPIED}) SELECT ?3, {_COPIED} FROM requests WHERE {chosen} ORDER BY id
              ON CONFLICT DO NOTHING"""
    count(db, run, queued=db.execute(sql, earlier, everything, run))
    if source.is_held:
        db.execute(_HOLD, run)
    sql = """INSERT INTO cookies (run, slot, url, header, turn) SELECT ?, slot, url, header, turn FROM cookies
             WHERE run = ? ON CONFLICT (run, short(slot))
             DO UPDATE SET url = excluded.url, header = excluded.header, turn = excluded.turn"""
    db.execute(sql, run, earlier)
    sql = f"UPDATE requests SET state = 'skipped', reason = ?3, detail = ?4 WHERE {chosen}"
    count(db, earlier, queued=-db.execute(sql, earlier, everything, Reason.HANDED_ON, f"to run {run}"))
    erase_passwords(db, f"{IN_RUN} AND reason = ?2", earlier, Reason.HANDED_ON)
