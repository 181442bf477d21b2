"""What a sitemap says of each page that belongs in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sitecomb.formats.content import own_images
from sitecomb.formats.lastmod import instant, lastmod_of
from sitecomb.formats.sitemap.writer import LONGEST_URL, as_uri
from sitecomb.model.entries import Alternate, Image, SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import public_form
from sitecomb.reports.eligibility import Eligibility, LeftOut
from sitecomb.reports.sitemap.hints import Hint, checked_frequency, checked_weight, priority_by_depth
from sitecomb.reports.view import RunView
from sitecomb.store.values import Row

LASTMOD_CHOICES = ("known", "fetched", "none")

# Such a translation may be all that it should be: this run cannot tell.
_UNKNOWN = (LeftOut.OTHER_SITE, LeftOut.NOT_FETCHED, LeftOut.FILTERED, LeftOut.FAILED, LeftOut.DOCUMENT)


@dataclass(kw_only=True)
class SitemapStyle:
    """What goes into a sitemap. `docs/writing-sitemaps.md` explains each."""

    priority: float | str | Mapping[str, float | str | None] | None = None
    changefreq: str | Mapping[str, str | None] | None = None
    lastmod: str = "known"
    documents: bool = False
    images: bool = False

    def __post_init__(self) -> None:
        if self.lastmod not in LASTMOD_CHOICES:
            raise UsageError(f"lastmod must be one of {', '.join(LASTMOD_CHOICES)}, not {self.lastmod!r}")
        self.priorities = Hint(self.priority, checked_weight, priority_by_depth)
        self.frequencies = Hint(self.changefreq, checked_frequency, lambda url: None)


class EntryMaker:
    def __init__(self, view: RunView, eligibility: Eligibility, style: SitemapStyle) -> None:
        self._view, self._eligibility, self._style = view, eligibility, style

    def entry(self, row: Row, page: PageRecord) -> SitemapEntry:
        url, style = public_form(row.request.url), self._style
        date = None if style.lastmod == "none" else lastmod_of(page)
        if not date and style.lastmod == "fetched":
            date = instant(page.since or page.fetched_at)
        return SitemapEntry(
            as_uri(url),
            lastmod=datetime.fromisoformat(date) if date else None,
            changefreq=style.frequencies.of(url),
            priority=style.priorities.of(url),
            alternates=self._alternates(url, page) if page.alternates else (),
            images=self._images(row) if style.images else (),
        )

    def _alternates(self, url: str, page: PageRecord) -> tuple[Alternate, ...]:
        """Those that work, at their final addresses, with the page itself among them."""
        named = page.read_alternates()
        found = [Alternate(each.hreflang, final) for each in named if (final := self._final(each.url))]
        if found and all(each.url != url for each in found):  # its translations may know its language
            others = (self._view.record(row) for each in found if (row := self._view.look_up(each.url)))
            theirs = (each for other in others if other for each in other.read_alternates())
            found += [Alternate(each.hreflang, url) for each in theirs if public_form(each.url) == url]
        by_language = {each.hreflang.lower(): each for each in reversed(found)}
        return tuple(each for _, each in sorted(by_language.items())) if any(each.url != url for each in found) else ()

    def _final(self, url: str) -> str | None:
        row = self._view.final(url)
        objection = row and self._eligibility.objection(row)
        if objection and objection.reason is LeftOut.DUPLICATE:
            return objection.instead
        url = public_form(row.request.url if row else url)
        return url if len(url) < LONGEST_URL and (not objection or objection.reason in _UNKNOWN) else None

    def _images(self, row: Row) -> tuple[Image, ...]:
        if not (page := self._view.page(row)):
            return ()
        titles: dict[str, str] = {}
        for source, title in own_images(page.node):
            for url in page.resolve([source]):
                titles[url] = titles.get(url) or title
        return tuple(Image(url, title or None) for url, title in titles.items() if len(url) < LONGEST_URL)
