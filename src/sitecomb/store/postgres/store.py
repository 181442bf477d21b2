"""What is particular to a store in PostgreSQL: its workers, its locks and its size."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from sitecomb.model.errors import ProjectBusyError
from sitecomb.model.request import NewRequest
from sitecomb.model.run import Run
from sitecomb.store.cluster import Cluster
from sitecomb.store.postgres import schema
from sitecomb.store.postgres.address import ServerAddress
from sitecomb.store.postgres.cluster import LEADER, ROSTER, PostgresCluster
from sitecomb.store.postgres.database import PostgresDatabase
from sitecomb.store.postgres.locks import Locks
from sitecomb.store.postgres.session import Session
from sitecomb.store.sqlite.store import SqliteStore
from sitecomb.store.store import Store
from sitecomb.store.values import Handover

_SCHEDULER = "scheduler"
_TABLES = "FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'"


class PostgresStore(Store):
    """A project in a schema. Its `folder` holds only saved files and indexes."""

    def __init__(self, project: str, folder: Path, session: Session) -> None:
        db = PostgresDatabase(session)
        super().__init__(project, folder, db)
        self._session = session
        self._locks = Locks(session)
        self._cluster = PostgresCluster(session, db, self._locks)
        self.cluster: Cluster | None = self._cluster

    def lock(self, beside_workers: bool = False) -> None:
        """Take the leader's lock, or raise ProjectBusyError."""
        self._cluster.evict_the_silent()  # a frozen leader holds the lock until it is evicted
        if not self._locks.take(LEADER):
            raise ProjectBusyError(
                f"another crawl of the project {self.project} is already running: "
                "wait for it, join it with `sitecomb worker`, or give a second crawl another project name"
            )
        if not beside_workers:
            self._refuse_if_worked_on()

    def is_locked(self) -> bool:
        """Whether the project has a leader or a worker."""
        return self._cluster.has_leader() or bool(self._cluster.members())

    def take_schedule(self) -> bool:
        """Take the scheduler's lock, if it is free."""
        return self._locks.take(_SCHEDULER)

    def is_scheduled(self) -> bool:
        """Whether a session holds the scheduler's lock."""
        return self._locks.is_held(_SCHEDULER)

    def keep_private(self) -> None:
        """Do nothing, since no other role may use a schema until its owner grants that."""

    def close(self) -> None:
        """Release the locks, and close the connection."""
        # A busy session means that the worker's thread is stuck on it, and a second Ctrl-C has given up waiting.
        if not self._session.is_busy:
            self._locks.release()
            self._session.close()

    def begin_run(
        self, run: Run, new_requests: Iterable[NewRequest], scope_roots: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        """Store a new run, or raise ProjectBusyError if workers are still on another."""
        with self._db.transaction():
            self._db.take_turn(ROSTER)
            self._refuse_if_worked_on()
            super().begin_run(run, new_requests, scope_roots, sources)

    def size(self) -> int:
        """The size of the schema's tables and indexes, in bytes."""
        return int(self._session.run(f"SELECT sum(pg_total_relation_size(oid)) {_TABLES}").fetchall()[0][0])

    def compact(self) -> None:
        """Rewrite every table without its dead rows."""
        tables = [name for (name,) in self._session.run(f"SELECT relname {_TABLES}")]
        self._session.run(f"VACUUM (FULL, ANALYZE) {', '.join(tables)}")

    def drop_tables(self) -> None:
        """Drop the project's schema."""
        self._session.run(f"DROP SCHEMA {self._session.schema} CASCADE")

    def _refuse_if_worked_on(self) -> None:
        if members := self._cluster.members():
            raise ProjectBusyError(
                f"workers are still on run {members[0].run} of the project {self.project}: wait for them, or stop them"
            )


def open_project(address: ServerAddress, project: str, folder: Path, create: bool) -> Store | None:
    """Open a project's store. Returns None if there is no such project and `create` is false."""
    session = Session(address, schema.name_of(project))
    try:
        if not create and (version := schema.unmigratable_version(session, project)):
            return _upgraded_copy(session, project, version)
        if schema.prepare(session, project, create):
            return PostgresStore(project, folder, session)
    except BaseException:
        session.close()
        raise
    session.close()
    return None


def _upgraded_copy(session: Session, project: str, version: int) -> Store:
    """A temporary copy to read. It is in SQLite, since a read-only server allows not even temporary tables."""
    db = PostgresDatabase(session)
    with closing(session), db.snapshot():
        return SqliteStore.upgraded_copy(project, version, db.stream)


def project_names(address: ServerAddress) -> list[str]:
    """The projects in a database that this role may use, sorted."""
    with closing(Session(address)) as session:
        return sorted(schema.versions(session))
