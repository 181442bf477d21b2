"""Carrying on a run, or beginning a new one."""

import copy
import hashlib
import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from sitecomb.engine.discovery import new_site_search, new_sitemap
from sitecomb.engine.link_filter import scope_root_for
from sitecomb.engine.logins import logs_in
from sitecomb.engine.lost_logins import recover_from_lost_login
from sitecomb.engine.plan import Plan
from sitecomb.engine.schemes import settle_schemes
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import Address
from sitecomb.model.errors import ProjectBusyError, UsageError
from sitecomb.model.request import DOWNLOADS_OF, NewRequest, Request, Source, new_call
from sitecomb.model.run import Job, Run, RunState, Trigger
from sitecomb.model.urls import origin_of, target_of
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.store import Store
from sitecomb.store.values import Handover

log = logging.getLogger("sitecomb")


async def open_run(store: Store, plan: Plan, fetcher: Fetcher) -> Run:
    if plan.joins and plan.run:
        if store.cluster and not store.cluster.members():
            recover_from_lost_login(store, plan.run.id)
        return plan.run
    job, settings = _job_of(plan), plan.settings
    ticks = plan.occasion.ticks if plan.occasion else {}
    if ticks and all(store.state.recall(name, float) == tick for name, tick in ticks.items()):
        raise ProjectBusyError(f"another scheduler has answered this tick of {store.project}")
    is_new = plan.options.fresh or (plan.occasion and plan.occasion.tick)
    run = plan.run or (None if is_new else _run_to_resume(store.runs.latest(RECENT_RUNS), job, plan.options.resume))
    if run:
        # A spider's headers are in its file, and an edit there must not keep it from running.
        plan.check_fit(replace(run.settings, header_names=()) if job.is_spider else run.settings)
        if store.cluster and any(member.run != run.id for member in store.cluster.members()):
            raise on_another_run(store)
        log.warning("Resuming run %d of %s, after %s pages.", run.id, store.project, f"{run.pages_tried:,}")
        run.state, run.finished_at, run.settings = RunState.UNFINISHED, None, settings
        store.runs.update(run)
        recover_from_lost_login(store, run.id)
        return run
    urls = await settle_schemes(plan, fetcher)
    scope_roots = list(dict.fromkeys(scope_root_for(job, urls[address]) for address in plan.roots))
    for anchor in [anchor for anchor in scope_roots if target_of(anchor) != "/"][:5]:
        wider = "the base URL" if plan.folder else "--scope same-hostname takes in the whole site"
        log.info("Staying beneath %s (%s).", anchor, wider)
    run = Run(job, settings, list(dict.fromkeys(map(origin_of, urls.values()))), time.time())
    run.occasion = plan.occasion and copy.deepcopy(plan.occasion)
    sources = _take_over(store, plan, run, run.occasion, scope_roots) if run.occasion else []
    store.begin_run(run, _first_requests(plan, job, urls), scope_roots, sources)
    return run


def on_another_run(store: Store) -> ProjectBusyError:
    return ProjectBusyError(f"workers are on another run of the project {store.project}: wait for them")


def _take_over(store: Store, plan: Plan, run: Run, occasion: Trigger, scope_roots: list[str]) -> list[Handover]:
    """What a spider's earlier runs have left. The new one is then tied to their start URLs too."""
    recent = [each for each in store.runs.latest(RECENT_RUNS) if each.job.is_spider]
    left = [each for each in recent if each.state is RunState.UNFINISHED]
    if any(handler.policy.age for handler in plan.handlers.values()):  # a page that is skipped leads nowhere again
        left += [each for each in recent[-1:] if each.state is RunState.LIMITED]
    delayed = [each for each in map(store.runs.get, store.runs.with_delays()) if each and each.job.is_spider]
    earlier = {each.id: each for each in (*delayed, *left)}
    occasion.seal = _seal(plan, run)
    for each in earlier.values():
        recover_from_lost_login(store, each.id)
        if each.occasion and each.occasion.seal == _seal(plan, each):  # other secrets may be for another site
            run.origins = list(dict.fromkeys([*run.origins, *each.origins]))
        occasion.hosts = list(dict.fromkeys([*occasion.hosts, *each.hosts]))
        scope_roots += store.runs.scope_roots(each.id)
    is_held = logs_in(store)  # the session that they had may be over
    return [Handover(each.id, each in left and not plan.options.fresh, is_held) for each in earlier.values()]


def _seal(plan: Plan, run: Run) -> str:
    secrets = repr(sorted(plan.options.headers.items())).encode()
    return hashlib.sha256(str(run.started_at).encode() + secrets).hexdigest()[:4]  # too short to give them away


def _is_same(job: Job, stored: Job) -> bool:
    """A spider that has only gained methods can carry on: a new run would save its finished pages again."""
    if job.is_spider and {*stored.handlers} <= {*job.handlers}:
        return replace(stored, handlers=job.handlers) == job
    return stored == job


def _run_to_resume(runs: list[Run], job: Job, asked: bool) -> Run | None:
    same = next((run for run in reversed(runs) if _is_same(job, run.job)), None)
    if same and (asked or same.state is RunState.UNFINISHED):
        return same
    if runs and (differences := ", ".join(job.differences(runs[-1].job))):
        if asked:
            raise UsageError(f"cannot resume run {runs[-1].id}: it differs in its {differences}")
        if runs[-1].state is RunState.UNFINISHED:
            log.warning("Beginning a new run: the unfinished run %d differs in its %s.", runs[-1].id, differences)
    return None


def _job_of(plan: Plan) -> Job:
    names = [name for name in plan.handlers if not name.startswith(DOWNLOADS_OF)]
    if plan.occasion and not plan.addresses:  # no method of a spider is first, and its helpers come and go
        names = sorted(name for name in names if not name.startswith("_"))
    default_handler, *other_handlers = names or [""]
    return Job.of(
        plan.options,
        [address.url for address in plan.roots],
        sitemaps=tuple(sorted({address.url for address in (*plan.start_sitemaps, *plan.sitemaps)})),
        discover_sitemaps=plan.discover_sitemaps and plan.options.max_depth is None,
        stay_in_folder=plan.stay_in_folder,
        sitemap_filters=plan.sitemap_filters,
        sitemap_scope=plan.sitemap_scope,
        handlers=(default_handler, *sorted(other_handlers)),
        folder=str(plan.folder.root) if plan.folder else None,
        is_spider=plan.occasion is not None,
    )


def _first_requests(plan: Plan, job: Job, urls: dict[Address, str]) -> Iterator[NewRequest]:
    yield from map(new_call, plan.occasion.methods if plan.occasion else ())
    for start in () if plan.on_entries else plan.starts:
        yield NewRequest(
            Request(urls[start.address], start.meta, start.priority, 0, None, job.handlers[0], Source.START)
        )
    for address in plan.start_sitemaps:
        yield new_sitemap(urls[address], Source.START)
    for address in plan.sitemaps:
        yield new_sitemap(urls[address], Source.PROGRAM if plan.starts or plan.start_sitemaps else Source.START)
    if job.discover_sitemaps:
        yield from map(
            new_site_search, {origin_of(urls[start.address]): urls[start.address] for start in plan.starts}.values()
        )
        # A site that is published beneath a path has no robots.txt of its own to name its sitemap.
        if plan.folder and target_of(plan.folder.base) != "/":
            yield new_sitemap(f"{plan.folder.base}sitemap.xml", Source.GUESS)
