"""How a run's scope widens: to where a start URL redirects, and to the `www.` twin that a sitemap uses."""

import logging
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.frontier import Frontier
from sitecomb.engine.link_filter import LinkFilter, scope_root_for
from sitecomb.model import limits
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, QueueType, Request, Source, State
from sitecomb.model.run import Run
from sitecomb.model.scope import EnqueueStrategy, domain_of, www_twin
from sitecomb.model.urls import folder_of, host_of, hostname_of, is_too_long, origin_of, target_of
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")


class ScopeWidened(Struct):
    """An event: links that were skipped as out of scope may be in it now."""

    root: str


class SitemapRead(Struct):
    """An event: this URL is a sitemap, so a link to it is not crawled as a page."""

    url: str


class RunScope:
    """Judges the URLs that may widen the scope, and keeps the link filter, the store and other workers up to date."""

    def __init__(self, store: Store, run: Run, frontier: Frontier, link_filter: LinkFilter) -> None:
        self._store = store
        self._run = run.id
        self._job = run.job
        self._frontier = frontier
        self._filter = link_filter
        self._starts = run.job.start_urls.count
        self.widened_hosts: set[str] = set()

        read = store.pages.rows(run.id, [State.DONE], QueueType.SITEMAP)
        link_filter.sitemaps.update(row.request.url for row in read if not row.page)
        frontier.subscribe(ScopeWidened, lambda event: self._add_root(event.root))
        frontier.subscribe(SitemapRead, lambda event: link_filter.sitemaps.add(event.url))

    def add_starts(self, count: int, roots: list[str]) -> None:
        """Count the start URLs that a spider gives during its run, and put their `roots` in scope."""
        self._starts += count
        if roots:
            self._filter.add_roots(roots)
            self._frontier.add([], roots)

    def has_one_start(self) -> bool:
        """Whether the run began at a single URL."""
        self._starts = self._starts or self._count_starts()
        return self._starts == 1

    def site_origins(self) -> set[str]:
        """The origins that the scope is tied to, if they are all one site's."""
        hostnames = {hostname_of(root).removeprefix("www.") for root in self._filter.roots}
        return set(map(origin_of, self._filter.roots)) if len(hostnames) == 1 else set()

    def judge_redirect(self, target: Request) -> NewRequest:
        """Judge the target of a page's redirect."""
        first = target.redirects[0]
        if target.source is Source.START and not is_too_long(target.url):
            return NewRequest(target)
        # A page that a handler or a program let in from outside the scope may move within its own site.
        stays_outside = not self._filter.is_on_site(first) and domain_of(target.url) == domain_of(first)
        goes_anywhere = stays_outside or target.source is Source.DISPATCH
        return self._filter.judge(target, EnqueueStrategy.ALL if goes_anywhere else None)

    def judge_entry(self, request: Request) -> NewRequest:
        """Judge a page that a sitemap lists. If the page is on the site's `www.` twin, widen the scope to the twin."""
        job = self._job
        new = self._filter.judge(request, job.sitemap_scope, job.sitemap_filters)
        if new.reason is Reason.OUT_OF_SCOPE and not self._filter.is_on_site(request.url):
            for folder in self._filter.scope().folders(www_twin(request.url)):
                self._widen(origin_of(request.url) + folder, "the sitemap uses it")
                new = self._filter.judge(request, job.sitemap_scope, job.sitemap_filters)
        return new

    def follow_start(self, start: Request) -> bool:
        """Tie the scope to where a start URL has redirected. Returns whether that is now in scope."""
        url = start.url
        first = start.redirects[0]
        scope = self._filter.scope()
        # One page of a long list that points elsewhere does not make that other site part of the crawl.
        stands_for_site = self.has_one_start() or target_of(first) == "/"
        if not scope.admits(url) and (stands_for_site or domain_of(url) == domain_of(first)):
            is_in_folder = target_of(scope_root_for(self._job, first)) != "/"
            self._widen(folder_of(url) if is_in_folder else f"{origin_of(url)}/", f"{first} redirects there")
        return scope.admits(url)

    def note_sitemap(self, url: str) -> None:
        """Tell the link filter and the other workers that a sitemap has been read and committed."""
        self._filter.sitemaps.add(url)
        self._frontier.publish(SitemapRead(url))

    def review(self, new_requests: list[NewRequest]) -> list[NewRequest]:
        """Judge again what is about to be stored as out of scope, since the scope may have widened meanwhile."""
        return list(map(self._review, new_requests)) if self.widened_hosts else new_requests

    def requeue_newly_in_scope(self) -> bool:
        """Queue the skipped links that a wider scope now admits, and return whether there were any.

        A worker may have stored links as out of scope, and died before it heard that the scope had widened.
        """
        return sum(map(self._requeue_skipped, self.widened_hosts)) > 0

    def _review(self, new: NewRequest) -> NewRequest:
        if new.reason is Reason.OUT_OF_SCOPE and host_of(new.request.url) in self.widened_hosts:
            return replace(self._filter.judge(new.request), listed_in=new.listed_in)
        return new

    def _count_starts(self) -> int:
        """Count the start URLs of a spider whose `start` ran in another process. The count stops after a few."""
        pages = self._store.pages
        numbers = pages.rows_from(self._run, [Source.START])[: limits.REDIRECT_HOPS + 2]
        return sum(not pages.row(number).request.redirects for number in numbers)

    def _widen(self, root: str, cause: str) -> None:
        log.info("The crawl takes in %s too, because %s.", root, cause)
        self._add_root(root, to_store=[root])
        self._frontier.publish(ScopeWidened(root))

    def _add_root(self, root: str, to_store: Sequence[str] = ()) -> None:
        self._filter.add_roots([root])
        self.widened_hosts.add(host_of(root))
        self._requeue_skipped(host_of(root), to_store)

    def _requeue_skipped(self, host: str, roots: Sequence[str] = ()) -> int:
        skipped = self._store.pages.out_of_scope(self._run, host)
        return self._frontier.add([self._filter.judge(request) for request in skipped], roots)
