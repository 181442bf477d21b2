"""The statements that move requests through the SQLite queue. Each runs inside its caller's transaction."""

from collections.abc import Iterable
from sqlite3 import Connection

from sitecomb.model.facts import Reuse
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lane, Lead, Lease, State
from sitecomb.store import redirects
from sitecomb.store.columns import (
    LEAD,
    LEAD_VALUES,
    REQUEST,
    TEXT,
    as_json,
    lead_columns,
    request_from,
)
from sitecomb.store.protocol import Backlog, Want

_INSERT = f"INSERT INTO requests (run, {LEAD}) VALUES (?, {LEAD_VALUES})"
_REPLACED = "url, lane, state, priority, depth, source, barren, reason, detail, meta, redirects, site, sending"
_ADMIT = f"""
    {_INSERT} ON CONFLICT (key, run, handler) DO UPDATE
    SET ({_REPLACED}) = ({", ".join(f"excluded.{name}" for name in _REPLACED.split(", "))}),
        entry = coalesce(iif(excluded.listed_in, excluded.entry, entry), excluded.entry),
        listed_in = coalesce(excluded.listed_in, listed_in)
    WHERE state = 'skipped'
"""
# A page's own entry outranks one that it has from a listed page that redirects to it.
_LIST = """
    UPDATE requests SET entry = ?1, listed_in = nullif(?2, 0), depth = iif(state = 'queued', min(depth, ?3), depth)
    WHERE run = ?4 AND key = ?5 AND handler = ?6 AND listed_in IS NULL AND (entry IS NULL OR ?2)
"""
_CLAIM = f"""
    SELECT -priority, depth, id, lease + 1, attempts, {REQUEST} FROM requests INDEXED BY requests_ready
    WHERE run = ? AND host = ? AND lane = ? AND handler = ? AND state = 'queued' AND depth <= coalesce(?, depth)
    ORDER BY priority DESC, depth, id LIMIT ?
"""
_FINISH = """
    UPDATE requests SET state = ?, reason = nullif(?, ''), detail = nullif(?, ''), due = nullif(?, 0), lane = ?,
        attempts = attempts + ?, stand_in = nullif(?, 0)
    WHERE id = ? AND lease = ? AND state = 'leased'
"""
# Hops from queue to queue along the index, so its cost does not grow with the number of requests.
_NEXT_QUEUE = """
    SELECT host, lane, handler FROM requests INDEXED BY requests_ready
    WHERE run = ? AND state = 'queued' AND (host, lane, handler) >= (?, ?, ?) ORDER BY host, lane, handler LIMIT 1
"""


def add(db: Connection, run: int, leads: Iterable[Lead], anchors: Iterable[str] = ()) -> int:
    """See `Store.add`."""
    if anchors:
        db.executemany("INSERT OR IGNORE INTO anchors VALUES (?, ?)", ((run, anchor) for anchor in anchors))
    admitted: list[tuple[object, ...]] = []
    skipped: list[tuple[object, ...]] = []
    spellings, targets, listed = [], [], []
    for lead in leads:
        request, columns = lead.request, lead_columns(lead)
        (skipped if lead.reason else admitted).append((run, *columns))
        if columns[0] != request.url and request.is_plain:
            spellings.append((run, request.url, columns[0]))
        if request.redirects and not lead.reason:
            targets.append(lead)
        if request.sitemap_entry:
            listed.append((lead.listed_in, columns[0], request))
    queued = db.executemany(_ADMIT, admitted).rowcount if admitted else 0
    noted = db.executemany(f"{_INSERT} ON CONFLICT DO NOTHING", skipped).rowcount if skipped else 0
    if spellings:
        db.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?, ?)", spellings)
    if listed and queued + noted < len(admitted) + len(skipped):
        db.executemany(
            _LIST,
            ((as_json(each.sitemap_entry), file, each.depth, run, key, each.handler) for file, key, each in listed),
        )
    return queued + sum(redirects.follow(db, run, lead) for lead in targets)


def add_for_later(db: Connection, run: int, leads: list[Lead]) -> int:
    """Delay those that neither the run nor a later one has met, so that a spider's next run takes them over."""
    met, rows = "SELECT 1 FROM requests WHERE key = ? AND run >= ? AND handler = ?", []
    for columns in map(lead_columns, leads):
        if not db.execute(met, (columns[0], run, columns[1])).fetchone():
            rows += db.execute(f"{_INSERT} RETURNING id", (run, *columns)).fetchall()
    db.executemany("UPDATE requests SET state = 'delayed', due = 1 WHERE id = ?", rows)
    return len(rows)


def claim(db: Connection, run: int, want: Want) -> list[Lease]:
    rows = [
        row
        for handler, count in want.handlers.items()
        for row in db.execute(_CLAIM, (run, want.host, TEXT[want.lane], handler, want.max_depth, count))
    ]
    rows = sorted(rows)[: want.count]
    db.executemany("UPDATE requests SET state = 'leased', lease = lease + 1 WHERE id = ?", [row[2:3] for row in rows])
    return [Lease(row[2], row[3], want.host, want.lane, row[4], request_from(row[5:])) for row in rows]


def finish(db: Connection, outcome: Outcome) -> bool:
    """End a lease, unless it has been ended or taken over."""
    lease = outcome.lease
    lane = Lane.BEGUN if outcome.tried and lease.lane is Lane.NEW else lease.lane
    values = (TEXT[outcome.state], TEXT[outcome.reason], outcome.detail or "", outcome.due or 0, TEXT[lane])
    return (
        db.execute(_FINISH, (*values, int(outcome.tried), outcome.stand_in or 0, lease.id, lease.token)).rowcount == 1
    )


def backlog(db: Connection, run: int, now: float) -> Backlog:
    delayed, due = "run = ? AND lane = ? AND state = 'delayed'", {}
    for lane in Lane:
        db.execute(f"UPDATE requests SET state = 'queued' WHERE {delayed} AND due <= ?", (run, lane, now))
        if soonest := db.execute(f"SELECT min(due) FROM requests WHERE {delayed}", (run, lane)).fetchone()[0]:
            due[lane] = soonest
    ready, place = [], ("", "", "")
    while found := db.execute(_NEXT_QUEUE, (run, *place)).fetchone():
        host, name, handler = found
        ready.append((host, Lane(name), handler))
        place = host, name, handler + "\x01"
    return Backlog(ready, due)


def requeue(db: Connection, run: int, state: State) -> int:
    chosen = "run = ? AND state = ?"
    if state is State.LEASED:
        return db.execute(f"UPDATE requests SET state = 'queued' WHERE {chosen}", (run, state)).rowcount
    return len(_begin_again(db, chosen, (run, state)))


def requeue_unasked(db: Connection, run: int) -> int:
    chosen = "run = ? AND state IN ('done', 'failed') AND (SELECT reuse FROM pages WHERE request = id) = ?"
    if rows := _begin_again(db, chosen, (run, Reuse.SAME_DATE)):
        db.execute(
            "DELETE FROM items WHERE run = ? AND request IN (SELECT value FROM json_each(?))", (run, as_json(rows))
        )
    return len(rows)


def _begin_again(db: Connection, chosen: str, parameters: tuple[object, ...]) -> list[int]:
    afresh = "state = 'queued', attempts = 0, reason = NULL, detail = NULL, stand_in = NULL"
    rows = db.execute(f"UPDATE requests SET {afresh} WHERE {chosen} RETURNING id", parameters).fetchall()
    db.executemany("DELETE FROM pages WHERE request = ?", rows)
    return [number for (number,) in rows]
