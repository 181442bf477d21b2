"""How a run stands: its counts, and what keeps it from being complete."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from sitecomb.model.outcome import NoteKind
from sitecomb.model.phases import Diagnosis, Phase
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, QueueType, Source, State
from sitecomb.model.response import Reuse
from sitecomb.model.run import Run, RunState
from sitecomb.model.shapes import SkippedShape
from sitecomb.model.stats import Condition, HostTrouble
from sitecomb.store.dataset_checks import DatasetChecks
from sitecomb.store.diagnosis import cause as cause
from sitecomb.store.diagnosis import failure_of, missing_pages, obstacles_of
from sitecomb.store.lost_pages import Collapse
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.values import Tally


class Summary(Struct):
    """What a run has done, and the `problems` that keep it from being `complete`.

    `done` counts the pages that got a final answer: `ok` ones, `redirects`, and others such as a 404.
    """

    project: str
    run: int
    state: RunState
    done: int = 0
    ok: int = 0
    redirects: int = 0
    unchanged: int = 0  # of the ok ones, those that were not downloaded again
    unasked: int = 0  # of the unchanged ones, those not requested at all because their sitemap date was the same
    rendered: int = 0
    downloaded: int = 0
    folder: str | None = None  # the folder that holds the downloads
    failed: int = 0
    queued: int = 0
    skipped: dict[Reason, int] = {}
    skipped_shapes: list[SkippedShape] = []  # the shapes of URL that were left because they brought no new pages
    sitemaps_read: int = 0
    sitemaps_unread: int = 0  # failed, or still queued
    sitemap_errors: list[str] = []
    datasets: dict[str, int] = {}  # how many items each has from this run
    problems: list[str] = []
    repeats: int = 0  # dispatches that were dropped, because the run had the same request already
    lost_logins: list[str] = []  # the hosts that no longer take the cookies or headers that were given
    collapse: Collapse | None = None  # set if the run has lost over half of the last good run's pages
    was_abandoned: bool = False  # it was unfinished when the spider's next run took over its requests
    shortfalls: list[str] = []  # of the problems, those with `expect`
    warnings: list[str] = []  # what looks wrong with the results, though everything could be read
    counts: dict[str, int] = {}  # the program's own figures, from `ctx.count`
    dropped: dict[str, int] = {}  # how many items `on_item` has dropped for each reason
    finish_reason: str | None = None  # what a handler gave to `ctx.finish`
    troubles: list[HostTrouble] = []  # the hosts that an unfinished run has found blocked or down
    failure: Diagnosis | None = None  # set if the run has failed as a whole
    waiting: int = 0  # the requests that a spider's finished run has left for its next run
    needs_scripts: bool = False  # whether a page was found that is empty until its scripts have run

    @property
    def phase(self) -> Phase:
        """How the run has ended: `finished`, `limited`, `failed`, `waiting` or `stopped`."""
        return Phase.at_rest(self.state, has_failed=bool(self.failure), is_waiting=bool(self.waiting))

    @property
    def items(self) -> int:
        """How many items the run saved, in all datasets."""
        return sum(self.datasets.values())

    @property
    def is_stopped_by_nofollow(self) -> bool:
        """Whether the run got only one page, because that page asks not to have its links followed."""
        return self.ok == 1 and Reason.NOFOLLOW in self.skipped

    @property
    def complete(self) -> bool:
        """Whether everything that was asked for could be read."""
        return self.state is not RunState.UNFINISHED and not self.problems

    @property
    def doubt(self) -> str | None:
        """Why the run is not sound, and so must not replace the output of a good one. None if it is sound."""
        if self.state is RunState.UNFINISHED:
            return f"run {self.run} is unfinished" + "".join(f" ({problem})" for problem in self.problems[:1])
        if self.was_abandoned:
            return f"run {self.run} was unfinished when the next run took over"
        if self.problems and not self.ok:
            return f"run {self.run} got no page ({self.problems[0]})"
        if self.shortfalls:
            return f"run {self.run} has failed ({self.shortfalls[0]})"
        return _describe_collapse(self.run, self.collapse) if self.collapse else None


class Basis(Struct):
    """The run that a report comes from."""

    summary: Summary
    start: str
    began: float
    limits: list[str]


def summarise(store: Store, run: Run, pages_expected: bool = True) -> Summary:
    """Count what a run has done, and list its problems. Without `pages_expected`, only its sitemaps matter."""
    summary = Summary(store.project, run.id, run.state)
    tallies = store.pages.tallies(run.id)
    _count_pages(summary, tallies)
    summary.skipped_shapes = store.shapes.skipped(run)
    _count_sitemaps(store, run, summary, pages_expected)
    if store.folder and summary.downloaded:
        summary.folder = str(store.folder / "files")
    summary.datasets = _count_items(store, run)
    summary.repeats = store.runs.repeats(run.id)
    summary.counts = store.runs.counts(run.id)
    summary.dropped = store.runs.counts(run.id, of_drops=True)
    summary.finish_reason = store.runs.finish_reason(run.id)
    summary.needs_scripts = bool(store.runs.last_note(run.id, NoteKind.SHELL))
    summary.failure = failure_of(store, run) if pages_expected else None

    summary.problems += summary.sitemap_errors
    if run.state is RunState.UNFINISHED:
        summary.lost_logins = store.runs.lost_logins(run.id)
        summary.troubles = [each for each in store.health.troubles(run.id) if each.condition is not Condition.SLOWED]
        summary.problems += [f"{each.cause}. {each.remedy}" for each in obstacles_of(store, run)]
    elif run.job.is_spider:
        summary.waiting = sum(each.count for each in tallies if each.state is State.DELAYED)
        summary.problems += _problems_of_spider(store, run, summary, tallies)
    else:
        summary.problems += _problems_of_crawl(store, run, summary, pages_expected)

    summary.was_abandoned = Reason.HANDED_ON in summary.skipped and Soundness(store).was_abandoned(run)
    if run.finished_at and (collapse := Soundness(store).collapse(run)):
        summary.collapse = collapse
        summary.warnings.append(_describe_collapse(run.id, collapse))
    if run.finished_at and run.job.is_program and not run.is_only_for_messages:
        checks = DatasetChecks(store, run, summary.datasets)
        summary.shortfalls = list(checks.shortfalls())
        summary.problems += summary.shortfalls
        summary.warnings += checks.warnings()
    return summary


def _describe_collapse(run: int, collapse: Collapse) -> str:
    return (
        f"run {run} has collapsed: it lost {collapse.lost:,} of the {collapse.total:,} pages "
        f"of run {collapse.earlier}, such as {collapse.example}"
    )


def _count_pages(summary: Summary, tallies: list[Tally]) -> None:
    skipped = Counter[Reason]()
    for tally in tallies:
        if tally.queue_type not in PAGE_QUEUES:
            continue
        if tally.state is State.DONE:
            _count_done(summary, tally)
        elif tally.state is State.FAILED:
            summary.failed += tally.count
        elif tally.state is State.SKIPPED and tally.reason:
            skipped[tally.reason] += tally.count
        else:
            summary.queued += tally.count
    summary.skipped = dict(skipped.most_common())


def _count_done(summary: Summary, tally: Tally) -> None:
    summary.done += tally.count
    status = tally.status or 0
    if 200 <= status < 300:
        summary.ok += tally.count
    if 300 <= status < 400:
        summary.redirects += tally.count
    if tally.reuse in (Reuse.NOT_MODIFIED, Reuse.SAME_DATE):
        summary.unchanged += tally.count
    if tally.reuse == Reuse.SAME_DATE:
        summary.unasked += tally.count
    if tally.is_rendered:
        summary.rendered += tally.count
    if tally.is_saved:
        summary.downloaded += tally.count


def _count_sitemaps(store: Store, run: Run, summary: Summary, pages_expected: bool) -> None:
    for row in store.pages.rows(run.id, queue_type=QueueType.SITEMAP):
        if row.request.source is Source.SITE:
            # This is a robots.txt. If it fails, the site's pages fail too, and would say the same.
            if row.state is State.FAILED and not pages_expected:
                summary.sitemap_errors.append(f"{row.request.site}: {cause(row)}")
            continue

        # An index that the user named may list a file that is out of scope.
        is_left_out = row.reason is Reason.OUT_OF_SCOPE and row.request.source is Source.PROGRAM
        if row.state is State.DONE:
            if not row.page:  # only a redirect has its answer stored
                summary.sitemaps_read += 1
        elif row.state is not State.SKIPPED or is_left_out:
            summary.sitemaps_unread += 1
        if is_left_out or row.state is State.FAILED:
            summary.sitemap_errors.append(f"the sitemap {row.request.url} could not be read: {cause(row)}")


def _count_items(store: Store, run: Run) -> dict[str, int]:
    counts = {name: store.items.count(run.id, name) for name in store.items.datasets()}
    return {name: count for name, count in counts.items() if count}


def _problems_of_crawl(store: Store, run: Run, summary: Summary, pages_expected: bool) -> Iterator[str]:
    if pages_expected and (missing := missing_pages(store, run)):
        yield missing.cause
    elif summary.failed:
        yield _pages_failed(summary)


def _problems_of_spider(store: Store, run: Run, summary: Summary, tallies: list[Tally]) -> Iterator[str]:
    """A page that is gone fails its request, but not the job. Having nothing to fetch is no problem either."""
    for row in store.pages.rows(run.id, [State.FAILED], QueueType.CALL):
        yield f"{row.request.handler} failed: {cause(row)}"

    gone = sum(each.count for each in tallies if each.reason is Reason.HTTP_STATUS and each.status in (404, 410))
    if missing := missing_pages(store, run):
        yield missing.cause
    elif summary.failed > gone:
        yield _pages_failed(summary)

    if waiting := summary.waiting:
        yield f"{waiting:,} {'request waits' if waiting == 1 else 'requests wait'} for the next run"


def _pages_failed(summary: Summary) -> str:
    return f"{summary.failed:,} {'page' if summary.failed == 1 else 'pages'} failed"
