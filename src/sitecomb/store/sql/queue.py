"""The statements that move requests through the queue. Each runs inside its caller's transaction."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest, QueueType, key_of
from sitecomb.store.sql import redirects
from sitecomb.store.sql.columns import NEW_REQUEST, NEW_REQUEST_BLANKS, TEXT, as_json, new_request_columns, request_from
from sitecomb.store.sql.database import Database, Insert, Values, count
from sitecomb.store.values import Backlog, Want

_AT_ONCE = 5_000
_REPLACED = "url, lane, state, priority, depth, source, barren, reason, detail, meta, redirects, site, sending"
# In PostgreSQL a conflict waits for whoever is finishing that row, so rows that are known are left out first.
_KNOWN = """(SELECT state FROM requests WHERE short(key) = short(given.key) AND run = given.run
             AND handler = given.handler)"""
_ADD = Insert(
    "requests",
    f"run, {NEW_REQUEST}",
    f"""(short(key), run, handler) DO UPDATE
        SET ({_REPLACED}) = ({", ".join(f"excluded.{name}" for name in _REPLACED.split(", "))}),
            entry = coalesce(CASE WHEN excluded.listed_in IS NULL THEN requests.entry END, excluded.entry),
            listed_in = coalesce(excluded.listed_in, requests.listed_in)
        WHERE requests.state = 'skipped'""",
    "key, handler",
    f"coalesce({_KNOWN}, 'skipped') = 'skipped'",
    NEW_REQUEST_BLANKS,
)
_NOTE = replace(_ADD, conflict="DO NOTHING", only_if=f"{_KNOWN} IS NULL")
_ANCHOR = Insert("anchors", "run, url", "DO NOTHING")
_SPELLING = Insert("spellings", "run, url, key", "DO NOTHING")
# A page's own entry outranks one that it has from a listed page that redirects to it.
_LIST = """
    UPDATE requests SET entry = ?1, listed_in = nullif(?2, 0),
        depth = CASE WHEN state = 'queued' AND ?3 < depth THEN ?3 ELSE depth END
    WHERE run = ?4 AND short(key) = short(?5) AND handler = ?6 AND listed_in IS NULL AND (entry IS NULL OR ?2 > 0)
"""
_DELAYED = "requests INDEXED BY requests_delayed WHERE run = ?1 AND state = 'delayed'"
_LEASED = "requests INDEXED BY requests_leased WHERE run = ?1 AND state = 'leased'"
_SOONEST = ", ".join(f"(SELECT min(due) FROM {_DELAYED} AND lane = '{queue_type}')" for queue_type in QueueType)
_SPENT = f"(SELECT pages_tried FROM runs WHERE id = ?1) + (SELECT count(*) FROM {_LEASED} AND lane = 'new')"


def add(db: Database, run: int, new_requests: Iterable[NewRequest], scope_roots: Iterable[str] = ()) -> int:
    """See `Store.add`."""
    db.insert(_ANCHOR, [(run, anchor) for anchor in dict.fromkeys(scope_roots)])
    count(db, run, queued=(queued := insert(db, run, new_requests)))
    return queued


def insert(db: Database, run: int, new_requests: Iterable[NewRequest]) -> int:
    """`add`, for a caller that keeps the counts."""
    queued, rest = 0, iter(new_requests)
    while some := list(islice(rest, _AT_ONCE)):
        if any(new.request.redirects for new in some):
            redirects.take_turn(db)
        queued += _insert(db, run, some)
    return queued


def _insert(db: Database, run: int, new_requests: Sequence[NewRequest]) -> int:
    admitted: dict[Values, Values] = {}
    skipped: dict[Values, Values] = {}
    spellings, targets, listed = {}, [], []
    for new in new_requests:
        request, columns = new.request, new_request_columns(new)
        (skipped if new.reason else admitted).setdefault(columns[:2], (run, *columns))
        if columns[0] != request.url and request.is_plain:
            spellings[request.url] = run, request.url, columns[0]
        if request.redirects and not new.reason:
            targets.append(new)
        if request.sitemap_entry:
            listed.append((new.listed_in, columns[0], request))
    queued, noted = db.insert(_ADD, [*admitted.values()]), db.insert(_NOTE, [*skipped.values()])
    db.insert(_SPELLING, sorted(spellings.values()))
    if listed and queued + noted < len(new_requests):
        db.execute_many(
            _LIST,
            ((as_json(each.sitemap_entry), file, each.depth, run, key, each.handler) for file, key, each in listed),
        )
    if targets:
        redirects.move_ahead(db, run, targets)
    return queued


def add_for_later(db: Database, run: int, new_requests: list[NewRequest]) -> int:
    """Delay those that neither the run nor a later one has met, so that a spider's next run takes them over."""
    same, added = "short(key) = short(?) AND handler = ?", 0
    for new in new_requests:
        which = key_of(new.request), new.request.handler, run
        if not db.query(f"SELECT 1 FROM requests WHERE {same} AND run >= ? LIMIT 1", *which):
            db.insert(_NOTE, [(run, *new_request_columns(new))])
            added += db.execute(f"UPDATE requests SET state = 'delayed', due = 1 WHERE {same} AND run = ?", *which)
    count(db, run, queued=added)
    return added


def claim(db: Database, run: int, wants: Sequence[Want], page_limit: int | None) -> list[list[Lease]]:
    if page_limit and any(want.queue_type is QueueType.NEW for want in wants):
        db.take_turn("page limit")
        wants = _within(wants, page_limit - db.query(f"SELECT {_SPENT}", run)[0][0])
    return [
        [Lease(row[0], row[1], want.host, want.queue_type, row[2], request_from(row[4:]), row[3]) for row in rows]
        for want, rows in zip(wants, db.lease(run, wants), strict=True)
    ]


def finish(db: Database, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """End their leases. Returns those whose leases had not been ended or taken over."""
    by_lease = {(each.lease.id, each.lease.token): each for each in outcomes}
    held = db.end_leases([_ending(each, db.skew) for each in by_lease.values()])
    return [outcome for lease, outcome in by_lease.items() if lease in held]


def backlog(db: Database, run: int, now: float, with_level: bool) -> Backlog:
    with db.snapshot():
        [(spent, *soonest)] = db.query(f"SELECT {_SPENT}, {_SOONEST}", run)
        due = {queue_type: at - db.skew for queue_type, at in zip(QueueType, soonest, strict=True) if at}
        found = Backlog(
            [(host, QueueType(queue_type), handler) for host, queue_type, handler in db.queues(run)], due, spent
        )
        leased = db.query(f"SELECT lane, worker, max(depth) FROM {_LEASED} GROUP BY 1, 2", run)
        found.elsewhere = {QueueType(queue_type) for queue_type, worker, _ in leased if worker != db.worker}
        if with_level:
            sql = """SELECT min(depth) FROM requests INDEXED BY requests_ready
                     WHERE run = ? AND state = 'queued' AND lane = 'new'"""
            depths = [depth for queue_type, _, depth in leased if queue_type == QueueType.NEW]
            found.level = max(depths, default=None) if leased else db.query(sql, run)[0][0]
    if min(due.values(), default=math.inf) <= now and db.write(_wake, run, now + db.skew):
        return backlog(db, run, now, with_level)
    return found


def release(db: Database, run: int, chosen: str = "TRUE", are_suspect: bool = True) -> int:
    """Queue the requests again that a process has left leased. If it has died, any of them may be why."""
    strikes = "CASE WHEN strikes >= 0 THEN strikes ELSE coalesce(strikes, -2) + 1 END" if are_suspect else "strikes"
    sql = f"""UPDATE requests SET state = 'queued', strikes = {strikes}
              WHERE id IN (SELECT id FROM {_LEASED} AND {chosen} FOR UPDATE SKIP LOCKED)"""
    return db.execute(sql, run)


def _within(wants: Sequence[Want], room: int) -> list[Want]:
    cut = []
    for want in wants:
        if want.queue_type is QueueType.NEW:
            want, room = replace(want, count=max(0, min(want.count, room))), room - want.count
        cut.append(want)
    return cut


def _ending(outcome: Outcome, skew: float) -> Values:
    lease = outcome.lease
    return (
        lease.id,
        lease.token,
        TEXT[outcome.state],
        TEXT[outcome.reason],
        outcome.detail or "",
        outcome.due + skew if outcome.due else 0,
        TEXT[QueueType.BEGUN if outcome.tried and lease.queue_type is QueueType.NEW else lease.queue_type],
        int(outcome.tried),
        outcome.stale_fallback or 0,
    )


def _wake(db: Database, run: int, now: float) -> int:
    queue_types = ", ".join(f"'{queue_type}'" for queue_type in QueueType)
    sql = f"""UPDATE requests SET state = 'queued'
              WHERE id IN (SELECT id FROM {_DELAYED} AND lane IN ({queue_types}) AND due <= ?2 FOR UPDATE SKIP LOCKED)"""
    return db.execute(sql, run, now)
