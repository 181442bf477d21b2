"""The workers of a project. `Cluster` in store/cluster.py says what each method promises."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

import msgspec

from sitecomb.model.cluster import GRACE, LEASE_TIME, ClusterEvent, Member, Pace, SharedHost
from sitecomb.model.errors import StoreAwayError, StoreError
from sitecomb.store.postgres.database import PostgresDatabase, as_text
from sitecomb.store.postgres.locks import Locks
from sitecomb.store.postgres.session import CLOCK, Session
from sitecomb.store.sql import queue

LEADER = "leader"  # the lock that the project's leader holds
ROSTER = "roster"  # the turn that is taken to join a run or to begin one

_EVENTS_KEPT = 60.0  # seconds
_BACKUP_INTERVAL = LEASE_TIME / 5
# A frozen worker must not keep its row locks. A live worker must not wait for them until it looks frozen too.
_AS_WORKER = f"""SET idle_in_transaction_session_timeout = {LEASE_TIME * 500:.0f};
                 SET lock_timeout = {LEASE_TIME * 700:.0f}"""
_AS_OTHER = "RESET idle_in_transaction_session_timeout; RESET lock_timeout"
# A process id may be used again, so a worker counts as connected only if its session also holds the worker's lock.
_IS_CONNECTED = """(session, id) IN (
    SELECT pid, objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2
    AND classid = 'workers'::regclass
)"""
_OWN_LOCK = "'workers'::regclass::oid::int, $1::int"
_MEMBERS = f"""
    SELECT json FROM workers WHERE {_IS_CONNECTED} AND seen_at > {CLOCK} - {LEASE_TIME}
    AND (SELECT finished_at FROM runs WHERE runs.id = run) IS NULL ORDER BY id
"""
_SILENT = f"""
    SELECT id, CASE WHEN {_IS_CONNECTED} THEN session END FROM workers
    WHERE seen_at < {CLOCK} - {GRACE} AND (seen_at < {CLOCK} - {LEASE_TIME} OR NOT {_IS_CONNECTED})
"""
_HOLD = f"""
    SELECT host, pace::text, slots::text, coalesce((SELECT until FROM pauses WHERE pauses.host = hosts.host), 0),
        {CLOCK} FROM hosts WHERE host = ANY(ARRAY(SELECT json_array_elements_text($1))) FOR UPDATE SKIP LOCKED
"""
_KEEP_HOSTS = """
    UPDATE hosts SET pace = given.pace, slots = given.slots
    FROM json_populate_recordset(NULL::hosts, $1) AS given WHERE hosts.host = given.host
    AND hosts.host = ANY(ARRAY(SELECT host FROM json_populate_recordset(NULL::hosts, $1)))
"""
# The worker may have sent a request at any moment until now, so its hosts count as just started.
_FREE_SLOTS = f"""
    UPDATE hosts SET slots = slots - $1::text,
        pace = pace || jsonb_build_object('last_start', {CLOCK}, 'last_unhurried', {CLOCK})
    WHERE slots ? $1::text
"""
_ADD_HOSTS = """
    INSERT INTO hosts (host) SELECT name FROM json_array_elements_text($1) AS name
    WHERE (SELECT 1 FROM hosts WHERE host = name) IS NULL ON CONFLICT DO NOTHING
"""
# The table `news` holds the events. Each new event deletes up to two old ones.
_PUBLISH = f"""
    WITH old AS (DELETE FROM news WHERE id <= (SELECT min(id) + 1 FROM news) AND at < {CLOCK} - {_EVENTS_KEPT})
    INSERT INTO news (worker, at, json) VALUES ($1, {CLOCK}, $2)
"""

_decode_pace = msgspec.json.Decoder(Pace).decode
_decode_slots = msgspec.json.Decoder(dict[int, int]).decode


class PostgresCluster:
    """A `Cluster` whose workers meet in the tables `workers`, `hosts` and `news`."""

    def __init__(self, session: Session, db: PostgresDatabase, locks: Locks) -> None:
        self._session = session
        self._db = db
        self._locks = locks
        self._run = 0
        self._last_event = 0
        self._backup: _BackupHeartbeat | None = None
        self._known_hosts: set[str] = set()

    def members(self) -> list[Member]:
        """The live workers on an unfinished run, with the leader first."""
        found = [msgspec.json.decode(json, type=Member) for (json,) in self._session.run(_MEMBERS, [])]
        return sorted(found, key=lambda member: not member.is_leader)

    def has_leader(self) -> bool:
        """Whether any session holds the leader's lock."""
        return self._locks.is_held(LEADER)

    def join(self, member: Member) -> bool:
        """Become a worker, unless the member's run has ended or other workers are on another run."""
        self.evict_the_silent()
        with self._db.transaction():
            self._db.take_turn(ROSTER)
            sql = "SELECT 1 FROM runs WHERE id = $1 AND finished_at IS NULL"
            is_unfinished = self._session.run(sql, [member.run]).fetchall()
            others = self.members()
            if not is_unfinished or any(other.run != member.run for other in others):
                return False

            if not others:
                self._forget_what_hosts_asked(member.run)
            self._register(member)

        self._session.is_pinned = True
        self._db.worker = member.id
        self._run = member.run
        self._known_hosts = set()
        self._backup = _BackupHeartbeat(self._session, member.id)
        return True

    def heartbeat(self, member: Member) -> None:
        """Send a heartbeat, correct the clock's skew, and free the requests of workers that are gone."""
        assert self._backup
        self._backup.last_heartbeat = time.monotonic()
        sql = f"UPDATE workers SET seen_at = {CLOCK}, json = $2 WHERE id = $1 RETURNING seen_at"
        with self._db.transaction(durable=False):
            asked_at = time.time()
            row = self._session.run(sql, [member.id, as_text(member)]).fetchone()
            if row is None:
                raise StoreAwayError(f"this worker was silent for {LEASE_TIME:g} s, and others have taken its requests")
            self._session.set_clock(row[0], asked_at)

        self.evict_the_silent()
        queue.release(self._db, self._run, "worker NOT IN (SELECT id FROM workers)")

    def leave(self) -> None:
        """Queue this worker's requests again, free its slots, and stop being a worker."""
        worker = self._db.worker
        self._db.worker = 0
        if not worker or not self._backup:
            return

        self._backup.close()
        try:
            with suppress(StoreError):
                self._session.run(f"SELECT pg_advisory_unlock({_OWN_LOCK})", [worker])
                queue.release(self._db, self._run, f"worker = {worker}", has_crashed=False)
                self._dismiss(worker)
                self._session.run(_AS_OTHER)
        finally:
            self._session.is_pinned = False

    def evict_the_silent(self) -> None:
        """Dismiss each worker whose heartbeats have stopped."""
        for worker, process in self._session.run(_SILENT, []).fetchall():
            if process:  # ending its session frees its locks, and keeps it from writing anything more
                sql = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                         WHERE pid = $1 AND usename = current_user"""
                self._session.run(sql, [process])
            self._dismiss(worker)

    @contextmanager
    def holding(self, names: Collection[str]) -> Iterator[tuple[float, dict[str, SharedHost]]]:
        """Lock the rows of the hosts that are free, and on exit store those that have changed."""
        self._add_hosts(names)
        with self._db.transaction(durable=False):
            rows = self._session.run(_HOLD, [as_text(list(names))]).fetchall()
            now = rows[0][-1] if rows else 0
            hosts = {
                name: SharedHost(_decode_pace(pace), _decode_slots(slots), paused_until)
                for name, pace, slots, paused_until, _ in rows
            }
            yield now, hosts

            changed = [
                {"host": name, "pace": hosts[name].pace, "slots": hosts[name].slots}
                for name, pace, slots, *_ in rows
                if hosts[name].slots != _decode_slots(slots) or hosts[name].pace != _decode_pace(pace)
            ]
            if changed:
                self._session.run(_KEEP_HOSTS, [as_text(changed)])

    def publish(self, event: ClusterEvent) -> None:
        """Store an event for the other workers."""
        with self._db.transaction(durable=False):
            self._db.take_turn("news")  # so that ids are committed in their order
            self._session.run(_PUBLISH, [self._db.worker, as_text(event)])

    def receive(self) -> list[ClusterEvent]:
        """The events that other workers have stored since the last call."""
        sql = "SELECT id, CASE WHEN worker != $2 THEN json END FROM news WHERE id > $1 ORDER BY id"
        rows = self._session.run(sql, [self._last_event, self._db.worker]).fetchall()
        if rows:
            self._last_event = rows[-1][0]
        return [msgspec.json.decode(json, type=ClusterEvent) for _, json in rows if json]

    def _forget_what_hosts_asked(self, run: int) -> None:
        """The first worker finds out each host's limits, and reads its robots.txt, anew."""
        execute = self._session.run
        if not execute("SELECT 1 FROM workers", []).fetchall():
            execute(f"DELETE FROM hosts WHERE coalesce((pace -> 'last_start')::float8, 0) < {CLOCK} - 3600")
            execute("UPDATE hosts SET pace = pace - 'limit' - 'crawl_delay' - 'backoff'")
        execute(f"UPDATE robots SET verified_at = NULL WHERE run = $1 AND verified_at > {CLOCK} - 3600", [run])

    def _register(self, member: Member) -> None:
        """Give the member its id, its row and its lock."""
        execute = self._session.run
        [(member.id, self._last_event)] = execute("SELECT nextval('workers_id_seq'), coalesce(max(id), 0) FROM news")
        sql = f"INSERT INTO workers VALUES ($1, pg_backend_pid(), $2, {CLOCK}, $3)"
        execute(sql, [member.id, member.run, as_text(member)])
        execute(f"SELECT pg_advisory_lock({_OWN_LOCK})", [member.id])
        execute(_AS_WORKER)

    def _add_hosts(self, names: Collection[str]) -> None:
        if new := sorted(name for name in names if name not in self._known_hosts):
            with self._db.transaction(durable=False):
                self._session.run(_ADD_HOSTS, [as_text(new)])
            self._known_hosts.update(new)

    def _dismiss(self, worker: int) -> None:
        with self._db.transaction():
            if self._session.run("DELETE FROM workers WHERE id = $1", [worker]).rowcount:
                self._session.run(_FREE_SLOTS, [str(worker)])
                self._session.run("DELETE FROM news WHERE NOT EXISTS (SELECT 1 FROM workers)")


class _BackupHeartbeat:
    """Sends heartbeats for a worker whose loop is busy, as it is while it commits a million links.

    This is a thread, so it stops when its process is frozen. It connects only for the moment that it needs to.
    """

    def __init__(self, session: Session, worker: int) -> None:
        self.last_heartbeat = time.monotonic()
        self._is_closed = threading.Event()
        threading.Thread(target=self._watch, args=(session, worker), name="sitecomb-heartbeat", daemon=True).start()

    def close(self) -> None:
        self._is_closed.set()

    def _watch(self, session: Session, worker: int) -> None:
        while not self._is_closed.wait(_BACKUP_INTERVAL):
            if time.monotonic() > self.last_heartbeat + _BACKUP_INTERVAL:
                with suppress(StoreError), closing(session.twin()) as own:
                    own.run(f"UPDATE workers SET seen_at = {CLOCK} WHERE id = $1", [worker])
