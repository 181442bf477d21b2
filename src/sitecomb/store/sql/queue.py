"""The statements that move requests through the queue. Each runs inside its caller's transaction."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest, QueueType, key_of
from sitecomb.store.sql.columns import (
    NEW_REQUEST,
    NEW_REQUEST_BLANKS,
    as_json,
    ending_columns,
    new_request_columns,
    request_from,
)
from sitecomb.store.sql.database import Database, Insert, Values
from sitecomb.store.values import Backlog, Want

# The rules for redirects read what other redirects have done, so transactions that hold a redirect take turns.
REDIRECTS_TURN = "redirects"
THE_REQUEST = "run = ? AND short(key) = short(?) AND handler = ?"

_BATCH_SIZE = 5_000
_REPLACED = "url, lane, state, priority, depth, source, barren, reason, detail, meta, redirects, site, trail, sending"
# In PostgreSQL a conflict waits for whoever is finishing that row, so known rows are left out first.
_KNOWN_STATE = """(SELECT state FROM requests WHERE short(key) = short(given.key) AND run = given.run
                   AND handler = given.handler)"""
_ADD_OR_UNSKIP = Insert(
    table="requests",
    columns=f"run, {NEW_REQUEST}",
    conflict=f"""(short(key), run, handler) DO UPDATE
        SET ({_REPLACED}) = ({", ".join(f"excluded.{name}" for name in _REPLACED.split(", "))}),
            entry = coalesce(CASE WHEN excluded.listed_in IS NULL THEN requests.entry END, excluded.entry),
            listed_in = coalesce(excluded.listed_in, requests.listed_in)
        WHERE requests.state = 'skipped'""",
    unique="key, handler",
    only_if=f"coalesce({_KNOWN_STATE}, 'skipped') = 'skipped'",
    blanks=NEW_REQUEST_BLANKS,
)
_ADD_IF_UNKNOWN = replace(_ADD_OR_UNSKIP, conflict="DO NOTHING", only_if=f"{_KNOWN_STATE} IS NULL")
_ADD_SCOPE_ROOT = Insert("anchors", "run, url", "DO NOTHING")  # the `anchors` table holds scope roots
_ADD_SPELLING = Insert("spellings", "run, url, key", "DO NOTHING")
# A page's own sitemap entry outranks an entry that it inherits from a listed page that redirects to it.
_ATTACH_ENTRY = """
    UPDATE requests SET entry = ?1, listed_in = nullif(?2, 0),
        depth = CASE WHEN state = 'queued' AND ?3 < depth THEN ?3 ELSE depth END
    WHERE run = ?4 AND short(key) = short(?5) AND handler = ?6 AND listed_in IS NULL AND (entry IS NULL OR ?2 > 0)
"""
# `state || ''` hides the state from the planner. Otherwise PostgreSQL may search the whole queue for the key.
_MOVE_AHEAD = f"""
    UPDATE requests SET lane = ?, redirects = ?, depth = CASE WHEN depth < ? THEN depth ELSE ? END
    WHERE {THE_REQUEST} AND state || '' = 'queued' AND lane = 'new'
"""

_DELAYED = "requests INDEXED BY requests_delayed WHERE run = ?1 AND state = 'delayed'"
_LEASED = "requests INDEXED BY requests_leased WHERE run = ?1 AND state = 'leased'"
_NEXT_DUE = ", ".join(f"(SELECT min(due) FROM {_DELAYED} AND lane = '{queue_type}')" for queue_type in QueueType)
_PAGES_SPENT = f"(SELECT pages_tried FROM runs WHERE id = ?1) + (SELECT count(*) FROM {_LEASED} AND lane = 'new')"
_LEAST_DEPTH = """
    SELECT min(depth) FROM requests INDEXED BY requests_ready WHERE run = ? AND state = 'queued' AND lane = 'new'
"""
# Naming every queue type lets the index on (run, lane, due) be searched by `due`.
_QUEUE_DUE = f"""
    UPDATE requests SET state = 'queued' WHERE id IN (
        SELECT id FROM {_DELAYED} AND lane IN {tuple(map(str, QueueType))} AND due <= ?2 FOR UPDATE SKIP LOCKED
    )
"""
# `strikes` is the crash count. The first crash makes it -1, which marks a suspect, and a second makes it 0.
# From there on, only a crash in the request's own handler adds to it.
_ONE_MORE_CRASH = "CASE WHEN strikes >= 0 THEN strikes ELSE coalesce(strikes, -2) + 1 END"


def add(db: Database, run: int, new_requests: Iterable[NewRequest], scope_roots: Iterable[str] = ()) -> int:
    """See `Store.add`."""
    db.insert(_ADD_SCOPE_ROOT, [(run, root) for root in dict.fromkeys(scope_roots)])
    queued = insert(db, run, new_requests)
    update_counts(db, run, queued=queued)
    return queued


def insert(db: Database, run: int, new_requests: Iterable[NewRequest]) -> int:
    """Like `add`, for a caller that updates the run's counts itself."""
    queued = 0
    rest = iter(new_requests)
    while batch := list(islice(rest, _BATCH_SIZE)):
        if any(new.request.redirects for new in batch):
            db.take_turn(REDIRECTS_TURN)
        queued += _insert_batch(db, run, batch)
    return queued


def add_for_later(db: Database, run: int, new_requests: list[NewRequest]) -> int:
    """Add requests as delayed, so that a spider's next run takes them over. Returns how many were added.

    A request that this run or a later one has met is left out.
    """
    same = "short(key) = short(?) AND handler = ?"
    added = 0
    for new in new_requests:
        which = (key_of(new.request), new.request.handler, run)
        if not db.query(f"SELECT 1 FROM requests WHERE {same} AND run >= ? LIMIT 1", *which):
            db.insert(_ADD_IF_UNKNOWN, [(run, *new_request_columns(new))])
            added += db.execute(f"UPDATE requests SET state = 'delayed', due = 1 WHERE {same} AND run = ?", *which)
    update_counts(db, run, queued=added)
    return added


def claim(db: Database, run: int, wants: Sequence[Want], page_limit: int | None) -> list[list[Lease]]:
    """See `Store.claim`."""
    if page_limit and any(want.queue_type is QueueType.NEW for want in wants):
        db.take_turn("page limit")
        [(spent,)] = db.query(f"SELECT {_PAGES_SPENT}", run)
        wants = _cut_to_fit(wants, page_limit - spent)

    # A row is the `LEASE` columns: id, token, attempts, crash count, and then the request.
    return [
        [Lease(row[0], row[1], want.host, want.queue_type, row[2], request_from(row[4:]), row[3]) for row in rows]
        for want, rows in zip(wants, db.lease(run, wants), strict=True)
    ]


def finish(db: Database, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """End the outcomes' leases. Returns the outcomes whose leases had not been ended or taken over already."""
    by_lease = {(each.lease.id, each.lease.token): each for each in outcomes}
    skew = db.skew
    held = db.end_leases([ending_columns(each, skew) for each in by_lease.values()])
    return [outcome for lease, outcome in by_lease.items() if lease in held]


def backlog(db: Database, run: int, now: float, with_level: bool) -> Backlog:
    """See `Store.backlog`."""
    with db.snapshot():
        found = _read_backlog(db, run, with_level)

    is_any_due = min(found.due.values(), default=math.inf) <= now
    if is_any_due and db.write(_queue_due, run, now + db.skew):
        return backlog(db, run, now, with_level)
    return found


def release(db: Database, run: int, condition: str = "TRUE", has_crashed: bool = True) -> int:
    """Queue again the requests that a process left leased. If it crashed, each of them is a suspect."""
    sql = f"""UPDATE requests SET state = 'queued', strikes = {_ONE_MORE_CRASH if has_crashed else "strikes"}
              WHERE id IN (SELECT id FROM {_LEASED} AND {condition} FOR UPDATE SKIP LOCKED)"""
    return db.execute(sql, run)


def update_counts(
    db: Database, run: int, *, queued: int = 0, done: int = 0, failed: int = 0, tried: int = 0, repeats: int = 0
) -> None:
    """Add to a run's counts. Call this last in a transaction, since other workers then wait for the run's row."""
    changes = (queued, done, failed, tried, repeats)
    if any(changes):
        sql = """UPDATE runs SET queued = queued + ?, done = done + ?, failed = failed + ?,
                 pages_tried = pages_tried + ?, repeats = repeats + ? WHERE id = ?"""
        db.execute(sql, *changes, run)


def _insert_batch(db: Database, run: int, new_requests: Sequence[NewRequest]) -> int:
    admitted: dict[Values, Values] = {}
    skipped: dict[Values, Values] = {}
    spellings = {}
    redirect_targets = []
    listed = []
    # One pass sorts the whole batch, since this loop runs for every link that a crawl finds.
    for new in new_requests:
        request = new.request
        columns = new_request_columns(new)
        key = columns[0]
        rows = skipped if new.reason else admitted
        rows.setdefault((key, request.handler), (run, *columns))
        if key != request.url and request.is_plain:
            spellings[request.url] = (run, request.url, key)
        if request.redirects and not new.reason:
            redirect_targets.append(new)
        if request.sitemap_entry:
            listed.append((new.listed_in, key, request))

    queued = db.insert(_ADD_OR_UNSKIP, list(admitted.values()))
    stored = queued + db.insert(_ADD_IF_UNKNOWN, list(skipped.values()))
    db.insert(_ADD_SPELLING, sorted(spellings.values()))

    were_some_known = stored < len(new_requests)
    if listed and were_some_known:
        entries = (
            (as_json(each.sitemap_entry), file, each.depth, run, key, each.handler) for file, key, each in listed
        )
        db.execute_many(_ATTACH_ENTRY, entries)
    for target in redirect_targets:
        _move_ahead(db, run, target)
    return queued


def _move_ahead(db: Database, run: int, target: NewRequest) -> None:
    """If a redirect's target was queued already, give it the redirect's chain and place in the queue."""
    request = target.request
    chain = " ".join(request.redirects)
    depth = request.depth
    db.execute(_MOVE_AHEAD, target.queue_type, chain, depth, depth, run, key_of(request), request.handler)


def _cut_to_fit(wants: Sequence[Want], room: int) -> list[Want]:
    """The same wants, asking for at most `room` new pages in all."""
    cut = []
    for want in wants:
        if want.queue_type is QueueType.NEW:
            cut.append(replace(want, count=max(0, min(want.count, room))))
            room -= want.count
        else:
            cut.append(want)
    return cut


def _read_backlog(db: Database, run: int, with_level: bool) -> Backlog:
    [(spent, *next_due)] = db.query(f"SELECT {_PAGES_SPENT}, {_NEXT_DUE}", run)
    due = {queue_type: at - db.skew for queue_type, at in zip(QueueType, next_due, strict=True) if at}
    ready = [(host, QueueType(queue_type), handler) for host, queue_type, handler in db.queues(run)]
    leased = db.query(f"SELECT lane, worker, max(depth) FROM {_LEASED} GROUP BY 1, 2", run)
    elsewhere = {QueueType(queue_type) for queue_type, worker, _ in leased if worker != db.worker}

    level = None
    if with_level and leased:
        level = max((depth for queue_type, _, depth in leased if queue_type == QueueType.NEW), default=None)
    elif with_level:
        [(level,)] = db.query(_LEAST_DEPTH, run)
    return Backlog(ready, due, spent, elsewhere, level)


def _queue_due(db: Database, run: int, now: float) -> int:
    return db.execute(_QUEUE_DUE, run, now)
