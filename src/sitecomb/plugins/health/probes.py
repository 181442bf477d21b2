"""Asking whether a host answers, and finding when one that is down is back."""

import asyncio
import logging
import time
from collections import deque

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import HostNotReadyError, is_hosts_fault, is_no_answer
from sitecomb.formats.walls import challenge_header
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, Request
from sitecomb.model.stats import Condition
from sitecomb.model.urls import host_of, origin_of
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.tasks import HostTasks

log = logging.getLogger("sitecomb")

_CONTROLS = 3  # they take turns while they fail, so that one page that has broken is no outage


class Probe:
    """Asks whether one origin answers. Calls that overlap share a request."""

    def __init__(self, engine: Engine, controls: ControlPages, pages: list[Request], policy: Policy) -> None:
        self.pages = deque(pages)
        self.host = host_of(pages[0].url)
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
            if await self._ask(self.pages[0]):
                self._answered_at = began
                return True
            self._failed_at = time.monotonic()
            self.pages.rotate(-1)
            return False

    async def _ask(self, page: Request) -> bool:
        self._robots.look_again(page.url, 0)
        try:
            if not await self._controls.is_allowed(page.url, self._policy):
                page = _robots_of(page.url)
            answer = await self._controls.ask(page, self._policy)
        except RequestError as error:
            return not (is_no_answer(error) or error.reason is Reason.ROBOTS_UNREACHABLE)
        is_challenged = challenge_header(answer.response.headers) is not None  # a wall has its own watch
        return is_challenged or not is_hosts_fault(answer.response.status)


class Probes(Plugin):
    """Makes each origin's probe, and holds a host that is down until its probe is answered."""

    def __init__(self, engine: Engine, board: HealthBoard, controls: ControlPages) -> None:
        self._engine = engine
        self._run = engine.run
        self._stored = engine.store.health
        self._throttle = engine.throttle
        self._board = board
        self._hosts = board.hosts
        self._controls = controls
        self._probes: dict[tuple[str, bool, float | None], Probe] = {}
        self._down: dict[str, Probe] = {}
        self._probing = HostTasks()

    def near(self, url: str, policy: Policy) -> Probe:
        """The probe for the origin of a URL that has failed, with the time-out and certificate check of a policy."""
        key = (origin_of(url), policy.verify, policy.timeout)
        if key not in self._probes:
            rows = self._controls.of_this_run(url) or self._controls.of_last_run(url)
            known = [row.request for row in rows]
            pages = [each for each in known if each.url != url] or known or [_robots_of(url)]
            self._probes[key] = Probe(self._engine, self._controls, pages[:_CONTROLS], policy)
        return self._probes[key]

    def wait_for(self, probe: Probe, error: RequestError, patience: float) -> None:
        """Hold the probe's host as down. After `patience` seconds of failures, the run may end without it."""
        host = probe.host
        health = self._hosts[host]
        if health.condition:  # another request has found it out meanwhile
            return
        failures = health.failures or health.failed(probe.pages[-1].url)
        lasted = self._board.record(host, Condition.DOWN, str(error), failures.duration)
        health.go_down(patience - max(0, lasted - failures.duration))  # other workers may have waited already
        self._down[host] = probe
        self._throttle.hold(host, health.is_overdue)
        log.warning("%s is down: %s. Its requests stay queued.", host, error)

    def on_heartbeat(self) -> None:
        """Probe the hosts that are down, one request at a time among all workers."""
        self._probing.reap()
        for host, probe in self._down.items():
            health = self._hosts[host]
            self._throttle.hold(host, health.is_overdue)
            is_due = health.is_probe_due and host not in self._probing and not self._throttle.wait(host)
            if is_due and self._stored.take_probe(self._run.id, host, time.time(), probe.timeout):
                self._probing.start(host, self._probe(host, probe))

    async def close(self) -> None:
        """Stop probing."""
        await self._probing.close()

    async def _probe(self, host: str, probe: Probe) -> None:
        health = self._hosts[host]
        try:
            is_back = await probe.is_answered()
        except HostNotReadyError:
            is_back = False
        if not is_back:
            interval = health.probe_failed(probe.pages[-1].url)
            self._stored.put_off_probe(self._run.id, host, time.time() + interval)
            return

        del self._down[host]
        if health.condition is Condition.DOWN:
            health.come_back()
            self._stored.forget(self._run.id, host, Condition.DOWN)
            log.warning("%s is back.", host)
        self._throttle.release(host)
        self._engine.frontier.changed.set()


def _robots_of(url: str) -> Request:
    """The one request to a site that may always be made."""
    return Request(f"{origin_of(url)}/robots.txt")
