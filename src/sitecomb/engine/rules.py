"""Whether a URL may join a run: its length, the scope, the filters and the depth."""

from msgspec.structs import replace

from sitecomb.engine.traps import repeats_a_segment
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, Request, Source
from sitecomb.model.run import Job
from sitecomb.model.scope import EnqueueStrategy, Scope, UrlFilter
from sitecomb.model.urls import is_too_long, origin_of, target_of

_NO_FILTER = UrlFilter()


class Rules:
    def __init__(self, job: Job, scope_roots: list[str]) -> None:
        self.scope_roots, self._job = scope_roots, job
        self._scopes: dict[EnqueueStrategy, Scope] = {}
        self.outside: set[str] = set()  # links that are known to be out of the job's scope, as it now stands

    def scope(self, strategy: EnqueueStrategy | None = None) -> Scope:
        strategy = strategy or self._job.scope
        if strategy not in self._scopes:
            self._scopes[strategy] = Scope(strategy, self.scope_roots)
        return self._scopes[strategy]

    def admit(self, scope_roots: list[str]) -> None:
        self.scope_roots += scope_roots
        self.outside.clear()
        for scope in self._scopes.values():
            for anchor in scope_roots:
                scope.add(anchor)

    def judge(
        self, request: Request, strategy: EnqueueStrategy | None = None, filters: UrlFilter = _NO_FILTER
    ) -> NewRequest:
        url, job = request.url, self._job
        if is_too_long(url):
            shown = f"{origin_of(url)[:300]}{target_of(url)[:1000]}..."
            return NewRequest(replace(request, url=shown), Reason.URL_TOO_LONG, f"{len(url):,} characters")
        if objection := filters.objection(url):  # first, so that a wider scope cannot bring it back
            return NewRequest(request, Reason.FILTERED, objection)
        if job.download and self._is_wanted_file(url):
            return NewRequest(
                replace(request, depth=request.depth if job.max_depth is None else min(request.depth, job.max_depth))
            )
        if strategy is not EnqueueStrategy.ALL and not self.scope(strategy).admits(url):
            return NewRequest(request, Reason.OUT_OF_SCOPE)
        if objection := job.filters.objection(url):
            return NewRequest(request, Reason.FILTERED, objection)
        if request.source is Source.LINK and not request.redirects and repeats_a_segment(url):
            return NewRequest(request, Reason.REPEATING_PATH)
        if job.max_depth is not None and request.depth > job.max_depth:
            return NewRequest(request, Reason.TOO_DEEP)
        return NewRequest(request)

    def _is_wanted_file(self, url: str) -> bool:
        """One that is to be downloaded may be anywhere on the site, whatever the folder and the include patterns."""
        job = self._job
        is_excluded = UrlFilter(exclude=job.filters.exclude).objection
        return not job.download.objection(url) and bool(self.scope().folders(url)) and not is_excluded(url)
