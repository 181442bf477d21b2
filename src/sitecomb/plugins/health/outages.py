"""Noticing that a host is down, and keeping its requests for it."""

import logging
import time
from collections import Counter
from functools import cached_property

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import (
    FIRST_PATIENCE,
    REJECTIONS,
    HostNotReadyError,
    is_hosts_fault,
    is_no_answer,
    next_try,
    status_error,
)
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, State
from sitecomb.model.stats import Condition
from sitecomb.model.urls import origin_of
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.probes import Probes
from sitecomb.plugins.health.state import A_FEW, Failures

log = logging.getLogger("sitecomb")

# How many URLs must fail before a host that has given no page is given up. A 500 is usually one page's fault.
_ENOUGH_WITH_NO_ANSWER = 2
_ENOUGH_WITH_500 = 20
_SHORTEST_WAIT_BEFORE_TICK = 5.0
_MOST_RETURNS = 3  # of one request to the queue. After that its attempts count again
_MOST_RETURNS_IF_REJECTED = 8


class OutageWatch(Plugin):
    """A failure is its page's own, unless a page that has answered before fails too. Then the host is down."""

    def __init__(self, engine: Engine, board: HealthBoard, probes: Probes) -> None:
        self._engine = engine
        self._run = engine.run
        self._stored = engine.store.health
        self._throttle = engine.throttle
        self._board = board
        self._hosts = board.hosts
        self._probes = probes
        self._errors: dict[Exchange, RequestError] = {}  # from `on_error` to `on_outcome`, which can wait
        self._returns: Counter[int] = Counter()  # how often each request has been put back
        self._rejected: set[int] = set()  # the requests that have been rejected, and not answered since
        self._rationing: set[str] = set()  # the hosts that have answered a request which they had rejected

    def admit(self, exchange: Exchange) -> None:
        """Fail a request to a host that has been given up, unless its handler has its own plans for failures."""
        error = self._hosts[exchange.lease.host].given_up_for
        if error is None or exchange.policy.retries_errors:
            return
        detail = f"it was not asked for, since its host had given no page: {error}"
        has_answered = not is_no_answer(error)
        if has_answered and exchange.lease.queue_type is QueueType.CHECK:
            exchange.skip(error.reason, detail)  # the link may well work for people
        elif not (has_answered and exchange.policy.any_status):
            raise RequestError(detail, error.reason)

    async def after_response(self, exchange: Exchange) -> None:
        """Judge an error that the program would get to see."""
        status = exchange.record.status if exchange.record else 200
        if status >= 400 and _is_unwanted_fault(exchange, status):
            is_last_try = next_try(exchange.policy, exchange.lease.attempts, self._run.settings.retries) is None
            await self._judge(exchange, status_error(status), is_last_try)

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Keep an error that may be the host's fault."""
        if exchange.response is None and self._may_be_hosts_fault(exchange, error):
            self._errors[exchange] = error

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge an error, or note that the host has answered."""
        if self._errors and (error := self._errors.pop(exchange, None)):
            await self._judge(exchange, error, is_last_try=exchange.outcome.state is not State.DELAYED)
        elif (record := exchange.record) and (record.status < 400 or not is_hosts_fault(record.status)):
            self._hosts[exchange.lease.host].answered()
            if exchange.lease.id in self._rejected:
                self._rejected.remove(exchange.lease.id)
                self._rationing.add(exchange.lease.host)

    def _may_be_hosts_fault(self, exchange: Exchange, error: RequestError) -> bool:
        if error.reason is Reason.ROBOTS_UNREACHABLE:
            # The site's good pages may have come from a handler that checks no certificate.
            is_certificate = isinstance(error.__cause__, RequestError) and error.__cause__.reason is Reason.CERTIFICATE
            return not is_certificate or all(each.policy.verify for each in self._engine.plan.handlers.values())
        if exchange.record and error.reason is Reason.HTTP_STATUS:
            return _is_unwanted_fault(exchange, exchange.record.status)
        return is_no_answer(error)

    async def _judge(self, exchange: Exchange, error: RequestError, is_last_try: bool) -> None:
        """Count a failure, find out whose fault it is if there is doubt, and put the request back if the host's."""
        health = self._hosts[exchange.lease.host]
        was_sent = error.reason is not Reason.ROBOTS_UNREACHABLE
        may_have_acted = was_sent and exchange.request.method not in ("GET", "HEAD")
        if _is_rejected(exchange):
            self._rejected.add(exchange.lease.id)

        if health.condition is None:
            timeout = exchange.policy.timeout or self._engine.plan.options.timeout
            failures = health.failed(exchange.request.url, took=timeout if error.reason is Reason.TIMEOUT else 0)
            is_lone_500 = _status_of(exchange) == 500 and failures.count == 1
            would_be_lost = is_last_try and not (may_have_acted or is_lone_500)
            if would_be_lost or failures.raise_doubt(are_rejections=_is_rejected(exchange)):
                await self._settle_doubt(exchange, error, failures)

        is_rationed = is_last_try and _is_rejected(exchange) and exchange.lease.host in self._rationing
        if (health.condition or is_rationed) and not (may_have_acted and is_last_try):
            self._put_back(exchange, was_sent)

    def _put_back(self, exchange: Exchange, was_sent: bool) -> None:
        """Return a request to the queue, but not for ever: it may be what brings its host down."""
        request = exchange.lease.id
        self._returns[request] += was_sent
        if self._returns[request] <= (_MOST_RETURNS_IF_REJECTED if _is_rejected(exchange) else _MOST_RETURNS):
            exchange.put_back()

    async def _settle_doubt(self, exchange: Exchange, error: RequestError, failures: Failures) -> None:
        url = exchange.request.url
        is_robots = error.reason is Reason.ROBOTS_UNREACHABLE  # which has been tried for a while already
        if self._board.has_good_page(url):
            patience = self._patience()
            is_evident = is_robots
        elif self._is_expected_back(exchange):
            patience = 0 if is_robots else min(FIRST_PATIENCE, self._patience())
            is_evident = is_robots or failures.duration >= FIRST_PATIENCE
        else:
            if not is_robots:  # the cache of robots.txt files gives its origin up by itself
                self._judge_newcomer(exchange, error, failures)
            return

        probe = self._probes.near(url, exchange.policy)
        try:
            is_up = not is_evident and await probe.is_answered()
        except HostNotReadyError:  # it has asked for a long pause, which says enough if it keeps doing so
            if failures.count < A_FEW:
                return
            is_up = False
        if is_up:
            # A rate limit may let one control page through, but would not then reject slower requests again.
            is_no_limit = failures.times_cleared > 0 and _is_rejected(exchange)
            self._blame_pages(exchange.lease.host, failures, rejections_too=is_no_limit)
        else:
            self._probes.wait_for(probe, error, patience)

    def _judge_newcomer(self, exchange: Exchange, error: RequestError, failures: Failures) -> None:
        """Give up on a host that has given no page, once it has failed for a while at several URLs."""
        host = exchange.lease.host
        status = _status_of(exchange)
        if status == 500 and len(failures.urls) < _ENOUGH_WITH_500:
            self._blame_pages(host, failures, rejections_too=False)
            return
        has_had_its_time = status == 500 or failures.duration >= FIRST_PATIENCE
        if not has_had_its_time or self._throttle.pause_left(host) or exchange.policy.retries_errors:
            return

        if is_no_answer(error) and exchange.outcome.state is State.DELAYED:
            exchange.outcome.state = State.FAILED
            exchange.outcome.due = None
        health = self._hosts[host]
        enough = _ENOUGH_WITH_NO_ANSWER if is_no_answer(error) else A_FEW
        has_never_answered = is_no_answer(error) and not self._throttle.state(host).early_times
        if (has_never_answered or len(failures.urls) >= enough) and not health.given_up_for:
            health.give_up(error)
            self._throttle.state(host).backoff.excuse(rejections_too=True)  # so that its queue empties at once
            if exchange.lease.queue_type is not QueueType.CHECK:
                log.warning("%s has given no page, and is given up: %s.", host, error)

    def _blame_pages(self, host: str, failures: Failures, rejections_too: bool) -> None:
        failures.clear()
        self._throttle.state(host).backoff.excuse(rejections_too)

    def _patience(self) -> float:
        """Seconds for which a host is waited for. A spider does not keep its next tick waiting."""
        settings = self._run.settings
        if settings.until is None:
            return settings.max_outage
        return min(settings.max_outage, max(_SHORTEST_WAIT_BEFORE_TICK, settings.until - time.time()))

    def _is_expected_back(self, exchange: Exchange) -> bool:
        """Whether a host that has given no page in this run keeps its requests all the same.

        It does if a spider has taken over its queue, or if it is the run's only site and an earlier run got its pages.
        """
        if exchange.lease.queue_type is QueueType.CHECK:
            return False
        if exchange.lease.host in self._left_by_last_run:
            return True
        url = exchange.request.url
        if self._run.id == 1 or exchange.policy.retries_errors or not self._board.is_only_site(url):
            return False
        return self._stored.last_good_run(self._run.id, f"{origin_of(url)}/") is not None

    @cached_property
    def _left_by_last_run(self) -> set[str]:
        troubles = self._stored.troubles(self._run.id - 1) if self._run.job.is_spider else []
        return {each.host for each in troubles if each.condition is not Condition.SLOWED}


def _is_unwanted_fault(exchange: Exchange, status: int) -> bool:
    """Whether a status may be the host's fault, and is nothing that the request's handler or an audit expects."""
    is_rationed_check = status == 429 and exchange.lease.queue_type is QueueType.CHECK
    return is_hosts_fault(status) and status not in exchange.policy.statuses and not is_rationed_check


def _status_of(exchange: Exchange) -> int | None:
    return exchange.record.status if exchange.record else None


def _is_rejected(exchange: Exchange) -> bool:
    return _status_of(exchange) in REJECTIONS
