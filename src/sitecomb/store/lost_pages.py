"""Which of an earlier run's pages a later run has lost. A page that was skipped for a stored reason is not lost."""

from collections import defaultdict
from dataclasses import replace

from msgspec import Struct

from sitecomb.formats.sameness import message_key
from sitecomb.model.request import State
from sitecomb.model.run import Run, RunState
from sitecomb.model.urls import identity, public_form
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import fingerprint_of, stored_links, stored_page
from sitecomb.store.values import Row

_BATCH = 1_000
_TWINS_COMPARED = 20
_SAMPLE_OF_NOTICES = 3


class Collapse(Struct):
    """A run has `lost` over half of the `total` pages of the `earlier` run, such as the `example`."""

    earlier: int
    lost: int
    total: int
    example: str


def find_collapse(store: Store, earlier: Run, run: Run) -> Collapse | None:
    """What a run has lost, if that is over half of the earlier run's pages."""
    total = store.compare.count_answered(earlier.id)
    missing = store.compare.unanswered_since(earlier.id, run.id)
    missing += _replaced_by_a_notice(store, earlier, run, least=total // 2 + 1 - len(missing))
    if 2 * len(missing) <= total:  # nearly every run ends here
        return None

    losses = _Losses(store, earlier, run, missing)
    lost = losses.lost()
    count = len(lost) - losses.replacements()
    total -= len(losses.copies)
    if 2 * count <= total:
        return None
    return Collapse(earlier.id, count, total, store.pages.row(lost[0]).request.url)


def _replaced_by_a_notice(store: Store, earlier: Run, run: Run, least: int) -> list[int]:
    """The earlier run's pages that now all say the same, such as "back soon". Fewer than `least` are not looked for."""
    title, count = store.compare.commonest_title(run.id)
    retitled = store.compare.retitled(earlier.id, run.id, title) if count >= least else []
    if len(retitled) < _SAMPLE_OF_NOTICES:
        return []

    # A faulty template may also give every page one title, and their content is then still their own.
    keys = set()
    for row_id in retitled[:: len(retitled) // _SAMPLE_OF_NOTICES]:
        later = store.pages.row(store.compare.same_request(row_id, run.id) or row_id)
        page = stored_page(store, later.request.url, later.page)
        keys.add(message_key(page) if page else None)
    return retitled if len(keys) == 1 else []


class _Losses:
    """Sorts the earlier run's pages that the run has not got, by what became of each. It holds them as ids."""

    def __init__(self, store: Store, earlier: Run, run: Run, missing: list[int]) -> None:
        self._store = store
        self._pages = store.pages
        self._earlier = earlier
        self._run = run
        self._dead: list[int] = []  # requested, with no success or with only a notice
        self._skipped: list[int] = []  # skipped, or still queued
        self._unmet: set[int] = set()  # nothing led the run to them
        self._has_redirects = False
        for row in map(store.pages.row, missing):
            self._sort(row)

        self._unmet -= self._explained()
        self.copies = self._copies() if self._unmet and not run.job.is_program else set()

    def lost(self) -> list[int]:
        """The pages whose absence nothing explains."""
        return self._dead + sorted(self._unmet - self.copies)

    def replacements(self) -> int:
        """How many new pages take the place of lost ones. A program's pages come and go, and a site's may move."""
        if not (self._run.job.is_program or self._has_redirects):
            return 0
        new = self._store.compare.unanswered_since(self._run.id, self._earlier.id)
        if self._run.job.is_program:
            return len(new)
        return len({_path_and_title(row) for row in map(self._pages.row, new)})  # `/wall?from=…` is one page

    def _sort(self, row: Row) -> None:
        later_id = self._store.compare.same_request(row.id, self._run.id)
        later = self._pages.row(later_id) if later_id else None
        if later is None:
            self._unmet.add(row.id)
        elif later.state in (State.DONE, State.FAILED):
            self._dead.append(row.id)
            self._has_redirects |= bool(later.page and later.page.location)
        else:
            self._skipped.append(row.id)

    def _explained(self) -> set[int]:
        """The unmet pages that a limit or an option kept the run from, or that lie behind skipped pages."""
        job = self._run.job
        looks_elsewhere = replace(self._earlier.job, filters=job.filters, handlers=job.handlers) != job
        may_be_behind_any = job.is_program and self._skipped  # what a handler would have dispatched is not stored
        is_cut_short = self._run.state is RunState.LIMITED or self._store.runs.finish_reason(self._run.id)
        if is_cut_short or looks_elsewhere or may_be_behind_any:
            return set(self._unmet)

        behind: set[int] = set()
        waiting = list(self._skipped)
        while waiting and self._unmet:
            batch = waiting[-_BATCH:]
            del waiting[-_BATCH:]
            found = (self._linked_from(batch) & self._unmet) - behind
            behind |= found
            waiting += found
        return behind

    def _linked_from(self, row_ids: list[int]) -> set[int]:
        """The earlier run's rows that these link to, and where those redirect."""
        urls = {identity(url) for _, links in stored_links(self._store, row_ids) for url in links}
        reached: set[int] = set()
        while new := set(self._pages.find(self._earlier.id, urls)) - reached:
            reached |= new
            urls = {url for _, url in self._pages.locations(new)}
        return reached

    def _copies(self) -> set[int]:
        """The unmet pages that the run has under another query, such as another session's id."""
        twins: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for row in self._pages.rows(self._run.id, [State.DONE]):
            alike = twins[_path_and_title(row)]
            if len(alike) < _TWINS_COMPARED:
                alike.append(row.id)

        fingerprints: dict[tuple[str, str | None], set[int | None]] = {}
        copies = set()
        for row in map(self._pages.row, self._unmet):
            key = _path_and_title(row)
            if key not in twins:
                continue
            if key not in fingerprints:
                fingerprints[key] = {self._fingerprint(twin) for twin in map(self._pages.row, twins[key])}
            if self._fingerprint(row) in fingerprints[key]:
                copies.add(row.id)
        return copies

    def _fingerprint(self, row: Row) -> int | None:
        return fingerprint_of(self._store, row.request.url, row.page) if row.page else None


def _path_and_title(row: Row) -> tuple[str, str | None]:
    return public_form(row.request.url).partition("?")[0], row.page.title if row.page else None
