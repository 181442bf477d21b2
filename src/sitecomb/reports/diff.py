"""What changed between two runs."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby

from msgspec import Struct
from msgspec.structs import asdict

from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.records import writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Source, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Run
from sitecomb.model.urls import identity, resolve
from sitecomb.reports.view import RunView, is_passing
from sitecomb.spiders.results import Output, check_output
from sitecomb.store.files import replacing
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import fingerprint_of, stored_links
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

_GONE = (404, 410)


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"
    CONTENT = "content"
    STATUS = "status"
    TITLE = "title"
    INDEXABILITY = "indexability"


class Change(Struct):
    """For a move, `before` and `after` are URLs. For a page that came or went they are its status, if it has one."""

    change: ChangeKind
    url: str
    before: str | int | None = None
    after: str | int | None = None


class Diff(Struct):
    project: str
    old: Run
    new: Run
    changes: list[Change] = []
    uncompared: int = 0  # pages that one of the runs did not get to

    @property
    def counts(self) -> dict[ChangeKind, int]:
        return dict(Counter(change.change for change in self.changes))


def diff_runs(project: str, old: int | None = None, new: int | None = None, *, storage: Storage = None) -> Diff:
    """By default `new` is the latest finished run, and `old` the one before it, of the same crawl if there is one."""
    with open_store(storage, project) as store:
        later = choose_run(store, new)
        earlier = choose_run(store, old) if old else _run_before(store, later)
        if earlier.id == later.id:
            raise UsageError(f"run {later.id} cannot be compared with itself")
        return _Comparison(RunView(store, earlier), RunView(store, later)).diff()


def write_diff(diff: Diff, path: Output) -> None:
    check_output(path)
    with replacing(path) as out:
        writer_for(path)(out, map(asdict, diff.changes), lambda: Change.__struct_fields__)


def _run_before(store: Store, later: Run) -> Run:
    runs = [run for run in store.runs.latest() if run.finished_at and run.id < later.id]
    if not runs:
        raise UsageError(f"the project {store.project} has no finished run before run {later.id}: crawl it again")
    site = later.job.start_urls, later.job.handlers
    return max(runs, key=lambda run: ((run.job.start_urls, run.job.handlers) == site, run.id))


class _Comparison:
    def __init__(self, old: RunView, new: RunView) -> None:
        self._old, self._new = old, new
        self._sees_as_far = {old: _sees_as_far(old, new), new: _sees_as_far(new, old)}
        # For each run, the other's rows of the pages that it was kept from.
        self._closed: dict[RunView, list[int]] = {old: [], new: []}
        self._diff = Diff(old.store.project, old.run, new.run)

    def diff(self) -> Diff:
        changes = [change for before, after in self._pairs() for change in self._compare(before, after)]
        changes = self._but_hidden(changes, self._new, self._old, ChangeKind.REMOVED)
        changes = self._but_hidden(changes, self._old, self._new, ChangeKind.ADDED)
        order = list(ChangeKind)
        self._diff.changes = sorted(self._with_moves(changes), key=lambda each: (order.index(each.change), each.url))
        return self._diff

    def _pairs(self) -> Iterator[tuple[Row | None, Row | None]]:
        def keyed(side: int, view: RunView) -> Iterator[tuple[str, int, int, Row]]:
            return (
                (identity(row.request.url), side, row.id, row)
                for row in view.store.pages.rows(view.run.id, by_url=True)
            )

        for _, group in groupby(heapq.merge(keyed(0, self._old), keyed(1, self._new)), lambda each: each[0]):
            rows = {side: row for _, side, _, row in reversed(list(group))}
            yield rows.get(0), rows.get(1)

    def _compare(self, before: Row | None, after: Row | None) -> Iterator[Change]:
        was, now = _status(before), _status(after)
        if before and after and was != now:
            self._closed[self._old] += [after.id] if _is_closed(self._old, before) else []
            self._closed[self._new] += [before.id] if _is_closed(self._new, after) else []
        if before and after and was and now:
            yield from self._compare_answers(before, after)
        elif before and was == 200:
            yield from self._only_in_one(ChangeKind.REMOVED, before, self._new, after)
        elif after and now == 200:
            yield from self._only_in_one(ChangeKind.ADDED, after, self._old, before)

    def _only_in_one(self, kind: ChangeKind, row: Row, lacking: RunView, skipped: Row | None) -> Iterator[Change]:
        url, order = row.request.url, 1 if kind is ChangeKind.REMOVED else -1
        is_unsought = row.request.source is Source.FILE and not lacking.run.settings.all_files
        if skipped and skipped.reason is Reason.ROBOTS:
            states = [_indexability(url, row.page), f"blocked ({cause(skipped)})"]
            yield Change(ChangeKind.INDEXABILITY, url, *states[::order])
        elif not (skipped or is_unsought) and self._sees_as_far[lacking] and lacking.admits(url):
            yield Change(kind, url, *[200, None][::order])
        else:
            self._diff.uncompared += 1

    def _compare_answers(self, before: Row, after: Row) -> Iterator[Change]:
        url, was, now = after.request.url, _status(before), _status(after)
        old, new = self._old.answer(before), self._new.answer(after)
        if was == 200 and new and new.location and not after.reason and not self._new.is_away(after):
            yield Change(ChangeKind.MOVED, url, url, self._new.route(after)[-1].request.url)
        elif was == 200 and now in _GONE:
            yield Change(ChangeKind.REMOVED, url, was, now)
        elif was != now:
            yield Change(ChangeKind.ADDED if was in _GONE and now == 200 else ChangeKind.STATUS, url, was, now)
        elif old and new and old.location != new.location:
            yield Change(ChangeKind.STATUS, url, f"{was} to {old.location}", f"{now} to {new.location}")
        if old and new and old.status == new.status == 200:
            yield from self._compare_pages(url, old, new)

    def _compare_pages(self, url: str, old: PageRecord, new: PageRecord) -> Iterator[Change]:
        if new.refresh and new.refresh != old.refresh:
            yield Change(ChangeKind.MOVED, url, url, new.refresh)
            return
        if not old.content or old.content != new.content:
            prints = [fingerprint_of(self._old.store, url, page) for page in (old, new)]
            if None not in prints and prints[0] != prints[1]:
                yield Change(ChangeKind.CONTENT, url)
        if old.title != new.title:
            yield Change(ChangeKind.TITLE, url, old.title, new.title)
        if (was := _indexability(url, old)) != (now := _indexability(url, new)):
            yield Change(ChangeKind.INDEXABILITY, url, was, now)

    def _but_hidden(self, changes: list[Change], view: RunView, other: RunView, kind: ChangeKind) -> list[Change]:
        """Less the pages that a run lacks only because it was kept from those that lead to them."""
        store, level = view.store, self._closed[view]
        lacked = {identity(each.url) for each in changes if each.change is kind and not (each.before and each.after)}
        seen: set[str] = set()
        while level and lacked:
            urls = {identity(url) for _, links in stored_links(store, level) for url in links} - seen
            urls |= {identity(url) for _, url in store.pages.locations(level)} - seen
            seen |= urls
            level = store.pages.find(other.run.id, [url for url in urls if not view.look_up(url)])
        self._diff.uncompared += len(hidden := lacked & seen)
        return [each for each in changes if each.change is not kind or identity(each.url) not in hidden]

    def _with_moves(self, changes: list[Change]) -> list[Change]:
        """A redirect's target is not new. Nor is a page with the very content of one that went."""
        arrived = {identity(str(each.after)) for each in changes if each.change is ChangeKind.MOVED}
        changes = [each for each in changes if each.change is not ChangeKind.ADDED or identity(each.url) not in arrived]
        sides = {ChangeKind.REMOVED: self._old, ChangeKind.ADDED: self._new}
        if not sides.keys() <= {each.change for each in changes}:
            return changes
        alike: dict[int | None, list[Change]] = defaultdict(list)
        for change in changes:
            row = sides[change.change].look_up(change.url) if change.change in sides else None
            page = row.page if row and row.page and row.page.content else None
            alike[(page and fingerprint_of(self._old.store, change.url, page)) or NO_CONTENT].append(change)
        merged = alike.pop(NO_CONTENT, [])
        for group in alike.values():
            urls = {change.change: change.url for change in group}
            if len(group) == len(urls) == 2:
                group = [
                    Change(ChangeKind.MOVED, urls[ChangeKind.REMOVED], urls[ChangeKind.REMOVED], urls[ChangeKind.ADDED])
                ]
            merged += group
        return merged


def _status(row: Row | None) -> int | str | None:
    """None if it was not asked for."""
    if not row or row.state not in (State.DONE, State.FAILED):
        return None
    return row.page.status if row.page and not (is_passing(row) and row.page.status == 200) else str(row.reason)


def _is_closed(view: RunView, row: Row) -> bool:
    return (
        _status(row) in (None, 401, 403) or view.is_away(row) or (row.state is State.FAILED and not row.stale_fallback)
    )


def _indexability(url: str, page: PageRecord | None) -> str:
    if page and page.noindex:
        return "noindex"
    is_copy = page and page.canonical and resolve(page.canonical) and identity(page.canonical) != identity(url)
    return f"canonical is {page.canonical}" if page and is_copy else "indexable"


def _sees_as_far(view: RunView, other: RunView) -> bool:
    """Whether a run would have come to the other's pages, if the site had led to them."""
    job, its = view.run.job, other.run.job
    if not view.went_to_the_end:
        return False
    for row in view.store.pages.rows(view.run.id, [State.FAILED], QueueType.SITEMAP):
        found = other.store.pages.find(other.run.id, [row.request.url], QueueType.SITEMAP)
        if any(other.store.pages.row(number).state is State.DONE for number in found):
            return False
    reads_less = its.discover_sitemaps > job.discover_sitemaps or not {*its.sitemaps} <= {*job.sitemaps}
    sees_less = (
        reads_less or its.ignore_robots > job.ignore_robots or (view.is_cut_short and job.filters != its.filters)
    )
    return job.start_urls == its.start_urls and not sees_less
