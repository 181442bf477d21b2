"""A run's counts, which every transaction that moves its requests keeps true."""

from sitecomb.store.sql.database import Database


def count(
    db: Database, run: int, *, queued: int = 0, done: int = 0, failed: int = 0, tried: int = 0, repeats: int = 0
) -> None:
    """It comes last in a transaction, since other workers wait for this row from here on."""
    if queued or done or failed or tried or repeats:
        sql = """UPDATE runs SET queued = queued + ?, done = done + ?, failed = failed + ?,
                 pages_tried = pages_tried + ?, repeats = repeats + ? WHERE id = ?"""
        db.execute(sql, queued, done, failed, tried, repeats, run)
