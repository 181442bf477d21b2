"""One project. A store applies decisions and makes none."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from sitecomb.model.outcome import Outcome
from sitecomb.model.request import Lease, NewRequest
from sitecomb.model.run import Run, RunState
from sitecomb.store.cluster import Cluster
from sitecomb.store.sql import handover, queue, results
from sitecomb.store.sql.columns import as_json
from sitecomb.store.sql.database import Database
from sitecomb.store.sql.hosts import StoredHosts
from sitecomb.store.sql.items import StoredItems
from sitecomb.store.sql.pages import StoredPages
from sitecomb.store.sql.project_state import ProjectState
from sitecomb.store.sql.redirects import RedirectRules
from sitecomb.store.sql.requeuing import Requeuing
from sitecomb.store.sql.runs import StoredRuns
from sitecomb.store.values import Backlog, Handover, Receipt, Want

_RUNS_BEGUN = "runs begun"


class Store(ABC):
    """A crawl needs `add`, `claim`, `commit` and `backlog`. Each method that writes is one transaction.

    A kind of store gives it a `Database`, and the abstract methods: its locks and its upkeep.
    """

    cluster: Cluster | None = None  # if several processes can crawl it together

    def __init__(self, project: str, folder: Path | None, db: Database) -> None:
        self.project, self.folder, self._db = project, folder, db
        self.runs, self.pages, self.items = StoredRuns(db), StoredPages(db), StoredItems(db)
        self.hosts, self.requeue, self.state = StoredHosts(db), Requeuing(db), ProjectState(db)

    def add(self, run: int, new_requests: Sequence[NewRequest], scope_roots: Sequence[str] = ()) -> int:
        """Store leads and anchors of the scope. Returns how many requests were queued.

        A lead whose URL the run knows already is dropped, but for these cases. One that is admitted
        replaces one that was skipped. A sitemap entry is attached to a request that has none. A
        redirect moves its queued target ahead.
        """
        return self._db.write(queue.add, run, new_requests, scope_roots)

    def claim(self, run: int, wants: Sequence[Want], page_limit: int | None = None) -> list[list[Lease]]:
        """Lease queued requests: one list for each want. No new page is leased past the limit."""
        with self._db.transaction(lasting=False):
            return queue.claim(self._db, run, wants, page_limit)

    def commit(self, run: int, outcomes: Sequence[Outcome], rules: RedirectRules | None = None) -> Receipt:
        """Store the outcomes whose leases still hold, with their pages, items and leads."""
        return self._db.write(results.commit, run, outcomes, rules)

    def backlog(self, run: int, now: float, with_level: bool = False) -> Backlog:
        """Queue the delayed requests that are due, and say what waits."""
        return queue.backlog(self._db, run, now, with_level)

    def begin_run(
        self, run: Run, new_requests: Iterable[NewRequest], scope_roots: Iterable[str], sources: Sequence[Handover] = ()
    ) -> None:
        """Store a new run with what it starts from, takes over and remembers of its ticks, and give it its id."""
        with self._db.transaction():
            number = self.next_run()
            self._db.execute(
                """INSERT INTO runs (id, state, started_at, job, settings, origins, occasion)
                   VALUES (?, ?, ?, ?, ?, ?, ?)""",
                *(number, run.state, run.started_at, *map(as_json, (run.job, run.settings, run.origins, run.occasion))),
            )
            queue.add(self._db, number, new_requests, scope_roots)
            for source in sources:
                handover.take_over(self._db, number, source)
                self._db.execute(
                    "UPDATE runs SET state = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL",
                    *(RunState.FINISHED if source.everything else RunState.LIMITED, run.started_at, source.run),
                )
            for name, value in {_RUNS_BEGUN: number, **(run.occasion.ticks if run.occasion else {})}.items():
                self.state.remember(name, value)
        run.id = number

    def next_run(self) -> int:
        """The id that the next run will have. None is given twice."""
        return (self.state.recall(_RUNS_BEGUN, int) or 0) + 1

    def strike(self, row: int, strikes: int | None) -> None:
        """Note how many processes have died in its handler, or with None that it is no suspect."""
        self._db.execute("UPDATE requests SET strikes = ? WHERE id = ?", strikes, row)

    def rewrite(self, run: int, outcomes: Sequence[Outcome]) -> int:
        """Replace what finished requests gave with these results. Returns how many new leads now wait."""
        return self._db.write(results.rewrite, run, outcomes, self.items.datasets())

    def drop_runs(self, runs: Collection[int]) -> None:
        """Their items stay, but for those that a later run has saved again. So do pages that others rely on."""
        self._db.write(results.drop_runs, runs)
        dropped = set(map(str, runs))
        for path in self.folder.glob("indexes/*") if self.folder else ():
            if path.name.partition(".")[0] in dropped:
                path.unlink(missing_ok=True)

    @abstractmethod
    def lock(self, beside_workers: bool = False) -> None:
        """Become the project's one leader until `close`, or raise ProjectBusyError, as for any workers it has."""

    @abstractmethod
    def is_locked(self) -> bool:
        """Whether it has a leader or a worker."""

    @abstractmethod
    def take_schedule(self) -> bool:
        """Become the project's one scheduler until `close`, unless it has one."""

    @abstractmethod
    def is_scheduled(self) -> bool: ...

    @abstractmethod
    def keep_private(self) -> None:
        """Let only its owner read it, since it may come to hold credentials."""

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def compact(self) -> None:
        """Give unused space back."""

    @abstractmethod
    def close(self) -> None: ...
