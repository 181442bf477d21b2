"""One project's store. A store applies decisions and makes none."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest
from sitecomb.model.run import Run
from sitecomb.store.cluster import Cluster
from sitecomb.store.sql import handover, queue, results
from sitecomb.store.sql.comparisons import Comparisons
from sitecomb.store.sql.database import Database
from sitecomb.store.sql.health import StoredHealth
from sitecomb.store.sql.history import PageHistory
from sitecomb.store.sql.hosts import StoredHosts
from sitecomb.store.sql.item_history import ItemHistory
from sitecomb.store.sql.items import StoredItems
from sitecomb.store.sql.pages import StoredPages
from sitecomb.store.sql.project_state import RUNS_BEGUN, ProjectState
from sitecomb.store.sql.redirects import RedirectRules
from sitecomb.store.sql.requeuing import Requeuing
from sitecomb.store.sql.runs import StoredRuns, insert_run
from sitecomb.store.sql.shapes import StoredShapes
from sitecomb.store.values import Backlog, Handover, Receipt, Want


class Store(ABC):
    """A project's queue and results. A crawl needs only `add`, `claim`, `commit` and `backlog`.

    Each method that writes is one transaction. A subclass supplies the `Database`, the locks and the upkeep.
    """

    cluster: Cluster | None = None  # set if several processes can crawl the project together

    def __init__(self, project: str, folder: Path | None, db: Database) -> None:
        self.project = project
        self.folder = folder
        self.runs = StoredRuns(db)
        self.pages = StoredPages(db)
        self.items = StoredItems(db)
        self.item_history = ItemHistory(db)
        self.compare = Comparisons(db)
        self.history = PageHistory(db)
        self.hosts = StoredHosts(db)
        self.shapes = StoredShapes(db)
        self.health = StoredHealth(db)
        self.requeue = Requeuing(db)
        self.state = ProjectState(db)
        self._db = db

    @property
    def worker(self) -> int:
        """The id of the worker that uses this store, or 0 for a lone process."""
        return self._db.worker

    def now(self) -> float:
        """The time by the database's clock, in which due times are stored."""
        return time.time() + self._db.skew

    def add(self, run: int, new_requests: Sequence[NewRequest], scope_roots: Sequence[str] = ()) -> int:
        """Store new requests and scope roots. Returns how many requests were queued.

        A request that the run already has is dropped, with three exceptions:

        - An admitted request replaces a skipped one.
        - A sitemap entry is attached to a request that has none.
        - A redirect moves its queued target ahead.
        """
        return self._db.write(queue.add, run, new_requests, scope_roots)

    def claim(self, run: int, wants: Sequence[Want], page_limit: int | None = None) -> list[list[Lease]]:
        """Lease queued requests: one list for each want. No new page is leased past the limit."""
        with self._db.transaction(durable=False):
            return queue.claim(self._db, run, wants, page_limit)

    def commit(self, run: int, outcomes: Sequence[Outcome], rules: RedirectRules | None = None) -> Receipt:
        """Store the outcomes whose leases still hold, with their pages, items and new requests."""
        return self._db.write(results.commit, run, outcomes, rules)

    def backlog(self, run: int, now: float, with_level: bool = False) -> Backlog:
        """Queue the delayed requests that are due, and say what is waiting."""
        return queue.backlog(self._db, run, now, with_level)

    def begin_run(
        self, run: Run, new_requests: Iterable[NewRequest], scope_roots: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        """Store a new run and set its id. Its first requests, its handovers and its ticks are stored with it."""
        with self._db.transaction():
            run_id = self.next_run()
            insert_run(self._db, run_id, run)
            queue.add(self._db, run_id, new_requests, scope_roots)
            for source in sources:
                handover.take_over(self._db, run_id, source, run.started_at)

            self.state.remember(RUNS_BEGUN, run_id)
            if run.trigger:
                for name, tick in run.trigger.ticks.items():
                    self.state.remember(name, tick)
        run.id = run_id

    def next_run(self) -> int:
        """The id that the next run will have. No id is used twice."""
        return self.state.runs_begun() + 1

    def set_crash_count(self, row: int, count: int | None) -> None:
        """Record how many processes have crashed in a request's handler. None clears the request of suspicion."""
        self._db.execute("UPDATE requests SET strikes = ? WHERE id = ?", count, row)

    def rewrite(self, run: int, outcomes: Sequence[Outcome]) -> int:
        """Replace the results of finished requests. Returns how many new requests now wait for the next run."""
        return self._db.write(results.rewrite, run, outcomes, self.items.datasets())

    def drop_runs(self, runs: Collection[int]) -> None:
        """Delete runs. Their items stay unless a later run saved them again, as do pages that other runs rely on."""
        self._db.write(results.drop_runs, runs)
        if not self.folder:
            return

        dropped = {str(run) for run in runs}
        for path in self.folder.glob("indexes/*"):
            if path.name.partition(".")[0] in dropped:
                with suppress(OSError):  # Windows deletes no file that a console is reading
                    path.unlink()

    @abstractmethod
    def lock(self, beside_workers: bool = False) -> None:
        """Become the project's one leader until `close`.

        Raises ProjectBusyError if the project has a leader, or has workers and `beside_workers` is false.
        """

    @abstractmethod
    def is_locked(self) -> bool:
        """Whether the project has a leader or a worker."""

    @abstractmethod
    def take_schedule(self) -> bool:
        """Become the project's one scheduler until `close`. Returns False if it has another."""

    @abstractmethod
    def is_scheduled(self) -> bool:
        """Whether the project has a scheduler."""

    @abstractmethod
    def keep_private(self) -> None:
        """Let only the owner read the store, since it may come to hold credentials."""

    @abstractmethod
    def size(self) -> int:
        """The store's size in bytes."""

    @abstractmethod
    def compact(self) -> None:
        """Give unused space back to the system."""

    @abstractmethod
    def drop_tables(self) -> None:
        """Delete what the project has outside its folder."""

    @abstractmethod
    def close(self) -> None:
        """Release the locks and the connection."""
