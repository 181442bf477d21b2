"""Requests that are not made again for a time, across runs."""

import time

from sitecomb.engine.retries import is_transient
from sitecomb.model import limits
from sitecomb.model.outcome import Fetched, Outcome
from sitecomb.model.request import Request, State, key_of
from sitecomb.model.run import Run
from sitecomb.store.sql.project_state import ProjectState

_SLACK, _MOST_SLACK = 0.01, 60.0  # an outside timer starts its runs a little unevenly
_START_UP = 5.0


def record_of(outcome: Outcome, run: Run) -> Fetched | None:
    """What to remember of a request whose handler has an age. A failure leaves nothing."""
    page = outcome.page
    if outcome.state is not State.DONE or outcome.reason or not page or is_transient(page.status):
        return None
    target = key_of(outcome.new_requests[0].request) if page.location and outcome.new_requests else None
    return Fetched(key_of(outcome.lease.request), page.fetched_at, run.began, target)


def fresh_since(state: ProjectState, run: Run, request: Request, age: float) -> float | None:
    """When it was fetched, if that is too recent. A redirect counts only while its target does."""
    key, now = key_of(request), time.time()
    for _ in range(limits.REDIRECT_HOPS + 1):
        last = state.last_fetch(key, request.handler)
        if last is None or now - last.at >= age:
            return None
        # Or a daily spider with an age of a day would be a moment early, and skip every other day.
        if run.began - last.began >= age - min(age * _SLACK, _MOST_SLACK) and now - last.at >= age / 2 - _START_UP:
            return None
        if last.target is None:
            return last.at
        key = last.target
    return None
