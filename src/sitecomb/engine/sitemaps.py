"""The steps of a sitemap file: its entries are stored as they arrive."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from sitecomb.engine.discovery import new_sitemap, next_guess
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plan import Plan
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.sitemap.reader import SitemapReader
from sitecomb.model import limits
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import RequestError, SitemapError
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DEFAULT_PRIORITY, Lease, NewRequest, Request, Source, State
from sitecomb.model.run import Job
from sitecomb.model.scope import EnqueueStrategy, Scope, www_twin
from sitecomb.model.urls import host_of, origin_of

log = logging.getLogger("sitecomb")

_LEADS_A_COMMIT = 5_000
_NAMED = (Source.START, Source.PROGRAM)
_ABSENT = (Reason.NO_SITEMAP, Reason.ROBOTS, Reason.PRIVATE_ADDRESS, Reason.BAD_REDIRECT, Reason.OUT_OF_SCOPE)


def unread(lease: Lease, error: RequestError, status: int | None) -> Outcome:
    """A file that is not to be had. That fails the job only if the user named it, or it may exist."""
    request = lease.request
    is_refused = error.reason is Reason.HTTP_STATUS and not error.transient
    # Some hosts answer 403 for whatever is not there, so that says nothing of a guess.
    is_missing = is_refused and (status in (404, 410) or request.source is Source.GUESS)
    if request.source in _NAMED or not (is_missing or error.reason in _ABSENT):
        return Outcome(
            lease, State.FAILED, error.reason, str(error), new_requests=next_guess(request) if is_refused else []
        )
    quiet = request.source in (Source.GUESS, Source.SITE)
    notes = [] if quiet else [Note(request.url, None, f"this sitemap was not read: {error}", NoteKind.UNREAD)]
    return Outcome(lease, State.SKIPPED, error.reason, str(error), new_requests=next_guess(request), notes=notes)


class SitemapFile:
    """One attempt at reading one file."""

    def __init__(self, lease: Lease, job: Job, plan: Plan, gate: LinkFilter, frontier: Frontier) -> None:
        self._lease, self._job, self._gate, self._frontier = lease, job, gate, frontier
        self._on_entries = plan.on_entries
        self._priority = next((handler.policy.priority for handler in plan.handlers.values()), DEFAULT_PRIORITY)
        # A date that only this crawl could move cannot tell this crawl what has changed.
        self._doubts_own = plan.writes_sitemap and plan.options.changed_only
        request = lease.request
        self._reader = SitemapReader(request.url, request.url, strict=not plan.on_entries, is_bare=plan.urls_only)
        self._foreign: Counter[str] = Counter()  # hosts that are not this site's
        homes = [request.url, *request.redirects, *([f"{request.site}/"] if request.site else [])]
        strategy = job.sitemap_scope or job.scope
        self._home = Scope(strategy, {f"{origin_of(url)}/" for url in homes})
        self.notes: list[Note] = self._reader.warnings

    async def read(self, reply: Reply) -> Outcome:
        reader = self._reader
        async for chunk in reply.body:
            await self._take(reader.feed(chunk))
        await self._take(reader.close())
        if reader.is_blank and self._lease.request.source is Source.GUESS:
            raise SitemapError("it is empty", Reason.NO_SITEMAP)
        if self._doubts_own and reader.is_ours:
            log.warning("%s was written by sitecomb, so its dates cannot spare any request.", reader.name)
        if self._foreign:
            self.notes.append(Note(reader.name, None, self._explain_foreign(), NoteKind.FOREIGN))
        return Outcome(self._lease, State.DONE, notes=self.notes)

    async def _take(self, batches: Iterable[list[SitemapEntry]]) -> None:
        new_requests: list[NewRequest] = []
        try:
            for entries in batches:
                children = [self._child(entry.url) for entry in entries if entry.is_sitemap]
                pages = [entry for entry in entries if not entry.is_sitemap] if children else entries
                new_requests += children
                if self._on_entries:
                    self._on_entries(self._lease.id, self._listed(pages))
                else:
                    new_requests += map(self._page, pages)
                if len(new_requests) >= _LEADS_A_COMMIT:
                    self._frontier.add(self._gate.review(new_requests))
                    new_requests = []
                await asyncio.sleep(0)  # pages are fetched in between
        finally:  # what came before a fault is kept
            if new_requests:
                self._frontier.add(self._gate.review(new_requests))

    def _listed(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """With no crawl to judge them, entries must be on the sitemap's own site."""
        admits = self._home.admits
        kept = [entry for entry in entries if admits(entry.url)]
        if len(kept) < len(entries):
            self._count_foreign(entry.url for entry in entries if not admits(entry.url))
        return kept

    def _page(self, entry: SitemapEntry) -> NewRequest:
        if self._doubts_own and self._reader.is_ours:
            entry = replace(entry, lastmod=None)
        request = Request(entry.url, {}, self._priority, 0, entry, self._job.handlers[0], Source.SITEMAP)
        new = self._gate.entry(request)
        new.listed_in = self._lease.id
        if new.reason is Reason.OUT_OF_SCOPE and not self._gate.rules.scope().folders(entry.url):
            self._count_foreign([entry.url])
        return new

    def _child(self, url: str) -> NewRequest:
        parent, site = self._lease.request, self._gate.rules.scope()
        if parent.depth >= limits.SITEMAP_DEPTH:
            raise SitemapError(f"indexes are nested more than {limits.SITEMAP_DEPTH} deep", Reason.TOO_LARGE)
        source = Source.PROGRAM if parent.source in _NAMED else Source.ROBOTS
        new = new_sitemap(url, source, parent.site, parent.depth + 1)
        in_crawl = not self._on_entries and (site.folders(url) or site.folders(www_twin(url)))
        if not (in_crawl or self._home.admits(url)):
            new.reason, new.detail = Reason.OUT_OF_SCOPE, f"it is not on the host of its index, {parent.url}"
            self._count_foreign([url])
        return new

    def _count_foreign(self, urls: Iterable[str]) -> None:
        own = host_of(self._lease.request.url)
        for host in (origin_of(url) if host_of(url) == own else host_of(url) for url in urls):
            self._foreign[host if host in self._foreign or len(self._foreign) < 3 else "other hosts"] += 1

    def _explain_foreign(self) -> str:
        dropped, total = self._foreign.total(), self._reader.count
        return (
            f"skipped {'every entry' if dropped == total else f'{dropped:,} of {total:,} entries'}, for being on "
            f"{', '.join(self._foreign)}: to take them, use --scope {EnqueueStrategy.ALL} "
            f'(in Python, scope= or enqueue_strategy="{EnqueueStrategy.ALL}")'
        )
