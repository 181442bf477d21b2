"""Noticing that a host has put up a wall, so that the wall's answers never count as its pages."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import challenge_error, is_hosts_fault
from sitecomb.formats.walls import Glance, challenge_header
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType
from sitecomb.model.response import PageRecord, Response
from sitecomb.model.stats import Condition
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.evidence import Evidence, Suspect, Verdict
from sitecomb.plugins.health.retraction import Wall, stored_walls, take_back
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
        self._refused: dict[Exchange, PageRecord] = {}  # from `on_error` to `on_outcome`, which can wait
        self._walls: dict[str, Wall] = {}
        self._unswept: set[str] = set()  # blocked hosts whose stored answers are still to be taken back

    async def after_response(self, exchange: Exchange) -> None:
        """Judge an answer before the program sees it. One page that is challenged alone is tried again."""
        suspect = self._see(exchange, exchange.response) if exchange.response else None
        if suspect is None:
            return
        await self._judge(exchange, suspect)
        if exchange.has_ended:
            return
        if suspect.challenge:
            raise RequestError(str(challenge_error(suspect.challenge)), Reason.BLOCKED, transient=True)
        if suspect.glance.sounds_like_wall and self._evidence.has_turned(exchange, suspect.glance):
            raise RequestError("a firewall's page has taken its place", Reason.BLOCKED, transient=True)

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Keep an answer whose status has failed its request. A challenge for robots.txt bars all its site."""
        if error.reason is Reason.HTTP_STATUS and exchange.response is None and exchange.record:
            self._refused[exchange] = exchange.record
        cause = error.__cause__
        is_robots_challenged = isinstance(cause, RequestError) and cause.reason is Reason.BLOCKED
        if is_robots_challenged and self._is_needed(exchange.request.url):
            self._block(exchange.lease.host, Wall(), str(cause))
            exchange.put_back()

    async def on_outcome(self, exchange: Exchange) -> None:
        """Judge an answer whose body was not read: a refusal, a redirect or a link check."""
        if exchange.response is not None:
            return
        refusal = self._refused.pop(exchange, None)
        record = refusal or exchange.record
        queue_type = exchange.lease.queue_type
        if record is None or queue_type is QueueType.SITEMAP:
            return
        if refusal or record.location or queue_type is QueueType.CHECK:
            response = Response(exchange.request.url, record.status, record.read_headers(), None)
            if suspect := self._see(exchange, response):
                await self._judge(exchange, suspect)

    def on_heartbeat(self) -> None:
        """Leave alone the hosts that have blocked other workers. The first heartbeat comes before the first claim."""
        if self._store.cluster:
            for host, wall in stored_walls(self._store, self._run).items():
                self._leave(host, wall)
            self.after_commit(())

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Take back a wall's answers, once all that this worker had of its host is stored."""
        for host in [host for host in self._unswept if not self._engine.throttle.state(host).unfinished]:
            self._unswept.remove(host)
            self._engine.frontier.requeue(take_back, self._store, host)

    async def on_idle(self) -> bool:
        """Check the hosts whose last few answers may have been a wall's."""
        doubtful = [host for host in self._suspects if self._hosts[host].has_unchecked_streak]
        checks = [self._check(host, streak) for host in doubtful if (streak := self._hosts[host].streak)]
        await self._engine.with_heartbeat(asyncio.gather(*checks))
        self._suspects.clear()
        self.after_commit(())
        return not self._walls.keys().isdisjoint(doubtful)

    def _see(self, exchange: Exchange, response: Response) -> Suspect | None:
        """Add an answer to its host's streak. Returns it as a suspect if it may be a wall's, as few answers may."""
        status = response.status
        challenge = challenge_header(response.headers)
        if status >= 300 and (self._is_left_to_program(exchange, status) or (is_hosts_fault(status) and not challenge)):
            return None
        host = exchange.lease.host
        health = self._hosts[host]
        if exchange.request.redirects and health.streak and health.streak.glance.detour:
            return None  # it is where that streak leads

        glance = Glance(is_refusal=True) if challenge else Glance.of(response)
        count = health.saw(glance, exchange.lease.id)
        if count <= 1 and self._suspects:
            self._suspects.pop(host, None)
        if glance is None:
            return None
        has_turned = exchange.earlier is not None and self._evidence.has_turned(exchange, glance)
        is_odd = bool(challenge) or glance.sounds_like_wall or has_turned
        if not (is_odd or glance.is_refusal or count > 1 or self._walls):
            return None

        kept = replace(response, body=response.body if glance.is_page else None, tab=None)
        suspect = Suspect(kept, exchange.policy, glance, challenge, is_odd)
        self._suspects[host] = [*self._suspects.get(host, [])[-1:], suspect]
        return suspect

    async def _judge(self, exchange: Exchange, suspect: Suspect) -> None:
        """Check the host if there is doubt, and put the request back if its answer is a wall's."""
        host = exchange.lease.host
        health = self._hosts[host]
        streak = health.streak
        assert streak
        if health.doubts_streak or (suspect.is_odd and not health.was_just_cleared):
            await self._check(host, streak)

        if host in self._walls and self._walls[host].gave(suspect.response):
            exchange.put_back()
        elif suspect.challenge and streak.count >= A_FEW and not self._board.has_good_page(suspect.url):
            health.give_up(challenge_error(suspect.challenge))

    def _is_left_to_program(self, exchange: Exchange, status: int) -> bool:
        """Whether a handler has asked for this status, or it may be about a login that is looked after elsewhere."""
        if status < 400:
            return self._session.is_logged_in or status in exchange.policy.statuses
        is_shown_to_program = exchange.policy.any_status or status in exchange.wanted_statuses
        can_recover = self._session.can_log_in_again or exchange.request.session is not None
        return status in exchange.policy.statuses or (is_shown_to_program and can_recover)

    async def _check(self, host: str, streak: Streak) -> None:
        """Find out whether a streak is a wall's, unless another request has done so meanwhile."""
        seen = streak.count
        suspects = self._suspects[host]
        async with self._turns[host]:
            if host in self._walls or streak.checked >= seen:
                return
            verdict = await self._evidence.judge(suspects, streak.first_request)

        suspect = suspects[-1]
        if verdict is Verdict.WALL or (verdict is Verdict.SELF_DECLARED and self._is_needed(suspect.url)):
            wall = Wall(suspect.response.status, Glance.of(suspect.response), suspect.look)
            self._block(host, wall, suspect.describe(verdict))
        elif verdict is not Verdict.UNKNOWN:
            self._hosts[host].clear_streak(streak, by_control=verdict is Verdict.CONTROL_DIFFERS)

    def _is_needed(self, url: str) -> bool:
        """Whether the run should wait for a URL's site. A list is finished without a host that it could never read."""
        return self._board.is_only_site(url) or self._board.has_good_page(url)

    def _block(self, host: str, wall: Wall, cause: str) -> None:
        if host in self._walls:
            return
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
