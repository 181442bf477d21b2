"""The changes in what pages say, and in the site's frame."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from msgspec import Struct

from sitecomb.formats.changes.differences import Difference, Snapshot, own_differences
from sitecomb.formats.changes.files import etag_of, is_feed, is_resized, is_retagged
from sitecomb.formats.changes.learning import learn_from_runs
from sitecomb.formats.changes.site_wide import frame_differences
from sitecomb.formats.changes.versions import digest
from sitecomb.formats.changes.wording import excerpts, whole_text
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.frame.passages import Role
from sitecomb.model.response import PageRecord
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import identity
from sitecomb.reports.diff.changes import Change, ChangeKind
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.view import RunView
from sitecomb.store.profiles import StoredSite
from sitecomb.store.stored_pages import stored_body

_PAGES_FOR_THE_FRAME = 40


class Versions(Struct, gc=False):
    """The two answers of one page. Its URLs differ if it has moved."""

    old_url: str
    old: PageRecord
    url: str
    new: PageRecord

    @property
    def are_html(self) -> bool:
        """Whether both are stored HTML."""
        return all(record.is_html and record.content for record in (self.old, self.new))


class Contents:
    """Compares what the pages of two runs say. With `with_text`, each change gets its whole difference."""

    def __init__(
        self, old: RunView, new: RunView, parser: Parser, selectors: ContentSelectors, with_text: bool
    ) -> None:
        self._old = old
        self._new = new
        self._store = new.store
        self._parser = parser
        self._selectors = selectors
        self._with_text = with_text
        self._site = StoredSite(new.store, selectors)
        self._has_learnt = False
        self._trusts_dates = all(ContentSelectors.of(view.run.settings) == selectors for view in (old, new))

    def may_differ(self, old: PageRecord, new: PageRecord) -> bool:
        """Whether two answers for one URL need comparing. They do not if the crawls have found no change between."""
        if old.content and old.content == new.content:
            return False
        first, second = sorted((old, new), key=lambda record: record.fetched_at)
        has_stayed = second.since is not None and second.since <= first.fetched_at
        return not (has_stayed and (self._trusts_dates or not new.is_html))

    def redirects_at_random(self, url: str) -> bool:
        """Whether a crawl has seen the URL lead to another page each time."""
        return identity(url) in self._site.profile.variations.redirects

    def changes(self, pages: Iterable[Versions]) -> Iterator[Change]:
        """A change for each of these pages whose own content differs."""
        for page in self._with_other_digests(pages):
            if not page.are_html:
                yield from self._file_change(page)
            elif page.new.size:  # an empty answer is a hiccup
                self._learn()
                found = own_differences(*self._snapshots(page), self._site.profile)
                yield from self._described(ChangeKind.CONTENT, page.url, found)

    def frame_change(self, filters: UrlFilter) -> Iterator[Change]:
        """One change, at the start URL, for all that has been edited in the frame of the pages that pass the filter."""
        wanted = (page for page in self._sample() if not filters.objection(page.url))
        pages = list(islice(wanted, _PAGES_FOR_THE_FRAME))
        if all(map(self._has_same_body, pages)):
            return

        self._learn()
        found = frame_differences([self._snapshots(page) for page in pages], self._site.profile)
        starts = self._new.starts
        url = self._new.route(starts[0])[-1].request.url if starts else pages[0].url
        yield from self._described(ChangeKind.FRAME, url, found)

    def _has_same_body(self, page: Versions) -> bool:
        return page.old.content == page.new.content

    def _with_other_digests(self, pages: Iterable[Versions]) -> Iterator[Versions]:
        """Leave out the HTML pages whose digests are equal. The pool works those out, far quicker than a comparison."""
        readers = {"digest": partial(digest, selectors=self._selectors)}

        def readings() -> Iterator[tuple[Versions, Reading]]:
            for page in pages:
                is_judged = self._trusts_dates and page.new.since is not None  # so they are known to differ
                yield page, Reading(page.old_url, page.old, {} if is_judged else readers, self._old.store)
                yield page, Reading(page.url, page.new, {} if is_judged else readers)

        results = self._parser.read(readings())
        for page, old in results:
            _, new = next(results)
            if not old or old != new:
                yield page

    def _learn(self) -> None:
        if self._has_learnt:
            return
        self._has_learnt = True
        for run in sorted((self._old.run.id, self._new.run.id)):
            self._site.learn(run)

        sample = list(self._sample())
        if any(page.new.since is None and page.old.content != page.new.content for page in sample):
            learn_from_runs(map(self._snapshots, sample), self._site.profile)  # a program's crawl has not done so

    def _sample(self) -> Iterator[Versions]:
        """Those of the pages that stand for the new run which the old run has too."""
        for row in map(self._store.pages.row, self._site.sample(self._new.run.id)):
            url = row.request.url
            before = self._old.look_up(url)
            old = self._old.record(before) if before else None
            if old and old.status == 200 and old.size and row.page:
                page = Versions(url, old, url, row.page)
                if page.are_html:
                    yield page

    def _snapshots(self, page: Versions) -> tuple[Snapshot, Snapshot]:
        return self._site.snapshot(page.old_url, page.old), self._site.snapshot(page.url, page.new)

    def _described(self, kind: ChangeKind, url: str, found: list[Difference]) -> Iterator[Change]:
        """The change that these differences make, if any. A title has a kind of change of its own."""
        found = [each for each in map(_without_title, found) if each.lines]
        if found:
            before, after = excerpts(found)
            yield Change(kind, url, before, after, whole_text(found) if self._with_text else None)

    def _file_change(self, page: Versions) -> Iterator[Change]:
        old = page.old
        new = page.new
        if old.content and new.content:
            was = stored_body(self._old.store, page.old_url, old.content)
            now = stored_body(self._store, page.url, new.content)
            has_changed = None not in (was, now) and was != now
        elif is_feed(new):
            has_changed = False
        else:
            has_changed = is_resized(old, new) or (page.old_url == page.url and is_retagged(old, new))

        if has_changed:
            before = _describe_file(old, new)
            after = _describe_file(new, old)
            text = f"- {before}\n+ {after}" if self._with_text else None
            yield Change(ChangeKind.CONTENT, page.url, before, after, text)


def _without_title(difference: Difference) -> Difference:
    old = [line for line in difference.old if line.passage.role is not Role.TITLE]
    new = [line for line in difference.new if line.passage.role is not Role.TITLE]
    return Difference(old, new, difference.is_own)


def _describe_file(record: PageRecord, other: PageRecord) -> str:
    facts = []
    if record.content_type != other.content_type:
        facts.append(record.content_type or "no type")
    if record.size is not None:
        facts.append(f"{record.size:,} bytes")
    if is_retagged(record, other):
        facts.append(f"ETag {etag_of(record)}")
    return ", ".join(facts)
