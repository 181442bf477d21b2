"""The ways by which URLs join a run, and how its scope widens. Each that does not join is given its reason."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from sitecomb.engine.actions import ActionGuard
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.logins import Logins
from sitecomb.engine.plan import Follow
from sitecomb.engine.rules import Rules
from sitecomb.model import limits
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, QueueType, Request, Source, State
from sitecomb.model.run import Job, Run
from sitecomb.model.scope import EnqueueStrategy, domain_of, www_twin
from sitecomb.model.urls import folder_of, host_of, hostname_of, is_too_long, origin_of, target_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_MAX_REMEMBERED = 150_000


def scope_root_for(job: Job, start: str) -> str:
    """What a start URL puts in scope."""
    return start if job.stay_in_folder and start == folder_of(start) else f"{origin_of(start)}/"


class LinkFilter:
    def __init__(self, store: Store, run: Run, frontier: Frontier, logins: Logins) -> None:
        self.logins = logins
        self.actions = ActionGuard(store, run, logins)
        self._store, self._run, self._job, self._frontier = store, run, run.job, frontier
        self._starts = run.job.start_urls.count
        self.rules = Rules(run.job, store.runs.scope_roots(run.id))
        read = store.pages.rows(run.id, [State.DONE], QueueType.SITEMAP)
        self._sitemaps = {*run.job.sitemaps, *(row.request.url for row in read if not row.page)}
        self._widened: set[str] = set()  # the hosts that were added to the scope
        # By handler, links that the store is known to hold. It de-duplicates anyway: these only spare it.
        self._queued: defaultdict[str, set[str]] = defaultdict(set)
        self._skipped: defaultdict[str, set[str]] = defaultdict(set)

    def links(self, page: Request, follow: Follow) -> list[NewRequest]:
        queued, skipped = self._queued[follow.handler], self._skipped[follow.handler]
        new_requests, outside = [], set() if follow.strategy else self.rules.outside
        for url in [url for url in follow.urls if url not in queued and not (url in outside and url in skipped)]:
            new = self.rules.judge(follow.request_for(url, page), follow.strategy, follow.filters)
            if not new.reason or url not in skipped:
                new_requests.append(new)
            elif new.reason is Reason.OUT_OF_SCOPE and len(outside) < _MAX_REMEMBERED:
                outside.add(url)
        return new_requests

    def dispatched(self, request: Request) -> NewRequest:
        """The lead for a request that a handler names. It may be on any host."""
        if request.source is Source.START:  # which is always fetched
            self._starts += 1
            return NewRequest(request)
        return self.rules.judge(request, EnqueueStrategy.ALL)

    def tie_to(self, scope_roots: list[str]) -> None:
        """Put more places in scope."""
        self.rules.admit(scope_roots)
        self._frontier.add([], scope_roots)

    def receive(self, news: ClusterEvent) -> None:
        self.rules.admit([*(f"{origin}/" for origin in news.origins), *news.widened])
        self._sitemaps.update(news.sitemaps)
        self._widened.update(map(host_of, news.widened))
        for host in map(host_of, news.widened):
            self._take_back(host)

    def take_back_all(self) -> bool:
        """A worker may have stored links as out of scope, and died before it heard that they no longer were."""
        return any([self._take_back(host) for host in self._widened])  # noqa: C419 - for every host

    def redirect(self, request: Request) -> NewRequest:
        """The lead for the target of a redirect."""
        if refusal := self.actions.of_request(request):
            return NewRequest(request, refusal.reason, refusal.detail)
        url, first = request.url, request.redirects[0]
        if request.source is Source.START and not is_too_long(url):
            return NewRequest(request)
        if request.source is Source.DISPATCH:
            return self.dispatched(request)
        # A page that a handler or a program let in from outside the scope may move within its own site.
        stays_outside = not self.rules.scope().folders(first) and domain_of(url) == domain_of(first)
        return self.rules.judge(request, EnqueueStrategy.ALL if stays_outside else None)

    def entry(self, request: Request) -> NewRequest:
        """The lead for a page that a sitemap lists."""
        new = self.rules.judge(request, self._job.sitemap_scope, self._job.sitemap_filters)
        if new.reason is Reason.OUT_OF_SCOPE and not self.rules.scope().folders(request.url):
            for folder in self.rules.scope().folders(www_twin(request.url)):
                self._widen(origin_of(request.url) + folder, "the sitemap uses it")
                new = self.rules.judge(request, self._job.sitemap_scope, self._job.sitemap_filters)
        return new

    def arrive(self, start: Request) -> bool:
        """Tie the scope to where a start URL has redirected. Returns whether that is now in scope."""
        url, first = start.url, start.redirects[0]
        # One page of a long list that points elsewhere does not make that other site part of the crawl.
        stands_for_site = self.has_one_start() or target_of(first) == "/"
        if not self.rules.scope().admits(url) and (stands_for_site or domain_of(url) == domain_of(first)):
            in_folder = target_of(scope_root_for(self._job, first)) != "/"
            self._widen(folder_of(url) if in_folder else f"{origin_of(url)}/", f"{first} redirects there")
        return self.rules.scope().admits(url)

    def has_one_start(self) -> bool:
        """Whether the run began at a single URL."""
        self._starts = self._starts or self._count_starts()
        return self._starts == 1

    def review(self, new_requests: list[NewRequest]) -> list[NewRequest]:
        """Leads that are about to be stored, judged again if the scope has widened since."""
        if not self._widened:
            return new_requests
        return [
            replace(self.rules.judge(new.request, None), listed_in=new.listed_in)
            if new.reason is Reason.OUT_OF_SCOPE and host_of(new.request.url) in self._widened
            else new
            for new in new_requests
        ]

    def site_origins(self) -> set[str]:
        """The origins that the scope is tied to, if they are all one site's."""
        hostnames = {hostname_of(anchor).removeprefix("www.") for anchor in self.rules.scope_roots}
        return set(map(origin_of, self.rules.scope_roots)) if len(hostnames) == 1 else set()

    def is_site_file(self, request: Request) -> bool:
        """Whether a page's link is to robots.txt, or to a sitemap that the run reads anyway."""
        url = request.url
        return request.source is Source.LINK and (url in self._sitemaps or target_of(url) == "/robots.txt")

    def remember(self, outcome: Outcome) -> None:
        """Only for one that has been committed."""
        if outcome.lease.queue_type is QueueType.SITEMAP and outcome.state is State.DONE and not outcome.page:
            self._sitemaps.add(outcome.lease.request.url)
            self._frontier.publish(ClusterEvent(sitemaps=[outcome.lease.request.url]))
        for new in outcome.new_requests:
            if new.request.source is Source.LINK and new.queue_type is not QueueType.CHECK:
                known = (self._skipped if new.reason else self._queued)[new.request.handler]
                if len(known) >= _MAX_REMEMBERED:
                    known.clear()
                known.add(new.request.url)

    def _count_starts(self) -> int:
        """Of a spider whose `start` ran in another process. Past a few, the exact number does not matter."""
        rows = self._store.pages.rows_from(self._run.id, [Source.START])[: limits.REDIRECT_HOPS + 2]
        return sum(not self._store.pages.row(number).request.redirects for number in rows)

    def _widen(self, anchor: str, cause: str) -> None:
        log.info("The crawl takes in %s too, because %s.", anchor, cause)
        self.rules.admit([anchor])
        self._widened.add(host_of(anchor))
        self._take_back(host_of(anchor), [anchor])
        self._frontier.publish(ClusterEvent(widened=[anchor]))

    def _take_back(self, host: str, scope_roots: Sequence[str] = ()) -> int:
        earlier = self._store.pages.out_of_scope(self._run.id, host)
        return self._frontier.add([self.rules.judge(request, None) for request in earlier], scope_roots)
