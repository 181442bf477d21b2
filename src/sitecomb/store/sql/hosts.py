"""What hosts have told a crawl: their pauses, robots.txt and cookies."""

import time
from collections.abc import Sequence

import zstandard
from msgspec.structs import astuple

from sitecomb.model.response import SetCookie
from sitecomb.store.sql.database import Database, Insert, column

_COOKIE = Insert(
    "cookies",
    "run, slot, url, header, turn",
    "(run, short(slot)) DO UPDATE SET url = excluded.url, header = excluded.header, turn = excluded.turn",
)


class StoredHosts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def pause(self, host: str, until: float) -> None:
        """Remember a Retry-After for later processes."""
        sql = """INSERT INTO pauses VALUES (?, ?) ON CONFLICT (host)
                 DO UPDATE SET until = excluded.until WHERE excluded.until > pauses.until"""
        self._db.execute(sql, host, until + self._db.skew)

    def paused(self, now: float) -> dict[str, float]:
        return dict(self._db.query("SELECT host, until - ?1 FROM pauses WHERE until > ?1 + ?2", self._db.skew, now))

    def keep_robots(self, run: int, origin: str, body: bytes | None, is_verified: bool = True) -> None:
        sql = """INSERT INTO robots VALUES (?, ?, ?, ?) ON CONFLICT (run, origin)
                 DO UPDATE SET body = excluded.body, verified_at = excluded.verified_at"""
        packed = None if body is None else zstandard.compress(body)
        with self._db.transaction(lasting=False):
            self._db.execute(sql, run, origin, packed, time.time() + self._db.skew if is_verified else None)

    def robots(self, run: int, origin: str) -> bytes | None:
        """The robots.txt that the run read, if there was one."""
        bodies = column(self._db, "SELECT body FROM robots WHERE run = ? AND origin = ?", run, origin)
        return zstandard.decompress(bodies[0]) if bodies and bodies[0] else None

    def fresh_robots(self, run: int, origin: str, age: float) -> bytes | None:
        """The same, if it was read within that time and with its certificate checked. A missing one is empty."""
        sql = "SELECT body FROM robots WHERE run = ? AND origin = ? AND verified_at > ?"
        bodies = column(self._db, sql, run, origin, time.time() + self._db.skew - age)
        return (zstandard.decompress(bodies[0]) if bodies[0] else b"") if bodies else None

    def keep_cookies(self, run: int, cookies: Sequence[SetCookie]) -> None:
        first = int((time.time() + self._db.skew) * 1e6)
        rows = sorted((run, *astuple(cookie), turn) for turn, cookie in enumerate(cookies, first))
        self._db.write(lambda db: db.insert(_COOKIE, rows))

    def cookies(self, run: int) -> list[SetCookie]:
        """Oldest first."""
        sql = "SELECT slot, url, header FROM cookies WHERE run = ? ORDER BY turn"
        return [SetCookie(*row) for row in self._db.query(sql, run)]
