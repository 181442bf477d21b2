"""The statements that store what requests leave behind, and drop it again. Each runs inside a transaction."""

import time
from collections.abc import Collection, Sequence
from sqlite3 import Connection

from msgspec.structs import astuple

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import State
from sitecomb.store.columns import PAGE, as_json
from sitecomb.store.packing import pack

_KEEP_PAGE = f"INSERT OR REPLACE INTO pages (request, {PAGE}) VALUES (?{', ?' * len(PAGE.split())})"
_KEEP_ITEM = """
    INSERT INTO items (run, request, dataset, json, key) VALUES (?, ?, ?, ?, nullif(?, ''))
    ON CONFLICT (dataset, key) WHERE key IS NOT NULL
    DO UPDATE SET run = excluded.run, request = excluded.request, json = excluded.json WHERE excluded.run >= run
"""
_KEEP_FETCHED = """
    INSERT INTO fetched (handler, key, at, began, target) VALUES (?, ?, ?, ?, ?) ON CONFLICT
    DO UPDATE SET at = excluded.at, began = excluded.began, target = excluded.target WHERE excluded.at >= at
"""
_DROPPED = "run NOT IN (SELECT id FROM runs)"
_SWEEP = (
    f"""DELETE FROM requests WHERE {_DROPPED}
        AND id NOT IN (SELECT stand_in FROM requests WHERE stand_in IS NOT NULL AND NOT {_DROPPED})""",
    *(f"DELETE FROM {table} WHERE {_DROPPED}" for table in ("anchors", "spellings", "notes", "robots", "cookies")),
    *(f"DELETE FROM {table} WHERE request NOT IN (SELECT id FROM requests)" for table in ("pages", "attempts")),
    "DELETE FROM contents WHERE id NOT IN (SELECT content FROM pages WHERE content IS NOT NULL)",
)


def keep(db: Connection, run: int, outcomes: Sequence[Outcome]) -> None:
    for each in pack(outcomes):
        if each.page and each.packed:
            each.page.content = db.execute("INSERT INTO contents (links, body) VALUES (?, ?)", each.packed).lastrowid
    pages = [(each.lease.id, *astuple(each.page)) for each in outcomes if each.page and each.state is not State.DELAYED]
    db.executemany(_KEEP_PAGE, pages)
    _keep_lasting(db, run, outcomes)
    if notes := [(run, *astuple(note)) for each in outcomes for note in each.notes]:
        db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", notes)
    if attempts := [_attempt(each) for each in outcomes if each.tried and not _is_final(each)]:
        db.executemany("INSERT INTO attempts VALUES (?, ?, ?, ?)", attempts)


def rewrite(db: Connection, run: int, outcomes: Sequence[Outcome], datasets: Collection[str]) -> None:
    """See `Store.rewrite`."""
    numbers = as_json([each.lease.id for each in outcomes])
    for dataset in datasets:
        sql = "DELETE FROM items WHERE dataset = ? AND run = ? AND request IN (SELECT value FROM json_each(?))"
        db.execute(sql, (dataset, run, numbers))
    db.executemany(
        "UPDATE requests SET state = 'done', reason = NULL, detail = NULL, meta = ? WHERE id = ?",
        [(as_json(each.lease.request.meta) if each.lease.request.meta else None, each.lease.id) for each in outcomes],
    )
    _keep_lasting(db, run, outcomes)


def drop_runs(db: Connection, runs: Collection[int]) -> None:
    db.execute("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", (as_json(runs),))
    for statement in _SWEEP:
        db.execute(statement)


def _keep_lasting(db: Connection, run: int, outcomes: Sequence[Outcome]) -> None:
    """What outlives the run."""
    if items := [
        (run, each.lease.id, item.dataset, item.json, item.key or "") for each in outcomes for item in each.items
    ]:
        db.executemany(_KEEP_ITEM, items)
    if fetched := [(each.lease.request.handler, *astuple(each.fetched)) for each in outcomes if each.fetched]:
        db.executemany(_KEEP_FETCHED, fetched)
    if files := [astuple(file) for each in outcomes for file in each.files]:
        db.executemany("INSERT INTO files (staged, name) VALUES (?, ?)", files)
    if messages := [(message.uid, as_json(message)) for each in outcomes for message in each.messages]:
        db.executemany("INSERT INTO outbox (uid, json) VALUES (?, ?)", messages)


def _is_final(outcome: Outcome) -> bool:
    """Such an answer is never replaced, so its row in `pages` is record enough."""
    return outcome.state is State.DONE and not (outcome.page and outcome.page.location)


def _attempt(outcome: Outcome) -> tuple[int, float, int | None, str | None]:
    error = outcome.detail and outcome.detail.partition("\n")[0]
    return outcome.lease.id, time.time(), outcome.page.status if outcome.page else None, error
