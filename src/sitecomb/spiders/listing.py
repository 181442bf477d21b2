"""Reading sitemaps with no crawl and no project: the same engine, on a store that keeps nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Plan, Start
from sitecomb.engine.summary import Summary, summarise
from sitecomb.fetch.network import Resolver
from sitecomb.model.addresses import Address, parse_address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.filters import UrlFilter
from sitecomb.model.options import Options
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.store.projects import open_scratch_store


def as_addresses(urls: str | Iterable[str]) -> list[Address]:
    if not (addresses := [parse_address(url) for url in ([urls] if isinstance(urls, str) else urls)]):
        raise UsageError("no URL was given")
    return addresses


@dataclass(kw_only=True)
class Listing:
    """Which sitemaps to read: some by their URLs, and those that are discovered on some sites."""

    sitemaps: list[Address] = field(default_factory=list)
    sites: list[Address] = field(default_factory=list)
    filters: UrlFilter = UrlFilter()
    strategy: EnqueueStrategy | None = None
    options: Options
    resolver: Resolver | None = None

    async def read(self, on_entries: Callable[[int, list[SitemapEntry]], None]) -> Summary:
        """`on_entries` is called in the worker's thread. After a retry it is given entries again."""
        plan = Plan(
            options=self.options,
            starts=[Start(site) for site in self.sites],
            sitemaps=self.sitemaps,
            discover_sitemaps=True,
            sitemap_filters=self.filters,
            sitemap_scope=self.strategy,
            on_entries=on_entries,
            resolver=self.resolver,
        )
        with open_scratch_store() as store:
            return summarise(store, await Crawl(plan, store).drive(), pages_expected=False)
