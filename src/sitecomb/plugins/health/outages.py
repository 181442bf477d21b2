"""Noticing that a host is down, and keeping its requests for it."""

import logging
import time
from collections import Counter
from functools import cached_property

from msgspec import Struct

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
_MOST_RETURNS = 3  # of one request to the queue. After that its attempts count again
_MOST_RETURNS_IF_REJECTED = 8
_SHORTEST_WAIT_BEFORE_TICK = 5.0  # seconds


class Failure(Struct):
    """An attempt that has failed in a way that may be its host's fault."""

    error: RequestError
    status: int | None
    is_last_try: bool

    @property
    def is_rejection(self) -> bool:
        """Whether it may come from a rate limit."""
        return self.status in REJECTIONS

    @property
    def is_of_robots(self) -> bool:
        """Whether robots.txt has failed, after retries of its own. The request itself was then not sent."""
        return self.error.reason is Reason.ROBOTS_UNREACHABLE


class OutageWatch(Plugin):
    """A failure is its page's own, unless a page that has answered before fails too. Then the host is down."""

    def __init__(self, engine: Engine, board: HealthBoard, probes: Probes) -> None:
        self._plan = engine.plan
        self._run = engine.run
        self._stored = engine.store.health
        self._throttle = engine.throttle
        self._board = board
        self._hosts = board.hosts
        self._probes = probes
        self._failed: dict[Exchange, Failure] = {}  # from `on_error` to `on_outcome`, which can wait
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
            await self._judge(exchange, Failure(status_error(status), status, is_last_try))

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Keep an error that may be the host's fault."""
        if exchange.response is None and self._may_be_hosts_fault(exchange, error):
            status = exchange.record.status if exchange.record else None
            self._failed[exchange] = Failure(error, status, is_last_try=exchange.outcome.state is not State.DELAYED)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge an error, or note that the host has answered."""
        lease = exchange.lease
        if self._failed and (failure := self._failed.pop(exchange, None)):
            await self._judge(exchange, failure)
        elif (record := exchange.record) and (record.status < 400 or not is_hosts_fault(record.status)):
            self._hosts[lease.host].answered()
            if lease.id in self._rejected:
                self._rejected.remove(lease.id)
                self._rationing.add(lease.host)

    def _may_be_hosts_fault(self, exchange: Exchange, error: RequestError) -> bool:
        if error.reason is Reason.ROBOTS_UNREACHABLE:
            # The site's good pages may have come from a handler that checks no certificate.
            is_certificate = isinstance(error.__cause__, RequestError) and error.__cause__.reason is Reason.CERTIFICATE
            return not is_certificate or all(each.policy.verify for each in self._plan.handlers.values())
        if exchange.record and error.reason is Reason.HTTP_STATUS:
            return _is_unwanted_fault(exchange, exchange.record.status)
        return is_no_answer(error)

    async def _judge(self, exchange: Exchange, failure: Failure) -> None:
        """Count a failure, find out whose fault it is if there is doubt, and put the request back if the host's."""
        lease = exchange.lease
        health = self._hosts[lease.host]
        may_have_acted = exchange.request.method not in ("GET", "HEAD") and not failure.is_of_robots
        if failure.is_rejection:
            self._rejected.add(lease.id)

        if health.condition is None:
            timeout = exchange.policy.timeout or self._plan.options.timeout
            failures = health.failed(exchange.request.url, timeout if failure.error.reason is Reason.TIMEOUT else 0)
            is_lone_500 = failure.status == 500 and failures.count == 1
            would_be_lost = failure.is_last_try and not (may_have_acted or is_lone_500)
            if would_be_lost or failures.raise_doubt(failure.is_rejection):
                await self._settle_doubt(exchange, failure, failures)

        if failure.is_last_try and may_have_acted:
            return
        is_rationed = failure.is_last_try and failure.is_rejection and lease.host in self._rationing
        if health.condition or is_rationed:
            self._put_back(exchange, failure)

    def _put_back(self, exchange: Exchange, failure: Failure) -> None:
        """Return a request to the queue, but not for ever: it may be what brings its host down."""
        request = exchange.lease.id
        if not failure.is_of_robots:
            self._returns[request] += 1
        if self._returns[request] <= (_MOST_RETURNS_IF_REJECTED if failure.is_rejection else _MOST_RETURNS):
            exchange.put_back()

    async def _settle_doubt(self, exchange: Exchange, failure: Failure, failures: Failures) -> None:
        url = exchange.request.url
        if self._board.has_good_page(url):
            patience = self._patience()
            is_evident = failure.is_of_robots
        elif self._is_expected_back(exchange):
            patience = 0 if failure.is_of_robots else min(FIRST_PATIENCE, self._patience())
            is_evident = failure.is_of_robots or failures.duration >= FIRST_PATIENCE
        else:
            self._judge_newcomer(exchange, failure, failures)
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
            is_no_limit = failure.is_rejection and failures.times_cleared > 0
            self._blame_pages(probe.host, failures, rejections_too=is_no_limit)
        else:
            self._probes.wait_for(probe, failure.error, patience)

    def _judge_newcomer(self, exchange: Exchange, failure: Failure, failures: Failures) -> None:
        """Give up on a host that has given no page, once it has failed for a while at several URLs."""
        host = exchange.lease.host
        if failure.is_of_robots:  # the cache of robots.txt files gives its origin up by itself
            return
        if failure.status == 500 and len(failures.urls) < _ENOUGH_WITH_500:
            self._blame_pages(host, failures, rejections_too=False)
            return
        has_had_its_time = failure.status == 500 or failures.duration >= FIRST_PATIENCE
        if not has_had_its_time or self._throttle.pause_left(host) or exchange.policy.retries_errors:
            return

        enough = A_FEW
        if is_no_answer(failure.error):
            has_ever_answered = bool(self._throttle.state(host).early_times)
            enough = _ENOUGH_WITH_NO_ANSWER if has_ever_answered else 1
            if exchange.outcome.state is State.DELAYED:  # it gets no second round
                exchange.outcome.state = State.FAILED
                exchange.outcome.due = None
        if len(failures.urls) >= enough and not self._hosts[host].given_up_for:
            self._hosts[host].give_up(failure.error)
            self._throttle.state(host).backoff.excuse(rejections_too=True)  # so that its queue empties at once
            if exchange.lease.queue_type is not QueueType.CHECK:
                log.warning("%s has given no page, and is given up: %s.", host, failure.error)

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
