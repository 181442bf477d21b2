"""All the entries of a sitemap at once."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from sitecomb.engine.summary import Summary
from sitecomb.fetch.network import Resolver
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import SitemapError
from sitecomb.model.filters import Patterns, UrlFilter
from sitecomb.model.options import Options
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.spiders.listing import Listing, as_addresses
from sitecomb.spiders.seen import SeenUrls

log = logging.getLogger("sitecomb")


def listing_of(
    *,
    include: Patterns = None,
    exclude: Patterns = None,
    enqueue_strategy: EnqueueStrategy | str | None = None,
    resolver: Resolver | None = None,
    **options: Any,
) -> Listing:
    return Listing(
        filters=UrlFilter.of(include, exclude),
        strategy=None if enqueue_strategy is None else EnqueueStrategy(enqueue_strategy),
        options=Options(**options),
        resolver=resolver,
    )


def report(summary: Summary, entries: int) -> list[str]:
    """Log the files that could not be read. If nothing else came of the reading, raise them."""
    if summary.problems and not entries:
        raise SitemapError("; ".join(summary.problems[:5]))
    for problem in summary.problems:
        log.warning("%s", problem)
    return summary.problems


@dataclass
class Sitemap:
    """The pages that some sitemaps list, each once. `errors` names the files that could not be read."""

    entries: list[SitemapEntry] = field(repr=False)
    errors: list[str]

    @property
    def urls(self) -> list[str]:
        return [entry.url for entry in self.entries]

    @classmethod
    async def load(cls, urls: str | Iterable[str], **options: Any) -> Self:
        """Read sitemaps, and those that they list. It takes the options of `SitemapRequestLoader.open`."""
        listing = listing_of(**options)
        listing.sitemaps = as_addresses(urls)
        return await cls._read(listing)

    @classmethod
    async def discover(cls, site: str | Iterable[str], **options: Any) -> Self:
        """Read the sitemaps that a site's robots.txt names, or else the one at a usual path."""
        listing = listing_of(**options)
        listing.sites = as_addresses(site)
        return await cls._read(listing)

    @classmethod
    async def _read(cls, listing: Listing) -> Self:
        files: dict[int, list[SitemapEntry]] = {}
        summary = await listing.read(lambda file, entries: files.setdefault(file, []).extend(entries))
        entries = SeenUrls().new_among([entry for file in sorted(files) for entry in files[file]])
        return cls(entries, report(summary, len(entries)))
