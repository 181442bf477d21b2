"""Noticing that a host has put up a wall, so that the wall's answers never count as its pages."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import is_hosts_fault
from sitecomb.formats.page import Page
from sitecomb.formats.walls import Glance, challenge_header
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType
from sitecomb.model.stats import Condition
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.evidence import Evidence, Suspect, Verdict
from sitecomb.plugins.health.retraction import Wall, answers_of, stored_walls
from sitecomb.plugins.health.state import A_FEW, Streak
from sitecomb.plugins.logins.session import Session
from sitecomb.store.sql.columns import as_json

log = logging.getLogger("sitecomb")


class WallWatch(Plugin):
    """Refusals and look-alike pages are the site's own, unless pages that used to differ have changed to match them.

    Then the host is blocked: it is left alone, and its requests wait for the run to be resumed.
    """

    def __init__(self, engine: Engine, board: HealthBoard, controls: ControlPages, session: Session) -> None:
        self._engine = engine
        self._store = engine.store
        self._run = engine.run.id
        self._board = board
        self._hosts = board.hosts
        self._session = session
        self._evidence = Evidence(engine, controls, session)
        self._suspects: dict[str, list[Suspect]] = {}  # the last two answers of each host's streak
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._refused: set[Exchange] = set()  # from `on_error` to `on_outcome`, which can wait
        self._walls: dict[str, Wall] = {}
        self._unswept: set[str] = set()  # blocked hosts whose stored answers are still to be taken back

    async def after_response(self, exchange: Exchange) -> None:
        """Judge an answer before the program sees it. One page that is challenged alone is tried again."""
        if problem := await self._judge(exchange):
            raise RequestError(problem, Reason.BLOCKED, transient=True)

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Keep an answer whose status has failed its request."""
        if error.reason is Reason.HTTP_STATUS and exchange.response is None and exchange.record:
            self._refused.add(exchange)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge an answer whose body was not read."""
        if exchange in self._refused:
            self._refused.remove(exchange)
            await self._judge(exchange)
        elif exchange.lease.queue_type is QueueType.CHECK and exchange.record:
            await self._judge(exchange)

    def on_start(self) -> None:
        """Leave alone the hosts that have blocked other workers."""
        if self._store.cluster:
            for host, wall in stored_walls(self._store, self._run).items():
                self._leave(host, wall)
            self.after_commit(())

    on_heartbeat = on_start

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Take back a wall's answers, once all that this worker had of its host is stored."""
        for host in [host for host in self._unswept if not self._engine.throttle.state(host).unfinished]:
            self._unswept.remove(host)
            numbers = answers_of(self._store, self._run, host, self._walls[host])
            self._engine.frontier.requeue(self._store.requeue.from_behind_wall, host, numbers)

    async def on_idle(self) -> bool:
        """Check the hosts whose last few answers may have been a wall's."""
        doubtful = {host: self._hosts[host].streak for host in self._suspects if self._hosts[host].has_unchecked_streak}
        checks = [self._check(host, streak) for host, streak in doubtful.items() if streak]
        await self._engine.with_heartbeat(asyncio.gather(*checks))
        self._suspects.clear()
        self.after_commit(())
        return not self._walls.keys().isdisjoint(doubtful)

    async def _judge(self, exchange: Exchange) -> str | None:
        """Put the request back if its answer is a wall's. Returns what is wrong if it alone is behind a wall."""
        record = exchange.record
        if record is None or self._is_left_to_program(exchange, record.status):
            return None
        host = exchange.lease.host
        response = exchange.response
        challenge = challenge_header(response.headers if response else record.read_headers())
        if exchange.lease.queue_type is QueueType.SITEMAP or (is_hosts_fault(record.status) and not challenge):
            return None

        health = self._hosts[host]
        glance = Glance(is_refusal=True) if challenge else Glance.of(record.status, response)
        is_in_doubt = health.saw(glance, exchange.lease.id)
        streak = health.streak
        if not (glance and streak):
            return None
        is_odd = bool(challenge) or glance.sounds_like_wall or self._evidence.has_turned(exchange, glance)
        if not (is_odd or glance.is_refusal or streak.count > 1 or self._walls):
            return None  # as most answers do

        suspect = Suspect(exchange.request.url, exchange.policy, record, response, glance, challenge, is_odd)
        earlier_suspects = self._suspects.get(host, [])[-1:] if streak.count > 1 else []
        self._suspects[host] = [*earlier_suspects, suspect]
        if is_in_doubt or (is_odd and not health.was_just_cleared):
            await self._check(host, streak)

        if host in self._walls and self._walls[host].gave(record, response):
            exchange.put_back()
            return None
        return self._problem_of_lone_page(exchange, suspect, streak)

    def _is_left_to_program(self, exchange: Exchange, status: int) -> bool:
        """Whether a handler has asked for this error, or may answer it by logging in again."""
        if status < 400:
            return False
        is_shown_to_program = exchange.policy.any_status or status in exchange.wanted_statuses
        return status in exchange.policy.statuses or (is_shown_to_program and self._session.can_log_in_again)

    def _problem_of_lone_page(self, exchange: Exchange, suspect: Suspect, streak: Streak) -> str | None:
        if not suspect.challenge:
            is_replaced = suspect.glance.sounds_like_wall and self._evidence.has_turned(exchange, suspect.glance)
            return "a firewall's page has taken its place" if is_replaced else None

        problem = f"it is answered with a challenge ({suspect.challenge})"
        if streak.count >= A_FEW and not self._board.has_good_page(suspect.url):
            self._hosts[exchange.lease.host].give_up(RequestError(problem, Reason.BLOCKED))
        return problem

    async def _check(self, host: str, streak: Streak) -> None:
        """Find out whether a streak is a wall's, unless another request has done so meanwhile."""
        seen = streak.count
        suspects = self._suspects[host]
        async with self._turns[host]:
            if host in self._walls or streak.checked >= seen:
                return
            verdict = await self._evidence.judge(suspects, streak.first_request)

        suspect = suspects[-1]
        is_needed = self._board.is_only_site(suspect.url) or self._board.has_good_page(suspect.url)
        if verdict is Verdict.WALL or (verdict is Verdict.NO_CONTROL and suspect.challenge and is_needed):
            self._block(host, suspect)
        elif verdict is not Verdict.UNKNOWN:
            self._hosts[host].clear_streak(streak, by_control=verdict is Verdict.CONTROL_DIFFERS)

    def _block(self, host: str, suspect: Suspect) -> None:
        response = suspect.response
        status = suspect.record.status
        links = Page.of(response).urls if response and response.is_html and status == 200 else []
        wall = Wall(status, Glance.of(status, response), suspect.look, links)
        cause = suspect.describe()
        self._board.record(host, Condition.BLOCKED, cause, wall=as_json(wall))
        self._leave(host, wall)
        log.warning("%s blocks the crawl, and is left alone: %s.", host, cause)

    def _leave(self, host: str, wall: Wall) -> None:
        if host in self._walls:
            return
        self._walls[host] = wall
        self._unswept.add(host)
        self._hosts[host].block()
        self._engine.throttle.leave_alone(host)
        self._engine.frontier.leave_unfinished()
