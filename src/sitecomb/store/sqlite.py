"""The SQLite store. `Store` in protocol.py says what each method promises."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import zstandard

from sitecomb.model.errors import ProjectBusyError
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lane, Lead, Lease, State
from sitecomb.model.run import Run
from sitecomb.store import queue, redirects, results
from sitecomb.store.columns import as_json
from sitecomb.store.database import Database
from sitecomb.store.lock import take_lock
from sitecomb.store.protocol import Backlog, Receipt, Want
from sitecomb.store.reading import SqliteReader

FILE_NAME = "store.sqlite3"


class SqliteStore(SqliteReader):
    """A project in its own folder, or with no folder in memory."""

    def __init__(self, project: str, folder: Path | None) -> None:
        super().__init__(Database(folder and folder / FILE_NAME))
        self.project = project
        self._lock_path = folder and folder / "lock"
        self._lock: sqlite3.Connection | None = None

    def lock(self) -> None:
        if self._lock_path and not self._lock:
            self._lock = take_lock(self._lock_path, patience=0.25)  # `is_locked` holds it for a moment
            if self._lock is None:
                raise ProjectBusyError(
                    f"another crawl of the project {self.project} is already running: "
                    "wait for it, or give a second crawl another project name"
                )

    def is_locked(self) -> bool:
        if not self._lock_path or not self._lock_path.exists():
            return False
        if probe := take_lock(self._lock_path, patience=0):
            probe.close()
        return probe is None

    def close(self) -> None:
        self._database.close()
        if self._lock:
            self._lock.close()
            self._lock = None

    def begin_run(self, run: Run, leads: Iterable[Lead], anchors: Iterable[str]) -> None:
        with self._database.transaction() as db:
            [(number,)] = db.execute(
                "INSERT INTO runs (state, started_at, job, settings, origins) VALUES (?, ?, ?, ?, ?) RETURNING id",
                (run.state, run.started_at, *map(as_json, (run.job, run.settings, run.origins))),
            )
            queue.add(db, number, leads, anchors)
        run.id = number

    def update_run(self, run: Run) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE runs SET state = ?, finished_at = ?, settings = ? WHERE id = ?",
                (run.state, run.finished_at, as_json(run.settings), run.id),
            )

    def add(self, run: int, leads: Iterable[Lead], anchors: Iterable[str] = ()) -> int:
        with self._database.transaction() as db:
            return queue.add(db, run, leads, anchors)

    def claim(self, run: int, wants: Sequence[Want]) -> list[list[Lease]]:
        with self._database.transaction() as db:
            return [queue.claim(db, run, want) for want in wants]

    def commit(self, run: int, outcomes: Sequence[Outcome]) -> Receipt:
        with self._database.transaction() as db:
            accepted = [outcome for outcome in outcomes if queue.finish(db, outcome)]
            tried = sum(each.tried and each.lease.lane is Lane.NEW for each in accepted)
            db.execute("UPDATE runs SET pages_tried = pages_tried + ? WHERE id = ?", (tried, run))
            results.keep(db, run, accepted)
            queued = queue.add(db, run, (lead for each in accepted for lead in each.leads))
            for each in accepted:
                if each.lease.request.redirects and each.state is State.DONE and not (each.page and each.page.location):
                    queued += redirects.note_cookie_checks(db, run, each.lease.request)
        self._database.tidy(sum(len(each.packed[1]) for each in accepted if each.packed))
        return Receipt(accepted, queued)

    def backlog(self, run: int, now: float) -> Backlog:
        with self._database.transaction() as db:
            return queue.backlog(db, run, now)

    def requeue(self, run: int, state: State) -> int:
        with self._database.transaction() as db:
            return queue.requeue(db, run, state)

    def requeue_unasked(self, run: int) -> int:
        with self._database.transaction() as db:
            return queue.requeue_unasked(db, run)

    def pause_host(self, host: str, until: float) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO pauses VALUES (?, ?) ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
                (host, until),
            )

    def keep_robots(self, run: int, origin: str, body: bytes) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", (run, origin, zstandard.compress(body)))

    def drop_runs(self, runs: Collection[int]) -> None:
        with self._database.transaction() as db:
            results.drop_runs(db, runs)

    def size(self) -> int:
        return self._database.size()

    def compact(self) -> None:
        self._database.compact()
