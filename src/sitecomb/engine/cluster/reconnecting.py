"""Working on a shared run through restarts of the database.

A worker that loses its connection drops all that it holds, as if it had been killed, and a new one joins in its
place. So a commit that may or may not have been made needs no code of its own.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from sitecomb.engine.cluster.frontier import ClusterFrontier
from sitecomb.engine.cluster.membership import RunChangedError, member_for
from sitecomb.engine.control import Control
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.plan import Plan
from sitecomb.engine.runs import on_another_run
from sitecomb.model.cluster import LEASE_TIME, Member
from sitecomb.model.errors import NotFoundError, StoreAwayError, StoreError
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

T = TypeVar("T")
Work = Callable[[Run, Frontier, Control], Awaitable[RunState]]  # runs one worker to its end

_LONGEST_OUTAGE = 15 * 60.0
_REST = 1.0
_LOOK_INTERVAL = 0.05


async def patiently(call: Callable[[], T]) -> T:
    """Return `call()`, and retry it for as long as the database is away, up to 15 minutes."""
    deadline = time.monotonic() + _LONGEST_OUTAGE
    while True:
        try:
            return call()
        except StoreAwayError as error:
            if time.monotonic() > deadline:
                raise StoreError(f"{error}. Gave up after {_LONGEST_OUTAGE / 60:g} minutes") from None
        await asyncio.sleep(_REST)


async def work_in_cluster(plan: Plan, store: Store, run: Run, work: Work) -> Run:
    """Join the run's workers, and join again whenever the place is lost. Returns the run as this process leaves it."""
    assert store.cluster
    me = member_for(plan, run)
    control: Control | None = None
    while True:
        try:
            run, has_joined = await patiently(partial(_join, store, me))
            if not has_joined:
                return run
            plan.adopt(run.settings)
            frontier = ClusterFrontier(plan, store, run, me)
            control = control or Control(store, run.id)
            run.state = await work(run, frontier, control)
            break
        except RunChangedError:
            continue
        except StoreAwayError as error:
            log.warning("Waiting to join again: %s.", error)
        finally:
            store.cluster.leave()
        await asyncio.sleep(_REST)  # so that every worker has dropped its requests before any is made again

    if run.state is RunState.UNFINISHED:
        run.finished_at = None
        if frontier.problem:
            log.error("The run is left unfinished: %s.", frontier.problem)
        return run
    run.finished_at = time.time()
    if plan.joins:
        await _finish(store, run)
    return run


def _join(store: Store, me: Member) -> tuple[Run, bool]:
    """Returns the run, and whether it was still open to be joined."""
    assert store.cluster
    run = store.runs.get(me.run)
    if not run:
        raise NotFoundError(f"run {me.run} of {store.project} has been pruned")
    has_joined = store.cluster.join(me)
    # It is read again, so that nothing falls between what is stored and the events that follow.
    run = store.runs.get(me.run) or run
    if not (has_joined or run.finished_at):
        raise on_another_run(store)
    return run, has_joined


async def _finish(store: Store, run: Run) -> None:
    """Mark the run as finished, unless a leader will. A leader gets a while to write its output first."""
    cluster = store.cluster
    assert cluster
    deadline = time.monotonic() + LEASE_TIME
    while await patiently(lambda: store.runs.state_and_settings(run.id)) == (RunState.UNFINISHED, run.settings):
        if time.monotonic() > deadline or not await patiently(cluster.has_leader):
            await patiently(lambda: store.runs.update(run))
            return
        if any(member.is_leader for member in await patiently(cluster.members)):
            return
        await asyncio.sleep(_LOOK_INTERVAL)
