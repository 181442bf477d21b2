"""Crawling a site again on a cron. The schedule is kept in the project, and a console carries it out."""

import time

from msgspec import Struct

from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.request import Source
from sitecomb.model.run import Job, Run, Settings
from sitecomb.model.urls import origin_of
from sitecomb.spiders.scheduling.cron import Cron
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.store import Store

_MEMO = "crawl schedule"


class CrawlSchedule(Struct):
    """A crawl to repeat. It holds its own copy of the job, since the run that it was taken from may be pruned."""

    cron: Cron
    urls: list[str]
    job: Job
    settings: Settings
    last: float  # when it was set, or last began a crawl

    @property
    def due_at(self) -> float:
        """When the next crawl begins. All the ticks that were missed make one crawl."""
        return self.cron.after(min(self.last, time.time()))

    @property
    def is_due(self) -> bool:
        """Whether it is time for a crawl."""
        return self.due_at <= time.time()

    @property
    def options(self) -> Options:
        """The options of each crawl."""
        return self.settings.applied_to(self.job.as_options())


def schedule_crawl(project: str, cron: str | None, *, tz: str | None = None, storage: Storage = None) -> None:
    """Have the project's latest crawl repeated on a cron, with the same options, while `sitecomb serve` is running.

    A `cron` of None ends the schedule. The time is the console's unless `tz` names a zone, such as `Europe/Berlin`.
    """
    with open_store(storage, project) as store:
        if cron is None:
            store.state.forget(_MEMO)
            return

        run = choose_run(store, None, finished=False)
        _check_can_repeat(store, run)
        schedule = CrawlSchedule(Cron.parse(cron, tz), _start_urls(store, run), run.job, run.settings, time.time())
        store.state.remember(_MEMO, schedule)


def load_crawl_schedule(store: Store) -> CrawlSchedule | None:
    """The project's schedule, if it has one."""
    return store.state.recall(_MEMO, CrawlSchedule)


def note_crawl_begun(store: Store, schedule: CrawlSchedule) -> None:
    """Count the schedule's next tick from now."""
    schedule.last = time.time()
    store.state.remember(_MEMO, schedule)


def typed_start(run: Run) -> str:
    """The first start URL, with no scheme if it was typed with none and that made a difference."""
    first = run.job.start_urls.first
    is_guess = run.start != first or origin_of(first) in run.settings.unsettled
    return first.removeprefix("https://") if is_guess else first


def _start_urls(store: Store, run: Run) -> list[str]:
    """The URLs that begin a run of the same job."""
    if run.job.start_urls.count == 1 and run.job.start_urls.first not in run.job.sitemaps:
        return [typed_start(run)]
    requests = (store.pages.row(number).request for number in store.pages.rows_from(run.id, [Source.START]))
    return [request.url for request in requests if not request.redirects]


def _check_can_repeat(store: Store, run: Run) -> None:
    which = f"run {run.id} of {store.project}"
    if not run.job.needs_no_program:
        raise UsageError(f"{which} needs its own command or program, so only that can repeat it")
    if run.settings.secret_names or run.settings.has_cookie_file or run.settings.is_proxied:
        raise UsageError(f"{which} has a login or a proxy, which is never stored: have a cron job run its command")
