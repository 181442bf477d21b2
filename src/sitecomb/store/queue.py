"""The statements that move requests through the SQLite queue. Each runs inside its caller's transaction."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from msgspec.structs import astuple

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lane, Lead, Lease, State
from sitecomb.store import redirects
from sitecomb.store.columns import LEAD, LEAD_VALUES, PAGE, REQUEST, TEXT, as_json, lead_columns, request_from
from sitecomb.store.packing import pack
from sitecomb.store.protocol import Backlog, Want

_INSERT = f"INSERT INTO requests (run, {LEAD}) VALUES (?, {LEAD_VALUES})"
_REPLACED = "url, lane, state, priority, depth, source, barren, reason, detail, meta, redirects, site"
_ADMIT = f"""
    {_INSERT} ON CONFLICT (run, key, handler) DO UPDATE
    SET ({_REPLACED}) = ({", ".join(f"excluded.{name}" for name in _REPLACED.split(", "))}),
        entry = coalesce(entry, excluded.entry)
    WHERE state = 'skipped'
"""
_LIST = """
    UPDATE requests SET entry = ?, depth = iif(state = 'queued', min(depth, ?), depth)
    WHERE run = ? AND key = ? AND handler = ? AND entry IS NULL
"""
_CLAIM = f"""
    SELECT id, lease + 1, attempts, {REQUEST} FROM requests INDEXED BY requests_ready
    WHERE run = ? AND host = ? AND lane = ? AND state = 'queued' AND depth <= coalesce(?, depth)
    ORDER BY priority DESC, depth, id LIMIT ?
"""
_FINISH = """
    UPDATE requests SET state = ?, reason = nullif(?, ''), detail = nullif(?, ''), due = nullif(?, 0), lane = ?,
        attempts = attempts + ?
    WHERE id = ? AND lease = ? AND state = 'leased'
"""
# Hops from host to host along the index, so its cost does not grow with the number of requests.
_READY = """
    WITH RECURSIVE hosts (host) AS (
        SELECT min(host) FROM requests WHERE run = :run AND state = 'queued'
        UNION ALL
        SELECT (SELECT min(host) FROM requests WHERE run = :run AND state = 'queued' AND host > hosts.host)
        FROM hosts WHERE host IS NOT NULL
    ), lanes (lane) AS (VALUES ('new'), ('begun'), ('sitemap'))
    SELECT host, lane FROM hosts, lanes WHERE EXISTS (
        SELECT 1 FROM requests
        WHERE run = :run AND state = 'queued' AND host = hosts.host AND lane = lanes.lane
    )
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
        if columns[0] != request.url:
            spellings.append((run, request.url, columns[0]))
        if request.redirects and not lead.reason:
            targets.append(lead)
        if request.sitemap_entry:
            listed.append((columns[0], request))
    queued = db.executemany(_ADMIT, admitted).rowcount if admitted else 0
    noted = db.executemany(f"{_INSERT} ON CONFLICT DO NOTHING", skipped).rowcount if skipped else 0
    if spellings:
        db.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?, ?)", spellings)
    if listed and queued + noted < len(admitted) + len(skipped):
        db.executemany(
            _LIST, ((as_json(each.sitemap_entry), each.depth, run, key, each.handler) for key, each in listed)
        )
    return queued + sum(redirects.follow(db, run, lead) for lead in targets)


def claim(db: Connection, run: int, want: Want) -> list[Lease]:
    rows = db.execute(_CLAIM, (run, want.host, want.lane, want.max_depth, want.count)).fetchall()
    db.executemany("UPDATE requests SET state = 'leased', lease = lease + 1 WHERE id = ?", [row[:1] for row in rows])
    return [Lease(row[0], row[1], want.host, want.lane, row[2], request_from(row[3:])) for row in rows]


def finish(db: Connection, outcome: Outcome) -> bool:
    """End a lease, unless it has been ended or taken over."""
    lease = outcome.lease
    lane = Lane.BEGUN if outcome.tried and lease.lane is Lane.NEW else lease.lane
    values = (TEXT[outcome.state], TEXT[outcome.reason], outcome.detail or "", outcome.due or 0, TEXT[lane])
    return db.execute(_FINISH, (*values, int(outcome.tried), lease.id, lease.token)).rowcount == 1


def keep_results(db: Connection, run: int, outcomes: Sequence[Outcome]) -> None:
    db.executemany(
        f"INSERT OR REPLACE INTO pages (request, {PAGE}) VALUES (?{', ?' * len(PAGE.split())})",
        [(each.lease.id, *astuple(each.page)) for each in outcomes if each.page],
    )
    db.executemany(
        "INSERT OR REPLACE INTO contents VALUES (?, ?, ?)",
        [(each.lease.id, *each.packed) for each in pack(outcomes) if each.packed],
    )
    db.executemany(
        "INSERT INTO items (run, request, dataset, json) VALUES (?, ?, ?, ?)",
        [(run, each.lease.id, item.dataset, item.json) for each in outcomes for item in each.items],
    )
    db.executemany(
        "INSERT INTO notes VALUES (?, ?, ?, ?)",
        [(run, *astuple(note)) for each in outcomes for note in each.notes],
    )


def backlog(db: Connection, run: int, now: float) -> Backlog:
    delayed, due = "run = ? AND lane = ? AND state = 'delayed'", {}
    for lane in Lane:
        db.execute(f"UPDATE requests SET state = 'queued' WHERE {delayed} AND due <= ?", (run, lane, now))
        if soonest := db.execute(f"SELECT min(due) FROM requests WHERE {delayed}", (run, lane)).fetchone()[0]:
            due[lane] = soonest
    return Backlog([(host, Lane(lane)) for host, lane in db.execute(_READY, {"run": run})], due)


def requeue(db: Connection, run: int, state: State) -> int:
    chosen, afresh = "run = ? AND state = ?", ""
    if state is State.FAILED:
        afresh = ", attempts = 0, reason = NULL, detail = NULL"
        for table in ("pages", "contents"):
            db.execute(f"DELETE FROM {table} WHERE request IN (SELECT id FROM requests WHERE {chosen})", (run, state))
    return db.execute(f"UPDATE requests SET state = 'queued'{afresh} WHERE {chosen}", (run, state)).rowcount
