"""A project's runs, and how each stands."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.request import MESSAGE_HANDLER
from sitecomb.model.run import Run, RunState, Settings
from sitecomb.model.stats import COMMAND, Action, Command, Progress, Stats
from sitecomb.store.sql import counts
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import NO_LIMIT, Database, column, first
from sitecomb.store.sql.project_state import ProjectState

# The first four columns are JSON. `occasion` holds the run's trigger.
_RUN = "SELECT job, settings, origins, occasion, started_at, id, state, finished_at, pages_tried FROM runs"


class StoredRuns:
    """A project's runs, with their counts, stats, scope roots and notes."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def latest(self, count: int = NO_LIMIT) -> list[Run]:
        """The last `count` runs, oldest first."""
        rows = self._db.query(f"{_RUN} ORDER BY id DESC LIMIT ?", count)
        return [_run(row) for row in reversed(rows)]

    def before(self, run: int, count: int) -> Iterator[Run]:
        """Up to `count` runs before this one, latest first."""
        return map(_run, self._db.query(f"{_RUN} WHERE id < ? ORDER BY id DESC LIMIT ?", run, count))

    def get(self, number: int) -> Run | None:
        """The run with this id, if there is one."""
        rows = self._db.query(f"{_RUN} WHERE id = ?", number)
        return _run(rows[0]) if rows else None

    def state_and_settings(self, run: int) -> tuple[RunState, Settings] | None:
        """A run's state and settings, which may change while workers are on it."""
        rows = self._db.query("SELECT state, settings FROM runs WHERE id = ?", run)
        if not rows:
            return None
        state, settings = rows[0]
        return RunState(state), msgspec.json.decode(settings, type=Settings)

    def update(self, run: Run) -> None:
        """Store a run's state and settings."""
        sql = "UPDATE runs SET state = ?, finished_at = ?, settings = ? WHERE id = ?"
        self._db.execute(sql, run.state, run.finished_at, as_json(run.settings), run.id)

    def widen(self, run: int, origins: Iterable[str], hosts: Iterable[str]) -> None:
        """Add to the origins of a spider's run, and to the hosts of its trigger."""
        with self._db.transaction():
            self._db.take_turn("origins")
            stored = self.get(run)
            if not stored or not stored.trigger:
                return

            trigger = stored.trigger
            trigger.hosts = list(dict.fromkeys([*trigger.hosts, *hosts]))
            all_origins = list(dict.fromkeys([*stored.origins, *origins]))
            sql = "UPDATE runs SET origins = ?, occasion = ? WHERE id = ?"
            self._db.execute(sql, as_json(all_origins), as_json(trigger), run)

    def progress(self, run: int) -> Progress:
        """How many of a run's requests are done, failed and queued."""
        rows = self._db.query("SELECT done, failed, queued FROM runs WHERE id = ?", run)
        return Progress(*rows[0]) if rows else Progress()

    def repeats(self, run: int) -> int:
        """How many dispatches were dropped because the run had the same request already."""
        return first(self._db, "SELECT repeats FROM runs WHERE id = ?", run) or 0

    def finish_reason(self, run: int) -> str | None:
        """Why a handler has ended the run, if one has."""
        reason: str | None = first(self._db, "SELECT finish_reason FROM runs WHERE id = ?", run)
        return reason

    def forget_finish(self, run: int) -> None:
        """Let a run that a handler has ended make requests again."""
        self._db.execute("UPDATE runs SET finish_reason = NULL WHERE id = ?", run)

    def counts(self, run: int, of_drops: bool = False) -> dict[str, int]:
        """The program's own figures for a run, or else its dropped items by reason. The largest comes first."""
        return counts.totals(self._db, run, of_drops)

    def stats(self, run: int) -> Stats:
        """A run's latest stats, with its counts as they are now."""
        rows = self._db.query("SELECT pulse, done, failed, queued FROM runs WHERE id = ?", run)
        if not rows:
            return Stats()
        stats, done, failed, queued = rows[0]
        return replace(msgspec.json.decode(stats, type=Stats), done=done, failed=failed, queued=queued)

    def keep_stats(self, run: int, stats: Stats) -> None:
        """Store a run's stats, in the column `pulse`."""
        with self._db.transaction(durable=False):
            self._db.execute("UPDATE runs SET pulse = ? WHERE id = ?", as_json(stats), run)

    def hold(self, run: int) -> Action | None:
        """`PAUSE` or `STOP`, if a user has told the run so and has not resumed it since."""
        command = ProjectState(self._db).recall(COMMAND, Command)
        is_held = command and command.run == run and command.action is not Action.RESUME
        return command.action if command and is_held else None

    def release(self, run: int) -> None:
        """End the run's `hold`, if it has one."""
        if self.hold(run):
            ProjectState(self._db).remember(COMMAND, Command(Action.RESUME, time.time(), run))

    def lost_logins(self, run: int) -> list[str]:
        """The hosts on which the run has lost its login, until it is resumed."""
        return ProjectState(self._db).recall(lost_logins_memo(run), list[str]) or []

    def keep_lost_logins(self, run: int, hosts: list[str]) -> None:
        """Replace what `lost_logins` gives."""
        ProjectState(self._db).remember(lost_logins_memo(run), hosts)

    def scope_roots(self, run: int) -> list[str]:
        """The URLs that a run's scope is tied to, from the table `anchors`."""
        return column(self._db, "SELECT url FROM anchors WHERE run = ?", run)

    def notes(self, run: int) -> list[Note]:
        """A run's notes, each once, oldest first."""
        sql = "SELECT url, line, message, kind FROM notes WHERE run = ? GROUP BY 1, 2, 3, 4 ORDER BY min(id)"
        return [Note(url, line, text, NoteKind(kind)) for url, line, text, kind in self._db.query(sql, run)]

    def add_note(self, run: int, note: Note) -> None:
        """Store a note that belongs to no request's outcome."""
        sql = "INSERT INTO notes (run, url, line, message, kind) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(sql, run, *astuple(note))

    def last_note(self, run: int, kind: NoteKind) -> str | None:
        """The message of a run's latest note of this kind."""
        sql = "SELECT message FROM notes WHERE run = ? AND kind = ? ORDER BY id DESC LIMIT 1"
        message: str | None = first(self._db, sql, run, kind)
        return message

    def with_delays(self, due_by: float = math.inf) -> list[int]:
        """The runs that have a delayed request which is due by that time."""
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_delayed WHERE state = 'delayed' AND due <= ?"
        return column(self._db, sql, due_by + self._db.skew)

    def with_failed_messages(self) -> list[int]:
        """The runs in which the handler of a message has failed."""
        sql = "SELECT DISTINCT run FROM requests INDEXED BY requests_failed WHERE state = 'failed' AND handler = ?"
        return column(self._db, sql, MESSAGE_HANDLER)


def insert_run(db: Database, run_id: int, run: Run) -> None:
    """Store a new run's row, inside the transaction that begins the run."""
    sql = "INSERT INTO runs (id, state, started_at, job, settings, origins, occasion) VALUES (?, ?, ?, ?, ?, ?, ?)"
    json_columns = [as_json(value) for value in (run.job, run.settings, run.origins, run.trigger)]
    db.execute(sql, run_id, run.state, run.started_at, *json_columns)


def lost_logins_memo(run: int) -> str:
    """The name of the memo that holds a run's lost logins."""
    return f"lost logins of run {run}"


def _run(columns: Sequence[Any]) -> Run:
    job, settings, origins, trigger = map(msgspec.json.decode, columns[:4])
    values = (job, settings, origins, *columns[4:], trigger)  # in the order of Run's fields
    return msgspec.convert(dict(zip(Run.__struct_encode_fields__, values, strict=True)), Run)
