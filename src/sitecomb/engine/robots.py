"""Each origin's robots.txt, fetched once and kept for a day."""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Callable

from msgspec import Struct

from sitecomb.engine.downloader import Downloader, NotYetError
from sitecomb.engine.redirects import redirect_target
from sitecomb.engine.retries import is_transient, retry_delay, status_error
from sitecomb.engine.throttle import Throttle
from sitecomb.formats.robots import Robots, is_html
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request
from sitecomb.model.run import Settings
from sitecomb.model.urls import host_of, origin_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

UNREADABLE = "robots.txt could not be read: "

_KEEP = 24 * 3600.0
_KEEP_SHARED = 600.0
_KEEP_FAILURE = 600.0
_MAX_RULES = 200_000
_LONGEST_WAIT = 60.0


class _Origin(Struct):
    lock: asyncio.Lock
    robots: Robots | None = None
    error: RequestError | None = None
    failures: int = 0
    expires: float = -math.inf


class KeptRobots:
    """The files in the store. What one worker has just read does for the others."""

    def __init__(self, store: Store, run: int) -> None:
        self._store, self._run = store, run

    def fresh(self, origin: str) -> bytes | None:
        return self._store.hosts.fresh_robots(self._run, origin, _KEEP_SHARED) if self._store.cluster else None

    def keep(self, origin: str, body: bytes | None, is_verified: bool) -> None:
        if body is not None or self._store.cluster:
            self._store.hosts.keep_robots(self._run, origin, body, is_verified)


class RobotsCache:
    def __init__(
        self,
        downloader: Downloader,
        throttle: Throttle,
        settings: Settings,
        is_paced: Callable[[str], bool],
        kept: KeptRobots | None = None,
        verify: bool = True,
    ) -> None:
        """`is_paced` says whether an origin's Crawl-delay holds."""
        self._downloader, self._throttle, self._settings = downloader, throttle, settings
        self._is_paced, self._kept, self._policy = is_paced, kept, Policy(verify=verify)
        self._origins: dict[str, _Origin] = {}
        self._used: OrderedDict[str, int] = OrderedDict()  # how many rules each has, least recently used first
        self._rules_held = 0

    async def of(self, url: str) -> Robots:
        """Raises RequestError where the rules cannot be known, and then nothing may be fetched."""
        origin = origin_of(url)
        known = self._origins.get(origin) or self._origins.setdefault(origin, _Origin(asyncio.Lock()))
        if known.expires < time.monotonic():
            async with known.lock:
                if known.expires < time.monotonic():
                    await self._refresh(f"{origin}/robots.txt", known)
        if known.robots:
            return known.robots
        assert known.error
        if known.error.reason is Reason.PRIVATE_ADDRESS:
            raise RequestError(str(known.error), Reason.PRIVATE_ADDRESS)
        raise RequestError(f"{UNREADABLE}{known.error}", Reason.ROBOTS_UNREACHABLE)

    def look_again(self, url: str, seconds: float) -> None:
        """Keep a failure for no longer than this."""
        if (known := self._origins.get(origin_of(url))) and not known.robots:
            known.expires = min(known.expires, time.monotonic() + seconds * 0.9)

    def used(self, url: str) -> None:
        """A page has had the good of its rules. Only then may they be dropped, or no page might ever go."""
        origin = origin_of(url)
        if origin in self._used:
            self._used.move_to_end(origin)
        elif (known := self._origins.get(origin)) and known.robots:
            self._used[origin] = known.robots.rule_count + 1
            self._rules_held += self._used[origin]
            while self._rules_held > _MAX_RULES:
                oldest, count = self._used.popitem(last=False)
                self._rules_held -= count
                del self._origins[oldest]

    async def _refresh(self, url: str, known: _Origin) -> None:
        host = host_of(url)
        if self._throttle.pause_left(host):
            raise NotYetError
        try:
            known.robots = robots = await self._read(url)
        except RequestError as error:
            known.failures += 1
            if error.transient and known.failures <= self._settings.retries:
                self._throttle.pause(host, retry_delay(known.failures))
                raise NotYetError from None
            # Rules that were read earlier still hold (RFC 9309, 2.4).
            known.error, known.failures, known.expires = error, 0, time.monotonic() + _KEEP_FAILURE
            return
        known.failures, known.expires = 0, time.monotonic() + _KEEP
        if robots.crawl_delay and self._is_paced(origin_of(url)):
            self._throttle.set_crawl_delay(host, robots.crawl_delay)
            log.info("%s asks for %g s between requests (Crawl-delay).", url, robots.crawl_delay)

    async def _read(self, url: str) -> Robots:
        if not self._kept or (body := self._kept.fresh(origin_of(url))) is None:
            body = await self._fetch(url)
            if self._kept:
                self._kept.keep(origin_of(url), body, self._policy.verify)
        return Robots() if body is None else Robots.parse(body, self._settings.user_agent)

    async def _fetch(self, url: str) -> bytes | None:
        for _ in range(limits.REDIRECT_HOPS + 1):
            if self._throttle.pause_left(host_of(url)) > _LONGEST_WAIT:
                raise RequestError(f"it is on {host_of(url)}, which has asked for a pause")
            async with self._downloader.open(Request(url), self._policy) as reply:
                if is_transient(reply.status):
                    raise status_error(reply.status)
                if target := redirect_target(url, reply):
                    url = target
                    continue
                if reply.status >= 300:
                    break
                data = bytearray()
                async for chunk in reply.body:
                    data += chunk
                    if len(data) > limits.ROBOTS_BYTES:
                        break
            if is_html(body := bytes(data)):
                log.info("%s is an HTML page with no rules, so everything is allowed.", url)
            return body
        return None  # a missing file, or redirects without end, allow everything (RFC 9309, 2.3.1)
