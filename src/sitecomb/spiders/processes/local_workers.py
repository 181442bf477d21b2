"""The worker processes that `--workers` starts. The command's own process stands by, so no request can kill it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sitecomb.engine.plan import Plan
from sitecomb.model.options import check_number
from sitecomb.spiders.processes.children import Child, stop_all
from sitecomb.spiders.processes.orders import Joining, Order, as_values
from sitecomb.store.projects import check_shared

log = logging.getLogger("sitecomb")

_SOON = 5.0
_EARLY_DEATHS = 50  # in a row, of workers that had only just started


class LocalWorkers:
    def __init__(self, count: int, order: Order) -> None:
        self._wanted, self._order = count, order
        self._children: list[Child] = []
        self._early_deaths = 0

    def are_working(self) -> bool:
        """Start those that are missing. One that has ended in good order, or with an error, is not replaced."""
        for child in list(self._children):
            if report := child.poll():
                self._children.remove(child)
                self._early_deaths = (self._early_deaths + 1) * (time.monotonic() < child.began + _SOON)
                is_replaced = report.died and self._early_deaths < _EARLY_DEATHS
                self._wanted -= not is_replaced
                if report.error and not report.was_stopped:
                    log.warning("A worker has ended: %s.%s", report.error, " Starting another." * is_replaced)
        while len(self._children) < self._wanted:
            self._children.append(Child(self._order))
        return bool(self._children)

    def close(self) -> None:
        stop_all(self._children)


@contextmanager
def local_workers(plan: Plan, count: int | None, project: str, path: str = "") -> Iterator[None]:
    """They start once the plan's run has begun. `path` is the file of its spider."""
    if count is None:
        yield
        return
    check_number("workers", count, int, 1)
    check_shared(plan.options.storage, "--workers")
    joining = Joining([address for address in plan.addresses if address.headers])
    options = replace(plan.options, project=project, fresh=False, resume=False, include=None, exclude=None)
    workers = LocalWorkers(count, Order(path, as_values(options), project, joining=joining))
    plan.stands_by = workers.are_working
    try:
        yield
    finally:
        plan.stands_by = None
        workers.close()
