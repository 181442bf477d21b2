"""How a run stands: its counts, and what keeps it from being complete."""

import time
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from sitecomb.formats.dates import local_time
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, QueueType, Source, State
from sitecomb.model.response import Reuse
from sitecomb.model.run import Run, RunState
from sitecomb.store.store import Store
from sitecomb.store.values import Row, Tally

_WORTH_SAYING = 60.0


class Summary(Struct):
    """`done` counts the pages that got a final answer: `ok` ones, `redirects`, and others such as a 404."""

    project: str
    run: int
    state: RunState
    done: int = 0
    ok: int = 0
    redirects: int = 0
    unchanged: int = 0  # of the ok ones, those that were not downloaded again
    unasked: int = 0  # of those, the ones that their sitemap date vouched for
    rendered: int = 0
    downloaded: int = 0
    folder: str | None = None  # that holds the downloads
    failed: int = 0
    queued: int = 0
    skipped: dict[Reason, int] = {}
    sitemaps_read: int = 0
    sitemaps_unread: int = 0  # failed, or still queued
    sitemap_errors: list[str] = []
    datasets: dict[str, int] = {}  # how many items each has from this run
    problems: list[str] = []
    repeats: int = 0  # dispatches that were dropped, because the run had the same request already
    lost_logins: list[str] = []  # the hosts that no longer take the cookies or headers that were given

    @property
    def items(self) -> int:
        return sum(self.datasets.values())

    @property
    def complete(self) -> bool:
        """Whether everything that was asked for could be read."""
        return self.state is not RunState.UNFINISHED and not self.problems


class Basis(Struct):
    """The run that a report comes from."""

    summary: Summary
    start: str
    began: float
    limits: list[str]


def summarise(store: Store, run: Run, pages_expected: bool = True) -> Summary:
    summary, skipped = Summary(store.project, run.id, run.state), Counter[Reason]()
    tallies = store.pages.tallies(run.id)
    for tally in tallies:
        if tally.queue_type not in PAGE_QUEUES:
            continue
        if tally.state is State.DONE:
            summary.done += tally.count
            summary.ok += tally.count if (tally.status or 0) // 100 == 2 else 0
            summary.redirects += tally.count if (tally.status or 0) // 100 == 3 else 0
            summary.unchanged += tally.count if tally.reuse in (Reuse.NOT_MODIFIED, Reuse.SAME_DATE) else 0
            summary.unasked += tally.count if tally.reuse == Reuse.SAME_DATE else 0
            summary.rendered += tally.count * tally.is_rendered
            summary.downloaded += tally.count * tally.is_saved
        elif tally.state is State.FAILED:
            summary.failed += tally.count
        elif tally.state is State.SKIPPED and tally.reason:
            skipped[tally.reason] += tally.count
        else:
            summary.queued += tally.count
    summary.folder = str(store.folder / "files") if store.folder and summary.downloaded else None
    summary.skipped = dict(skipped.most_common())
    _count_sitemaps(store, run, summary, pages_expected)
    summary.problems += summary.sitemap_errors
    summary.datasets = {name: count for name in store.items.datasets() if (count := store.items.count(run.id, name))}
    summary.repeats = store.runs.repeats(run.id)
    if run.state is RunState.UNFINISHED:
        summary.lost_logins = store.runs.lost_logins(run.id)
        for host in summary.lost_logins:
            summary.problems.append(
                f"the login to {host} is lost: log in again, and resume with the new cookies or header"
            )
        for host, until in store.hosts.paused(time.time() + _WORTH_SAYING).items():
            if " " not in host:  # which would be a handler's own gap
                summary.problems.append(f"{host} has asked not to be crawled until {local_time(until)} (Retry-After)")
    elif run.job.is_spider:
        summary.problems += _problems_of_spider(store, run, summary, tallies)
    elif pages_expected and not summary.ok and Reason.FRESH not in skipped:
        summary.problems.append(_why_no_page(store, run))
    elif summary.failed:
        summary.problems.append(f"{summary.failed:,} {'page' if summary.failed == 1 else 'pages'} failed")
    return summary


def _problems_of_spider(store: Store, run: Run, summary: Summary, tallies: list[Tally]) -> Iterator[str]:
    """A page that is gone is a failure of its request, and not of the job. Nor is having nothing to fetch."""
    for row in store.pages.rows(run.id, [State.FAILED], QueueType.CALL):
        yield f"{row.request.handler} failed: {cause(row)}"
    gone = sum(each.count for each in tallies if each.reason is Reason.HTTP_STATUS and each.status in (404, 410))
    is_refused = summary.skipped.keys() & {Reason.ROBOTS, Reason.PRIVATE_ADDRESS}
    if summary.done == summary.redirects and Reason.FRESH not in summary.skipped and (summary.failed or is_refused):
        yield _why_no_page(store, run)
    elif summary.failed > gone:
        yield f"{summary.failed:,} {'page' if summary.failed == 1 else 'pages'} failed"
    if waiting := sum(each.count for each in tallies if each.state is State.DELAYED):
        yield f"{waiting:,} {'request waits' if waiting == 1 else 'requests wait'} for the next run"


def _count_sitemaps(store: Store, run: Run, summary: Summary, pages_expected: bool) -> None:
    for row in store.pages.rows(run.id, queue_type=QueueType.SITEMAP):
        is_file = row.request.source is not Source.SITE
        left_out = row.reason is Reason.OUT_OF_SCOPE and row.request.source is Source.PROGRAM  # of a named index
        if row.state is State.DONE:
            summary.sitemaps_read += is_file and not row.page  # only a redirect has its answer stored
        elif row.state is not State.SKIPPED or left_out:
            summary.sitemaps_unread += is_file
        # Without robots.txt the site's pages fail too, and say the same.
        if left_out or (row.state is State.FAILED and (is_file or not pages_expected)):
            what = f"the sitemap {row.request.url} could not be read" if is_file else row.request.site
            summary.sitemap_errors.append(f"{what}: {cause(row)}")


def cause(row: Row) -> str | None:
    """Why a request was skipped or failed, in one line."""
    return (row.detail or row.reason or "").partition("\n")[0] or None


def _why_no_page(store: Store, run: Run) -> str:
    why = "no sitemap listed one"
    for row in store.pages.rows(run.id, (State.DONE, State.FAILED, State.SKIPPED)):
        if row.reason is Reason.HANDLER:
            return f"the handler failed on every page: {row.request.url}: {cause(row)}"
        if row.reason or (row.page and not row.page.location):
            why = f"{row.request.url}: {cause(row) or f'the server answered {row.page and row.page.status}'}"
            break
        why = "every one redirects"
    return f"no page could be fetched: {why}"
