"""Working on a shared run through restarts of the database.

A worker that loses its connection drops all that it holds, as if it had been killed, and a new one joins in its
place. So a commit that may or may not have been made needs no code of its own.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sitecomb.engine.cluster.worker import RunChangedError, SharedWorker, member_for
from sitecomb.engine.plan import Plan
from sitecomb.engine.runs import on_another_run
from sitecomb.engine.worker import Worker
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.cluster import LEASE_TIME
from sitecomb.model.errors import NotFoundError, StoreAwayError, StoreError
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

T = TypeVar("T")

_LONGEST_OUTAGE = 15 * 60.0
_REST, _LOOK = 1.0, 0.05


async def patiently(call: Callable[[], T]) -> T:
    """Call it again until the database is back."""
    deadline = time.monotonic() + _LONGEST_OUTAGE
    while True:
        try:
            return call()
        except StoreAwayError as error:
            if time.monotonic() > deadline:
                raise StoreError(f"{error}. Gave up after {_LONGEST_OUTAGE / 60:g} minutes") from None
        await asyncio.sleep(_REST)


async def work_in_shifts(
    plan: Plan, store: Store, run: Run, fetcher: Fetcher, on_worker: Callable[[Worker], None]
) -> Run:
    """Returns the run as this process leaves it."""
    assert store.cluster
    cluster, number, me = store.cluster, run.id, member_for(plan, run)
    me.since = time.time()
    worker: SharedWorker | None = None

    def join() -> tuple[Run, bool]:
        if not (stored := store.runs.get(number)):
            raise NotFoundError(f"run {number} of {store.project} has been pruned")
        is_in = cluster.join(me)
        # Read again, so that nothing falls between what is stored and the news that follows.
        stored = store.runs.get(number) or stored
        if not (is_in or stored.finished_at):
            raise on_another_run(store)
        return stored, is_in

    while True:
        try:
            run, is_in = await patiently(join)
            if not is_in:
                return run
            plan.adopt(run.settings)
            successor = SharedWorker(plan, store, run, fetcher, me)
            if worker:
                successor.relieve(worker)
            on_worker(worker := successor)
            run.state = await worker.work()
            break
        except RunChangedError:
            continue
        except StoreAwayError as error:
            log.warning("Waiting to join again: %s.", error)
        finally:
            cluster.leave()
        await asyncio.sleep(_REST)  # so that every worker has dropped its requests before any is made again
    if worker.problem:
        log.error("The run is left unfinished: %s.", worker.problem)
    run.finished_at = None if run.state is RunState.UNFINISHED else time.time()
    if plan.joins and run.finished_at:
        await _finish(store, run)
    return run


async def _finish(store: Store, run: Run) -> None:
    """A leader does so itself, once it has written its output. It is given a while for that."""
    assert store.cluster
    deadline, has_leader = time.monotonic() + LEASE_TIME, store.cluster.has_leader
    while (await patiently(lambda: store.runs.standing(run.id))) == (RunState.UNFINISHED, run.settings):
        if time.monotonic() > deadline or not await patiently(has_leader):
            await patiently(lambda: store.runs.update(run))
            return
        if any(member.is_leader for member in await patiently(store.cluster.members)):
            return
        await asyncio.sleep(_LOOK)
