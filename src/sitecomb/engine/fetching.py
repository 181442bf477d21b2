"""The stages of the pipeline that need the network: asking for permission, and the fetch."""

import logging
import time

from msgspec.structs import replace

from sitecomb.engine.bodies import read_body
from sitecomb.engine.discovery import named_in, new_site_search, new_sitemap
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Hooks
from sitecomb.engine.redirects import redirect_target, redirected
from sitecomb.engine.retries import HostNotReadyError, check_status, next_try
from sitecomb.engine.robots import RobotsCache
from sitecomb.engine.sitemaps import SitemapFile
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.robots import Robots
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, NewRequest, QueueType, Request, Source, State
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity, origin_of, target_of

log = logging.getLogger("sitecomb")

_SITEMAP_TYPES = ("/xml", "/gzip", "/x-gzip", "/rss+xml", "/atom+xml")


class Fetching:
    """Gives an exchange its response, or ends it: as forbidden, as a redirect, or as a sitemap that has been read."""

    def __init__(self, engine: Engine, hooks: Hooks) -> None:
        self._engine = engine
        self._hooks = hooks
        self._job = engine.run.job
        self._retries = engine.run.settings.retries
        self._throttle = engine.throttle
        self._downloader = engine.downloader
        self._frontier = engine.frontier
        self._scope = engine.scope
        self._robots = engine.robots

    async def get_permission(self, exchange: Exchange) -> None:
        """Ask robots.txt and the throttle, and then let the plug-ins prepare the request."""
        request = exchange.request
        cache = self._robots.for_policy(exchange.policy)
        if request.source is Source.SITE:
            exchange.end(named_in(exchange.lease, await self._rules_for_discovery(exchange)))
            return
        if not self._job.ignore_robots:
            rules = await self._rules(exchange, cache)
            if not rules.allows(target_of(request.url)):
                cache.used(request.url)
                self._forbid(exchange, rules)
                return
        self._check_throttle(exchange)
        cache.used(request.url)

        for hook in self._hooks.before_request:
            await hook(exchange)
            if not exchange.needs_fetch:
                return
            self._check_throttle(exchange)  # the hook may have taken long

    async def fetch(self, exchange: Exchange) -> None:
        """Send the request, and read its answer."""
        request = exchange.request
        sent = request if exchange.headers is None else replace(request, headers=exchange.headers)
        is_stream = exchange.is_stream or exchange.lease.queue_type is QueueType.SITEMAP
        started = time.monotonic()
        async with self._downloader.open(sent, exchange.policy, is_stream) as reply:
            exchange.record = record_of_headers(reply.status, reply.headers, time.monotonic() - started)
            await self._read(exchange, reply, exchange.record)

        for hook in self._hooks.after_response:
            if not exchange.has_ended:
                await hook(exchange)

    def release_slot(self, exchange: Exchange) -> None:
        """Let the host have its next request, while this one is being handled."""
        self._frontier.fetched(exchange.lease)

    async def _read(self, exchange: Exchange, reply: Reply, record: PageRecord) -> None:
        request = exchange.request
        if reply.status not in exchange.policy.statuses:
            if (target := redirect_target(request.url, reply)) is not None:
                self._redirect(exchange, target, record)
                return
            if reply.status not in exchange.wanted_statuses:
                check_status(exchange, reply.status, self._retries)

        for hook in self._hooks.on_headers:
            if exchange.needs_fetch:
                await hook(exchange, reply)
        if request.source is Source.START and not request.save_as:
            self._note_start_answered(request, exchange.record or record)
        if not exchange.needs_fetch:
            return

        if exchange.lease.queue_type is QueueType.SITEMAP:
            exchange.end(await SitemapFile(exchange.lease, self._engine).read(reply))
            return
        try:
            exchange.answer(await read_body(request, exchange.policy, reply, record), record)
        except RequestError:
            check_status(exchange, reply.status, self._retries)  # an error's status says more than its body's fault
            raise

    def _check_throttle(self, exchange: Exchange) -> None:
        if not self._throttle.may_send(exchange.lease.host, exchange.policy.ignores_delay):
            raise HostNotReadyError

    async def _rules(self, exchange: Exchange, cache: RobotsCache) -> Robots:
        try:
            return await cache.of(exchange.request.url)
        except RequestError as error:
            # A handler that sets its own retries has them for this case too.
            has_own_retries = error.reason is Reason.ROBOTS_UNREACHABLE and exchange.policy.retries_errors
            if has_own_retries and (wait := next_try(exchange.policy, exchange.lease.attempts, self._retries)):
                cache.look_again(exchange.request.url, wait)
                error.transient = True
            raise

    async def _rules_for_discovery(self, exchange: Exchange) -> Robots:
        try:
            return await self._rules(exchange, self._robots)
        except RequestError:
            if self._job.ignore_robots:
                return Robots()
            raise

    def _forbid(self, exchange: Exchange, rules: Robots) -> None:
        request = exchange.request
        detail = f"robots.txt: {rules.explain(target_of(request.url))}"
        if exchange.lease.queue_type is QueueType.SITEMAP:
            raise RequestError(detail, Reason.ROBOTS)
        exchange.skip(Reason.ROBOTS, detail)
        # The row stands for all spellings of the page, and only its tracking parameters may be forbidden.
        plain = identity(request.url)
        if rules.allows(target_of(plain)):
            exchange.outcome.new_requests = [NewRequest(replace(request, url=plain))]

    def _redirect(self, exchange: Exchange, target: str, record: PageRecord) -> None:
        record.location = target or None
        onward = redirected(exchange.request, record.status, target)
        is_page = exchange.lease.queue_type in PAGE_QUEUES
        new = self._scope.judge_redirect(onward) if is_page else NewRequest(onward)
        exchange.end(Outcome(exchange.lease, State.DONE, page=record, new_requests=[new]))

    def _note_start_answered(self, start: Request, record: PageRecord) -> None:
        """Widen the scope if a start URL has moved, and look for sitemaps where it has answered."""
        origin = origin_of(start.url)
        has_moved = start.redirects and self._scope.follow_start(start) and origin != origin_of(start.redirects[0])
        if has_moved and self._downloader.withholds_headers(start.url):
            log.warning("Your headers are not sent to %s: start there if it needs them.", origin)
        if not self._job.discover_sitemaps:
            return
        if has_moved:
            self._frontier.add([new_site_search(start.url)])
        if (record.content_type or "").endswith(_SITEMAP_TYPES):
            self._frontier.add([new_sitemap(start.url, Source.GUESS)])
