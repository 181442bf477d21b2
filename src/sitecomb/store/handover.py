"""What a spider's run takes over from its earlier ones. It runs inside the transaction that begins it."""

from sqlite3 import Connection

from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.store.columns import LEAD
from sitecomb.store.protocol import Handover

_COPIED = f"{LEAD}, attempts, due"


def take_over(db: Connection, run: int, source: Handover) -> None:
    """Move the requests that wait: all of them, or only the retries and the messages."""
    earlier, everything = source.run, source.everything
    chosen = f"""run = ? AND state IN ('delayed', 'queued', 'leased')
                 AND (? OR state = 'delayed' OR (lane = 'call' AND handler = '{MESSAGE_HANDLER}'))"""
    db.execute(f"UPDATE requests SET state = 'queued' WHERE {chosen} AND state = 'leased'", (earlier, everything))
    db.execute(
        f"INSERT OR IGNORE INTO requests (run, {_COPIED}) SELECT ?, {_COPIED} FROM requests WHERE {chosen} ORDER BY id",
        (run, earlier, everything),
    )
    db.execute(
        "INSERT OR REPLACE INTO cookies SELECT ?, slot, url, header FROM cookies WHERE run = ? ORDER BY rowid",
        (run, earlier),
    )
    moved = db.execute(
        f"UPDATE requests SET state = 'skipped', reason = ?, detail = ? WHERE {chosen}",
        (Reason.HANDED_ON, f"to run {run}", earlier, everything),
    )
    _recount(db, earlier, queued=-moved.rowcount)


def delay_failed(db: Connection, run: int) -> int:
    """Leave a run's failures for the next run, but for those that a later one has met again."""
    rows = db.execute(
        """UPDATE requests SET state = 'delayed', due = 1, attempts = 0, reason = NULL, detail = NULL
           WHERE run = ?1 AND state = 'failed' AND NOT EXISTS (
               SELECT 1 FROM requests AS later WHERE later.key = requests.key AND later.run > ?1
               AND later.handler = requests.handler
           ) RETURNING id""",
        (run,),
    ).fetchall()
    db.executemany("DELETE FROM pages WHERE request = ?", rows)
    _recount(db, run, queued=len(rows), failed=-len(rows))
    return len(rows)


def _recount(db: Connection, run: int, **changes: int) -> None:
    """No process is on that run to keep its pulse true."""
    for name, change in changes.items():
        db.execute(
            """UPDATE runs SET pulse = json_set(pulse, ?1, max(0, coalesce(json_extract(pulse, ?1), 0) + ?2))
               WHERE id = ?3""",
            (f"$.{name}", change, run),
        )
