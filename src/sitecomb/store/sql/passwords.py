"""A body that holds a password is stored only while its request may yet be sent."""

from sitecomb.formats.logins import is_login, without_password
from sitecomb.store.sql.columns import REQUEST, request_from, sending_of
from sitecomb.store.sql.database import Database


def erase_passwords(db: Database, chosen: str, *parameters: object) -> None:
    """Of the requests that have ended, among those that the condition chooses. It runs inside a transaction."""
    sql = f"""SELECT id, {REQUEST} FROM requests
              WHERE {chosen} AND sending IS NOT NULL AND state IN ('done', 'failed', 'skipped')"""
    requests = ((row[0], request_from(row[1:])) for row in db.query(sql, *parameters))
    erased = [(sending_of(without_password(each)), number) for number, each in requests if each.body and is_login(each)]
    if erased:
        db.execute_many("UPDATE requests SET sending = ? WHERE id = ?", erased)
        db.shred()
