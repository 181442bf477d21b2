"""The part of a migration that SQL cannot do: filling in what a new version derives from the rows."""

from collections.abc import Iterator
from typing import Any

from sitecomb.model.request import header_mark
from sitecomb.store.file_names import folded
from sitecomb.store.sql.columns import REQUEST, request_from
from sitecomb.store.sql.database import Database, first
from sitecomb.store.sql.lineages import lineage_of_key, lineage_of_request
from sitecomb.store.sql.project_state import FILE_NAME, LAST_RUN_OF_FORMAT_1, ProjectState
from sitecomb.store.sql.results import erase_passwords

_BATCH_SIZE = 2_000


def fill_in(db: Database, version: int) -> None:
    """Finish upgrading a store from this version. Call it after the scripts of `schema.py`, in their transaction."""
    if version == 1:
        _add_headers_to_keys(db)
        _give_items_lineages(db)
        _claim_file_names(db)
        ProjectState(db).remember(LAST_RUN_OF_FORMAT_1, first(db, "SELECT max(id) FROM runs") or 0)


def _add_headers_to_keys(db: Database) -> None:
    """Add each request's headers to its key, and erase the passwords of requests that have ended."""
    for rows in _batches(db, f"SELECT id, key, {REQUEST} FROM requests WHERE sending IS NOT NULL AND id > ?"):
        for number, key, *columns in rows:
            request = request_from(columns)
            if mark := header_mark(request):
                db.execute("UPDATE requests SET key = ? WHERE id = ?", key + mark, number)
                sql = """INSERT INTO fetched (key, handler, at, began, target)
                         SELECT key || ?1, handler, at, began, target || ?1 FROM fetched
                         WHERE short(key) = short(?2) AND handler = ?3 ON CONFLICT DO NOTHING"""
                db.execute(sql, mark, key, request.handler)
        erase_passwords(db, "id = ANY(?)", [row[0] for row in rows])


def _give_items_lineages(db: Database) -> None:
    """No item is marked as superseded, so an export gives what it gave before. The next run is compared as usual."""
    sql = """SELECT items.id, dataset, items.key, handler, requests.key
             FROM items LEFT JOIN requests ON requests.id = request AND requests.run = items.run WHERE items.id > ?"""
    for rows in _batches(db, sql):
        lineages = [
            (lineage_of_key(dataset, key) if key else lineage_of_request(handler, request), number)
            for number, dataset, key, handler, request in rows
            if key or handler  # the request, and so its handler, is gone if its run was pruned
        ]
        db.execute_many("UPDATE items SET lineage = ? WHERE id = ?", lineages)


def _claim_file_names(db: Database) -> None:
    for rows in _batches(db, "SELECT request, file FROM pages WHERE file IS NOT NULL AND request > ?"):
        first_spellings = {folded(name): name for _, name in reversed(rows)}
        db.insert(FILE_NAME, list(first_spellings.items()))


def _batches(db: Database, sql: str) -> Iterator[list[Any]]:
    """The rows of a query whose first column is an id, and whose parameter is the last id that has been read."""
    last = 0
    while rows := db.query(f"{sql} ORDER BY 1 LIMIT {_BATCH_SIZE}", last):
        yield rows
        last = rows[-1][0]
