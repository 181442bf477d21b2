"""A handler's two ways to try again: `ctx.retry`, and a dispatch with `again=True`. Neither goes on for ever."""

import time
from collections import Counter

from sitecomb.engine.exchange import Exchange, Retry
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import schedule_retry
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State

MOST_ROUNDS = 50  # how often one request may lead to a repeat while the run gets nothing new
_MOST_REMEMBERED = 100_000


class TryingAgain(Plugin):
    """Turns `ctx.retry` into a retry, and fails a request that `again=True` keeps in a loop.

    A token may be renewed any number of times in a long run, so repeats are counted only since the last progress.
    Progress is a page that takes no part in a repeat, or one that has a new URL or new items.
    """

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._results: set[int] = set()  # a hash of the URL and the items of each page that took part in a repeat
        self._rounds: Counter[int] = Counter()  # by a hash of the request

    async def on_outcome(self, exchange: Exchange) -> None:
        """Apply the handler's wish for a retry, or else judge its repeats."""
        outcome = exchange.outcome
        if exchange.effects.retry and outcome.state in (State.FAILED, State.DELAYED):
            self._retry(exchange, exchange.effects.retry)
        elif outcome.state is State.DONE and not exchange.has_ended:
            self._watch_for_loop(exchange)

    def _retry(self, exchange: Exchange, retry: Retry) -> None:
        outcome = exchange.outcome
        outcome.state = State.FAILED
        outcome.reason = Reason.HANDLER
        if schedule_retry(outcome, exchange.policy, self._retries):
            outcome.detail = "its handler asked for another try"
            outcome.body = None
            if retry.after is not None:
                outcome.due = time.time() + retry.after
        else:
            outcome.detail = "its handler asked for another try, and no retry is left: @schedule.retries allows more"
            exchange.error = RequestError(outcome.detail, Reason.HANDLER)

    def _watch_for_loop(self, exchange: Exchange) -> None:
        request = exchange.request
        is_in_repeat = request.again or exchange.effects.times_again
        if not (is_in_repeat or self._rounds):
            return
        if _has_answered(exchange) and (not is_in_repeat or self._is_new_result(exchange)):
            self._rounds.clear()
        if not (is_in_repeat and exchange.effects.requests):
            return

        # Headers are left out, since a loop often sends a new token each time.
        which = hash((request.handler, request.session, request.url, request.body, repr(request.meta)))
        self._rounds[which] += 1
        if self._rounds[which] > MOST_ROUNDS:
            detail = f"again=True is in a loop: this request has come round {MOST_ROUNDS} times with nothing new"
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.HANDLER, detail, page=exchange.outcome.page))

    def _is_new_result(self, exchange: Exchange) -> bool:
        request = exchange.request
        result = hash((request.session, request.url, *(item.json for item in exchange.outcome.items)))
        if result in self._results:
            return False
        if len(self._results) >= _MOST_REMEMBERED:
            self._results.clear()
        self._results.add(result)
        return True


def _has_answered(exchange: Exchange) -> bool:
    """Whether the request has got a page, and not an error."""
    return exchange.response is not None and exchange.response.status < 400 and not exchange.has_failed
