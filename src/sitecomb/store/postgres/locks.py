"""The locks of a project's leader and scheduler. The server releases a lock when its connection ends."""

from contextlib import suppress

from sitecomb.model.errors import StoreError
from sitecomb.store.postgres.session import Session

_KEY = "hashtextextended($1, 0)"


class Locks:
    """A session's advisory locks, by name. They are taken again after a reconnect."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._ours: set[str] = set()
        session.on_reconnect = self._take_again

    def take(self, name: str) -> bool:
        """Take a lock. Returns False if another session holds it."""
        self._session.run("SELECT 1")  # this finds out whether the connection was lost, and the lock with it
        if name not in self._ours and self._ask(f"SELECT pg_try_advisory_lock({_KEY})", name):
            self._ours.add(name)
        return name in self._ours

    def is_held(self, name: str) -> bool:
        """Whether any session holds the lock."""
        sql = f"""SELECT EXISTS (
            SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND granted
            AND (classid::bigint << 32 | objid::bigint) = {_KEY}
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        )"""
        return self._ask(sql, name)

    def release(self) -> None:
        """Release every lock now. Closing the connection does so too, but only a moment after it returns."""
        if self._ours:
            self._ours = set()
            self._session.is_pinned = True  # a lost connection holds no locks, and is not worth making again
            with suppress(StoreError):
                self._session.run("SELECT pg_advisory_unlock_all()")

    def _take_again(self) -> None:
        lost = self._ours
        self._ours = set()
        for name in lost:
            self.take(name)

    def _ask(self, sql: str, name: str) -> bool:
        return bool(self._session.run(sql, [f"{self._session.schema} {name}"]).fetchall()[0][0])
