"""What hosts have told a crawl: their pauses, robots.txt and cookies."""

import time
from collections.abc import Sequence

import zstandard
from msgspec.structs import astuple

from sitecomb.model.response import SetCookie
from sitecomb.store.sql.database import Database, Insert, column, first

_COOKIE = Insert(
    "cookies",
    "run, slot, url, header, turn",
    "(run, short(slot)) DO UPDATE SET url = excluded.url, header = excluded.header, turn = excluded.turn",
)


class StoredHosts:
    """The pauses of a project's hosts, and each run's robots.txt files and cookies."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def pause(self, host: str, until: float) -> None:
        """Remember a Retry-After for later processes."""
        sql = """INSERT INTO pauses VALUES (?, ?) ON CONFLICT (host)
                 DO UPDATE SET until = excluded.until WHERE excluded.until > pauses.until"""
        self._db.execute(sql, host, until + self._db.skew)

    def paused(self, now: float) -> dict[str, float]:
        """Each host that is paused beyond `now`, with the time that its pause ends."""
        return dict(self._db.query("SELECT host, until - ?1 FROM pauses WHERE until > ?1 + ?2", self._db.skew, now))

    def keep_robots(self, run: int, origin: str, body: bytes | None, is_verified: bool = True) -> None:
        """Store an origin's robots.txt, or None if it has none. `is_verified` means its certificate was checked."""
        sql = """INSERT INTO robots VALUES (?, ?, ?, ?) ON CONFLICT (run, origin)
                 DO UPDATE SET body = excluded.body, verified_at = excluded.verified_at"""
        packed = None if body is None else zstandard.compress(body)
        verified_at = self._now() if is_verified else None
        with self._db.transaction(durable=False):
            self._db.execute(sql, run, origin, packed, verified_at)

    def forget_robots(self, run: int, host: str) -> None:
        """Drop the robots.txt files that the run has read from a host."""
        origins = [f"http://{host}", f"https://{host}"]
        with self._db.transaction(durable=False):
            self._db.execute("DELETE FROM robots WHERE run = ? AND origin = ANY(?)", run, origins)

    def robots(self, run: int, origin: str) -> bytes | None:
        """The robots.txt that the run read, if there was one."""
        packed = first(self._db, "SELECT body FROM robots WHERE run = ? AND origin = ?", run, origin)
        return zstandard.decompress(packed) if packed else None

    def fresh_robots(self, run: int, origin: str, age: float) -> bytes | None:
        """The robots.txt, if it was read within `age` seconds with its certificate checked. A missing file is empty."""
        sql = "SELECT body FROM robots WHERE run = ? AND origin = ? AND verified_at > ?"
        bodies = column(self._db, sql, run, origin, self._now() - age)
        if not bodies:
            return None
        return zstandard.decompress(bodies[0]) if bodies[0] else b""

    def keep_cookies(self, run: int, cookies: Sequence[SetCookie]) -> None:
        """Store cookies. Each replaces the cookie that was in its slot, and an evicted one empties the slot."""
        first_turn = int(self._now() * 1e6)  # `turn` keeps the order in which cookies were set
        rows = sorted((run, *astuple(cookie), turn) for turn, cookie in enumerate(cookies, first_turn))
        evicted = [(run, cookie.slot) for cookie in cookies if cookie.is_evicted]

        def keep(db: Database) -> None:
            db.insert(_COOKIE, rows)  # the evicted too, so that workers lock all their rows in one order
            db.execute_many("DELETE FROM cookies WHERE run = ? AND short(slot) = short(?)", evicted)

        self._db.write(keep)

    def cookies(self, run: int) -> list[SetCookie]:
        """The run's cookies, oldest first."""
        sql = "SELECT slot, url, header FROM cookies WHERE run = ? ORDER BY turn"
        return [SetCookie(*row) for row in self._db.query(sql, run)]

    def _now(self) -> float:
        """The time by the database's clock."""
        return time.time() + self._db.skew
