"""The steps of one request: robots.txt, the fetch, then a redirect, a retry, a sitemap or a page."""

import logging
import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from sitecomb.engine.discovery import named_in, site_lead, sitemap_lead
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.gate import Gate
from sitecomb.engine.gateway import Gateway, redirect_target
from sitecomb.engine.pacer import Pacer
from sitecomb.engine.pages import Pages, page_facts
from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import is_transient, retry_delay, status_error
from sitecomb.engine.revisits import Revisit
from sitecomb.engine.robots import NotYetError, RobotsCache
from sitecomb.engine.sampling import DateTrust
from sitecomb.engine.sitemaps import SitemapFile, unread
from sitecomb.formats.robots import Robots
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.facts import Answer, PageFacts
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_LANES, Lane, Lead, Lease, Request, Source, State
from sitecomb.model.run import Run
from sitecomb.model.urls import identity, origin_of, target_of
from sitecomb.store.protocol import Store

log = logging.getLogger("sitecomb")

_FOR_GOOD = 24 * 3600.0
_SITEMAP_TYPES = ("/xml", "/gzip", "/x-gzip", "/rss+xml", "/atom+xml")


class Steps:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        run: Run,
        pacer: Pacer,
        gateway: Gateway,
        gate: Gate,
        frontier: Frontier,
    ) -> None:
        self._plan, self._job, self._retries = plan, run.job, run.settings.retries
        self._pacer, self._gateway, self._gate, self._frontier = pacer, gateway, gate, frontier
        self._robots = RobotsCache(gateway, pacer, run.settings, self._is_paced, partial(store.keep_robots, run.id))
        self.trust = DateTrust(store, run, frontier)
        self._pages = Pages(store, run, plan.handlers, gate, self.trust)
        # A site that is down just when its run is resumed must not fail all that is still queued.
        resumed = run.pages_tried and not plan.run
        self._awaited = gate.site_origins() if resumed else set()

    async def take(self, lease: Lease, on_fetched: Callable[[], None]) -> Outcome:
        revisit = self._pages.revisit(lease)
        try:
            fetched = await self._fetch(lease, revisit)
        except NotYetError:
            fetched = Outcome(lease, State.QUEUED, tried=False)
        except RequestError as error:
            fetched = self._failure(lease, error)
        finally:
            self._pacer.fetched(lease.host)
            on_fetched()
        return fetched if isinstance(fetched, Outcome) else await self._pages.handle(lease, fetched, revisit)

    async def _fetch(self, lease: Lease, revisit: Revisit | None) -> Outcome | Answer:
        request, is_sitemap = lease.request, lease.lane is Lane.SITEMAP
        if request.source is Source.SITE:
            return await self._discover(lease)
        if self._gate.is_site_file(request):
            return Outcome(lease, State.SKIPPED, Reason.NOT_A_PAGE, tried=False)
        if not self._job.ignore_robots and (refusal := self._refusal(lease, await self._robots.of(request.url))):
            return refusal
        if self._pacer.wait(lease.host):
            raise NotYetError
        self._robots.used(request.url)
        if revisit and revisit.can_stand and self.trust.vouches_for(lease, revisit.earlier):
            return revisit.unasked()
        started, facts, conditions = time.monotonic(), None, revisit.conditions() if revisit else None
        try:
            async with self._gateway.open(request, is_sitemap, conditions) as reply:
                facts = page_facts(reply.status, reply.headers, time.monotonic() - started)
                if (target := redirect_target(request.url, reply)) is not None:
                    return self._redirect(lease, target, facts)
                if is_transient(reply.status) or (is_sitemap and reply.status != 200):
                    raise status_error(reply.status)
                if lease.lane is Lane.CHECK:
                    return Outcome(lease, State.DONE, page=facts)
                if request.source is Source.START:
                    self._arrive(request, revisit.earlier.page if revisit and reply.status == 304 else facts)
                if is_sitemap:
                    return await SitemapFile(lease, self._job, self._plan, self._gate, self._frontier).read(reply)
                if revisit and conditions and reply.status == 304:
                    return revisit.not_modified(reply.headers, facts)
                answer = Answer(await self._pages.download(request, reply, facts), facts)
                return revisit.compare(answer) if revisit else answer
        except RequestError as error:
            return self._failure(lease, error, facts)

    def _is_paced(self, origin: str) -> bool:
        """Whether its Crawl-delay holds. A folder needs no rest."""
        folder = self._plan.folder
        return not self._job.ignore_robots and not (folder and origin == origin_of(folder.base))

    def _refusal(self, lease: Lease, robots: Robots) -> Outcome | None:
        request = lease.request
        if verdict := robots.explain(target_of(request.url)):
            return None
        self._robots.used(request.url)
        outcome = self._failure(lease, RequestError(f"robots.txt: {verdict}", Reason.ROBOTS))
        # The row stands for all spellings of the page, and only its tracking parameters may be forbidden.
        if lease.lane is not Lane.SITEMAP and robots.allows(target_of(plain := identity(request.url))):
            outcome.leads = [Lead(replace(request, url=plain))]
        return outcome

    async def _discover(self, lease: Lease) -> Outcome:
        try:
            return named_in(lease, await self._robots.of(lease.request.url))
        except RequestError:
            if self._job.ignore_robots:
                return named_in(lease, Robots())
            raise

    def _redirect(self, lease: Lease, target: str, facts: PageFacts) -> Outcome:
        request = lease.request
        facts.location = target or None
        if not target:
            raise RequestError("it redirects to something that is not an HTTP URL", Reason.BAD_REDIRECT)
        if len(request.redirects) >= limits.REDIRECT_HOPS:
            raise RequestError(f"more than {limits.REDIRECT_HOPS} redirects in a row", Reason.BAD_REDIRECT)
        onward = replace(request, url=target, redirects=(*request.redirects, request.url))
        lead = self._gate.redirect(onward) if lease.lane in PAGE_LANES else Lead(onward)
        outcome = Outcome(lease, State.DONE, page=facts, leads=[lead])
        self.trust.judge(outcome, changed=True)
        return outcome

    def _arrive(self, start: Request, facts: PageFacts) -> None:
        """A start URL has answered, perhaps from another address."""
        discover = self._job.discover_sitemaps
        if start.redirects and self._gate.arrive(start) and origin_of(start.url) != origin_of(start.redirects[0]):
            if self._gateway.withholds_headers(start.url):
                log.warning("Your headers are not sent to %s: start there if it needs them.", origin_of(start.url))
            if discover:
                self._frontier.add([site_lead(start.url)])
        if discover and (facts.content_type or "").endswith(_SITEMAP_TYPES):
            self._frontier.add([sitemap_lead(start.url, Source.GUESS)])

    def _failure(self, lease: Lease, error: RequestError, facts: PageFacts | None = None) -> Outcome:
        reason, detail = error.reason, str(error)
        if lease.lane is Lane.CHECK and facts and facts.status == 429:  # a site that is not ours is not pressed
            error.transient = False
        if error.transient and lease.attempts < self._retries:
            due = time.time() + retry_delay(lease.attempts + 1)
            return Outcome(lease, State.DELAYED, reason, detail, due, page=facts)
        if reason is Reason.ROBOTS_UNREACHABLE and origin_of(lease.request.url) in self._awaited:
            if not self._pacer.pause_left(lease.host):
                log.warning("%s: %s. The run is left to be resumed.", lease.host, detail)
            self._pacer.pause(lease.host, _FOR_GOOD)
            return Outcome(lease, State.QUEUED, tried=False)
        if lease.lane is Lane.SITEMAP:
            return unread(lease, error)
        if reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS):
            return Outcome(lease, State.SKIPPED, reason, detail, tried=False)
        # A redirect that leads nowhere is the site's answer, as a 404 is.
        state = State.DONE if reason is Reason.BAD_REDIRECT else State.FAILED
        outcome = Outcome(lease, state, reason, detail, tried=reason is not Reason.ROBOTS_UNREACHABLE, page=facts)
        return self._pages.stand_in(outcome) if error.transient else outcome
