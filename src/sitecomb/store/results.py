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
_DROPPED = "run NOT IN (SELECT id FROM runs)"
_SWEEP = (
    f"""DELETE FROM requests WHERE {_DROPPED}
        AND id NOT IN (SELECT stand_in FROM requests WHERE stand_in IS NOT NULL AND NOT {_DROPPED})""",
    *(f"DELETE FROM {table} WHERE {_DROPPED}" for table in ("anchors", "spellings", "notes", "robots")),
    *(f"DELETE FROM {table} WHERE request NOT IN (SELECT id FROM requests)" for table in ("pages", "attempts")),
    "DELETE FROM contents WHERE id NOT IN (SELECT content FROM pages WHERE content IS NOT NULL)",
)


def keep(db: Connection, run: int, outcomes: Sequence[Outcome]) -> None:
    for each in pack(outcomes):
        if each.page and each.packed:
            each.page.content = db.execute("INSERT INTO contents (links, body) VALUES (?, ?)", each.packed).lastrowid
    pages = [(each.lease.id, *astuple(each.page)) for each in outcomes if each.page and each.state is not State.DELAYED]
    db.executemany(_KEEP_PAGE, pages)
    if items := [(run, each.lease.id, item.dataset, item.json) for each in outcomes for item in each.items]:
        db.executemany("INSERT INTO items (run, request, dataset, json) VALUES (?, ?, ?, ?)", items)
    if notes := [(run, *astuple(note)) for each in outcomes for note in each.notes]:
        db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", notes)
    if attempts := [_attempt(each) for each in outcomes if each.tried and not _is_final(each)]:
        db.executemany("INSERT INTO attempts VALUES (?, ?, ?, ?)", attempts)


def drop_runs(db: Connection, runs: Collection[int]) -> None:
    db.execute("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", (as_json(runs),))
    for statement in _SWEEP:
        db.execute(statement)


def _is_final(outcome: Outcome) -> bool:
    """Such an answer is never replaced, so its row in `pages` is record enough."""
    return outcome.state is State.DONE and not (outcome.page and outcome.page.location)


def _attempt(outcome: Outcome) -> tuple[int, float, int | None, str | None]:
    error = outcome.detail and outcome.detail.partition("\n")[0]
    return outcome.lease.id, time.time(), outcome.page.status if outcome.page else None, error
