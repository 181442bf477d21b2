"""The statements that move requests through the queue. Each runs inside its caller's transaction."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lane, Lead, Lease, key_of
from sitecomb.store.sql import redirects
from sitecomb.store.sql.columns import LEAD, LEAD_BLANKS, TEXT, as_json, lead_columns, request_from
from sitecomb.store.sql.counts import count
from sitecomb.store.sql.database import Database, Insert, Values
from sitecomb.store.values import Backlog, Want

_AT_ONCE = 5_000
_REPLACED = "url, lane, state, priority, depth, source, barren, reason, detail, meta, redirects, site, sending"
# In PostgreSQL a conflict waits for whoever is finishing that row, so rows that are known are left out first.
_KNOWN = """(SELECT state FROM requests WHERE short(key) = short(given.key) AND run = given.run
             AND handler = given.handler)"""
_ADD = Insert(
    "requests",
    f"run, {LEAD}",
    f"""(short(key), run, handler) DO UPDATE
        SET ({_REPLACED}) = ({", ".join(f"excluded.{name}" for name in _REPLACED.split(", "))}),
            entry = coalesce(CASE WHEN excluded.listed_in IS NULL THEN requests.entry END, excluded.entry),
            listed_in = coalesce(excluded.listed_in, requests.listed_in)
        WHERE requests.state = 'skipped'""",
    "key, handler",
    f"coalesce({_KNOWN}, 'skipped') = 'skipped'",
    LEAD_BLANKS,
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
_SOONEST = ", ".join(f"(SELECT min(due) FROM {_DELAYED} AND lane = '{lane}')" for lane in Lane)
_SPENT = f"(SELECT pages_tried FROM runs WHERE id = ?1) + (SELECT count(*) FROM {_LEASED} AND lane = 'new')"


def add(db: Database, run: int, leads: Iterable[Lead], anchors: Iterable[str] = ()) -> int:
    """See `Store.add`."""
    db.insert(_ANCHOR, [(run, anchor) for anchor in dict.fromkeys(anchors)])
    count(db, run, queued=(queued := insert(db, run, leads)))
    return queued


def insert(db: Database, run: int, leads: Iterable[Lead]) -> int:
    """`add`, for a caller that keeps the counts."""
    queued, rest = 0, iter(leads)
    while some := list(islice(rest, _AT_ONCE)):
        redirects.take_turn(db, (lead.request for lead in some))
        queued += _insert(db, run, some)
    return queued


def _insert(db: Database, run: int, leads: Sequence[Lead]) -> int:
    admitted: dict[Values, Values] = {}
    skipped: dict[Values, Values] = {}
    spellings, targets, listed = {}, [], []
    for lead in leads:
        request, columns = lead.request, lead_columns(lead)
        (skipped if lead.reason else admitted).setdefault(columns[:2], (run, *columns))
        if columns[0] != request.url and request.is_plain:
            spellings[request.url] = run, request.url, columns[0]
        if request.redirects and not lead.reason:
            targets.append(lead)
        if request.sitemap_entry:
            listed.append((lead.listed_in, columns[0], request))
    queued, noted = db.insert(_ADD, [*admitted.values()]), db.insert(_NOTE, [*skipped.values()])
    db.insert(_SPELLING, sorted(spellings.values()))
    if listed and queued + noted < len(leads):
        db.execute_many(
            _LIST,
            ((as_json(each.sitemap_entry), file, each.depth, run, key, each.handler) for file, key, each in listed),
        )
    return queued + sum(redirects.follow(db, run, lead) for lead in targets)


def add_for_later(db: Database, run: int, leads: list[Lead]) -> int:
    """Delay those that neither the run nor a later one has met, so that a spider's next run takes them over."""
    same, added = "short(key) = short(?) AND handler = ?", 0
    for lead in leads:
        which = key_of(lead.request), lead.request.handler, run
        if not db.query(f"SELECT 1 FROM requests WHERE {same} AND run >= ? LIMIT 1", *which):
            db.insert(_NOTE, [(run, *lead_columns(lead))])
            added += db.execute(f"UPDATE requests SET state = 'delayed', due = 1 WHERE {same} AND run = ?", *which)
    count(db, run, queued=added)
    return added


def claim(db: Database, run: int, wants: Sequence[Want], page_limit: int | None) -> list[list[Lease]]:
    if page_limit and any(want.lane is Lane.NEW for want in wants):
        db.take_turn("page limit")
        wants = _within(wants, page_limit - db.query(f"SELECT {_SPENT}", run)[0][0])
    return [
        [Lease(row[0], row[1], want.host, want.lane, row[2], request_from(row[4:]), row[3]) for row in rows]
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
        due = {lane: at - db.skew for lane, at in zip(Lane, soonest, strict=True) if at}
        found = Backlog([(host, Lane(lane), handler) for host, lane, handler in db.queues(run)], due, spent)
        leased = db.query(f"SELECT lane, worker, max(depth) FROM {_LEASED} GROUP BY 1, 2", run)
        found.elsewhere = {Lane(lane) for lane, worker, _ in leased if worker != db.worker}
        if with_level:
            sql = """SELECT min(depth) FROM requests INDEXED BY requests_ready
                     WHERE run = ? AND state = 'queued' AND lane = 'new'"""
            depths = [depth for lane, _, depth in leased if lane == Lane.NEW]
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
        if want.lane is Lane.NEW:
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
        TEXT[Lane.BEGUN if outcome.tried and lease.lane is Lane.NEW else lease.lane],
        int(outcome.tried),
        outcome.stand_in or 0,
    )


def _wake(db: Database, run: int, now: float) -> int:
    lanes = ", ".join(f"'{lane}'" for lane in Lane)
    sql = f"""UPDATE requests SET state = 'queued'
              WHERE id IN (SELECT id FROM {_DELAYED} AND lane IN ({lanes}) AND due <= ?2 FOR UPDATE SKIP LOCKED)"""
    return db.execute(sql, run, now)
