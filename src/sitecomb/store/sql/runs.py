"""A project's runs, and how each stands."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.model.run import Run, RunState, Settings
from sitecomb.model.stats import Progress, Stats
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import NO_LIMIT, Database, column
from sitecomb.store.sql.project_state import ProjectState

_RUN = "SELECT job, settings, origins, occasion, started_at, id, state, finished_at, pages_tried FROM runs"


class StoredRuns:
    def __init__(self, db: Database) -> None:
        self._db = db

    def latest(self, count: int = NO_LIMIT) -> list[Run]:
        """Oldest first."""
        rows = self._db.query(f"{_RUN} ORDER BY id DESC LIMIT ?", count)
        return [*map(_run, rows)][::-1]

    def get(self, number: int) -> Run | None:
        return next(map(_run, self._db.query(f"{_RUN} WHERE id = ?", number)), None)

    def standing(self, run: int) -> tuple[RunState, Settings] | None:
        """What may change while workers are on it."""
        rows = self._db.query("SELECT state, settings FROM runs WHERE id = ?", run)
        return next(((RunState(state), msgspec.json.decode(json, type=Settings)) for state, json in rows), None)

    def update(self, run: Run) -> None:
        """Store its state and settings."""
        sql = "UPDATE runs SET state = ?, finished_at = ?, settings = ? WHERE id = ?"
        self._db.execute(sql, run.state, run.finished_at, as_json(run.settings), run.id)

    def widen(self, run: int, origins: Iterable[str], hosts: Iterable[str]) -> None:
        """Add to the origins of a spider's run, and to the hosts of its occasion."""
        with self._db.transaction():
            self._db.take_turn("origins")
            if (stored := self.get(run)) and (occasion := stored.occasion):
                occasion.hosts = list(dict.fromkeys([*occasion.hosts, *hosts]))
                named = list(dict.fromkeys([*stored.origins, *origins]))
                sql = "UPDATE runs SET origins = ?, occasion = ? WHERE id = ?"
                self._db.execute(sql, as_json(named), as_json(occasion), run)

    def progress(self, run: int) -> Progress:
        return Progress(*next(iter(self._db.query("SELECT done, failed, queued FROM runs WHERE id = ?", run)), ()))

    def repeats(self, run: int) -> int:
        """How many of its dispatches were dropped, because it had the same request already."""
        return int(sum(column(self._db, "SELECT repeats FROM runs WHERE id = ?", run)))

    def pulse(self, run: int) -> Stats:
        sql = "SELECT pulse, done, failed, queued FROM runs WHERE id = ?"
        for json, done, failed, queued in self._db.query(sql, run):
            return replace(msgspec.json.decode(json, type=Stats), done=done, failed=failed, queued=queued)
        return Stats()

    def keep_stats(self, run: int, pulse: Stats) -> None:
        with self._db.transaction(lasting=False):
            self._db.execute("UPDATE runs SET pulse = ? WHERE id = ?", as_json(pulse), run)

    def lost_logins(self, run: int) -> list[str]:
        """The hosts on which the run has lost its login, until it is resumed."""
        return ProjectState(self._db).recall(lost_logins_memo(run), list[str]) or []

    def keep_lost_logins(self, run: int, hosts: list[str]) -> None:
        """Replace what `lost_logins` gives."""
        ProjectState(self._db).remember(lost_logins_memo(run), hosts)

    def scope_roots(self, run: int) -> list[str]:
        return column(self._db, "SELECT url FROM anchors WHERE run = ?", run)

    def notes(self, run: int) -> list[Note]:
        sql = "SELECT url, line, message, kind FROM notes WHERE run = ? GROUP BY 1, 2, 3, 4 ORDER BY min(id)"
        return [Note(url, line, text, NoteKind(kind)) for url, line, text, kind in self._db.query(sql, run)]

    def with_delays(self, due_by: float = math.inf) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_delayed WHERE state = 'delayed' AND due <= ?"
        return column(self._db, sql, due_by + self._db.skew)

    def with_failed_messages(self) -> list[int]:
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_failed WHERE state = 'failed' AND handler = ?"
        return column(self._db, sql, MESSAGE_HANDLER)


def lost_logins_memo(run: int) -> str:
    """The name that they are remembered under."""
    return f"lost logins of run {run}"


def _run(columns: Sequence[Any]) -> Run:
    job, settings, origins, occasion = map(msgspec.json.decode, columns[:4])
    values = job, settings, origins, *columns[4:], occasion
    return msgspec.convert(dict(zip(Run.__struct_fields__, values, strict=True)), Run)
