"""The workers of a project. `Crew` in store/crew.py says what each method promises."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import msgspec

from sitecomb.model.cluster import GRACE, LEASE_TIME, ClusterEvent, Member, Pace, SharedHost
from sitecomb.model.errors import StoreAwayError, StoreError
from sitecomb.store.postgres.database import PostgresDatabase, as_text
from sitecomb.store.postgres.keeper import Keeper
from sitecomb.store.postgres.locks import Locks
from sitecomb.store.postgres.session import CLOCK, Session
from sitecomb.store.sql import queue

LEADER, ROSTER = "leader", "roster"

_NEWS_KEPT = 60.0
# A frozen worker must not keep its row locks, nor a live one wait for them until it looks frozen too.
_AS_WORKER = f"""SET idle_in_transaction_session_timeout = {LEASE_TIME * 500:.0f};
                 SET lock_timeout = {LEASE_TIME * 700:.0f}"""
_AS_OTHER = "RESET idle_in_transaction_session_timeout; RESET lock_timeout"
# A process number may be used again, but hardly by a session that has taken that worker's lock.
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
# It may have sent a request at any moment until now.
_FREE_SLOTS = f"""
    UPDATE hosts SET slots = slots - $1::text,
        pace = pace || jsonb_build_object('last_start', {CLOCK}, 'last_unhurried', {CLOCK})
    WHERE slots ? $1::text
"""

_decode_pace = msgspec.json.Decoder(Pace).decode
_decode_slots = msgspec.json.Decoder(dict[int, int]).decode


class PostgresCluster:
    def __init__(self, session: Session, db: PostgresDatabase, locks: Locks) -> None:
        self._session, self._db, self._locks = session, db, locks
        self._run = self._heard = 0
        self._keeper: Keeper | None = None
        self._known_hosts: set[str] = set()

    def members(self) -> list[Member]:
        found = [msgspec.json.decode(json, type=Member) for (json,) in self._session.run(_MEMBERS, [])]
        return sorted(found, key=lambda member: not member.is_leader)

    def has_leader(self) -> bool:
        return self._locks.is_held(LEADER)

    def join(self, member: Member) -> bool:
        run = self._session.run
        self.evict_the_silent()
        with self._db.transaction():
            self._db.take_turn(ROSTER)
            is_open = run("SELECT 1 FROM runs WHERE id = $1 AND finished_at IS NULL", [member.run]).fetchall()
            others = self.members()
            if not is_open or any(other.run != member.run for other in others):
                return False
            if not run("SELECT 1 FROM workers", []).fetchall():  # what a host asks for is found out anew
                run(f"DELETE FROM hosts WHERE coalesce((pace -> 'last_start')::float8, 0) < {CLOCK} - 3600")
                run("UPDATE hosts SET pace = pace - 'limit' - 'crawl_delay' - 'backoff'")
            if not others:
                run(
                    f"UPDATE robots SET verified_at = NULL WHERE run = $1 AND verified_at > {CLOCK} - 3600",
                    [member.run],
                )
            [(member.id, self._heard)] = run("SELECT nextval('workers_id_seq'), coalesce(max(id), 0) FROM news")
            run(
                f"INSERT INTO workers VALUES ($1, pg_backend_pid(), $2, {CLOCK}, $3)",
                [member.id, member.run, as_text(member)],
            )
            run(f"SELECT pg_advisory_lock({_OWN_LOCK})", [member.id])
            run(_AS_WORKER)
        self._session.is_pinned, self._db.worker, self._run, self._known_hosts = True, member.id, member.run, set()
        self._keeper = Keeper(self._session, member.id)
        return True

    def beat(self, member: Member) -> None:
        assert self._keeper
        self._keeper.last_beat = time.monotonic()
        sql = f"UPDATE workers SET seen_at = {CLOCK}, json = $2 WHERE id = $1 RETURNING seen_at"
        with self._db.transaction(lasting=False):
            asked_at = time.time()
            for (now,) in self._session.run(sql, [member.id, as_text(member)]).fetchall():
                self._session.set_clock(now, asked_at)
                break
            else:
                raise StoreAwayError(f"this worker was silent for {LEASE_TIME:g} s, and others have taken its requests")
        self.evict_the_silent()
        self._release_orphans()

    def leave(self) -> None:
        worker, self._db.worker = self._db.worker, 0
        if not (worker and self._keeper):
            return
        self._keeper.close()
        try:
            with suppress(StoreError):
                self._session.run(f"SELECT pg_advisory_unlock({_OWN_LOCK})", [worker])
                queue.release(self._db, self._run, f"worker = {worker}", are_suspect=False)
                self._dismiss(worker)
                self._session.run(_AS_OTHER)
        finally:
            self._session.is_pinned = False

    def evict_the_silent(self) -> None:
        for worker, process in self._session.run(_SILENT, []).fetchall():
            if process:  # which frees its locks, and keeps it from writing anything more
                sql = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                         WHERE pid = $1 AND usename = current_user"""
                self._session.run(sql, [process])
            self._dismiss(worker)

    @contextmanager
    def holding(self, names: Collection[str]) -> Iterator[tuple[float, dict[str, SharedHost]]]:
        if new := sorted(name for name in names if name not in self._known_hosts):
            sql = """INSERT INTO hosts (host) SELECT name FROM json_array_elements_text($1) AS name
                     WHERE (SELECT 1 FROM hosts WHERE host = name) IS NULL ON CONFLICT DO NOTHING"""
            with self._db.transaction(lasting=False):
                self._session.run(sql, [as_text(new)])
            self._known_hosts.update(new)
        with self._db.transaction(lasting=False):
            rows = self._session.run(_HOLD, [as_text(list(names))]).fetchall()
            hosts = {row[0]: SharedHost(_decode_pace(row[1]), _decode_slots(row[2]), row[3]) for row in rows}
            yield rows[0][4] if rows else 0, hosts
            changed = [
                {"host": name, "pace": hosts[name].pace, "slots": hosts[name].slots}
                for name, pace, slots, *_ in rows
                if hosts[name].slots != _decode_slots(slots) or hosts[name].pace != _decode_pace(pace)
            ]
            if changed:
                self._session.run(_KEEP_HOSTS, [as_text(changed)])

    def publish(self, news: ClusterEvent) -> None:
        with self._db.transaction(lasting=False):
            self._db.take_turn("news")  # so that ids are committed in their order
            sql = f"""WITH old AS (
                DELETE FROM news WHERE id <= (SELECT min(id) + 1 FROM news) AND at < {CLOCK} - {_NEWS_KEPT}
            ) INSERT INTO news (worker, at, json) VALUES ($1, {CLOCK}, $2)"""
            self._session.run(sql, [self._db.worker, as_text(news)])

    def receive(self) -> list[ClusterEvent]:
        sql = "SELECT id, CASE WHEN worker != $2 THEN json END FROM news WHERE id > $1 ORDER BY id"
        rows = self._session.run(sql, [self._heard, self._db.worker]).fetchall()
        self._heard = rows[-1][0] if rows else self._heard
        return [msgspec.json.decode(json, type=ClusterEvent) for _, json in rows if json]

    def _dismiss(self, worker: int) -> None:
        with self._db.transaction():
            if self._session.run("DELETE FROM workers WHERE id = $1", [worker]).rowcount:
                self._session.run(_FREE_SLOTS, [str(worker)])
                self._session.run("DELETE FROM news WHERE NOT EXISTS (SELECT 1 FROM workers)")

    def _release_orphans(self) -> None:
        queue.release(self._db, self._run, "worker NOT IN (SELECT id FROM workers)")
