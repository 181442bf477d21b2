"""Reading a sitemap file during a crawl. Its entries are stored as they arrive."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from sitecomb.engine.discovery import new_sitemap, next_guess
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.fetch.protocol import Reply
from sitecomb.formats.sitemap.reader import SitemapReader
from sitecomb.model import limits
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import RequestError, SitemapError
from sitecomb.model.outcome import Note, NoteKind, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DEFAULT_PRIORITY, Lease, NewRequest, Request, Source, State
from sitecomb.model.scope import EnqueueStrategy, Scope, www_twin
from sitecomb.model.urls import host_of, origin_of

log = logging.getLogger("sitecomb")

_REQUESTS_A_COMMIT = 5_000
_HOSTS_SHOWN = 3
_NAMED = (Source.START, Source.PROGRAM)
_ABSENT = (Reason.NO_SITEMAP, Reason.ROBOTS, Reason.PRIVATE_ADDRESS, Reason.BAD_REDIRECT, Reason.OUT_OF_SCOPE)


def outcome_of_unread(exchange: Exchange, error: RequestError) -> Outcome:
    """The outcome of a sitemap that could not be read. It fails only if the user named it, or if it may exist."""
    request = exchange.request
    status = exchange.record.status if exchange.record else None
    is_refused = error.reason is Reason.HTTP_STATUS and not error.transient
    # Some hosts answer 403 for whatever is not there, so that says nothing of a guess.
    is_missing = is_refused and (status in (404, 410) or request.source is Source.GUESS)
    is_absent = is_missing or error.reason in _ABSENT

    outcome = Outcome(exchange.lease, State.FAILED, error.reason, str(error))
    if is_refused or is_absent:
        outcome.new_requests = next_guess(request)
    if is_absent and request.source not in _NAMED:
        outcome.state = State.SKIPPED
        if request.source not in (Source.GUESS, Source.SITE):
            outcome.notes = [Note(request.url, None, f"this sitemap was not read: {error}", NoteKind.UNREAD)]
    return outcome


class SitemapFile:
    """One attempt at reading one file."""

    def __init__(self, lease: Lease, engine: Engine) -> None:
        plan = engine.plan
        job = engine.run.job
        request = lease.request
        self._lease = lease
        self._engine = engine
        self._on_entries = plan.on_entries
        self._handler = job.handlers[0]
        self._priority = next((handler.policy.priority for handler in plan.handlers.values()), DEFAULT_PRIORITY)
        # A date that only this crawl could move cannot tell this crawl what has changed.
        self._doubts_own_dates = plan.writes_sitemap and plan.options.changed_only
        self._reader = SitemapReader(request.url, request.url, strict=not plan.on_entries, is_bare=plan.urls_only)
        self._foreign: Counter[str] = Counter()  # how many entries each other host has

        homes = {f"{origin_of(url)}/" for url in (request.url, *request.redirects)}
        if request.site:
            homes.add(f"{request.site}/")
        self._home = Scope(job.sitemap_scope or job.scope, homes)

    async def read(self, reply: Reply) -> Outcome:
        """Read the file, and queue its entries. A fault raises SitemapError, and the entries before it are kept."""
        reader = self._reader
        async for chunk in reply.body:
            await self._queue_entries(reader.feed(chunk))
        await self._queue_entries(reader.close())

        if reader.is_blank and self._lease.request.source is Source.GUESS:
            raise SitemapError("it is empty", Reason.NO_SITEMAP)
        if self._doubts_own_dates and reader.is_ours:
            log.warning("%s was written by sitecomb, so its dates cannot spare any request.", reader.name)
        notes = list(reader.warnings)
        if self._foreign:
            notes.append(Note(reader.name, None, self._explain_foreign(), NoteKind.FOREIGN))
        return Outcome(self._lease, State.DONE, notes=notes)

    async def _queue_entries(self, batches: Iterable[list[SitemapEntry]]) -> None:
        new_requests: list[NewRequest] = []
        try:
            for entries in batches:
                parts = [self._request_for_child_sitemap(entry.url) for entry in entries if entry.is_sitemap]
                pages = [entry for entry in entries if not entry.is_sitemap] if parts else entries
                new_requests += parts
                if self._on_entries:
                    self._on_entries(self._lease.id, self._on_own_site(pages))
                else:
                    new_requests += map(self._request_for_page, pages)
                if len(new_requests) >= _REQUESTS_A_COMMIT:
                    self._store(new_requests)
                    new_requests = []
                await asyncio.sleep(0)  # pages are fetched in between
        finally:
            if new_requests:
                self._store(new_requests)

    def _store(self, new_requests: list[NewRequest]) -> None:
        self._engine.frontier.add(self._engine.scope.review(new_requests))

    def _on_own_site(self, entries: list[SitemapEntry]) -> list[SitemapEntry]:
        """Keep the entries that are on the sitemap's own site. A listing has no crawl scope to judge them by."""
        admits = self._home.admits
        kept = [entry for entry in entries if admits(entry.url)]
        if len(kept) < len(entries):
            self._count_foreign(entry.url for entry in entries if not admits(entry.url))
        return kept

    def _request_for_page(self, entry: SitemapEntry) -> NewRequest:
        if self._doubts_own_dates and self._reader.is_ours:
            entry = replace(entry, lastmod=None)
        new = self._engine.scope.judge_entry(
            Request(entry.url, {}, self._priority, 0, entry, self._handler, Source.SITEMAP)
        )
        new.listed_in = self._lease.id
        if new.reason is Reason.OUT_OF_SCOPE and not self._engine.link_filter.is_on_site(entry.url):
            self._count_foreign([entry.url])
        return new

    def _request_for_child_sitemap(self, url: str) -> NewRequest:
        index = self._lease.request
        if index.depth >= limits.SITEMAP_DEPTH:
            raise SitemapError(f"indexes are nested more than {limits.SITEMAP_DEPTH} deep", Reason.TOO_LARGE)
        source = Source.PROGRAM if index.source in _NAMED else Source.ROBOTS
        new = new_sitemap(url, source, index.site, index.depth + 1)

        is_in_crawl = not self._on_entries and any(map(self._engine.link_filter.is_on_site, (url, www_twin(url))))
        if not (is_in_crawl or self._home.admits(url)):
            new.reason = Reason.OUT_OF_SCOPE
            new.detail = f"it is not on the host of its index, {index.url}"
            self._count_foreign([url])
        return new

    def _count_foreign(self, urls: Iterable[str]) -> None:
        own = host_of(self._lease.request.url)
        for url in urls:
            place = origin_of(url) if host_of(url) == own else host_of(url)
            is_shown = place in self._foreign or len(self._foreign) < _HOSTS_SHOWN
            self._foreign[place if is_shown else "other hosts"] += 1

    def _explain_foreign(self) -> str:
        dropped = self._foreign.total()
        total = self._reader.count
        which = "every entry" if dropped == total else f"{dropped:,} of {total:,} entries"
        return (
            f"skipped {which}, for being on {', '.join(self._foreign)}: to take them, use --scope "
            f'{EnqueueStrategy.ALL} (in Python, scope= or enqueue_strategy="{EnqueueStrategy.ALL}")'
        )
