"""The worker processes that `--workers` starts. The command's own process stands by, so no request can kill it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sitecomb.engine.plan import Plan
from sitecomb.model.options import check_number
from sitecomb.processes.supervisor import Supervisor
from sitecomb.spiders.processes.orders import CHILD_MODULE, JoinRun, Report, as_values
from sitecomb.store.projects import check_shared

log = logging.getLogger("sitecomb")


class LocalWorkers:
    """A number of workers on one run. A worker that dies is replaced, but not one that ends with a report."""

    def __init__(self, count: int, order: JoinRun) -> None:
        self._unstarted = list(range(count))
        self._order = order
        self._supervisor: Supervisor[int, Report] = Supervisor(CHILD_MODULE, Report, restart=True)

    def are_working(self) -> bool:
        """Start the workers that are missing, and return whether any is left."""
        while self._unstarted:
            self._supervisor.start(self._unstarted.pop(), self._order)

        for worker, report in self._supervisor.poll_all():
            if worker in self._supervisor:
                log.warning("A worker has ended: %s. Starting another.", report.failure)
            elif report.failure:
                log.warning("A worker has ended: %s.", report.failure)
        return len(self._supervisor) > 0

    def close(self) -> None:
        """Stop the workers in good order."""
        self._supervisor.close()


@contextmanager
def local_workers(plan: Plan, count: int | None, project: str, path: str = "") -> Iterator[None]:
    """Have `count` workers do the plan's run, once it has begun. `path` is the file of its spider, if it has one."""
    if count is None:
        yield
        return
    check_number("workers", count, int, 1)
    check_shared(plan.options.storage, "--workers")

    logins = [address for address in plan.addresses if address.headers]
    options = replace(plan.options, project=project, fresh=False, resume=False, include=None, exclude=None)
    workers = LocalWorkers(count, JoinRun(path or None, project, logins, options=as_values(options)))

    plan.stands_by = workers.are_working
    try:
        yield
    finally:
        plan.stands_by = None
        workers.close()
