"""The tallies of URL shapes, and the links that are skipped for their shape."""

from collections.abc import Mapping

from msgspec.structs import astuple, replace

from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request
from sitecomb.model.run import Run, RunState
from sitecomb.model.shapes import SHAPE_REASONS, ShapeTally, SkippedShape
from sitecomb.store.sql.columns import REQUEST, request_from
from sitecomb.store.sql.database import Database

_TALLY = "fetched, paid, led, debt, cost, samples, is_parameter"  # `paid` holds `real`
_HAS_PAID = "excluded.paid + excluded.led > 0"
# This is `ShapeTally.add`, so that workers add to each other's tallies.
_ADD = f"""
    INSERT INTO shapes (name, run, {_TALLY}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
        fetched = shapes.fetched + excluded.fetched,
        paid = shapes.paid + excluded.paid,
        led = shapes.led + excluded.led,
        debt = excluded.debt + CASE WHEN {_HAS_PAID} THEN 0 ELSE shapes.debt END,
        cost = coalesce(nullif(excluded.cost, 0), shapes.cost),
        samples = excluded.samples + CASE WHEN {_HAS_PAID} THEN 0 ELSE shapes.samples END
"""
_CARRY_OVER = """
    UPDATE shapes SET run = ?1, samples = 0, debt = CASE WHEN debt > ?2 AND NOT is_parameter THEN ?2 ELSE debt END
    WHERE run < ?1
"""

# The condition is that of the partial index.
_SKIPPED = f"""requests INDEXED BY requests_left
               WHERE run = ?1 AND trail IS NOT NULL AND reason IN {tuple(map(str, SHAPE_REASONS))}"""


class StoredShapes:
    """What a project has learnt about shapes, which outlasts its runs, and what each run has skipped."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def tally(self, name: str) -> ShapeTally:
        """The tally of a shape, which is empty for a new shape."""
        rows = self._db.query(f"SELECT {_TALLY} FROM shapes WHERE name = ?", name)
        if not rows:
            return ShapeTally()
        *counts, is_parameter = rows[0]
        return replace(ShapeTally(*counts), is_parameter=bool(is_parameter))

    def add(self, run: int, changes: Mapping[str, ShapeTally]) -> None:
        """Apply changes to the tallies of these shapes."""
        rows = [(name, run, *astuple(changes[name])) for name in sorted(changes)]  # in order, against deadlocks
        self._db.write(lambda db: db.execute_many(_ADD, rows))

    def carry_over(self, run: int, most_debt: float) -> None:
        """Begin a run with some of the debt of the shapes that have never paid.

        A shape that has paid starts afresh, so that the run takes the same way to the same real pages.
        """
        self._db.execute("DELETE FROM shapes WHERE run < ? AND (paid + led > 0 OR fetched < 2)", run)
        self._db.execute(_CARRY_OVER, run, most_debt)

    def skipped(self, run: Run) -> list[SkippedShape]:
        """Each shape that the run has left, the largest first. The links of a shape that is in doubt only wait."""
        sql = f"SELECT detail, min(reason), count(*), min(url) FROM {_SKIPPED} GROUP BY 1 ORDER BY 3 DESC, 1"
        rows = self._db.query(sql, run.id)
        shapes = [SkippedShape(name, Reason(reason), count, example) for name, reason, count, example in rows]
        if run.state is not RunState.UNFINISHED:
            return shapes
        return [each for each in shapes if each.reason is Reason.REPEATING_PATH or self.tally(each.shape).is_spent]

    def skipped_counts(self, run: int) -> dict[str, int]:
        """How many links of each shape the run has skipped. This reads only an index."""
        return dict(self._db.query(f"SELECT detail, count(*) FROM {_SKIPPED} GROUP BY 1 ORDER BY 1", run))

    def skipped_links(self, run: int, name: str, most: int) -> list[Request]:
        """The skipped links of a shape that are nearest the start."""
        sql = f"SELECT {REQUEST} FROM {_SKIPPED} AND detail = ?2 ORDER BY depth, key LIMIT ?3"
        return [request_from(row) for row in self._db.query(sql, run, name, most)]

    def skipped_but_listed(self, run: int) -> list[Request]:
        """The links that were skipped for their shape just as a sitemap listed them."""
        return [request_from(row) for row in self._db.query(f"SELECT {REQUEST} FROM {_SKIPPED} AND entry > ''", run)]
