"""Noticing that a host is down, keeping its requests for it, and finding when it is back."""

import asyncio
import logging
import time
from collections import deque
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
from sitecomb.model.request import Policy, QueueType, State
from sitecomb.model.stats import Condition
from sitecomb.model.urls import origin_of
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.state import A_FEW, Failures

log = logging.getLogger("sitecomb")

_CONTROLS = 3  # they take turns while they fail, so that one page that has broken is no outage
# How many URLs must fail before a host that has given no page is given up. A 500 is usually one page's fault.
_ENOUGH_WITH_NO_ANSWER = 2
_ENOUGH_WITH_500 = 20
_SHORTEST_WAIT_BEFORE_TICK = 5.0


class Probe:
    """Asks whether one origin answers. Calls that overlap share a request."""

    def __init__(self, engine: Engine, controls: ControlPages, urls: list[str], policy: Policy) -> None:
        self.urls = deque(urls)
        self.timeout = policy.timeout or engine.plan.options.timeout
        self._robots = engine.robots.for_policy(policy)
        self._controls = controls
        self._policy = policy
        self._turn = asyncio.Lock()
        self._answered_at = -1.0  # when the last request that was answered began
        self._failed_at = -1.0  # when the last request that failed ended

    async def is_answered(self) -> bool:
        """Whether the origin answers now. Raises HostNotReadyError if it may not be asked."""
        called_at = time.monotonic()
        async with self._turn:
            if max(self._answered_at, self._failed_at) > called_at:
                return self._answered_at > self._failed_at
            began = time.monotonic()
            if await self._ask(self.urls[0]):
                self._answered_at = began
                return True
            self._failed_at = time.monotonic()
            self.urls.rotate(-1)
            return False

    async def _ask(self, url: str) -> bool:
        self._robots.look_again(url, 0)
        try:
            if not await self._controls.is_allowed(url, self._policy):
                url = _robots_of(url)
            answer = await self._controls.ask(url, self._policy)
        except RequestError as error:
            return not (is_no_answer(error) or error.reason is Reason.ROBOTS_UNREACHABLE)
        return not is_hosts_fault(answer.response.status)


class OutageWatch(Plugin):
    """A failure is its page's own, unless a page that has answered before fails too. Then the host is down."""

    def __init__(self, engine: Engine, board: HealthBoard, controls: ControlPages) -> None:
        self._engine = engine
        self._run = engine.run
        self._stored = engine.store.health
        self._throttle = engine.throttle
        self._board = board
        self._hosts = board.hosts
        self._controls = controls
        self._errors: dict[Exchange, RequestError] = {}  # from `on_error` to `on_outcome`, which can wait
        self._probes: dict[tuple[str, bool], Probe] = {}  # by origin, and whether certificates are checked
        self._down: dict[str, Probe] = {}
        self._probing: dict[str, asyncio.Task[None]] = {}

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

    def on_heartbeat(self) -> None:
        """Probe the hosts that are down, one request at a time among all workers."""
        for host in [host for host, task in self._probing.items() if task.done()]:
            self._probing.pop(host).result()  # this raises what is no fault of the host
        for host, probe in self._down.items():
            health = self._hosts[host]
            self._throttle.hold(host, health.is_overdue)
            is_due = health.is_probe_due and host not in self._probing and not self._throttle.wait(host)
            if is_due and self._stored.take_probe(self._run.id, host, time.time(), probe.timeout):
                self._probing[host] = asyncio.create_task(self._probe(host, probe))

    async def close(self) -> None:
        """Stop probing."""
        for task in self._probing.values():
            task.cancel()
        await asyncio.gather(*self._probing.values(), return_exceptions=True)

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
        may_go_back = not (may_have_acted and is_last_try)

        if health.condition is None:
            timeout = exchange.policy.timeout or self._engine.plan.options.timeout
            failures = health.failed(exchange.request.url, took=timeout if error.reason is Reason.TIMEOUT else 0)
            status = exchange.record.status if exchange.record else None
            is_lone_500 = status == 500 and failures.count == 1
            would_be_lost = is_last_try and may_go_back and not is_lone_500
            if would_be_lost or failures.raise_doubt(are_rejections=status in REJECTIONS):
                await self._settle_doubt(exchange, error, failures)
        if health.condition and may_go_back:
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

        probe = self._probe_for(exchange)
        try:
            is_up = not is_evident and await probe.is_answered()
        except HostNotReadyError:  # it has asked for a long pause, which says enough if it keeps doing so
            if failures.count < A_FEW:
                return
            is_up = False
        if is_up:
            self._blame_pages(exchange.lease.host, failures, is_certain=failures.times_cleared > 0)
        else:
            self._go_down(exchange, error, probe, patience)

    def _judge_newcomer(self, exchange: Exchange, error: RequestError, failures: Failures) -> None:
        """Give up on a host that has given no page, once it has failed for a while at several URLs."""
        host = exchange.lease.host
        status = exchange.record.status if exchange.record else None
        if status == 500 and len(failures.urls) < _ENOUGH_WITH_500:
            self._blame_pages(host, failures, is_certain=False)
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
            self._throttle.state(host).backoff.excuse(is_certain=True)  # so that its queue empties at once
            if exchange.lease.queue_type is not QueueType.CHECK:
                log.warning("%s has given no page, and is given up: %s.", host, error)

    def _blame_pages(self, host: str, failures: Failures, is_certain: bool) -> None:
        failures.clear()
        self._throttle.state(host).backoff.excuse(is_certain)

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

    def _probe_for(self, exchange: Exchange) -> Probe:
        url = exchange.request.url
        key = (origin_of(url), exchange.policy.verify)
        if key not in self._probes:
            rows = self._controls.of_this_run(url) or self._controls.of_last_run(url)
            known = [row.request.url for row in rows]
            urls = [each for each in known if each != url] or known or [_robots_of(url)]
            self._probes[key] = Probe(self._engine, self._controls, urls[:_CONTROLS], exchange.policy)
        return self._probes[key]

    def _go_down(self, exchange: Exchange, error: RequestError, probe: Probe, patience: float) -> None:
        host = exchange.lease.host
        health = self._hosts[host]
        if health.condition:  # another request has found it out meanwhile
            return
        failures = health.failures or health.failed(exchange.request.url)
        lasted = self._board.record(host, Condition.DOWN, str(error), failures.duration)
        health.go_down(patience - max(0, lasted - failures.duration))  # other workers may have waited already
        self._down[host] = probe
        self._throttle.hold(host, health.is_overdue)
        log.warning("%s is down: %s. Its requests stay queued.", host, error)

    async def _probe(self, host: str, probe: Probe) -> None:
        health = self._hosts[host]
        try:
            is_back = await probe.is_answered()
        except HostNotReadyError:
            is_back = False
        if not is_back:
            interval = health.probe_failed(probe.urls[-1])
            self._stored.put_off_probe(self._run.id, host, time.time() + interval)
            return

        del self._down[host]
        if health.condition is Condition.DOWN:
            health.come_back()
            self._stored.forget(self._run.id, host, Condition.DOWN)
            log.warning("%s is back.", host)
        self._throttle.release(host)
        self._engine.frontier.changed.set()


def _is_unwanted_fault(exchange: Exchange, status: int) -> bool:
    """Whether a status may be the host's fault, and is nothing that the request's handler or an audit expects."""
    is_rationed_check = status == 429 and exchange.lease.queue_type is QueueType.CHECK
    return is_hosts_fault(status) and status not in exchange.policy.statuses and not is_rationed_check


def _robots_of(url: str) -> str:
    """The one URL of a site that may always be asked for."""
    return f"{origin_of(url)}/robots.txt"
