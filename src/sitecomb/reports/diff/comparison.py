"""Comparing two runs, URL by URL. A page is added or removed only if the other run could have found it."""

import heapq
from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from sitecomb.formats.directives import have_same_directives
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports.diff.changes import (
    Change,
    ChangeKind,
    indexability,
    markup_changes,
    moved,
    status_change,
    status_of,
)
from sitecomb.reports.diff.contents import Contents, Versions
from sitecomb.reports.diff.moves import with_moves
from sitecomb.reports.diff.selection import Selection
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView, location_of
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_OLD = 0
_NEW = 1
_DENIED = (401, 403)


class Comparison:
    """The comparison of two runs of one site. `uncompared` counts the pages that one run did not get to."""

    def __init__(self, old: RunView, new: RunView, parser: Parser, contents: Contents, selection: Selection) -> None:
        self._old = old
        self._new = new
        self._parser = parser
        self._contents = contents
        self._selection = selection
        self._sees_as_far = {old: _sees_as_far(old, new), new: _sees_as_far(new, old)}
        # For each run, the other run's rows of the pages that it was kept from.
        self._kept_from: dict[RunView, list[int]] = {old: [], new: []}
        # For each run, its rows of the pages whose content may differ, in the same order.
        self._rewritten = {old: array("q"), new: array("q")}
        self._unlisted: list[str] = []  # new `noindex` pages, which count only if a page has moved there
        self.uncompared = 0

    def changes(self) -> list[Change]:
        """Every change, by kind and then by URL. Call this once."""
        changes = [change for before, after in self._pairs() for change in self._compare(before, after)]
        changes = self._without_hidden(changes, ChangeKind.REMOVED, self._new, self._old)
        changes = self._without_hidden(changes, ChangeKind.ADDED, self._old, self._new)

        changes = with_moves(changes, self._unlisted, self._old, self._new, self._parser)
        for move in [change for change in changes if change.change is ChangeKind.MOVED]:
            changes += self._compare_moved(move)
        changes += self._selection.without_sources(list(self._contents.changes(self._rewritten_pages())))
        changes += self._contents.frame_change(self._selection.filters)

        kinds = list(ChangeKind)
        return sorted(changes, key=lambda change: (kinds.index(change.change), change.url))

    def removed(self) -> set[str]:
        """The identities of the pages that have been removed, with no look at any content. Call this once."""
        changes = (change for before, after in self._pairs() for change in self._compare(before, after))
        removals = [change for change in changes if change.change is ChangeKind.REMOVED]
        removals = self._without_hidden(removals, ChangeKind.REMOVED, self._new, self._old)
        return {identity(change.url) for change in removals}

    def _pairs(self) -> Iterator[tuple[Row | None, Row | None]]:
        """The first row that each run has for each URL."""

        def keyed(side: int, view: RunView) -> Iterator[tuple[str, int, int, Row]]:
            for row in view.store.pages.rows(view.run.id, by_url=True):
                yield identity(row.request.url), side, row.id, row

        merged = heapq.merge(keyed(_OLD, self._old), keyed(_NEW, self._new))
        for _, group in groupby(merged, itemgetter(0)):
            rows: dict[int, Row] = {}
            for _, side, _, row in group:
                rows.setdefault(side, row)
            yield rows.get(_OLD), rows.get(_NEW)

    def _compare(self, before: Row | None, after: Row | None) -> Iterable[Change]:
        """The changes at one URL, but for those of its content. Only a URL that has some is asked whether it counts."""
        if before and after and self._differ_in_where_they_lead(before, after):
            self._note_obstacles(before, after)

        if before and after and status_of(before) and status_of(after):
            changes = list(self._compare_answers(before, after))
            return changes if changes and self._selection.takes(before, after) else []
        if before and status_of(before) == 200 and self._selection.takes(before, None):
            return self._only_in_one(before, self._new, after)
        if after and status_of(after) == 200 and self._selection.takes(None, after):
            return map(_reversed, self._only_in_one(after, self._old, before))
        if after and not before and self._selection.is_noindex(after):
            self._unlisted.append(after.request.url)
        return []

    def _differ_in_where_they_lead(self, before: Row, after: Row) -> bool:
        return status_of(before) != status_of(after) or self._is_random_redirect(after)

    def _is_random_redirect(self, row: Row) -> bool:
        return location_of(row) is not None and self._contents.redirects_at_random(row.request.url)

    def _note_obstacles(self, before: Row, after: Row) -> None:
        if is_obstacle(self._old, before) or self._is_random_redirect(before):
            self._kept_from[self._old].append(after.id)
        if is_obstacle(self._new, after) or self._is_random_redirect(after):
            self._kept_from[self._new].append(before.id)

    def _only_in_one(self, row: Row, lacking: RunView, skipped: Row | None) -> Iterator[Change]:
        """The change from the run that fetched a page to the run that lacks it, if the page can be compared."""
        url = row.request.url
        if skipped and skipped.reason is Reason.ROBOTS:
            yield Change(ChangeKind.INDEXABILITY, url, indexability(url, row.page), f"blocked ({cause(skipped)})")
            return

        is_unsought_file = row.request.source is Source.FILE and not lacking.run.settings.all_files
        is_within_reach = self._sees_as_far[lacking] and lacking.admits(url)
        if skipped or is_unsought_file or not is_within_reach:
            self.uncompared += 1
        else:
            yield Change(ChangeKind.REMOVED, url, 200, None)

    def _compare_answers(self, before: Row, after: Row) -> Iterator[Change]:
        if self._is_random_redirect(before) and self._is_random_redirect(after):
            return
        if change := status_change(self._old, before, self._new, after):
            yield change

        url = after.request.url
        old = self._old.record(before)
        new = self._new.record(after)
        if not (old and new and old.status == new.status == 200):
            return
        if new.refresh and new.refresh != old.refresh:
            yield moved(url, new.refresh)
            return

        may_differ = self._contents.may_differ(old, new)
        if may_differ and (change := self._selection.soft_404_change(before, after)):
            yield change
            return
        if may_differ and self._selection.takes(before, after):
            self._note_rewritten(before, after)
        changes = list(markup_changes(url, old, url, new))
        if changes and not self._says_the_same(old, new):
            yield from changes

    def _says_the_same(self, old: PageRecord, new: PageRecord) -> bool:
        """Whether two records differ only because two releases read one answer differently."""
        if not new.content or new.content != old.content or self._old.store is not self._new.store:
            return False
        return have_same_directives(old, new, self._new.store.pages.body(new.content) or b"")

    def _compare_moved(self, move: Change) -> Iterator[Change]:
        """What else has changed about a page that has moved. If its new URL had a page before, it has only merged."""
        destination = str(move.after)
        before = self._old.look_up(move.url)
        after = self._new.final(destination)
        if not (before and after) or status_of(self._old.look_up(after.request.url)) == 200:
            return

        old = self._old.record(before)
        new = self._new.record(after)
        if old and new and old.status == new.status == 200 and not old.refresh:
            self._note_rewritten(before, after)
            yield from markup_changes(move.url, old, after.request.url, new)

    def _note_rewritten(self, before: Row, after: Row) -> None:
        self._rewritten[self._old].append(before.id)
        self._rewritten[self._new].append(after.id)

    def _rewritten_pages(self) -> Iterator[Versions]:
        for old_id, new_id in zip(self._rewritten[self._old], self._rewritten[self._new], strict=True):
            before = self._old.store.pages.row(old_id)
            after = self._new.store.pages.row(new_id)
            old = self._old.record(before)
            new = self._new.record(after)
            if old and new:
                yield Versions(before.request.url, old, after.request.url, new)

    def _without_hidden(self, changes: list[Change], kind: ChangeKind, view: RunView, other: RunView) -> list[Change]:
        """Leave out the pages that a run lacks only because it was kept from the pages that lead to them."""
        of_kind = (change for change in changes if change.change is kind)
        lacked = {identity(change.url) for change in of_kind if not (change.before and change.after)}
        hidden = lacked & self._behind_obstacles(view, other) if lacked else set()
        self.uncompared += len(hidden)
        return [change for change in changes if change.change is not kind or identity(change.url) not in hidden]

    def _behind_obstacles(self, view: RunView, other: RunView) -> set[str]:
        """The identities of the URLs that the other run reached through pages that this run was kept from."""
        pages = other.store.pages
        seen: set[str] = set()
        level = self._kept_from[view]
        while level:
            linked = {identity(url) for _, links in stored_links(other.store, level) for url in links}
            redirected_to = {identity(url) for _, url in pages.locations(level)}
            new_urls = (linked | redirected_to) - seen
            seen |= new_urls
            level = pages.find(other.run.id, [url for url in new_urls if not view.look_up(url)])
        return seen


def _reversed(change: Change) -> Change:
    kind = ChangeKind.ADDED if change.change is ChangeKind.REMOVED else change.change
    return Change(kind, change.url, before=change.after, after=change.before)


def is_obstacle(view: RunView, row: Row) -> bool:
    """Whether the run could not see this page's links."""
    if status_of(row) in (None, *_DENIED) or view.is_down(row):
        return True
    return row.state is State.FAILED and not row.stale_fallback


def _sees_as_far(view: RunView, other: RunView) -> bool:
    """Whether a run would have come to the other run's pages, if the site had led to them."""
    if not view.went_to_the_end or _missed_a_sitemap(view, other):
        return False

    job = view.run.job
    other_job = other.run.job
    seeks_fewer_sitemaps = other_job.discover_sitemaps and not job.discover_sitemaps
    names_fewer_sitemaps = not set(other_job.sitemaps) <= set(job.sitemaps)
    obeys_more_rules = other_job.ignore_robots and not job.ignore_robots
    filters_more = view.is_cut_short and job.filters != other_job.filters
    sees_less = seeks_fewer_sitemaps or names_fewer_sitemaps or obeys_more_rules or filters_more
    return job.start_urls == other_job.start_urls and not sees_less


def _missed_a_sitemap(view: RunView, other: RunView) -> bool:
    """Whether a sitemap failed in this run that the other run read."""
    pages = view.store.pages
    for failed in pages.rows(view.run.id, [State.FAILED], QueueType.SITEMAP):
        row_ids = pages.find(other.run.id, [failed.request.url], QueueType.SITEMAP)
        if any(pages.row(row_id).state is State.DONE for row_id in row_ids):
            return True
    return False
