"""What a spider's run takes over from its earlier ones. It runs inside the transaction that begins it."""

from sqlite3 import Connection

from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.store.columns import LEAD

_COPIED = f"{LEAD}, attempts, due"


def take_over(db: Connection, run: int, earlier: int, everything: bool) -> int:
    """Move the requests that wait: all of them, or only the retries and the messages. Returns how many."""
    chosen = f"""run = ? AND state IN ('delayed', 'queued', 'leased')
                 AND (? OR state = 'delayed' OR (lane = 'call' AND handler = '{MESSAGE_HANDLER}'))"""
    db.execute(f"UPDATE requests SET state = 'queued' WHERE {chosen} AND state = 'leased'", (earlier, everything))
    db.execute(
        f"INSERT OR IGNORE INTO requests (run, {_COPIED}) SELECT ?, {_COPIED} FROM requests WHERE {chosen} ORDER BY id",
        (run, earlier, everything),
    )
    return db.execute(
        f"UPDATE requests SET state = 'skipped', reason = ?, detail = ? WHERE {chosen}",
        (Reason.HANDED_ON, f"to run {run}", earlier, everything),
    ).rowcount
