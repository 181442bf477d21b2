"""Storing items, and marking those that a later run has saved again. Each function runs inside a transaction.

Every run keeps all that it saved. An export of all runs leaves out the items that are superseded:

- An item with a key is superseded once a later run has saved that key.
- An item without a key is superseded if the next run to make its request saved the very same item.

Items that can supersede each other share a `lineage`: a digest of their dataset and key, or else of their request.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from hashlib import blake2b

from msgspec import Struct

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import first_key
from sitecomb.store.sql.database import Database, Insert, Values, column
from sitecomb.store.sql.project_state import ProjectState

_ITEM = Insert(
    table="items",
    columns="run, request, dataset, json, key, lineage",
    conflict="""(dataset, short(key), run) WHERE key IS NOT NULL
                DO UPDATE SET request = excluded.request, json = excluded.json""",
    unique="dataset, key",
    blanks=(("key", "''"),),
)

# Each of these queries takes lineages and a run. It seeks one run of each lineage in the index on (lineage, run),
# so its cost does not grow with the number of runs.
_VERSION = "lineage, id, run, request, dataset, key, CASE WHEN key IS NULL THEN json END, is_superseded"
_IN_THIS_RUN = f"SELECT {_VERSION} FROM items WHERE lineage = ANY(?1) AND run = ?2 ORDER BY id"
_IN_ANOTHER_RUN = f"""
    SELECT {_VERSION} FROM (SELECT DISTINCT lineage AS wanted FROM items WHERE lineage = ANY(?1) AND run = ?2) AS given
    JOIN items ON lineage = wanted AND run = ({{run}}) ORDER BY id
"""
_IN_PREVIOUS_RUN = _IN_ANOTHER_RUN.format(run="SELECT max(run) FROM items WHERE lineage = wanted AND run < ?2")
_IN_NEXT_RUN = _IN_ANOTHER_RUN.format(run="SELECT min(run) FROM items WHERE lineage = wanted AND run > ?2")

_PREVIOUS_RUN_TO_MAKE = """
    SELECT id, (
        SELECT other.run FROM requests AS other
        WHERE short(other.key) = short(later.key) AND other.handler = later.handler AND other.run < later.run
            AND other.state = 'done'
        ORDER BY other.run DESC LIMIT 1
    ) FROM requests AS later WHERE id = ANY(?)
"""


class _Version(Struct, gc=False):
    """As much of an item as it takes to compare it."""

    lineage: int
    id: int
    run: int
    request: int
    dataset: str
    key: str | None
    json: str | None  # read only for an item with no key
    is_superseded: bool


_Versions = dict[int, list[_Version]]  # by lineage. The versions of one lineage are all from one run


def lineage_of_key(dataset: str, key: str) -> int:
    """The lineage of the items that are saved under this key."""
    return _digest(f"key\n{dataset}\n{key}".replace("\0", "\ufffd"))  # as PostgreSQL holds the key


def lineage_of_request(handler: str, key: str) -> int:
    """The lineage of the items without a key that this request gives."""
    return _digest(f"request\n{handler}\n{first_key(key)}")


def add_items(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    """Store the outcomes' items, and mark what is superseded. Within a run, the last item with a key wins."""
    rows = _item_rows(db, run, outcomes)
    db.insert(_ITEM, rows)

    # A first run has nothing to compare with. Only a resumed or replayed run can have a later one.
    has_earlier_run = run > 1
    has_later_run = run < ProjectState(db).runs_begun()
    if not has_earlier_run and not has_later_run:
        return

    lineages = list({row[-1] for row in rows})
    earlier = _read_versions(db, _IN_PREVIOUS_RUN, lineages, run) if has_earlier_run else {}
    later = _read_versions(db, _IN_NEXT_RUN, lineages, run) if has_later_run else {}
    if earlier or later:
        own = _read_versions(db, _IN_THIS_RUN, lineages, run)
        _mark_superseded(db, earlier, own)
        if has_later_run:
            _mark_superseded(db, own, later)


def drop_items(db: Database, run: int, requests: Collection[int], datasets: Collection[str]) -> None:
    """Delete the items that these requests saved. The items that they had superseded count again."""
    condition = "dataset = ANY(?) AND run = ? AND request = ANY(?)"
    parameters = (list(datasets), run, list(requests))
    lineages = column(db, f"SELECT DISTINCT lineage FROM items WHERE {condition} AND lineage IS NOT NULL", *parameters)
    earlier = _read_versions(db, _IN_PREVIOUS_RUN, lineages, run)
    later = _read_versions(db, _IN_NEXT_RUN, lineages, run)

    db.execute(f"DELETE FROM items WHERE {condition}", *parameters)
    _mark_superseded(db, earlier, later)


def _item_rows(db: Database, run: int, outcomes: Sequence[Outcome]) -> list[Values]:
    """The rows for `_ITEM`, with one row for each key."""
    request_lineages = _request_lineages(db, outcomes)
    rows: dict[object, Values] = {}
    for outcome in outcomes:
        request_id = outcome.lease.id
        for item in outcome.items:
            if item.key:
                lineage = lineage_of_key(item.dataset, item.key)
                rows[item.dataset, item.key] = (run, request_id, item.dataset, item.json, item.key, lineage)
            else:
                rows[len(rows)] = (run, request_id, item.dataset, item.json, "", request_lineages[request_id])
    return list(rows.values())


def _request_lineages(db: Database, outcomes: Sequence[Outcome]) -> dict[int, int]:
    """The lineage of each request that gave an item without a key, by the request's id."""
    ids = {outcome.lease.id for outcome in outcomes for item in outcome.items if not item.key}
    if not ids:
        return {}
    # The stored key is read, because a request whose password has been erased no longer gives the same key.
    rows = db.query("SELECT id, handler, key FROM requests WHERE id = ANY(?)", list(ids))
    return {request_id: lineage_of_request(handler, key) for request_id, handler, key in rows}


def _read_versions(db: Database, sql: str, lineages: list[int], run: int) -> _Versions:
    found = defaultdict(list)
    for row in db.query(sql, lineages, run):
        found[row[0]].append(_Version(*row))
    return found


def _mark_superseded(db: Database, earlier: _Versions, later: _Versions) -> None:
    """Set which of the earlier items are superseded. Each later item supersedes at most one that equals it."""
    interrupted = _interrupted_lineages(db, earlier, later)
    unmatched: dict[Values, int] = defaultdict(int)
    for lineage in later.keys() - interrupted:
        for version in later[lineage]:
            unmatched[lineage, version.dataset, version.key, version.json] += 1

    changes: dict[bool, list[int]] = {True: [], False: []}
    for lineage, versions in earlier.items():
        for version in versions:
            identity = (lineage, version.dataset, version.key, version.json)
            is_superseded = unmatched[identity] > 0
            unmatched[identity] -= 1
            if is_superseded != version.is_superseded:
                changes[is_superseded].append(version.id)

    for is_superseded, ids in changes.items():
        if ids:
            db.execute("UPDATE items SET is_superseded = ? WHERE id = ANY(?)", is_superseded, ids)


def _interrupted_lineages(db: Database, earlier: _Versions, later: _Versions) -> set[int]:
    """The lineages whose request a run in between made, and got no item from. Their later items count as new."""
    doubtful = {}
    for lineage in earlier.keys() & later.keys():
        before = earlier[lineage][0]
        after = later[lineage][0]
        if after.key is None and after.run > before.run + 1:
            doubtful[after.request] = before
    if not doubtful:
        return set()

    return {
        doubtful[request_id].lineage
        for request_id, previous_run in db.query(_PREVIOUS_RUN_TO_MAKE, list(doubtful))
        if previous_run and previous_run > doubtful[request_id].run
    }


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
