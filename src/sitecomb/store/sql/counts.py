"""A program's own figures, and its dropped items.

Each request keeps its share in rows of its own. So a request that is replayed or made again can take its share back.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from sitecomb.model.outcome import Outcome
from sitecomb.store.sql.database import Database, Insert

_COUNT = Insert("counts", "run, request, name, is_drop, amount")


def add(db: Database, run: int, outcomes: Sequence[Outcome]) -> None:
    """Store what the outcomes have counted, inside their transaction."""
    shares = Counter[tuple[int, str, bool]]()
    for outcome in outcomes:
        for count in outcome.counts:
            shares[outcome.lease.id, count.name, count.is_drop] += count.amount
    db.insert(_COUNT, [(run, *which, amount) for which, amount in shares.items()])


def drop(db: Database, run: int, requests: Collection[int]) -> None:
    """Take back what these requests have counted."""
    db.execute("DELETE FROM counts WHERE run = ? AND request = ANY(?)", run, list(requests))


def totals(db: Database, run: int, of_drops: bool) -> dict[str, int]:
    """See `StoredRuns.counts`."""
    sql = "SELECT name, sum(amount) FROM counts WHERE run = ? AND is_drop = ? GROUP BY name ORDER BY 2 DESC, name"
    return {name: int(total) for name, total in db.query(sql, run, of_drops)}
