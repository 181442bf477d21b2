"""The built-in crawl of a whole site, which keeps its pages and follows every link."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.exchange import Exchange, Follow, Handler
from sitecomb.engine.plan import Plan, Start
from sitecomb.fetch.folder import Folder
from sitecomb.fetch.network import Resolver
from sitecomb.model.addresses import Address, folder_url, looks_like_url, parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import specs_of
from sitecomb.model.option_table import StoredOptions
from sitecomb.model.options import Options
from sitecomb.model.request import FOLDER_HANDLER, SITE_HANDLER, Policy, State
from sitecomb.model.run import Check, Run, RunState
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.model.stats import Progress
from sitecomb.spiders.plugins import StandardPlugins
from sitecomb.spiders.processes.local_workers import local_workers
from sitecomb.spiders.queue import as_starts
from sitecomb.spiders.unreached_files import file_requests
from sitecomb.store.projects import Storage, choose_run, open_store, runs_of_note
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary

_FILES_AT_ONCE = 32


async def _follow_links(exchange: Exchange) -> None:
    if page := exchange.html_page():
        exchange.effects.follows.append(Follow(page.urls, exchange.request.handler))


_FOLLOWER = Handler(_follow_links, Policy(links_only=True))


def site_plan(
    site: str | os.PathLike[str],
    options: Options | None,
    base_url: str | None,
    *,
    checks: tuple[Check, ...] = (),
    all_files: bool = False,
    resolver: Resolver | None = None,
) -> Plan:
    """The crawl of a URL, or of a folder that is published at `base_url`."""
    options = options or Options()
    if not isinstance(options, Options):
        raise UsageError(f"options must be an Options, not a {type(options).__name__}")

    text = os.fspath(site)
    if _is_folder(text, base_url):
        if not base_url:
            raise UsageError(f"{text} is a folder: say where it is published, as in --base-url https://example.com/")
        plan = _folder_plan(Folder(Path(text).expanduser(), folder_url(base_url)), options, all_files, resolver)
    else:
        if not isinstance(site, str) or not (looks_like_url(text.strip()) or "://" in text):
            raise UsageError(f"{text!r} is neither a folder nor a web address")
        if all_files:
            raise UsageError("--all-files is for a folder, and not for a URL")
        plan = _plan_of(text, options, resolver)
    plan.checks = checks
    return plan


def _is_folder(text: str, base_url: str | None) -> bool:
    """A folder that is named like a host, as wget leaves one, hides that host only if it has a base URL."""
    exists = bool(text) and os.path.isdir(Path(text).expanduser())  # noqa: PTH112 - it never raises
    return exists and bool(base_url or not looks_like_url(text))


def _plan_of(urls: str | Iterable[str], options: Options, resolver: Resolver | None) -> Plan:
    return Plan(
        options=options,
        starts=as_starts(urls),
        sitemaps=[parse_address(url) for url in options.sitemaps],
        handlers={SITE_HANDLER: _FOLLOWER},
        plugins=StandardPlugins,
        stay_in_folder=options.scope is None and not options.include,
        discover_sitemaps=options.discover_sitemaps is not False,
        resolver=resolver,
    )


def _folder_plan(folder: Folder, options: Options, all_files: bool, resolver: Resolver | None) -> Plan:
    if not folder.find(folder.base) and not all_files:
        raise UsageError(f"{folder.root} has no index.html: name the folder of the built site, or add --all-files")
    options = replace(options, scope=EnqueueStrategy.SAME_ORIGIN, concurrency=options.concurrency or _FILES_AT_ONCE)
    plan = _plan_of(folder.base, options, resolver)
    plan.folder = folder
    plan.handlers = {FOLDER_HANDLER: _FOLLOWER}
    plan.stay_in_folder = True
    plan.all_files = all_files
    if all_files:
        plan.follow_ups = [partial(file_requests, folder)]
    return plan


async def crawl_site(
    urls: str | Iterable[str],
    options: Options | None = None,
    *,
    on_progress: Callable[[Progress], None] | None = None,
    deliver: Callable[[Store, Run, Summary], None] | None = None,
    resolver: Resolver | None = None,
    workers: int | None = None,
) -> Summary:
    """What `sitecomb crawl` does. `deliver` is called before the run is marked as finished."""
    options = options or Options()
    plan = _plan_of(urls, options, resolver)
    if not plan.addresses:
        raise UsageError("there is nothing to crawl: give a URL or a sitemap")
    project = options.project or plan.project
    with local_workers(plan, workers, project), open_store(options.storage, project, create=True) as store:
        return await Crawl(plan, store).run(on_progress, deliver)


async def retry_failed(
    project: str,
    *,
    storage: Storage = None,
    run: int | None = None,
    crawl: bool = True,
    options: Options | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> tuple[int, Summary | None]:
    """Queue the failed requests of a run again, the latest by default, and return how many.

    A run of the built-in crawl is then carried on, and its summary returned too. Any other waits for
    its own program, which holds its handlers. A spider's are taken from all its recent runs.
    `options` give what a run never stores, such as secret headers and proxies.
    """
    with open_store(storage, project) as store:
        store.lock()
        chosen = choose_run(store, run, finished=False)
        if chosen.job.is_spider:
            numbers = [run] if run else runs_of_note(store)
            return sum(map(store.requeue.failed_for_next_run, numbers)), None
        if not any(tally.state is State.FAILED for tally in store.pages.tallies(chosen.id)):
            return 0, None
        plan = plan_to_resume(chosen, options or Options()) if crawl and chosen.job.needs_no_program else None
        chosen.state = RunState.UNFINISHED
        chosen.finished_at = None
        store.runs.update(chosen)
        store.runs.forget_finish(chosen.id)
        count = store.requeue.failed(chosen.id)
        summary = await Crawl(plan, store).run(on_progress) if plan else None
        return count, summary


async def resume_crawl(
    project: str,
    *,
    storage: Storage = None,
    run: int | None = None,
    options: Options | None = None,
    checks: Iterable[Check] = (),
    **changes: Any,
) -> Summary:
    """Carry on a run of the built-in crawl, the latest by default, with its own settings.

    `changes` replace some of them: `max_pages=None` carries a run on past its page limit. `checks` are made as well
    as the run's own. `options` give what a run never stores, such as secret headers and proxies.
    """
    with open_store(storage, project) as store:
        chosen = choose_run(store, run, finished=False)
        if not chosen.job.needs_no_program:
            raise UsageError(f"run {chosen.id} of {store.project} needs its own command or program: start that again")
        plan = plan_to_resume(chosen, options or Options())
        plan.options = with_changes(plan.options, chosen, changes)
        plan.checks = tuple(dict.fromkeys([*plan.checks, *checks]))
        return await Crawl(plan, store).run()


def with_changes(options: Options, run: Run, changes: Mapping[str, Any]) -> Options:
    """The options with which a run is to go on. Raises UsageError for a change that it cannot go on with."""
    if fixed := changes.keys() - specs_of(StoredOptions).keys():
        raise UsageError(f"a run cannot go on with another {min(fixed)}: begin a new run")
    changed = replace(options, **changes)
    if changes.get("max_pages") and changes["max_pages"] <= run.pages_tried:
        raise UsageError(f"the run has tried {run.pages_tried:,} pages already: give a higher limit, or none")
    return changed


def plan_to_resume(run: Run, given: Options, logins: Iterable[Address] = ()) -> Plan:
    """The plan for a stored run of the built-in crawl. `given` and `logins` have what a run never stores."""
    starts = list(map(Start, logins))
    plan = Plan(options=given, starts=starts, handlers={SITE_HANDLER: _FOLLOWER}, plugins=StandardPlugins, run=run)
    plan.adopt(run.settings)
    plan.check_can_resume(run.settings)
    return plan
