"""Storing items, and marking those that a later run has saved again. Each function runs inside a transaction.

Every run keeps all that it saved. An export of all runs leaves out the items that are superseded:

- one with a key, once a later run has saved that key;
- one without, if the next run to make its request saved the very same item.

Items that can supersede each other share a `lineage`: a digest of their dataset and key, or else of their request.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct

from sitecomb.model.outcome import Outcome
from sitecomb.store.sql.database import Database, Insert, Values, column

_ITEM = Insert(
    "items",
    "run, request, dataset, json, key, lineage",
    """(dataset, short(key), run) WHERE key IS NOT NULL
       DO UPDATE SET request = excluded.request, json = excluded.json""",
    unique="dataset, key",
    blanks=(("key", "''"),),
)
_OF_RUN = """
    SELECT lineage, id, run, request, dataset, key, CASE WHEN key IS NULL THEN json END, is_superseded
    FROM (SELECT DISTINCT lineage AS wanted FROM items WHERE lineage = ANY(?1) AND run = ?2) AS given
    JOIN items ON lineage = wanted AND run = ({run}) ORDER BY id
"""
_OWN = _OF_RUN.format(run="?2")
_EARLIER = _OF_RUN.format(run="SELECT max(run) FROM items WHERE lineage = wanted AND run < ?2")
_LATER = _OF_RUN.format(run="SELECT min(run) FROM items WHERE lineage = wanted AND run > ?2")
_MADE_BETWEEN = """
    SELECT 1 FROM requests AS later JOIN requests AS other
        ON short(other.key) = short(later.key) AND other.handler = later.handler
    WHERE later.id = ? AND other.run > ? AND other.run < later.run AND other.state = 'done' LIMIT 1
"""


class _Version(Struct):
    """An item, as far as it takes to compare it."""

    id: int
    run: int
    request: int
    dataset: str
    key: str | None
    json: str | None  # only of one with no key
    is_superseded: bool

    @property
    def identity(self) -> tuple[str, str | None, str | None]:
        return self.dataset, self.key, self.json


def lineage_of_key(dataset: str, key: str) -> int:
    """For the items that are saved under this key."""
    return _digest(f"key\n{dataset}\n{key}".replace("\0", "\ufffd"))  # as PostgreSQL holds it


def lineage_of_request(handler: str, key: str) -> int:
    """For the items with no key that a request gives."""
    return _digest(f"request\n{handler}\n{key}")


def add_items(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    """Within a run, the last item that has a key stands for all that have it."""
    savers = [outcome for outcome in outcomes if outcome.items]
    if not savers:
        return
    requests = db.query("SELECT id, handler, key FROM requests WHERE id = ANY(?)", [each.lease.id for each in savers])
    of_request = {number: lineage_of_request(handler, key) for number, handler, key in requests}

    rows: dict[object, Values] = {}
    for outcome in savers:
        number = outcome.lease.id
        for item in outcome.items:
            place = (item.dataset, item.key) if item.key else len(rows)
            lineage = lineage_of_key(item.dataset, item.key) if item.key else of_request[number]
            rows[place] = (run, number, item.dataset, item.json, item.key or "", lineage)
    db.insert(_ITEM, list(rows.values()))

    lineages = list({row[-1] for row in rows.values()})
    if db.query("SELECT 1 FROM items WHERE lineage = ANY(?1) AND (run < ?2 OR run > ?2) LIMIT 1", lineages, run):
        own = _versions(db, _OWN, lineages, run)
        _mark(db, _versions(db, _EARLIER, lineages, run), own)
        _mark(db, own, _versions(db, _LATER, lineages, run))


def drop_items(db: Database, run: int, requests: Collection[int], datasets: Collection[str]) -> None:
    """Delete what these requests saved. The items that it had superseded count again."""
    chosen = "dataset = ANY(?) AND run = ? AND request = ANY(?)"
    parameters = (list(datasets), run, list(requests))
    lineages = column(db, f"SELECT DISTINCT lineage FROM items WHERE {chosen} AND lineage IS NOT NULL", *parameters)
    earlier = _versions(db, _EARLIER, lineages, run)
    later = _versions(db, _LATER, lineages, run)
    db.execute(f"DELETE FROM items WHERE {chosen}", *parameters)
    _mark(db, earlier, later)


def _versions(db: Database, sql: str, lineages: list[int], run: int) -> dict[int, list[_Version]]:
    found = defaultdict(list)
    for lineage, *columns in db.query(sql, lineages, run):
        found[lineage].append(_Version(*columns))
    return found


def _mark(db: Database, earlier: dict[int, list[_Version]], later: dict[int, list[_Version]]) -> None:
    """Set which of each lineage's items are superseded by those of its next run."""
    changes: dict[bool, list[int]] = {True: [], False: []}
    for lineage, versions in earlier.items():
        successors = later.get(lineage, [])
        if successors and _was_absent_between(db, versions[0], successors[0]):
            successors = []
        unmatched = Counter(each.identity for each in successors)
        for version in versions:
            is_superseded = unmatched[version.identity] > 0
            unmatched[version.identity] -= 1
            if is_superseded != bool(version.is_superseded):
                changes[is_superseded].append(version.id)
    for is_superseded, numbers in changes.items():
        if numbers:
            db.execute("UPDATE items SET is_superseded = ? WHERE id = ANY(?)", is_superseded, numbers)


def _was_absent_between(db: Database, earlier: _Version, later: _Version) -> bool:
    """Whether a run in between made the request and got no item, so that the later ones are news."""
    if later.key is not None or later.run == earlier.run + 1:
        return False
    return bool(db.query(_MADE_BETWEEN, later.request, earlier.run))


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
