"""`@schedule.age`: a request that has succeeded is not made again for a time, in any run."""

import time

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import is_transient
from sitecomb.formats.lastmod import instant
from sitecomb.model import limits
from sitecomb.model.outcome import Fetched
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request, State, first_key, key_of
from sitecomb.model.run import Run
from sitecomb.store.store import Store

# An outside timer starts its runs a little unevenly.
_DRIFT = 0.01  # as a fraction of the age
_MOST_DRIFT = 60.0  # seconds
_START_UP = 5.0


class Ages(Plugin):
    """Remembers each success of a handler that has an age, and skips the requests that are still fresh."""

    def __init__(self, store: Store, run: Run) -> None:
        self._state = store.state
        self._began = run.began

    def admit(self, exchange: Exchange) -> None:
        """Skip a request that is fresh, unless it was dispatched with `again`."""
        age = None if exchange.request.again else exchange.policy.age
        if age and (at := self._fresh_since(exchange.request, age)):
            exchange.skip(Reason.FRESH, f"fetched at {instant(at)}")

    async def on_outcome(self, exchange: Exchange) -> None:
        """Have a success remembered. A failure leaves nothing."""
        outcome = exchange.outcome
        record = outcome.page
        is_success = outcome.state is State.DONE and not outcome.reason
        if not (exchange.policy.age and is_success and record):
            return
        awaits_repeat = record.status >= 400 and exchange.effects.times_again  # such as a 401 that renews a token
        if not (awaits_repeat or is_transient(record.status)):
            is_redirect = record.location and outcome.new_requests
            target = first_key(key_of(outcome.new_requests[0].request)) if is_redirect else None
            outcome.fetched = Fetched(first_key(key_of(exchange.request)), record.fetched_at, self._began, target)

    def _fresh_since(self, request: Request, age: float) -> float | None:
        """When the request was last fetched, or None if `age` is over. A redirect is fresh only while its target is."""
        key = key_of(request)
        for _ in range(limits.REDIRECT_HOPS + 1):
            last = self._state.last_fetch(key, request.handler)
            if last is None or self._is_over(last, age):
                return None
            if last.target is None:
                return last.at
            key = last.target
        return None

    def _is_over(self, last: Fetched, age: float) -> bool:
        since_fetch = time.time() - last.at
        # Allow for timer drift, or a daily spider with an age of a day would skip every other day.
        are_runs_far_apart = self._began - last.began >= age - min(age * _DRIFT, _MOST_DRIFT)
        return since_fetch >= age or (are_runs_far_apart and since_fetch >= age / 2 - _START_UP)
