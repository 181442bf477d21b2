"""What a project keeps beyond its runs: the times of fetches, files, messages and memos."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec

from sitecomb.model.outcome import NOTIFY, Fetched, Message, StagedFile
from sitecomb.model.request import NewRequest
from sitecomb.store.file_names import folded
from sitecomb.store.sql import queue
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import Database, Insert, column, first

T = TypeVar("T")

RUNS_BEGUN = "runs begun"  # the memo that holds the id of the latest run
LAST_RUN_OF_FORMAT_1 = "last run of format 1"  # a memo. Such runs read pages' directives by fewer rules
_SESSIONS = "sessions"  # the memo that says how many sessions have a number
FILE_NAME = Insert("file_names", "folded, name", "DO NOTHING")
_LAST_POSTED = "last posted"  # a memo
_POST = Insert("outbox", "uid, json", "DO NOTHING")
_RECEIVE = Insert("inbox", "uid, json", "DO NOTHING")
_UNREAD = "inbox WHERE json IS NOT NULL"  # a message that has been read keeps only its uid
_MESSAGES_AT_ONCE = 500

_decode_message = msgspec.json.Decoder(Message).decode


class ProjectState:
    """The state that all of a project's runs share. Commits write most of it."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def last_fetch(self, key: str, handler: str) -> Fetched | None:
        """The last success of a request whose handler has an age."""
        sql = "SELECT at, began, target FROM fetched WHERE short(key) = short(?) AND handler = ?"
        rows = self._db.query(sql, key, handler)
        if not rows:
            return None
        at, began, target = rows[0]
        return Fetched(key, at - self._db.skew, began, target)

    def staged_files(self) -> list[StagedFile]:
        """The files that are committed and may not be in place yet, oldest first."""
        return [StagedFile(*row) for row in self._db.query("SELECT staged, name FROM files ORDER BY id")]

    def claim_file_name(self, name: str) -> str:
        """Claim a name in every letter case. Returns the spelling that was claimed first."""
        sql = "SELECT name FROM file_names WHERE short(folded) = short(?)"
        owners = column(self._db, sql, folded(name))
        if not owners:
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
        """Forget staged files that are now in place."""
        self._db.execute("DELETE FROM files WHERE staged = ANY(?)", [file.staged for file in files])

    def unsent(self) -> list[Message]:
        """The messages in the outbox that are for other projects, oldest first."""
        return [message for message in self._outbox() if message.project != NOTIFY]

    def unsent_notifications(self) -> list[Message]:
        """The notifications in the outbox, oldest first."""
        return [message for message in self._outbox() if message.project == NOTIFY]

    def post_once(self, message: Message) -> None:
        """Put a message in the outbox, unless it is the last one that was put there in this way."""
        with self._db.transaction():
            if self.recall(_LAST_POSTED, str) != message.uid:
                self._db.insert(_POST, [(message.uid, as_json(message))])
                self.remember(_LAST_POSTED, message.uid)

    def _outbox(self) -> list[Message]:
        return [_decode_message(json) for (json,) in self._db.query("SELECT json FROM outbox ORDER BY id")]

    def forget_sent(self, messages: Collection[Message]) -> None:
        """Take delivered messages out of the outbox."""
        self._db.execute("DELETE FROM outbox WHERE uid = ANY(?)", [message.uid for message in messages])

    def receive(self, messages: Sequence[Message]) -> None:
        """Put messages in the inbox, except those that it has ever held."""
        rows = [(message.uid, as_json(message)) for message in messages]
        self._db.write(lambda db: db.insert(_RECEIVE, rows))

    def count_unread(self) -> int:
        """How many messages wait in the inbox."""
        return int(first(self._db, f"SELECT count(*) FROM {_UNREAD}"))

    def open_messages(self, run: int) -> list[NewRequest]:
        """Turn some unread messages into calls of the run, and return the calls."""
        if not self._db.query(f"SELECT 1 FROM {_UNREAD} LIMIT 1"):
            return []
        return self._db.write(_open_messages, run)

    def remember(self, name: str, value: object) -> None:
        """Store a value as the memo of that name."""
        sql = "INSERT INTO memos VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET json = excluded.json"
        self._db.execute(sql, name, as_json(value))

    def forget(self, name: str) -> None:
        """Delete the memo of that name, if there is one."""
        self._db.execute("DELETE FROM memos WHERE name = ?", name)

    def recall(self, name: str, kind: type[T]) -> T | None:
        """The memo of that name, if there is one."""
        json = first(self._db, "SELECT json FROM memos WHERE name = ?", name)
        return None if json is None else msgspec.json.decode(json, type=kind)

    def session_number(self, session: str) -> int:
        """A session's place among the project's sessions, from 0. A new session gets the next."""
        with self._db.transaction():
            self._db.take_turn(_SESSIONS)
            number = self.recall(f"session {session}", int)
            if number is None:
                number = self.recall(_SESSIONS, int) or 0
                self.remember(f"session {session}", number)
                self.remember(_SESSIONS, number + 1)
        return number

    def runs_begun(self) -> int:
        """How many runs the project has begun, which is the id of the latest even if that has been dropped."""
        return self.recall(RUNS_BEGUN, int) or 0


def _open_messages(db: Database, run: int) -> list[NewRequest]:
    rows = db.query(f"SELECT id, json FROM {_UNREAD} ORDER BY id LIMIT {_MESSAGES_AT_ONCE} FOR UPDATE SKIP LOCKED")
    db.execute("UPDATE inbox SET json = NULL WHERE id = ANY(?)", [number for number, _ in rows])
    new_requests = [_decode_message(json).as_call() for _, json in rows]
    queue.add(db, run, new_requests)
    return new_requests
