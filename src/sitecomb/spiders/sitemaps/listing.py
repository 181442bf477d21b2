"""Reading sitemaps with no crawl and no project: the same engine, on a store that keeps nothing."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Plan, Start
from sitecomb.fetch.network import Resolver
from sitecomb.formats.dates import parse_date
from sitecomb.model.addresses import Address, parse_address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import SitemapError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.scope import EnqueueStrategy, Patterns, UrlFilter
from sitecomb.spiders.sitemaps.local import LocalSitemaps
from sitecomb.store.projects import open_scratch_store
from sitecomb.store.summary import summarise
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

Sources = str | Path | Iterable[str | Path]
_OnEntries = Callable[[int, list[SitemapEntry]], None]


class Reading(Struct):
    """How a listing went."""

    files: int = 0
    entries: int = 0  # that were passed on, with their repeats
    undated: int = 0  # left out by `since`
    errors: list[str] = []
    missing: list[str] = []  # discovered files that were absent or refused, with the cause of each

    def report(self) -> None:
        """Log the files that could not be read, or raise SitemapError if no other file gave an entry."""
        if self.errors and not self.entries:
            raise SitemapError("; ".join(self.errors[:5]))
        for error in self.errors:
            log.warning("%s", error)


@dataclass(kw_only=True)
class Listing:
    """Which sitemaps to read: by their URLs, from local files, and as discovered on some sites."""

    sitemaps: list[Address] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    sites: list[Address] = field(default_factory=list)
    filters: UrlFilter = UrlFilter()
    since: datetime | None = None
    strategy: EnqueueStrategy | None = None
    options: Options = field(default_factory=Options)
    resolver: Resolver | None = None
    urls_only: bool = False

    @classmethod
    def of(
        cls,
        sources: Sources,
        discover: bool = False,
        *,
        include: Patterns = None,
        exclude: Patterns = None,
        since: datetime | str | None = None,
        enqueue_strategy: EnqueueStrategy | str | None = None,
        resolver: Resolver | None = None,
        **options: Any,
    ) -> Self:
        """Check a user's arguments. A Path is a file. A string is a sitemap's URL, or with `discover` a site's."""
        given = [sources] if isinstance(sources, str | Path) else list(sources)
        if not given:
            raise UsageError("no sitemap was given")
        date = None if since is None else parse_date(str(since))
        if since is not None and date is None:
            raise UsageError(f"{since!r} is not a clear date: write it like 2024-05-06")

        addresses = [parse_address(each) for each in given if not isinstance(each, Path)]
        return cls(
            sitemaps=[] if discover else addresses,
            files=[each for each in given if isinstance(each, Path)],
            sites=addresses if discover else [],
            filters=UrlFilter.of(include, exclude),
            since=date,
            strategy=None if enqueue_strategy is None else EnqueueStrategy(enqueue_strategy),
            options=Options(**options),
            resolver=resolver,
        )

    async def read(self, on_entries: _OnEntries) -> Reading:
        """Read every file. `on_entries` gets a file's number and some entries, in any thread. Retries repeat some."""
        reading = Reading()

        def pass_on(file: int, entries: list[SitemapEntry]) -> None:
            if self.filters:
                entries = [entry for entry in entries if not self.filters.objection(entry.url)]
            if self.since:
                reading.undated += sum(entry.lastmod is None for entry in entries)
                entries = [entry for entry in entries if entry.lastmod and entry.lastmod >= self.since]
            reading.entries += len(entries)
            on_entries(file, entries)

        local = LocalSitemaps()
        for entries in local.read(self.files):
            pass_on(0, entries)
            await asyncio.sleep(0)
        reading.files = local.count
        reading.errors = local.errors

        await self._fetch(local.remote, pass_on, reading)
        return reading

    async def _fetch(self, parts: Iterable[str], on_entries: _OnEntries, reading: Reading) -> None:
        """Read the files that are on the network, with the `parts` that local indexes name."""
        plan = Plan(
            options=self.options,
            starts=[Start(site) for site in self.sites],
            sitemaps=[*self.sitemaps, *map(Address, parts)],
            discover_sitemaps=True,
            sitemap_scope=self.strategy,
            on_entries=on_entries,
            urls_only=self.urls_only,
            resolver=self.resolver,
        )
        if plan.addresses:
            with open_scratch_store() as store:
                summary = summarise(store, await Crawl(plan, store).drive(), pages_expected=False)
                skipped = list(store.pages.rows(summary.run, [State.SKIPPED], QueueType.SITEMAP))
            reading.missing = [f"{row.request.url}: {row.detail}" for row in skipped if _is_worth_reporting(row)]
            reading.files += summary.sitemaps_read
            reading.errors += summary.problems


def _is_worth_reporting(row: Row) -> bool:
    """Whether to tell the user of a skipped file. A guessed path counts only if the site refused it."""
    refused = row.reason is Reason.ROBOTS or (row.detail or "").endswith(("401", "403"))
    return refused or row.request.source is not Source.GUESS
