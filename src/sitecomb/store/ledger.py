"""The SQLite ledger. `Ledger` in protocol.py says what each method promises."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec

from sitecomb.model.outcome import Fetched, Message, StagedFile
from sitecomb.model.request import Lead
from sitecomb.store import queue
from sitecomb.store.columns import as_json
from sitecomb.store.database import Database

T = TypeVar("T")

_AT_ONCE = 500


class SqliteLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_fetch(self, key: str, handler: str) -> Fetched | None:
        sql = "SELECT key, at, began, target FROM fetched WHERE key = ? AND handler = ?"
        return next((Fetched(*row) for row in self._database.query(sql, (key, handler))), None)

    def staged_files(self) -> list[StagedFile]:
        return [StagedFile(*row) for row in self._database.query("SELECT staged, name FROM files ORDER BY id")]

    def forget_files(self, files: Sequence[StagedFile]) -> None:
        with self._database.transaction() as db:
            db.executemany("DELETE FROM files WHERE staged = ?", [(file.staged,) for file in files])

    def unsent(self) -> list[Message]:
        return [_message(json) for (json,) in self._database.query("SELECT json FROM outbox ORDER BY id")]

    def forget_sent(self, messages: Collection[Message]) -> None:
        with self._database.transaction() as db:
            db.executemany("DELETE FROM outbox WHERE uid = ?", [(message.uid,) for message in messages])

    def receive(self, messages: Sequence[Message]) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "INSERT OR IGNORE INTO inbox (uid, json) VALUES (?, ?)", [(m.uid, as_json(m)) for m in messages]
            )

    def count_unread(self) -> int:
        return int(next(self._database.query("SELECT count(*) FROM inbox WHERE json IS NOT NULL"))[0])

    def open_messages(self, run: int) -> list[Lead]:
        if not next(self._database.query("SELECT 1 FROM inbox WHERE json IS NOT NULL LIMIT 1"), None):
            return []
        with self._database.transaction() as db:
            rows = db.execute(
                f"SELECT id, json FROM inbox WHERE json IS NOT NULL ORDER BY id LIMIT {_AT_ONCE}"
            ).fetchall()
            db.executemany("UPDATE inbox SET json = NULL WHERE id = ?", [row[:1] for row in rows])
            leads = [_message(json).lead() for _, json in rows]
            queue.add(db, run, leads)
        return leads

    def remember(self, name: str, value: object) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", (name, as_json(value)))

    def recall(self, name: str, kind: type[T]) -> T | None:
        rows = self._database.query("SELECT json FROM memos WHERE name = ?", (name,))
        return next((msgspec.json.decode(json, type=kind) for (json,) in rows), None)


_message = msgspec.json.Decoder(Message).decode
