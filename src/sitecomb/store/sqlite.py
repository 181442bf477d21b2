"""The SQLite store. `Store` in protocol.py says what each method promises."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import zstandard
from msgspec.structs import astuple

from sitecomb.model.errors import ProjectBusyError
from sitecomb.model.outcome import Outcome
from sitecomb.model.pulse import Pulse
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lane, Lead, Lease, State
from sitecomb.model.response import SetCookie
from sitecomb.model.run import Run, RunState
from sitecomb.store import handover, queue, redirects, results
from sitecomb.store.columns import as_json
from sitecomb.store.database import Database
from sitecomb.store.ledger import SqliteLedger
from sitecomb.store.lock import Lock
from sitecomb.store.protocol import Backlog, Handover, Ledger, Receipt, Want
from sitecomb.store.reading import SqliteReader

FILE_NAME = "store.sqlite3"


class SqliteStore(SqliteReader):
    """A project in its own folder, or with no folder in memory."""

    def __init__(self, project: str, folder: Path | None) -> None:
        super().__init__(Database(folder and folder / FILE_NAME))
        self.project, self.folder = project, folder
        self.ledger: Ledger = SqliteLedger(self._database)
        self._crawling, self._scheduling = (Lock(folder and folder / name) for name in ("lock", "schedule-lock"))

    def lock(self) -> None:
        if not self._crawling.take():
            raise ProjectBusyError(
                f"another crawl of the project {self.project} is already running: "
                "wait for it, or give a second crawl another project name"
            )

    def is_locked(self) -> bool:
        return self._crawling.is_held()

    def take_schedule(self) -> bool:
        return self._scheduling.take()

    def is_scheduled(self) -> bool:
        return self._scheduling.is_held()

    def keep_private(self) -> None:
        for path in self.folder.glob(f"{FILE_NAME}*") if self.folder else ():
            with suppress(OSError):
                path.chmod(0o600)

    def close(self) -> None:
        self._database.close(has_written=self._crawling.is_ours)
        self._crawling.release()
        self._scheduling.release()

    def begin_run(
        self, run: Run, leads: Iterable[Lead], anchors: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        with self._database.transaction() as db:
            [(number,)] = db.execute(
                "INSERT INTO runs (state, started_at, job, settings, origins, occasion)"
                " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                (run.state, run.started_at, *map(as_json, (run.job, run.settings, run.origins, run.occasion))),
            )
            queue.add(db, number, leads, anchors)
            for source in sources:
                handover.take_over(db, number, source)
                db.execute(
                    "UPDATE runs SET state = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL",
                    (RunState.FINISHED if source.everything else RunState.LIMITED, run.started_at, source.run),
                )
            for name, tick in run.occasion.ticks.items() if run.occasion else ():
                db.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", (name, as_json(tick)))
        run.id = number

    def update_run(self, run: Run) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE runs SET state = ?, finished_at = ?, settings = ?, origins = ?, occasion = ? WHERE id = ?",
                (run.state, run.finished_at, *map(as_json, (run.settings, run.origins, run.occasion)), run.id),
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

    def rewrite(self, run: int, outcomes: Sequence[Outcome]) -> int:
        datasets = self.datasets()
        with self._database.transaction() as db:
            results.rewrite(db, run, outcomes, datasets)
            return queue.add_for_later(db, run, [lead for each in outcomes for lead in each.leads])

    def backlog(self, run: int, now: float) -> Backlog:
        with self._database.transaction() as db:
            return queue.backlog(db, run, now)

    def requeue(self, run: int, state: State) -> int:
        with self._database.transaction() as db:
            return queue.requeue(db, run, state)

    def delay_failed(self, run: int) -> int:
        with self._database.transaction() as db:
            return handover.delay_failed(db, run)

    def set_aside(self, row: int, detail: str) -> None:
        with self._database.transaction() as db:
            sql = "UPDATE requests SET state = 'failed', reason = ?, detail = ? WHERE id = ? AND state = 'leased'"
            db.execute(sql, (Reason.HANDLER, detail, row))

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

    def keep_pulse(self, run: int, pulse: Pulse) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE runs SET pulse = ? WHERE id = ?", (as_json(pulse), run))

    def keep_cookies(self, run: int, cookies: Sequence[SetCookie]) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "INSERT OR REPLACE INTO cookies VALUES (?, ?, ?, ?)", [(run, *astuple(each)) for each in cookies]
            )

    def drop_runs(self, runs: Collection[int]) -> None:
        with self._database.transaction() as db:
            results.drop_runs(db, runs)
        dropped = set(map(str, runs))
        for path in self.folder.glob("indexes/*") if self.folder else ():
            if path.name.partition(".")[0] in dropped:
                path.unlink(missing_ok=True)

    def size(self) -> int:
        return self._database.size()

    def compact(self) -> None:
        self._database.compact()
