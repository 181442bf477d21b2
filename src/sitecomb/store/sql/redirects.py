"""What a redirect does to the rows that the run has already. Each function runs inside a transaction.

De-duplicating targets is right until one leads back. A page that is sent to a cookie check, and from
there to itself, must be fetched again, and so must every other page that the check turned away.
"""

import time
from collections.abc import Iterable

from sitecomb.model import limits
from sitecomb.model.request import PAGE_LANES, Lead, Request, key_of
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.urls import identity
from sitecomb.store.sql.columns import sending_of
from sitecomb.store.sql.counts import count
from sitecomb.store.sql.database import Database

_THE_ROW = "run = ? AND short(key) = short(?) AND handler = ?"
_TEMPORARY = f"status IN {TEMPORARY_REDIRECTS}"
_CHECK_TIME = 1.0  # for a check to hand out its cookie before the page is asked for again


def take_turn(db: Database, requests: Iterable[Request], is_any: bool = False) -> None:
    """These rules read what other redirects have done, so transactions that hold any go one at a time."""
    if is_any or any(request.redirects for request in requests):
        db.take_turn("redirects")


def follow(db: Database, run: int, lead: Lead) -> int:
    """Apply a redirect whose target has a row. Returns how many rows were queued again."""
    request = lead.request
    chain, key = request.redirects, key_of(request)
    is_cookie_check = f"SELECT 1 FROM requests WHERE {_THE_ROW} AND is_cookie_check"
    if db.query(is_cookie_check, run, key, request.handler) and _ask_again(db, run, request):
        return 1 + _reopen(db, run, request, chain)
    if loop := _loop(db, run, request):
        return _reopen(db, run, request, loop)
    db.execute(  # the state is disguised, or PostgreSQL may search the whole queue for the key
        f"""UPDATE requests SET lane = ?, redirects = ?, depth = CASE WHEN depth < ? THEN depth ELSE ? END
            WHERE {_THE_ROW} AND state || '' = 'queued' AND lane = 'new'""",
        *(lead.lane, " ".join(chain), request.depth, request.depth, run, key, request.handler),
    )
    return 0


def note_cookie_checks(db: Database, run: int, answered: Request) -> int:
    """A page has answered at last. If it had redirected before, the hops in between are cookie checks."""
    hops, key, queued = [key_of(answered, url) for url in reversed(answered.redirects)], key_of(answered), 0
    for check in hops[: hops.index(key)] if key in hops else ():
        sql = f"UPDATE requests SET is_cookie_check = TRUE WHERE {_THE_ROW} AND NOT is_cookie_check RETURNING url"
        for (url,) in db.query(sql, run, check, answered.handler):
            queued += _undo(
                db,
                run,
                f"""state = 'queued' WHERE run + 0 = ? AND state = 'done' AND NOT is_cookie_check AND id IN (
                        SELECT request FROM pages WHERE short(location) = short(?) AND location IS NOT NULL
                        AND {_TEMPORARY}
                    )""",
                *(run, url),
            )
    return queued


def _loop(db: Database, run: int, target: Request) -> tuple[str, ...] | None:
    """If the target's stored redirects lead into its own chain, that chain with them put in their place."""
    chain, url = target.redirects, target.url
    places = {identity(hop): place for place, hop in enumerate(chain)}
    hops: list[str] = []
    sql = f"SELECT location FROM requests JOIN pages ON request = id WHERE {_THE_ROW} AND state = 'done'"
    while (place := places.get(identity(url))) is None:
        onward = next(iter(db.query(sql, run, key_of(target, url), target.handler)), None)
        if not onward or not onward[0] or len(hops) == limits.REDIRECT_HOPS:
            return None
        hops.append(url)
        url = onward[0]
    return (*chain[:place], *hops, *chain[place:])


def _reopen(db: Database, run: int, target: Request, chain: tuple[str, ...]) -> int:
    sending = sending_of(target) if target.body else None  # the row's own may have had its password erased
    return _undo(
        db,
        run,
        f"""state = 'queued', url = ?, redirects = ?, sending = coalesce(?, sending)
            WHERE {_THE_ROW} AND state = 'done' AND reason IS NULL""",
        *(target.url, " ".join(chain), sending, run, key_of(target), target.handler),
    )


def _ask_again(db: Database, run: int, check: Request) -> int:
    """Delay the page that was sent to a known check. Its chain grows, so this cannot go on for ever."""
    return _undo(
        db,
        run,
        f"""state = 'delayed', due = ?, redirects = ? WHERE {_THE_ROW} AND NOT is_cookie_check
            AND EXISTS (SELECT 1 FROM pages WHERE request = id AND {_TEMPORARY})""",
        *(time.time() + db.skew + _CHECK_TIME, " ".join([*check.redirects, check.url])),
        *(run, key_of(check, check.redirects[-1]), check.handler),
    )


def _undo(db: Database, run: int, change: str, *parameters: object) -> int:
    """Make requests that were done wait again, and return how many."""
    lanes = db.query(f"UPDATE requests SET attempts = 0, {change} RETURNING lane", *parameters)
    count(db, run, done=-sum(lane in PAGE_LANES for (lane,) in lanes))
    return len(lanes)
