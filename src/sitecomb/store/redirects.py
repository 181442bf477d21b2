"""What a redirect does to the rows that the run has already. Each function runs inside a transaction.

De-duplicating targets is right until one leads back. A page that is sent to a cookie check, and from
there to itself, must be fetched again, and so must every other page that the check turned away.
"""

import time
from sqlite3 import Connection

from sitecomb.model import limits
from sitecomb.model.request import Lead, Request, key_of
from sitecomb.model.urls import identity

_THE_ROW = "run = ? AND key = ? AND handler = ?"
_TEMPORARY = "status IN (302, 303, 307)"
_CHECK_TIME = 1.0  # for a check to hand out its cookie before the page is asked for again


def follow(db: Connection, run: int, lead: Lead) -> int:
    """Apply a redirect whose target has a row. Returns how many rows were queued again."""
    request = lead.request
    chain, key = request.redirects, key_of(request)
    is_cookie_check = f"SELECT 1 FROM requests WHERE {_THE_ROW} AND is_cookie_check"
    if db.execute(is_cookie_check, (run, key, request.handler)).fetchone() and _ask_again(db, run, request):
        return 1 + _reopen(db, run, request, chain)
    if loop := _loop(db, run, request):
        return _reopen(db, run, request, loop)
    db.execute(
        f"UPDATE requests SET lane = ?, redirects = ?, depth = min(depth, ?)"
        f" WHERE {_THE_ROW} AND state = 'queued' AND lane = 'new'",
        (lead.lane, " ".join(chain), request.depth, run, key, request.handler),
    )
    return 0


def note_cookie_checks(db: Connection, run: int, answered: Request) -> int:
    """A page has answered at last. If it had redirected before, the hops in between are cookie checks."""
    hops, key, queued = [key_of(answered, url) for url in reversed(answered.redirects)], key_of(answered), 0
    for check in hops[: hops.index(key)] if key in hops else ():
        marked = db.execute(
            f"UPDATE requests SET is_cookie_check = 1 WHERE {_THE_ROW} AND NOT is_cookie_check RETURNING url",
            (run, check, answered.handler),
        )
        for (url,) in marked.fetchall():
            queued += db.execute(
                f"""UPDATE requests SET state = 'queued', attempts = 0 WHERE id IN (
                        SELECT request FROM pages WHERE location = ? AND {_TEMPORARY}
                    ) AND +run = ? AND state = 'done' AND NOT is_cookie_check""",
                (url, run),
            ).rowcount
    return queued


def _loop(db: Connection, run: int, target: Request) -> tuple[str, ...] | None:
    """If the target's stored redirects lead into its own chain, that chain with them put in their place."""
    chain, url = target.redirects, target.url
    places = {identity(hop): place for place, hop in enumerate(chain)}
    hops: list[str] = []
    sql = f"SELECT location FROM requests JOIN pages ON request = id WHERE {_THE_ROW} AND state = 'done'"
    while (place := places.get(identity(url))) is None:
        onward = db.execute(sql, (run, key_of(target, url), target.handler)).fetchone()
        if not onward or not onward[0] or len(hops) == limits.REDIRECT_HOPS:
            return None
        hops.append(url)
        url = onward[0]
    return (*chain[:place], *hops, *chain[place:])


def _reopen(db: Connection, run: int, target: Request, chain: tuple[str, ...]) -> int:
    return db.execute(
        f"UPDATE requests SET state = 'queued', url = ?, redirects = ?, attempts = 0"
        f" WHERE {_THE_ROW} AND state = 'done' AND reason IS NULL",
        (target.url, " ".join(chain), run, key_of(target), target.handler),
    ).rowcount


def _ask_again(db: Connection, run: int, check: Request) -> int:
    """Delay the page that was sent to a known check. Its chain grows, so this cannot go on for ever."""
    return db.execute(
        f"""UPDATE requests SET state = 'delayed', due = ?, redirects = ?, attempts = 0
            WHERE {_THE_ROW} AND NOT is_cookie_check
            AND EXISTS (SELECT 1 FROM pages WHERE request = id AND {_TEMPORARY})""",
        (
            time.time() + _CHECK_TIME,
            " ".join([*check.redirects, check.url]),
            run,
            key_of(check, check.redirects[-1]),
            check.handler,
        ),
    ).rowcount
