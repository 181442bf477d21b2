"""A diff from start to end: the choice of runs, the result, and its file."""

from collections import Counter
from contextlib import ExitStack

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.records.writing import writer_for
from sitecomb.model.css import Selectors
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.run import Run
from sitecomb.model.scope import Patterns, UrlFilter
from sitecomb.reports.diff.across_sites import TwinComparison, TwinContents
from sitecomb.reports.diff.changes import Change, ChangeKind
from sitecomb.reports.diff.comparison import Comparison
from sitecomb.reports.diff.contents import Contents
from sitecomb.reports.diff.selection import Selection
from sitecomb.reports.diff.twins import are_two_sites, as_twins
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView
from sitecomb.spiders.results import Output, check_output
from sitecomb.store.files import replacing
from sitecomb.store.outputs import check_replaceable
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary, summarise


class Diff(Struct):
    """What changed between two runs of a project, as `diff_runs` found it."""

    project: str
    old: Run
    new: Run
    changes: list[Change] = []
    uncompared: int = 0  # pages that one of the runs did not get to
    summaries: list[Summary] = []  # of the old run and the new one. The `doubt` of each says if it is not sound
    held_up: str | None = None  # why a later run was not compared, if its host is down or blocks it
    sites: tuple[str, str] | None = None  # the old and the new site's URL, if two sites were compared by path
    notes: list[str] = []  # what could not be compared between two sites
    is_inconclusive: bool = False  # most pages of two sites could not be compared

    @property
    def counts(self) -> dict[ChangeKind, int]:
        """How many changes there are of each kind."""
        return dict(Counter(change.change for change in self.changes))


def diff_runs(
    project: str,
    old: int | None = None,
    new: int | None = None,
    *,
    against: str | None = None,
    storage: Storage = None,
    include: Patterns = None,
    exclude: Patterns = None,
    all_pages: bool = False,
    content: Selectors = None,
    drop: Selectors = None,
    text: bool = False,
) -> Diff:
    """Compare two stored runs, as `sitecomb diff` does.

    By default `new` is the latest finished run, and `old` the one before it, of the same crawl if there is one.
    A run that has collapsed is passed over for the last good one. `include` and `exclude` choose URLs, and `all_pages`
    takes in those that are no real pages. `content` and `drop` replace the new run's selectors. With `text`, each
    change of content has its whole difference.

    `against` names another project, such as production, whose latest run or whose run `old` is then the old one.
    The runs of two sites are compared by path, also within one project.
    """
    filters = UrlFilter.of(include, exclude)
    with ExitStack() as stack:
        store = stack.enter_context(open_store(storage, project))
        old_store = stack.enter_context(open_store(storage, against)) if against else store
        later = choose_run(store, new)
        held_up = None if new else _held_up_after(store, later)
        earlier = choose_run(old_store, old) if old or against else _run_before(store, later, held_up)
        if (old_store.project, earlier.id) == (store.project, later.id):
            raise UsageError(f"run {later.id} cannot be compared with itself")

        old_view = RunView(old_store, earlier)
        new_view = RunView(store, later)
        selectors = ContentSelectors.of(later.with_selectors(content, drop).settings)
        parser = stack.enter_context(Parser(store))
        diff = Diff(store.project, earlier, later, summaries=[summarise(old_store, earlier), summarise(store, later)])
        diff.held_up = held_up
        if against or are_two_sites(old_view, new_view):
            twins = as_twins(old_view, new_view)
            contents: Contents = TwinContents(*twins, parser, selectors, with_text=text)
            _compare_sites(diff, TwinComparison(*twins, parser, contents, Selection(*twins, filters, all_pages)))
            return diff

        contents = Contents(old_view, new_view, parser, selectors, with_text=text)
        comparison = Comparison(old_view, new_view, parser, contents, Selection(old_view, new_view, filters, all_pages))
        diff.changes = comparison.changes()
        diff.uncompared = comparison.uncompared
        return diff


def _compare_sites(diff: Diff, comparison: TwinComparison) -> None:
    diff.changes = comparison.changes()
    diff.uncompared = comparison.uncompared
    diff.sites = comparison.sites
    diff.notes = comparison.notes
    diff.is_inconclusive = comparison.is_inconclusive


def write_diff(diff: Diff, path: Output, *, force: bool = False) -> None:
    """Write a record for each change. The extension of `path` chooses the format.

    Raises ReplaceRefusedError if `path` exists and the new run is not sound. `force` is as in `export_pages`.
    """
    check_output(path)
    for summary in diff.summaries[-1:]:
        check_replaceable(summary, path, force)

    has_text = any(change.text for change in diff.changes)
    names = [name for name in Change.__struct_fields__ if has_text or name != "text"]
    records = ({name: getattr(change, name) for name in names} for change in diff.changes)
    with replacing(path) as out:
        writer_for(path)(out, records, lambda: names)


def _held_up_after(store: Store, compared: Run) -> str | None:
    """What holds up the latest run, if that is unfinished because a host is down or blocks it."""
    latest = choose_run(store, None, finished=False)
    if latest.finished_at or latest.id < compared.id:
        return None
    summary = summarise(store, latest)
    return summary.doubt if summary.troubles else None


def _run_before(store: Store, later: Run, held_up: str | None) -> Run:
    runs = [run for run in store.runs.latest() if run.finished_at and run.id < later.id]
    if not runs and held_up:
        raise SitecombError(f"there is nothing to compare run {later.id} with, since {held_up}")
    if not runs:
        raise UsageError(f"the project {store.project} has no finished run before run {later.id}: crawl it again")

    crawl = (later.job.start_urls, later.job.handlers)
    same_crawl = [run for run in runs if (run.job.start_urls, run.job.handlers) == crawl]
    before = max(same_crawl or runs, key=lambda run: run.id)

    soundness = Soundness(store)
    if soundness.collapse(before) and not soundness.is_good(before):
        return soundness.last_good_run(before) or before
    return before
