"""Comparing two sites by path. What only follows from their being two sites is no change."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sitecomb.formats.changes.differences import Snapshot
from sitecomb.formats.changes.learning import learn_from_runs
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, State
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.diff.changes import Change, ChangeKind
from sitecomb.reports.diff.comparison import Comparison
from sitecomb.reports.diff.contents import Contents, Versions
from sitecomb.reports.diff.selection import Selection
from sitecomb.reports.diff.twins import TwinView
from sitecomb.reports.parsing import Parser
from sitecomb.reports.real_pages import RealPages
from sitecomb.reports.view import RunView
from sitecomb.store.profiles import StoredSite
from sitecomb.store.stored_pages import stored_body
from sitecomb.store.values import Row


class TwinContents(Contents):
    """Compares what the pages of two sites say, once both name the new site's host."""

    _old: TwinView
    _new: TwinView

    def __init__(
        self, old: TwinView, new: TwinView, parser: Parser, selectors: ContentSelectors, with_text: bool
    ) -> None:
        super().__init__(old, new, parser, selectors, with_text)
        self._old_site = StoredSite(old.store, selectors)
        self._trusts_dates = False

    def may_differ(self, old: PageRecord, new: PageRecord) -> bool:
        """Always, since what the crawls of one site have seen says nothing of the other."""
        return True

    def _has_same_body(self, page: Versions) -> bool:
        old_text = self._body_as_text(self._old, page.old_url, page.old)
        return old_text == self._body_as_text(self._new, page.url, page.new)

    def _body_as_text(self, view: RunView, url: str, record: PageRecord) -> str:
        body = stored_body(view.store, url, record.content) if record.content else None
        return self._new.own_text((body or b"").decode("latin-1"))  # a URL is ASCII

    def _with_other_digests(self, pages: Iterable[Versions]) -> Iterator[Versions]:
        unequal = (page for page in pages if not (page.old.content and self._has_same_body(page)))
        return super()._with_other_digests(unequal)

    def _learn(self) -> None:
        """Join what each site repeats. The keys differ where a block holds a link, since those have the host."""
        if self._has_learnt:
            return
        self._has_learnt = True
        self._old_site.learn(self._old.run.id)
        self._site.learn(self._new.run.id)

        profile = self._site.profile
        profile.repeated |= self._old_site.profile.repeated
        profile.particular |= self._old_site.profile.particular
        profile.variations.add(self._old_site.profile.variations)
        learn_from_runs(map(self._snapshots, self._sample()), profile)

    def _snapshots(self, page: Versions) -> tuple[Snapshot, Snapshot]:
        old = self._old_site.snapshot(self._old.own_url(page.old_url), page.old)
        new = self._site.snapshot(page.url, page.new)
        return self._on_new_site(old), self._on_new_site(new)

    def _on_new_site(self, snapshot: Snapshot) -> Snapshot:
        rename = self._new.own_text
        passages = [
            replace(each, text=rename(each.text), targets=tuple(map(rename, each.targets)))
            for each in snapshot.version.passages
        ]
        return Snapshot(replace(snapshot.version, passages=passages), snapshot.time)


class TwinComparison(Comparison):
    """The comparison of two sites. `notes` say what could not be compared."""

    _old: TwinView
    _new: TwinView

    def __init__(self, old: TwinView, new: TwinView, parser: Parser, contents: Contents, selection: Selection) -> None:
        super().__init__(old, new, parser, contents, selection)
        self._sees_as_far = {old: _sees_as_far(old, new), new: _sees_as_far(new, old)}
        self._depths = {view: Depths(view.store, view.run) for view in (old, new)}
        self._has_sitemap: dict[RunView, bool] = {view: _has_sitemap(view) for view in (old, new)}
        self._hidden = [view.base for view in (old, new) if RealPages(view).shares_noindex(view.base)]
        self._compared = 0
        self.sites = (old.base, new.base)
        self.notes = [f"{base} is all noindex, so noindex was not compared" for base in self._hidden]
        for view in (old, new):
            if any(tally.reason is Reason.NOFOLLOW for tally in view.store.pages.tallies(view.run.id)):
                self.notes.append(f"{view.base} has nofollow pages: to see past them, crawl with --ignore-nofollow")

    @property
    def is_inconclusive(self) -> bool:
        """Whether most pages could not be compared. Ask after `changes`."""
        return self.uncompared > self._compared

    def changes(self) -> list[Change]:
        """Every change, by kind and then by URL. Call this once."""
        return [change for change in super().changes() if not self._is_only_another_site(change)]

    def _pairs(self) -> Iterator[tuple[Row | None, Row | None]]:
        for before in _own_rows(self._old):
            yield before, self._new.page_row(before.request.url)
        for after in _own_rows(self._new):
            linked = self._old.page_row(after.request.url)
            if linked is None or not self._old.is_own(linked.request.url):
                yield linked, after

    def _compare_answers(self, before: Row, after: Row) -> Iterator[Change]:
        self._compared += 1
        return super()._compare_answers(before, after)

    def _only_in_one(self, row: Row, lacking: RunView, skipped: Row | None) -> Iterator[Change]:
        """A staging site often has no sitemap, and is often crawled with `--ignore-robots`."""
        having = self._new if lacking is self._old else self._old
        is_only_listed = not self._has_sitemap[lacking] and self._depths[having].of(row.id) is None
        is_unasked = skipped and skipped.reason is Reason.ROBOTS and having.run.job.ignore_robots
        if is_only_listed or is_unasked:
            self.uncompared += 1
        else:
            yield from super()._only_in_one(row, lacking, skipped)

    def _is_only_another_site(self, change: Change) -> bool:
        if not (isinstance(change.before, str) and isinstance(change.after, str)):
            return False
        if change.change is ChangeKind.INDEXABILITY and self._hidden and "noindex" in (change.before, change.after):
            return True
        may_name_a_host = change.change in (ChangeKind.STATUS, ChangeKind.TITLE, ChangeKind.INDEXABILITY)
        return may_name_a_host and self._new.own_text(change.before) == self._new.own_text(change.after)


def _own_rows(view: TwinView) -> Iterator[Row]:
    """The first row of each URL of the site."""
    last_key = None
    for row in view.store.pages.rows(view.run.id, by_url=True):
        key = identity(row.request.url)
        if key != last_key and view.is_own(key):
            yield row
        last_key = key


def _sees_as_far(view: RunView, other: RunView) -> bool:
    """Whether a run would have come to the other's pages, if its site had led to them."""
    filters_more = view.is_cut_short and view.run.job.filters != other.run.job.filters
    return view.went_to_the_end and not filters_more


def _has_sitemap(view: RunView) -> bool:
    rows = view.store.pages.rows(view.run.id, [State.DONE], QueueType.SITEMAP)
    return any(row.page and row.page.status == 200 for row in rows)
