"""A project's profile: what its runs have shown of the site's frame. It is learnt when it is first needed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from sitecomb.formats.changes.differences import Snapshot, own_differences
from sitecomb.formats.changes.profile import FEWEST_PAGES, Profile
from sitecomb.formats.changes.versions import Version, read_version
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.page import Page
from sitecomb.model.errors import StoreError
from sitecomb.model.limits import KIB
from sitecomb.model.response import PageRecord
from sitecomb.store.sql.history import Sample
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_body, stored_page

_MEMO = "site profile"
_SAMPLE = 100  # pages of a run
_LARGEST_SAMPLED = 512 * KIB
_RUNS_REMEMBERED = 50


def site_frame(store: Store, run: int) -> Frame:
    """The frame that the Markdown of a run's pages leaves out."""
    site = StoredSite(store)
    site.learn(run)
    return Frame(frozenset(site.profile.frame), frozenset(site.profile.variations.places))


class StoredSite:
    """Reads stored pages as versions, and keeps the project's profile. `on_read` is called for each page read."""

    def __init__(
        self, store: Store, selectors: ContentSelectors = NO_SELECTORS, on_read: Callable[[], None] = lambda: None
    ) -> None:
        self.profile = store.state.recall(_MEMO, Profile) or Profile()
        self._store = store
        self._selectors = selectors
        self._on_read = on_read
        self._read_sampled = lru_cache(2 * _SAMPLE)(self._read)  # a sample is learnt from, and then compared
        self._sample = lru_cache(4)(self._draw_sample)

    def snapshot(self, url: str, record: PageRecord) -> Snapshot:
        """A stored HTML page, as the selectors choose it."""
        return Snapshot(self._version(url, record, self._selectors), record.fetched_at)

    def has_changed(self, url: str, old: PageRecord, new: PageRecord) -> bool:
        """Whether two stored answers of a page differ in its own content."""
        snapshots = []
        for record in (old, new):
            page = stored_page(self._store, url, record)
            if page is None:
                return False
            snapshots.append(Snapshot(read_version(page, self._selectors, with_frame=False), record.fetched_at))

        self._on_read()
        if not own_differences(snapshots[0], snapshots[1], self.profile):
            return False
        # Only the frame can show that a new template has moved text into it, or out of it.
        return bool(own_differences(self.snapshot(url, old), self.snapshot(url, new), self.profile))

    def sample(self, run: int) -> list[int]:
        """The ids of the pages that stand for a run."""
        return self._sample(run).ids

    def learn(self, run: int) -> None:
        """Add what a run shows to the profile, unless that has been done."""
        profile = self.profile
        done = self._store.runs.progress(run).done
        if profile.runs.get(run) == done:
            return

        profile.learn(self._sampled_versions(run), self._sample(run).total)
        profile.runs = dict(sorted((profile.runs | {run: done}).items())[-_RUNS_REMEMBERED:])
        stored = self._store.runs.get(run)
        if stored and stored.finished_at:  # a part of a run must not bind the whole
            with suppress(StoreError):  # a report works on a store that it may only read
                self.keep()

    def keep(self) -> None:
        """Store the profile, with the variations that another process has stored meanwhile."""
        if stored := self._store.state.recall(_MEMO, Profile):
            self.profile.variations.add(stored.variations)
        self._store.state.remember(_MEMO, self.profile)

    def _draw_sample(self, run: int) -> Sample:
        """Edit forms and copies would outvote the real pages, so they count only where there is little else."""
        history = self._store.history
        sample = history.sample(run, _SAMPLE, _LARGEST_SAMPLED, only_indexable=True)
        if sample.total >= FEWEST_PAGES:
            return sample
        return history.sample(run, _SAMPLE, _LARGEST_SAMPLED, only_indexable=False)

    def _sampled_versions(self, run: int) -> Iterator[Version]:
        for row in map(self._store.pages.row, self.sample(run)):
            assert row.page
            yield self._version(row.request.url, row.page, NO_SELECTORS)

    def _version(self, url: str, record: PageRecord, selectors: ContentSelectors) -> Version:
        assert record.content
        read = self._read_sampled if (record.size or 0) <= _LARGEST_SAMPLED else self._read
        return read(url, record.content, record.charset, record.content_type, selectors)

    def _read(
        self, url: str, content: int, charset: str | None, media_type: str | None, selectors: ContentSelectors
    ) -> Version:
        self._on_read()
        body = stored_body(self._store, url, content)
        if body is None:
            return Version([], [], is_lost=True)
        return read_version(Page(body, url, charset, media_type, _is_normal=True), selectors)
