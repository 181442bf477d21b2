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
from sitecomb.model.entries import SitemapEntry, Video
from sitecomb.model.errors import SitecombError, SitemapRefusedError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import RunState
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import public_form
from sitecomb.reports.copies import Copies
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.real_pages import LeftOut
from sitecomb.reports.sitemap.entries import EntryMaker, SitemapStyle
from sitecomb.reports.sitemap.files import SitemapFiles
from sitecomb.reports.view import RunView
from sitecomb.store.sorter import Sorter
from sitecomb.store.summary import Basis, Summary
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

_EXAMPLES = 5
_HOW_TO_FORCE = "If that is right, add --force (and --no-crawl, to use this crawl)."
_NEW = 0  # in the sorter, so that a URL's new entry comes before its old one
_OLD = 1

_decode = msgspec.json.Decoder(SitemapEntry).decode


class SitemapResult(Struct):
    """What `generate_sitemap` wrote, and what it left out."""

    basis: Basis
    files: list[Path] = []  # an index first
    urls: int = 0
    dated: int = 0
    kept: int = 0  # entries that stay as they were, because their pages could not be seen this time
    left_out: dict[LeftOut, int] = {}
    ignored_canonicals: int = 0
    canonical_faults: list[str] = []  # the first few
    unreached_files: list[str] = []  # of a folder: pages that nothing links to


class _OldEntries(Struct):
    """How many URLs the old sitemap has, and why those that go do so."""

    total: int = 0
    filtered: int = 0
    unmet: int = 0  # nothing led the crawl to them
    lost: int = 0  # they no longer belong in a sitemap
    example: str = ""


def is_broken(summary: Summary) -> bool:
    """Whether no page answered, or more failed than answered."""
    return not summary.ok or summary.failed > summary.ok


class Draft:
    """A run's entries, merged with those of the old sitemap that stay. `result` is whole once all have been read."""

    def __init__(
        self, view: RunView, options: Options, style: SitemapStyle, basis: Basis, files: SitemapFiles | None
    ) -> None:
        self._view = view
        self._options = options
        self._style = style
        self._files = files
        self._filters = UrlFilter.of(options.include, options.exclude)
        self._copies = Copies(view)
        self._examples: dict[LeftOut, str] = {}
        self._old = _OldEntries()
        self._has_warned = False
        self.eligibility = Eligibility(view, style.documents, self._filters, style.all_pages)
        self.result = SitemapResult(basis)

    def entries(self, force: bool) -> Iterator[SitemapEntry]:
        """The entries in the order of their URLs. It raises at their end if they should not replace the old ones."""
        self._refuse_if_broken()
        with Sorter(3) as sorter:
            for entry in self._new_entries():
                sorter.add(entry.url, _NEW, msgspec.json.encode(entry).decode())
            if self._files:
                for entry in self._files.old_entries():
                    sorter.add(as_uri(public_form(entry.url)), _OLD, msgspec.json.encode(entry).decode())

            for entry in islice(self._merged(sorter), self._options.max_pages):
                self.result.urls += 1
                if entry.lastmod is not None:
                    self.result.dated += 1
                yield entry

        if not force:
            self._refuse_if_empty()
            self._refuse_if_shrunk()
            self._refuse_if_collapsed()

    def _new_entries(self) -> Iterator[SitemapEntry]:
        view = self._view
        maker = EntryMaker(view, self.eligibility, self._style)
        left_out = Counter[LeftOut]()
        for row in view.store.pages.rows(view.run.id):
            if row.reason is Reason.OUT_OF_SCOPE:  # a link to elsewhere was never a candidate
                continue
            if objection := self.eligibility.objection(row):
                left_out[objection.reason] += 1
                self._examples.setdefault(objection.reason, f"{row.request.url}: {objection.detail}")
            elif record := view.record(row):
                if row.stale_fallback is not None:
                    self.result.kept += 1
                self._note_canonical_fault(row.request.url, record)
                yield maker.entry(row, record)
        self.result.left_out = dict(left_out.most_common())

    def _note_canonical_fault(self, url: str, record: PageRecord) -> None:
        if fault := self._copies.canonical_fault(url, record):
            self.result.ignored_canonicals += 1
            faults = [*self.result.canonical_faults, f"{url}: {fault}"]
            self.result.canonical_faults = sorted(faults)[:_EXAMPLES]

    def _merged(self, sorter: Sorter) -> Iterator[SitemapEntry]:
        """Each URL's new entry, or else its old entry if that stays."""
        for url, group in sorter.groups():
            encoded: dict[int, str] = {}
            for _, age, text in group:
                encoded.setdefault(age, text)
            if _OLD in encoded:
                self._old.total += 1
            if _NEW in encoded:
                yield _decode(encoded[_NEW])
                continue

            old = _decode(encoded[_OLD])
            row = self._view.look_up(old.url)
            if self._stays(url, row):
                self.result.kept += 1
                yield self._as_kept(old, url)
            else:
                self._count_dropped(url, row)

    def _stays(self, url: str, row: Row | None) -> bool:
        """Whether an old entry that the run does not list is kept, because its page could not be seen this time."""
        view = self._view
        may_lie_behind_failure = bool(view.unseen) and view.went_to_the_end
        is_unseen = view.is_down(row) if row else may_lie_behind_failure
        return is_unseen and view.scope.admits(url) and not self.eligibility.url_objection(url)

    def _count_dropped(self, url: str, row: Row | None) -> None:
        old = self._old
        if self._filters.objection(url):
            old.filtered += 1
        elif row is None or row.reason is Reason.TOO_DEEP or row.state is State.QUEUED:
            old.unmet += 1
            old.example = old.example or f"{url}: nothing led the crawl to it"
        else:
            old.lost += 1
            objection = self.eligibility.objection(row)
            old.example = f"{url}: {objection.detail if objection else 'it has another spelling'}"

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
            videos=tuple(map(_video_as_written, videos)),
            news=news and replace(news, publication_date=_as_written(news.publication_date)),
        )

    def _refuse_if_broken(self) -> None:
        summary = self.result.basis.summary
        problems = "; ".join(summary.problems[:3])
        if summary.state is RunState.UNFINISHED:
            aside = f" ({problems})" if problems else ""
            cause = f"run {summary.run} is unfinished{aside}: crawl again to resume it"
        elif not summary.ok:
            cause = problems
        elif is_broken(summary) and self._old_file():
            cause = f"the crawl is broken: {summary.failed:,} pages failed and only {summary.ok:,} answered"
        else:
            return
        raise SitecombError(f"{cause}. {self._untouched()}")

    def _refuse_if_empty(self) -> None:
        if self.result.urls:
            return
        reasons = [reason for reason in self.result.left_out if reason is not LeftOut.REDIRECT]
        why = f" ({self._examples[reasons[0]]})" if reasons else ""
        raise SitemapRefusedError(
            f"no page belongs in a sitemap{why}. {self._untouched()} --force writes an empty one."
        )

    def _refuse_if_shrunk(self) -> None:
        """Refuse to drop more than half of the old URLs, unless the user's limits or filters explain that."""
        run = self._view.run
        old = self._old
        max_pages = self._options.max_pages
        if self.result.urls == max_pages:
            return

        hit_page_limit = max_pages and run.state is RunState.LIMITED
        is_limited = self._options.max_depth is not None or hit_page_limit
        # A filter also explains the pages that lay behind those it drops, unless they may have lain behind lost ones.
        is_unmet_explained = is_limited or (old.filtered and not old.lost)
        lost = old.lost if is_unmet_explained else old.lost + old.unmet
        if 2 * lost <= old.total:
            return

        is_part_asked_for = is_limited or self._filters
        if run.limits and not is_part_asked_for:
            raise SitemapRefusedError(
                f"run {run.id} saw only a part of the site ({', '.join(run.limits)}). {self._untouched()}"
            )
        raise SitemapRefusedError(
            f"the new sitemap would lose {lost:,} of the old one's {old.total:,} URLs, such as {old.example}. "
            f"{self._untouched()} {_HOW_TO_FORCE}"
        )

    def _refuse_if_collapsed(self) -> None:
        doubt = self.result.basis.summary.doubt
        if doubt and self._old_file():
            raise SitemapRefusedError(f"{doubt}. {self._untouched()} {_HOW_TO_FORCE}")

    def _old_file(self) -> Path | None:
        return self._files.path if self._files and self._files.path.exists() else None

    def _untouched(self) -> str:
        path = self._old_file()
        return f"{path} was left as it was." if path else "No sitemap was written."


def _video_as_written(video: Video) -> Video:
    return replace(
        video,
        publication_date=_as_written(video.publication_date),
        expiration_date=_as_written(video.expiration_date),
    )


def _as_written(date: datetime | None) -> datetime | None:
    """A day is read as midnight in UTC. Without its zone, it is written as a day again."""
    if date is None:
        return None
    is_day = date.time() == time() and not date.utcoffset()
    return date.replace(tzinfo=None) if is_day else date
