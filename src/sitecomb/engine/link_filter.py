"""Whether a URL may join a run: its length, the scope, the patterns and the depth. If not, it is given a reason."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sitecomb.engine.exchange import Follow
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, QueueType, Request, Source
from sitecomb.model.run import Job
from sitecomb.model.scope import EnqueueStrategy, Scope, UrlFilter
from sitecomb.model.urls import folder_of, is_too_long, origin_of, target_of

_NO_FILTER = UrlFilter()
# Cloudflare puts these links into pages: masked e-mail addresses, which its script restores, and bait for robots.
_CDN_PATHS = ("/cdn-cgi/l/", "/cdn-cgi/content?")
_MOST_REMEMBERED = 150_000

_KnownLinks = defaultdict[tuple[str, str | None], set[str]]  # by handler and session


def scope_root_for(job: Job, start: str) -> str:
    """What a start URL puts in scope: its folder, or its whole site."""
    if job.stay_in_folder and start == folder_of(start):
        return start
    return f"{origin_of(start)}/"


class LinkFilter:
    """Turns URLs into new requests. `roots` are the URLs that the scope is tied to."""

    def __init__(self, job: Job, roots: list[str]) -> None:
        self.roots = roots
        self.sitemaps = set(job.sitemaps)  # the URLs of the sitemaps that the run reads
        self.wanters: Sequence[Callable[[str], bool]] = ()  # the plug-ins' `wants` hooks
        self._job = job
        self._scopes: dict[EnqueueStrategy, Scope] = {}
        # The links that are known to be stored. The store drops repeats anyway, so these only save time.
        self._queued: _KnownLinks = defaultdict(set)
        self._skipped: _KnownLinks = defaultdict(set)
        self._outside: set[str] = set()  # skipped links that are out of the job's scope, as it now stands

    def scope(self, strategy: EnqueueStrategy | None = None) -> Scope:
        """The job's scope, or that of another strategy on the same roots."""
        strategy = strategy or self._job.scope
        if strategy not in self._scopes:
            self._scopes[strategy] = Scope(strategy, self.roots)
        return self._scopes[strategy]

    def add_roots(self, roots: list[str]) -> None:
        """Put more places in scope."""
        self.roots += roots
        self._outside.clear()
        for scope in self._scopes.values():
            for root in roots:
                scope.add(root)

    def new_links(self, page: Request, follow: Follow) -> list[NewRequest]:
        """Judge the links of a page, and return the links that the store may not hold yet."""
        queued = self._queued[follow.handler, page.session]
        skipped = self._skipped[follow.handler, page.session]
        outside = set() if follow.strategy else self._outside
        unknown = [url for url in follow.urls if url not in queued and not (url in outside and url in skipped)]

        links = []
        for url in unknown:
            request = Request(url, follow.meta, follow.priority, page.depth + 1, None, follow.handler, Source.LINK)
            request.session = page.session
            link = self.judge(request, follow.strategy, follow.filters)
            if not link.reason or url not in skipped:
                links.append(link)
            elif link.reason is Reason.OUT_OF_SCOPE and len(outside) < _MOST_REMEMBERED:
                outside.add(url)
        return links

    def judge_dispatched(self, request: Request) -> NewRequest:
        """Judge a request that a handler has dispatched. It may be on any host, and a start URL is always fetched."""
        if request.source is Source.START:
            return NewRequest(request)
        return self.judge(request, EnqueueStrategy.ALL)

    def judge(
        self, request: Request, strategy: EnqueueStrategy | None = None, filters: UrlFilter = _NO_FILTER
    ) -> NewRequest:
        """Return the request as a new request, with a reason if it is to be skipped.

        `strategy` replaces the job's scope, and `filters` narrow the job's filters.
        """
        url = request.url
        max_depth = self._job.max_depth
        if is_too_long(url):
            shown = f"{origin_of(url)[:300]}{target_of(url)[:1000]}..."
            return NewRequest(replace(request, url=shown), Reason.URL_TOO_LONG, f"{len(url):,} characters")
        if objection := filters.objection(url):  # first, so that a wider scope cannot bring it back
            return NewRequest(request, Reason.FILTERED, objection)
        if self.wanters and self.is_wanted(url):
            depth = request.depth if max_depth is None else min(request.depth, max_depth)
            return NewRequest(replace(request, depth=depth))
        if strategy is not EnqueueStrategy.ALL and not self.scope(strategy).admits(url):
            return NewRequest(request, Reason.OUT_OF_SCOPE)
        if objection := self._job.filters.objection(url):
            return NewRequest(request, Reason.FILTERED, objection)
        if max_depth is not None and request.depth > max_depth:
            return NewRequest(request, Reason.TOO_DEEP)
        return NewRequest(request)

    def is_on_site(self, url: str) -> bool:
        """Whether any folder of the URL's site is in scope."""
        return bool(self.scope().folders(url))

    def is_wanted(self, url: str) -> bool:
        """Whether a plug-in wants the URL, and the URL is on the site and not excluded."""
        if not any(wants(url) for wants in self.wanters) or not self.is_on_site(url):
            return False
        return not UrlFilter(exclude=self._job.filters.exclude).objection(url)

    def is_site_file(self, request: Request) -> bool:
        """Whether a page's link is to robots.txt, to a sitemap that the run reads anyway, or to a CDN's own address."""
        if request.source is not Source.LINK:
            return False
        target = target_of(request.url)
        return request.url in self.sitemaps or target == "/robots.txt" or target.startswith(_CDN_PATHS)

    def forget(self, request: Request) -> None:
        """Judge a link again when it is next found, since it has been skipped after it was queued."""
        self._queued[request.handler, request.session].discard(request.url)

    def remember(self, outcome: Outcome) -> None:
        """Note the links of an outcome that has been committed."""
        for new in outcome.new_requests:
            if new.request.source is Source.LINK and new.queue_type is not QueueType.CHECK:
                by_handler = self._skipped if new.reason else self._queued
                known = by_handler[new.request.handler, new.request.session]
                if len(known) >= _MOST_REMEMBERED:
                    known.clear()
                known.add(new.request.url)
