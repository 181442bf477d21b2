"""The entries of a new sitemap. A good one is never replaced by a worse one unasked."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.sitemap.extensions import news_faults, video_faults
from sitecomb.formats.sitemap.writer import as_uri
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import SitecombError, SitemapRefusedError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.run import RunState
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import public_form
from sitecomb.reports.copies import Copies
from sitecomb.reports.eligibility import Eligibility, LeftOut
from sitecomb.reports.sitemap.entries import EntryMaker, SitemapStyle
from sitecomb.reports.sitemap.files import SitemapFiles
from sitecomb.reports.view import RunView
from sitecomb.store.sorter import Sorter
from sitecomb.store.summary import Basis, Summary

log = logging.getLogger("sitecomb")

_EXAMPLES = 5
_NEW, _OLD = 0, 1

_decode = msgspec.json.Decoder(SitemapEntry).decode


class SitemapResult(Struct):
    basis: Basis
    files: list[Path] = []  # an index first
    urls: int = 0
    dated: int = 0
    kept: int = 0  # entries that stay as they were, because their pages could not be seen this time
    left_out: dict[LeftOut, int] = {}
    ignored_canonicals: int = 0
    canonical_faults: list[str] = []  # the first few
    unreached_files: list[str] = []  # of a folder: pages that nothing links to


def is_broken(summary: Summary) -> bool:
    return not summary.ok or summary.failed > summary.ok


def _as_written(date: datetime | None) -> datetime | None:
    """A day is read as midnight in UTC. Without its zone, it is written as a day again."""
    if date and date.time() == time() and not date.utcoffset():
        return date.replace(tzinfo=None)
    return date


class Draft:
    def __init__(
        self, view: RunView, options: Options, style: SitemapStyle, basis: Basis, files: SitemapFiles | None
    ) -> None:
        self.view, self._options, self._style, self._files = view, options, style, files
        self._filters = UrlFilter.of(options.include, options.exclude)
        self.eligibility = Eligibility(view, style.documents, self._filters)
        self.result = SitemapResult(basis)
        self._examples: dict[LeftOut, str] = {}
        self._old = self._lost = self._unmet = self._filtered = 0
        self._example = ""
        self._has_warned = False

    def entries(self, force: bool) -> Iterator[SitemapEntry]:
        """In the order of their URLs. It raises at their end if they should not replace the old ones."""
        self._refuse_if_broken()
        with Sorter(3) as sorter:
            for entry in self._new_entries():
                sorter.add(entry.url, _NEW, msgspec.json.encode(entry).decode())
            for entry in self._files.old_entries() if self._files else ():
                sorter.add(as_uri(public_form(entry.url)), _OLD, msgspec.json.encode(entry).decode())
            for entry in islice(self._merged(sorter), self._options.max_pages):
                self.result.urls += 1
                self.result.dated += entry.lastmod is not None
                yield entry
        if not force:
            self._refuse_if_poor()

    def _new_entries(self) -> Iterator[SitemapEntry]:
        view, result, left_out = self.view, self.result, Counter[LeftOut]()
        maker = EntryMaker(view, self.eligibility, self._style)
        for row in view.store.pages.rows(view.run.id):
            if row.reason is Reason.OUT_OF_SCOPE:  # a link to elsewhere was never a candidate
                continue
            if objection := self.eligibility.objection(row):
                left_out[objection.reason] += 1
                self._examples.setdefault(objection.reason, f"{row.request.url}: {objection.detail}")
            elif page := view.record(row):
                result.kept += row.stale_fallback is not None
                if fault := Copies(view).canonical_fault(row.request.url, page):
                    result.ignored_canonicals += 1
                    faults = [*result.canonical_faults, f"{row.request.url}: {fault}"]
                    result.canonical_faults = sorted(faults)[:_EXAMPLES]
                yield maker.entry(row, page)
        result.left_out = dict(left_out.most_common())

    def _merged(self, sorter: Sorter) -> Iterator[SitemapEntry]:
        for url, group in sorter.groups():
            records = list(group)
            self._old += records[-1][1] == _OLD
            entry = _decode(records[0][2])
            if records[0][1] == _NEW:
                yield entry
            elif self._stays(url, entry.url):
                self.result.kept += 1
                yield self._as_kept(entry, url)

    def _as_kept(self, old: SitemapEntry, url: str) -> SitemapEntry:
        """An old entry as it was, but for a video or news that would make the new sitemap invalid."""
        videos = [video for video in old.videos if not any(video_faults(video))]
        news = old.news if old.news and not any(news_faults(old.news)) else None
        is_whole = len(videos) == len(old.videos) and news is old.news
        if not is_whole and not self._has_warned:
            self._has_warned = True
            log.warning("Videos or news that break their schema were left out of kept entries (first at %s).", url)

        return replace(
            old,
            url=url,
            lastmod=_as_written(old.lastmod),
            videos=tuple(
                replace(
                    video,
                    publication_date=_as_written(video.publication_date),
                    expiration_date=_as_written(video.expiration_date),
                )
                for video in videos
            ),
            news=news and replace(news, publication_date=_as_written(news.publication_date)),
        )

    def _stays(self, url: str, as_listed: str) -> bool:
        """For an old entry that the run does not list. If it goes, that is counted by its cause."""
        view = self.view
        row = view.look_up(as_listed)
        is_away = view.is_down(row) if row else bool(view.unseen) and view.went_to_the_end
        if is_away and view.scope.admits(url) and not self.eligibility.url_objection(url):
            return True
        if self._filters.objection(url):
            self._filtered += 1
        elif row is None or row.reason is Reason.TOO_DEEP or row.state is State.QUEUED:
            self._unmet += 1
            self._example = self._example or f"{url}: nothing led the crawl to it"
        else:
            self._lost += 1
            objection = self.eligibility.objection(row)
            self._example = f"{url}: {objection.detail if objection else 'it has another spelling'}"
        return False

    def _refuse_if_broken(self) -> None:
        summary, has_old = self.result.basis.summary, self._files and self._files.path.exists()
        cause = "; ".join(summary.problems[:3])
        if summary.state is RunState.UNFINISHED:
            cause = f"run {summary.run} is unfinished{cause and f' ({cause})'}: crawl again to resume it"
        elif not is_broken(summary) or (summary.ok and not has_old):
            return
        elif summary.ok:
            cause = f"the crawl is broken: {summary.failed:,} pages failed and only {summary.ok:,} answered"
        raise SitecombError(f"{cause}. {self._untouched()}")

    def _refuse_if_poor(self) -> None:
        options = self._options
        if not self.result.urls:
            reasons = [reason for reason in self.result.left_out if reason is not LeftOut.REDIRECT]
            why = f" ({self._examples[reasons[0]]})" if reasons else ""
            raise SitemapRefusedError(
                f"no page belongs in a sitemap{why}. {self._untouched()} --force writes an empty one."
            )
        if self.result.urls == options.max_pages:
            return
        is_limited = options.max_depth is not None or (options.max_pages and self.view.run.state is RunState.LIMITED)
        # What lay behind the pages that a filter drops is explained too, unless it may have lain behind lost ones.
        lost = self._lost + (0 if is_limited or (self._filtered and not self._lost) else self._unmet)
        if 2 * lost > self._old and (cuts := self.view.run.limits) and not (is_limited or self._filters):
            raise SitemapRefusedError(
                f"run {self.view.run.id} saw only a part of the site ({', '.join(cuts)}). {self._untouched()}"
            )
        if 2 * lost > self._old:
            raise SitemapRefusedError(
                f"the new sitemap would lose {lost:,} of the old one's {self._old:,} URLs, such as {self._example}. "
                f"{self._untouched()} If that is right, add --force (and --no-crawl, to use this crawl)."
            )

    def _untouched(self) -> str:
        path = self._files and self._files.path
        return f"{path} was left as it was." if path and path.exists() else "No sitemap was written."
