"""All the entries of a sitemap at once."""

from dataclasses import dataclass, field
from typing import Any, Self

from sitecomb.model.entries import SitemapEntry
from sitecomb.spiders.sitemaps.listing import Listing, Sources
from sitecomb.spiders.sitemaps.seen import SeenUrls


@dataclass
class Sitemap:
    """The pages that some sitemaps list, each once.

    `errors` names the files that could not be read, and `missing` the discovered ones that were not to be had.
    """

    entries: list[SitemapEntry] = field(repr=False)
    errors: list[str]
    missing: list[str]

    @property
    def urls(self) -> list[str]:
        return [entry.url for entry in self.entries]

    @classmethod
    async def load(cls, urls: Sources, **options: Any) -> Self:
        """Read sitemaps, and those that they list. It takes the options of `SitemapRequestLoader.open`."""
        return await cls._read(Listing.of(urls, **options))

    @classmethod
    async def discover(cls, site: Sources, **options: Any) -> Self:
        """Read the sitemaps that a site's robots.txt names, or else the one at a usual path."""
        return await cls._read(Listing.of(site, discover=True, **options))

    @classmethod
    async def _read(cls, listing: Listing) -> Self:
        files: dict[int, list[SitemapEntry]] = {}
        reading = await listing.read(lambda file, entries: files.setdefault(file, []).extend(entries))
        reading.report()
        return cls(
            SeenUrls().new_among([entry for file in sorted(files) for entry in files[file]]),
            reading.errors,
            reading.missing,
        )
