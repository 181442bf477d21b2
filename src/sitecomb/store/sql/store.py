"""The half of a store that writes. `Store` in protocol.py says what each method promises."""

import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import zstandard
from msgspec.structs import astuple

from sitecomb.model.facts import Reuse
from sitecomb.model.outcome import Outcome
from sitecomb.model.pulse import Pulse
from sitecomb.model.request import Lead, Lease
from sitecomb.model.response import SetCookie
from sitecomb.model.run import Run, RunState
from sitecomb.store.protocol import Backlog, Handover, Ledger, Receipt, Want
from sitecomb.store.sql import handover, queue, results
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import Database, Insert
from sitecomb.store.sql.ledger import SqlLedger
from sitecomb.store.sql.reading import SqlReader

_RUNS_BEGUN = "runs begun"
_COOKIE = Insert(
    "cookies",
    "run, slot, url, header, turn",
    "(run, short(slot)) DO UPDATE SET url = excluded.url, header = excluded.header, turn = excluded.turn",
)


class SqlStore(SqlReader):
    def __init__(self, project: str, folder: Path | None, db: Database) -> None:
        super().__init__(db)
        self.project, self.folder = project, folder
        self.ledger: Ledger = SqlLedger(db)

    def begin_run(
        self, run: Run, leads: Iterable[Lead], anchors: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        with self._db.transaction():
            number = self.next_run()
            self._db.execute(
                """INSERT INTO runs (id, state, started_at, job, settings, origins, occasion)
                   VALUES (?, ?, ?, ?, ?, ?, ?)""",
                *(number, run.state, run.started_at, *map(as_json, (run.job, run.settings, run.origins, run.occasion))),
            )
            queue.add(self._db, number, leads, anchors)
            for source in sources:
                handover.take_over(self._db, number, source)
                self._db.execute(
                    "UPDATE runs SET state = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL",
                    *(RunState.FINISHED if source.everything else RunState.LIMITED, run.started_at, source.run),
                )
            for name, value in {_RUNS_BEGUN: number, **(run.occasion.ticks if run.occasion else {})}.items():
                self.ledger.remember(name, value)
        run.id = number

    def next_run(self) -> int:
        return (self.ledger.recall(_RUNS_BEGUN, int) or 0) + 1

    def update_run(self, run: Run) -> None:
        sql = "UPDATE runs SET state = ?, finished_at = ?, settings = ? WHERE id = ?"
        self._db.execute(sql, run.state, run.finished_at, as_json(run.settings), run.id)

    def widen_run(self, run: int, origins: Iterable[str], hosts: Iterable[str]) -> None:
        with self._db.transaction():
            self._db.take_turn("origins")
            if (stored := self.run(run)) and (occasion := stored.occasion):
                occasion.hosts = list(dict.fromkeys([*occasion.hosts, *hosts]))
                named = list(dict.fromkeys([*stored.origins, *origins]))
                sql = "UPDATE runs SET origins = ?, occasion = ? WHERE id = ?"
                self._db.execute(sql, as_json(named), as_json(occasion), run)

    def add(self, run: int, leads: Sequence[Lead], anchors: Sequence[str] = ()) -> int:
        return self._db.write(queue.add, run, leads, anchors)

    def claim(self, run: int, wants: Sequence[Want], page_limit: int | None = None) -> list[list[Lease]]:
        with self._db.transaction(lasting=False):
            return queue.claim(self._db, run, wants, page_limit)

    def commit(self, run: int, outcomes: Sequence[Outcome]) -> Receipt:
        return self._db.write(results.commit, run, outcomes)

    def rewrite(self, run: int, outcomes: Sequence[Outcome]) -> int:
        return self._db.write(results.rewrite, run, outcomes, self.datasets())

    def backlog(self, run: int, now: float, with_level: bool = False) -> Backlog:
        return queue.backlog(self._db, run, now, with_level)

    def release(self, run: int) -> int:
        return self._db.write(queue.release, run)

    def requeue_failed(self, run: int) -> int:
        return self._db.write(queue.requeue_failed, run)

    def delay_failed(self, run: int) -> int:
        return self._db.write(handover.delay_failed, run)

    def requeue_unasked(self, run: int) -> int:
        return self._db.write(queue.redo, run, "reuse = ?2", Reuse.SAME_DATE)

    def requeue_plain(self, run: int, kinds: Collection[int]) -> int:
        return self._db.write(queue.redo, run, "kind = ANY(?2) AND NOT rendered", list(kinds))

    def strike(self, row: int, strikes: int | None) -> None:
        self._db.execute("UPDATE requests SET strikes = ? WHERE id = ?", strikes, row)

    def pause_host(self, host: str, until: float) -> None:
        sql = """INSERT INTO pauses VALUES (?, ?) ON CONFLICT (host)
                 DO UPDATE SET until = excluded.until WHERE excluded.until > pauses.until"""
        self._db.execute(sql, host, until + self._db.skew)

    def keep_robots(self, run: int, origin: str, body: bytes | None, is_verified: bool = True) -> None:
        sql = """INSERT INTO robots VALUES (?, ?, ?, ?) ON CONFLICT (run, origin)
                 DO UPDATE SET body = excluded.body, verified_at = excluded.verified_at"""
        packed = None if body is None else zstandard.compress(body)
        with self._db.transaction(lasting=False):
            self._db.execute(sql, run, origin, packed, time.time() + self._db.skew if is_verified else None)

    def keep_pulse(self, run: int, pulse: Pulse) -> None:
        with self._db.transaction(lasting=False):
            self._db.execute("UPDATE runs SET pulse = ? WHERE id = ?", as_json(pulse), run)

    def keep_cookies(self, run: int, cookies: Sequence[SetCookie]) -> None:
        first = int((time.time() + self._db.skew) * 1e6)
        rows = sorted((run, *astuple(cookie), turn) for turn, cookie in enumerate(cookies, first))
        self._db.write(lambda db: db.insert(_COOKIE, rows))

    def drop_runs(self, runs: Collection[int]) -> None:
        self._db.write(results.drop_runs, runs)
        dropped = set(map(str, runs))
        for path in self.folder.glob("indexes/*") if self.folder else ():
            if path.name.partition(".")[0] in dropped:
                path.unlink(missing_ok=True)
