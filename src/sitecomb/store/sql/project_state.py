"""What a project keeps beyond its runs. Commits fill it."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec

from sitecomb.model.outcome import Fetched, Message, StagedFile
from sitecomb.model.request import NewRequest
from sitecomb.store.file_names import folded
from sitecomb.store.sql import queue
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import Database, Insert, column

T = TypeVar("T")

FILE_NAME = Insert("file_names", "folded, name", "DO NOTHING")
_RECEIVE = Insert("inbox", "uid, json", "DO NOTHING")
_UNREAD = "SELECT id, json FROM inbox WHERE json IS NOT NULL ORDER BY id"
_AT_ONCE = 500


class ProjectState:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last_fetch(self, key: str, handler: str) -> Fetched | None:
        sql = "SELECT at, began, target FROM fetched WHERE short(key) = short(?) AND handler = ?"
        rows = self._db.query(sql, key, handler)
        return next((Fetched(key, at - self._db.skew, began, target) for at, began, target in rows), None)

    def staged_files(self) -> list[StagedFile]:
        """Those that are committed and may not be in place yet, oldest first."""
        return [StagedFile(*row) for row in self._db.query("SELECT staged, name FROM files ORDER BY id")]

    def claim_file_name(self, name: str) -> str:
        """The first spelling that was claimed of this name, in any letter case."""
        sql = "SELECT name FROM file_names WHERE short(folded) = short(?)"
        if not (owners := column(self._db, sql, folded(name))):
            self._db.write(lambda db: db.insert(FILE_NAME, [(folded(name), name)]))
            owners = column(self._db, sql, folded(name))
        return str(owners[0])

    def rename_file(self, file: StagedFile, name: str) -> None:
        """Give a staged file another name, also in the answer that it was downloaded from."""
        with self._db.transaction():
            sql = """UPDATE pages SET file = ?1
                     WHERE (request, file) = (SELECT files.request, name FROM files WHERE staged = ?2)"""
            self._db.execute(sql, name, file.staged)
            self._db.execute("UPDATE files SET name = ? WHERE staged = ?", name, file.staged)

    def forget_files(self, files: Sequence[StagedFile]) -> None:
        self._db.execute("DELETE FROM files WHERE staged = ANY(?)", [file.staged for file in files])

    def unsent(self) -> list[Message]:
        return [_message(json) for (json,) in self._db.query("SELECT json FROM outbox ORDER BY id")]

    def forget_sent(self, messages: Collection[Message]) -> None:
        self._db.execute("DELETE FROM outbox WHERE uid = ANY(?)", [message.uid for message in messages])

    def receive(self, messages: Sequence[Message]) -> None:
        """Put them in the inbox, but for those that it has ever held."""
        rows = [(message.uid, as_json(message)) for message in messages]
        self._db.write(lambda db: db.insert(_RECEIVE, rows))

    def count_unread(self) -> int:
        return int(self._db.query("SELECT count(*) FROM inbox WHERE json IS NOT NULL")[0][0])

    def open_messages(self, run: int) -> list[NewRequest]:
        """Turn some unread messages into calls of the run, and return those."""
        is_any = self._db.query("SELECT 1 FROM inbox WHERE json IS NOT NULL LIMIT 1")
        return self._db.write(_open_messages, run) if is_any else []

    def remember(self, name: str, value: object) -> None:
        sql = "INSERT INTO memos VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET json = excluded.json"
        self._db.execute(sql, name, as_json(value))

    def recall(self, name: str, kind: type[T]) -> T | None:
        rows = self._db.query("SELECT json FROM memos WHERE name = ?", name)
        return next((msgspec.json.decode(json, type=kind) for (json,) in rows), None)


def _open_messages(db: Database, run: int) -> list[NewRequest]:
    rows = db.query(f"{_UNREAD} LIMIT {_AT_ONCE} FOR UPDATE SKIP LOCKED")
    db.execute("UPDATE inbox SET json = NULL WHERE id = ANY(?)", [number for number, _ in rows])
    new_requests = [_message(json).as_call() for _, json in rows]
    queue.add(db, run, new_requests)
    return new_requests


_message = msgspec.json.Decoder(Message).decode
