"""All the entries of a sitemap at once."""

from dataclasses import dataclass, field
from typing import Any, Self

from sitecomb.model.entries import SitemapEntry
from sitecomb.spiders.sitemaps.listing import Listing, Sources
from sitecomb.spiders.sitemaps.seen import SeenUrls


@dataclass
class Sitemap:
    """The pages that some sitemaps list, each once, all read into memory.

        sitemap = await Sitemap.load("https://example.com/sitemap.xml")  # or Sitemap.discover("example.com")
        print(sitemap.urls)

    `entries` has each page's `SitemapEntry`. `errors` names the files that could not be read, and `missing` the
    discovered files that were absent or refused.
    """

    entries: list[SitemapEntry] = field(repr=False)
    errors: list[str]
    missing: list[str]

    @property
    def urls(self) -> list[str]:
        """The URL of each entry."""
        return [entry.url for entry in self.entries]

    @classmethod
    async def load(cls, urls: Sources, **options: Any) -> Self:
        """Read sitemaps, and those that they list. It takes the options of `SitemapRequestLoader.open`.

        Raises SitemapError if a file could not be read and no other gave an entry.
        """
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

        entries = [entry for file in sorted(files) for entry in files[file]]
        return cls(SeenUrls().new_among(entries), reading.errors, reading.missing)
