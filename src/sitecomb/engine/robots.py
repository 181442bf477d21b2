"""Each origin's robots.txt, fetched once and kept for a day."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct

from sitecomb.engine.downloader import LONGEST_WAIT, Downloader
from sitecomb.engine.plan import Plan
from sitecomb.engine.redirects import redirect_target
from sitecomb.engine.retries import (
    FIRST_PATIENCE,
    HostNotReadyError,
    challenge_error,
    is_transient,
    retry_delay,
    status_error,
)
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.robots import Robots, is_html
from sitecomb.formats.walls import challenge_header
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, Request
from sitecomb.model.run import Run, Settings
from sitecomb.model.urls import host_of, origin_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

UNREADABLE = "robots.txt could not be read: "
_KEEP = 24 * 3600.0
_KEEP_SHARED = 600.0
_KEEP_FAILURE = 600.0
_MAX_RULES = 200_000


class _Origin(Struct):
    lock: asyncio.Lock
    robots: Robots | None = None
    error: RequestError | None = None
    failures: int = 0
    first_try: float = 0  # when the first of those failures began
    expires: float = -math.inf


class StoredRobots:
    """The robots.txt files in the store. A file that one worker has just read serves the other workers too."""

    def __init__(self, store: Store, run: int) -> None:
        self._store = store
        self._run = run

    def fresh(self, origin: str) -> bytes | None:
        """The origin's robots.txt if a worker has read it a moment ago, or else None."""
        return self._store.hosts.fresh_robots(self._run, origin, _KEEP_SHARED) if self._store.cluster else None

    def keep(self, origin: str, body: bytes | None, is_verified: bool) -> None:
        """Store a robots.txt. A missing file is stored only if there may be other workers to tell."""
        if body is not None or self._store.cluster:
            self._store.hosts.keep_robots(self._run, origin, body, is_verified)


class RobotsCache:
    """The rules of each origin. `keeps_crawl_delay` says whether an origin's Crawl-delay holds."""

    def __init__(
        self,
        downloader: Downloader,
        settings: Settings,
        keeps_crawl_delay: Callable[[str], bool],
        stored: StoredRobots | None = None,
        verify: bool = True,
    ) -> None:
        self._downloader = downloader
        self._throttle = downloader.throttle
        self._settings = settings
        self._keeps_crawl_delay = keeps_crawl_delay
        self._stored = stored
        self._policy = Policy(verify=verify)
        self._origins: dict[str, _Origin] = {}
        self._rule_counts: OrderedDict[str, int] = OrderedDict()  # the least recently used first
        self._rules_held = 0

    def for_policy(self, policy: Policy) -> "RobotsCache":
        """The cache for a handler. A file that was read with no certificate check decides for no request with one."""
        return self if policy.verify else self._unverified

    @cached_property
    def _unverified(self) -> "RobotsCache":
        return RobotsCache(self._downloader, self._settings, self._keeps_crawl_delay, self._stored, verify=False)

    async def of(self, url: str) -> Robots:
        """The rules for a URL's origin.

        Raises RequestError if they cannot be known, and then nothing may be fetched.
        """
        origin = origin_of(url)
        known = self._origins.get(origin) or self._origins.setdefault(origin, _Origin(asyncio.Lock()))
        if known.expires < time.monotonic():
            async with known.lock:
                if known.expires < time.monotonic():  # unless the request before us has just read it
                    await self._refresh(f"{origin}/robots.txt", known)
        if known.robots:
            return known.robots

        assert known.error
        if known.error.reason is Reason.PRIVATE_ADDRESS:
            raise RequestError(str(known.error), Reason.PRIVATE_ADDRESS)
        raise RequestError(f"{UNREADABLE}{known.error}", Reason.ROBOTS_UNREACHABLE) from known.error

    def look_again(self, url: str, seconds: float) -> None:
        """If the origin's robots.txt could not be read, try it again within `seconds`."""
        known = self._origins.get(origin_of(url))
        if known and not known.robots:
            known.expires = min(known.expires, time.monotonic() + seconds * 0.9)

    def used(self, url: str) -> None:
        """Note that a request has been judged by its origin's rules, and evict the least recently used rules.

        Rules can be evicted only after their first use. Otherwise no request might ever go.
        """
        origin = origin_of(url)
        if origin in self._rule_counts:
            self._rule_counts.move_to_end(origin)
            return
        known = self._origins.get(origin)
        if known and known.robots:
            self._rule_counts[origin] = known.robots.rule_count + 1
            self._rules_held += self._rule_counts[origin]
        while self._rules_held > _MAX_RULES:
            oldest, count = self._rule_counts.popitem(last=False)
            self._rules_held -= count
            del self._origins[oldest]

    async def _refresh(self, url: str, known: _Origin) -> None:
        host = host_of(url)
        if self._throttle.pause_left(host):
            raise HostNotReadyError
        if not known.failures:
            known.first_try = time.monotonic()
        try:
            robots = await self._read(url)
        except RequestError as error:
            self._note_failure(host, known, error)
            return

        known.robots = robots
        known.failures = 0
        known.expires = time.monotonic() + _KEEP
        if robots.crawl_delay and self._keeps_crawl_delay(origin_of(url)):
            self._throttle.set_crawl_delay(host, robots.crawl_delay)
            log.info("%s asks for %g s between requests (Crawl-delay).", url, robots.crawl_delay)

    def _note_failure(self, host: str, known: _Origin, error: RequestError) -> None:
        known.failures += 1
        has_time_left = time.monotonic() < known.first_try + FIRST_PATIENCE  # one time-out usually takes it all
        if error.transient and has_time_left and known.failures <= self._settings.retries:
            self._throttle.pause(host, retry_delay(known.failures + 1))  # together, these outlast a short restart
            raise HostNotReadyError from None
        # Rules that were read earlier still hold (RFC 9309, 2.4).
        known.error = error
        known.failures = 0
        known.expires = time.monotonic() + _KEEP_FAILURE

    async def _read(self, url: str) -> Robots:
        body = self._stored.fresh(origin_of(url)) if self._stored else None
        if body is None:
            body = await self._fetch(url)
            if self._stored:
                self._stored.keep(origin_of(url), body, self._policy.verify)
        return Robots() if body is None else Robots.parse(body, self._settings.user_agent)

    async def _fetch(self, url: str) -> bytes | None:
        """Download a robots.txt. A missing file or endless redirects give None, which allows all (RFC 9309, 2.3.1)."""
        for _ in range(limits.REDIRECT_HOPS + 1):
            if self._throttle.pause_left(host_of(url)) > LONGEST_WAIT:
                raise RequestError(f"it is on {host_of(url)}, which has asked for a pause")
            async with self._downloader.open(Request(url), self._policy) as reply:
                if is_transient(reply.status):
                    challenge = challenge_header(reply.headers)
                    raise challenge_error(challenge) if challenge else status_error(reply.status)
                target = redirect_target(url, reply)
                if not target:
                    return await _read_file(url, reply) if reply.status < 300 else None
            url = target
        return None


def robots_cache(plan: Plan, store: Store, run: Run, downloader: Downloader) -> RobotsCache:
    """Make a run's cache of robots.txt rules, backed by the store."""

    def keeps_crawl_delay(origin: str) -> bool:
        is_folder = plan.folder and origin == origin_of(plan.folder.base)  # a folder needs no delay
        return not run.job.ignore_robots and not is_folder

    return RobotsCache(downloader, run.settings, keeps_crawl_delay, StoredRobots(store, run.id))


async def _read_file(url: str, reply: Reply) -> bytes:
    data = bytearray()
    async for chunk in reply.body:
        data += chunk
        if len(data) > limits.ROBOTS_BYTES:
            break
    body = bytes(data)
    if is_html(body):
        log.info("%s is an HTML page with no rules, so everything is allowed.", url)
    return body
