"""The steps of one request: robots.txt, the fetch, then a redirect, a retry, a sitemap or a page."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from sitecomb.engine.ages import fresh_since, record_of
from sitecomb.engine.answers import Answer
from sitecomb.engine.bodies import read_body
from sitecomb.engine.calls import Calls
from sitecomb.engine.control_pages import ControlPages
from sitecomb.engine.discovery import named_in, new_site_search, new_sitemap
from sitecomb.engine.downloader import Downloader, NotYetError
from sitecomb.engine.downloads import download, is_download
from sitecomb.engine.failures import Failures
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.handlers import Handlers
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.lost_logins import LoginWatch
from sitecomb.engine.pages import Pages
from sitecomb.engine.plan import Plan
from sitecomb.engine.redirects import redirect_target, redirected
from sitecomb.engine.retries import is_transient, next_try, status_error
from sitecomb.engine.revisits import Revisit, Revisits
from sitecomb.engine.robots import KeptRobots, RobotsCache
from sitecomb.engine.sampling import DateTrust
from sitecomb.engine.sitemaps import SitemapFile
from sitecomb.engine.suspects import Suspects
from sitecomb.engine.throttle import Throttle
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.lastmod import instant
from sitecomb.formats.logins import is_erased
from sitecomb.formats.robots import Robots
from sitecomb.model import limits
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, Lease, NewRequest, QueueType, Request, Source, State
from sitecomb.model.response import HTML_TYPES, PageRecord
from sitecomb.model.run import Run
from sitecomb.model.urls import identity, origin_of, target_of
from sitecomb.store.file_names import name_for_url
from sitecomb.store.saved_files import SavedFiles
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_SITEMAP_TYPES = ("/xml", "/gzip", "/x-gzip", "/rss+xml", "/atom+xml")


class Steps:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        run: Run,
        throttle: Throttle,
        downloader: Downloader,
        gate: LinkFilter,
        frontier: Frontier,
    ) -> None:
        self._plan, self._job, self._retries = plan, run.job, run.settings.retries
        self._throttle, self._downloader, self._gate, self._frontier = throttle, downloader, gate, frontier
        kept = KeptRobots(store, run.id)
        # What was read with no check of its certificate must not speak for the requests that have one.
        self._robots = {
            each: RobotsCache(downloader, throttle, run.settings, self._is_paced, kept, each) for each in (True, False)
        }
        self.trust, self.files = DateTrust(store, run, frontier), SavedFiles(store)
        self._handlers = Handlers(plan.handlers, gate, self.files, run.settings.retries)
        self._revisits = Revisits(store, run)
        self._pages = Pages(run, self._handlers, gate, self.trust, self._revisits)
        self._failures = Failures(plan, run, throttle, gate, self._robots, self._pages)
        self._calls = Calls(store, run, self._handlers, plan.access.guard, downloader, gate, frontier)
        self.suspects = Suspects(store) if store.cluster or plan.is_unattended else None
        self._state, self._run = store.state, run
        self.renderer = None
        rules = None if run.job.ignore_robots else self._robots[True]
        controls = ControlPages(store, run.id, downloader, rules, gate.actions)
        self.login_watch = LoginWatch(store, run, gate.logins, controls, gate, frontier, throttle)
        if browser := plan.access.browser:
            from sitecomb.engine.rendering.renderer import Renderer
            from sitecomb.engine.rendering.traffic import Admission

            self.renderer = Renderer(browser, store, run, downloader, frontier, Admission(gate, rules))

    async def take(self, lease: Lease, on_fetched: Callable[[], None]) -> Outcome:
        request, revisit = lease.request, None
        policy = self._handlers.policy(request.handler)
        try:
            fetched: Outcome | Answer | None = self._excuse(lease, policy)
            if not fetched and lease.queue_type is not QueueType.CALL:
                revisit = self._revisits.of(lease, policy)
                fetched = await self._fetch(lease, policy, revisit)
                if isinstance(fetched, Outcome) and lease.queue_type in PAGE_QUEUES:
                    fetched = await self.login_watch.judge_redirect(fetched, revisit)
        except NotYetError:
            fetched = Outcome(lease, State.QUEUED, tried=False)
        except RequestError as error:
            fetched = self._failures.outcome(lease, policy, error)
        finally:
            self._throttle.fetched(lease.host)
            if policy.interval:
                self._downloader.handlers.fetched(request.handler)
            on_fetched()
        if fetched is None:
            return await self._handle(lease, partial(self._calls.take, lease))
        outcome = fetched if isinstance(fetched, Outcome) else await self._handle_page(lease, fetched, revisit)
        self._calls.vouch(outcome.messages)
        outcome.fetched = record_of(outcome, self._run) if policy.age else None
        return outcome

    async def close(self) -> None:
        await self._pages.skimmer.close()

    def receive(self, news: ClusterEvent) -> None:
        self._calls.receive(news)
        self.login_watch.receive(news)
        self.trust.is_lost |= news.are_dates_false
        if self.renderer:
            self.renderer.kinds.needy.update(news.needy_kinds)

    async def _handle_page(self, lease: Lease, answer: Answer, revisit: Revisit | None) -> Outcome:
        handle = partial(self._handle, lease, partial(self._pages.handle, lease, answer, revisit))
        policy = self._handlers.policy(lease.request.handler)
        try:
            return await self.login_watch.judge_page(lease, answer, revisit, policy, handle)
        finally:
            if answer.response.tab:
                await answer.response.tab.close()

    def _handle(self, lease: Lease, handle: Callable[[], Awaitable[Outcome]]) -> Awaitable[Outcome]:
        if not self.suspects:
            return handle()
        return self.suspects.watch(lease, handle, self._handlers.policy(lease.request.handler).is_async)

    def _excuse(self, lease: Lease, policy: Policy) -> Outcome | None:
        """The outcome of a request that is not to be made at all."""
        request = lease.request
        if request.handler not in self._handlers and lease.queue_type in (*PAGE_QUEUES, QueueType.CALL):
            detail = f"there is no handler {request.handler} any more: bring it back, and use `sitecomb retry`"
            return Outcome(lease, State.FAILED, Reason.HANDLER, detail, tried=False)
        if self._gate.is_site_file(request):
            return Outcome(lease, State.SKIPPED, Reason.NOT_A_PAGE, tried=False)
        if refusal := self._gate.actions.of_request(request):
            return Outcome(lease, State.SKIPPED, refusal.reason, refusal.detail, tried=False)
        if is_erased(request):
            detail = "its password was erased when it ended, so only its program can send it again"
            return Outcome(lease, State.FAILED, Reason.LOGGED_OUT, detail, tried=False)
        if policy.age and (at := fresh_since(self._state, self._run, request, policy.age)):
            return Outcome(lease, State.SKIPPED, Reason.FRESH, f"fetched at {instant(at)}", tried=False)
        return self.suspects.verdict(lease) if self.suspects else None

    async def _fetch(self, lease: Lease, policy: Policy, revisit: Revisit | None) -> Outcome | Answer:
        request, robots = lease.request, self._robots[policy.verify]
        if request.save_as:
            self.files.check_folder()
        if request.source is Source.SITE:
            return await self._discover(lease)
        if not self._job.ignore_robots and (refusal := self._refusal(lease, policy, await robots.of(request.url))):
            robots.used(request.url)
            return refusal
        if self._throttle.wait(lease.host, policy.ignores_delay) or time.monotonic() > self._throttle.good_until:
            raise NotYetError
        robots.used(request.url)
        if revisit and revisit.can_stand and self.trust.vouches_for(lease, revisit.earlier):
            return revisit.unasked()
        started, record, conditions = time.monotonic(), None, revisit.conditions() if revisit else None
        try:
            is_stream = (
                lease.queue_type is QueueType.SITEMAP or bool(request.save_as) or is_download(self._job, request)
            )
            async with self._downloader.open(request, policy, is_stream, conditions) as reply:
                record = record_of_headers(reply.status, reply.headers, time.monotonic() - started)
                if revisit and conditions and reply.status == 304:
                    self._arrive(request, revisit.earlier.page)
                    return revisit.not_modified(reply.headers, record)
                read = await self._read(lease, policy, reply, record)
            if isinstance(read, Outcome):
                return read
            self._gate.logins.check_answer(request, read.response, policy)
            if self.renderer and (policy.render or self._job.render) and read.response.is_html and record.status == 200:
                await self.renderer.render(read, policy)
            return revisit.compare(read) if revisit else read
        except RequestError as error:
            return self._failures.outcome(lease, policy, error, record)

    async def _read(self, lease: Lease, policy: Policy, reply: Reply, record: PageRecord) -> Outcome | Answer:
        request, status = lease.request, reply.status
        if status not in policy.statuses:
            if (target := redirect_target(request.url, reply)) is not None:
                return self._redirect(lease, target, record)
            if policy.any_status:  # it gets the final one, after the retries
                is_failure = is_transient(status) and bool(next_try(policy, lease.attempts, self._retries))
            else:
                is_failure = is_transient(status) or policy.strict or lease.queue_type is QueueType.SITEMAP
            if is_failure:
                raise status_error(status)
        if lease.queue_type is QueueType.CHECK:
            return Outcome(lease, State.DONE, page=record)
        if request.save_as:
            return await download(self.files, lease, request.save_as, reply, record)
        self._arrive(request, record)
        is_file = status == 200 and record.content_type not in HTML_TYPES and lease.queue_type in PAGE_QUEUES
        if is_file and is_download(self._job, request):
            name = self.files.distinct_name(name_for_url((*request.redirects, request.url)[0]))
            return await download(self.files, lease, name, reply, record)
        if lease.queue_type is QueueType.SITEMAP:
            return await SitemapFile(lease, self._job, self._plan, self._gate, self._frontier).read(reply)
        return Answer(await read_body(request, policy, reply, record), record)

    def _is_paced(self, origin: str) -> bool:
        """Whether its Crawl-delay holds. A folder needs no rest."""
        folder = self._plan.folder
        return not self._job.ignore_robots and not (folder and origin == origin_of(folder.base))

    def _refusal(self, lease: Lease, policy: Policy, robots: Robots) -> Outcome | None:
        request = lease.request
        if verdict := robots.explain(target_of(request.url)):
            return None
        outcome = self._failures.outcome(lease, policy, RequestError(f"robots.txt: {verdict}", Reason.ROBOTS))
        # The row stands for all spellings of the page, and only its tracking parameters may be forbidden.
        if lease.queue_type is not QueueType.SITEMAP and robots.allows(target_of(plain := identity(request.url))):
            outcome.new_requests = [NewRequest(replace(request, url=plain))]
        return outcome

    async def _discover(self, lease: Lease) -> Outcome:
        try:
            return named_in(lease, await self._robots[True].of(lease.request.url))
        except RequestError:
            if self._job.ignore_robots:
                return named_in(lease, Robots())
            raise

    def _redirect(self, lease: Lease, target: str, record: PageRecord) -> Outcome:
        request = lease.request
        record.location = target or None
        if not target:
            raise RequestError("it redirects to something that is not an HTTP URL", Reason.BAD_REDIRECT)
        if len(request.redirects) >= limits.REDIRECT_HOPS:
            raise RequestError(f"more than {limits.REDIRECT_HOPS} redirects in a row", Reason.BAD_REDIRECT)
        onward = redirected(request, record.status, target)
        self._gate.logins.check_redirect(onward, record.status)
        new = self._gate.redirect(onward) if lease.queue_type in PAGE_QUEUES else NewRequest(onward)
        outcome = Outcome(lease, State.DONE, page=record, new_requests=[new])
        self.trust.judge(outcome, changed=True)
        return outcome

    def _arrive(self, start: Request, record: PageRecord) -> None:
        """A start URL has answered, perhaps from another address."""
        if start.source is not Source.START:
            return
        discover = self._job.discover_sitemaps
        if start.redirects and self._gate.arrive(start) and origin_of(start.url) != origin_of(start.redirects[0]):
            if self._downloader.withholds_headers(start.url):
                log.warning("Your headers are not sent to %s: start there if it needs them.", origin_of(start.url))
            if discover:
                self._frontier.add([new_site_search(start.url)])
        if discover and (record.content_type or "").endswith(_SITEMAP_TYPES):
            self._frontier.add([new_sitemap(start.url, Source.GUESS)])
