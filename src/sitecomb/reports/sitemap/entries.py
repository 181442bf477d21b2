"""What a sitemap says of each page that belongs in it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sitecomb.formats.content import own_images
from sitecomb.formats.languages import hreflang_fault
from sitecomb.formats.lastmod import instant, lastmod_of
from sitecomb.formats.sitemap.writer import LONGEST_URL, as_uri, language_tag
from sitecomb.model.entries import Alternate, Image, SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import public_form
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.real_pages import LeftOut
from sitecomb.reports.sitemap.hints import Hint, checked_frequency, checked_priority, priority_by_depth
from sitecomb.reports.view import RunView
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

LASTMOD_CHOICES = ("known", "fetched", "none")
_MOST_WARNINGS = 10

# A translation that is left out for one of these reasons may be sound: this run cannot tell.
_UNKNOWN = (LeftOut.OTHER_SITE, LeftOut.NOT_FETCHED, LeftOut.FILTERED, LeftOut.FAILED, LeftOut.DOCUMENT)


@dataclass(kw_only=True)
class SitemapStyle:
    """What goes into a sitemap.

    `priority` and `changefreq` are one value, or values by URL pattern. `lastmod` is `known`, `fetched` or `none`.
    `documents` lists PDFs and office files too, and `images` adds each page's own images. `all_pages` lists
    `noindex` pages, copies and soft 404s too.
    """

    priority: float | str | Mapping[str, float | str | None] | None = None
    changefreq: str | Mapping[str, str | None] | None = None
    lastmod: str = "known"
    documents: bool = False
    images: bool = False
    all_pages: bool = False

    def __post_init__(self) -> None:
        if self.lastmod not in LASTMOD_CHOICES:
            raise UsageError(f"lastmod must be one of {', '.join(LASTMOD_CHOICES)}, not {self.lastmod!r}")
        self.priorities = Hint(self.priority, checked_priority, priority_by_depth)
        self.frequencies = Hint(self.changefreq, checked_frequency, lambda url: None)


class EntryMaker:
    """Makes the entries for a run's pages in one style."""

    def __init__(self, view: RunView, eligibility: Eligibility, style: SitemapStyle) -> None:
        self._view = view
        self._eligibility = eligibility
        self._style = style
        self._wrong_codes: set[str] = set()

    def entry(self, row: Row, record: PageRecord) -> SitemapEntry:
        """The entry for a page that belongs in the sitemap."""
        url = public_form(row.request.url)
        return SitemapEntry(
            as_uri(url),
            lastmod=self._lastmod(record),
            changefreq=self._style.frequencies.of(url),
            priority=self._style.priorities.of(url),
            alternates=self._alternates(url, record) if record.alternates else (),
            images=self._images(row) if self._style.images else (),
        )

    def _lastmod(self, record: PageRecord) -> datetime | None:
        if self._style.lastmod == "none":
            return None
        date = lastmod_of(record)
        if not date and self._style.lastmod == "fetched":
            date = instant(record.since or record.fetched_at)
        return datetime.fromisoformat(date) if date else None

    def _alternates(self, url: str, record: PageRecord) -> tuple[Alternate, ...]:
        """The translations that work, at their final addresses, with the page itself among them."""
        working = []
        for alternate in record.read_alternates():
            if not language_tag(alternate.hreflang):
                self._warn_of_code(alternate.hreflang, url)
            elif final_url := self._final_url(alternate.url):
                working.append(Alternate(alternate.hreflang, final_url))

        urls = {alternate.url for alternate in working}
        if urls <= {url}:
            return ()
        if url not in urls:
            working += self._named_by(working, url)

        by_language: dict[str, Alternate] = {}
        for alternate in working:
            by_language.setdefault(alternate.hreflang.lower(), alternate)
        return tuple(by_language[language] for language in sorted(by_language))

    def _warn_of_code(self, code: str, url: str) -> None:
        if code not in self._wrong_codes and len(self._wrong_codes) < _MOST_WARNINGS:
            self._wrong_codes.add(code)
            log.warning("The hreflang %r was left out: %s (first at %s).", code[:40], hreflang_fault(code), url)

    def _named_by(self, translations: list[Alternate], url: str) -> list[Alternate]:
        """The page as its translations name it, since they may know its language."""
        named = []
        for translation in translations:
            row = self._view.look_up(translation.url)
            record = self._view.record(row) if row else None
            if record:
                named += record.read_alternates()
        return [Alternate(alternate.hreflang, url) for alternate in named if public_form(alternate.url) == url]

    def _final_url(self, url: str) -> str | None:
        """The address to list for a translation. None if it is known not to belong in a sitemap."""
        row = self._view.final(url)
        objection = self._eligibility.objection(row) if row else None
        if objection and objection.reason is LeftOut.DUPLICATE:
            return objection.instead
        if objection and objection.reason not in _UNKNOWN:
            return None
        url = public_form(row.request.url if row else url)
        return url if len(url) < LONGEST_URL else None

    def _images(self, row: Row) -> tuple[Image, ...]:
        page = self._view.page(row)
        if page is None:
            return ()
        titles: dict[str, str] = {}
        for source, title in own_images(page.node):
            for url in page.resolve([source]):
                titles[url] = titles.get(url) or title
        return tuple(Image(url, title or None) for url, title in titles.items() if len(url) < LONGEST_URL)
