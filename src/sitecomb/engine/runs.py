"""Carrying on a run, or beginning a new one."""

import copy
import hashlib
import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from sitecomb.engine.discovery import new_site_search, new_sitemap
from sitecomb.engine.link_filter import scope_root_for
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import PluginSet
from sitecomb.engine.schemes import Schemes, settle_again, settle_schemes
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import Address
from sitecomb.model.errors import ProjectBusyError, UsageError
from sitecomb.model.request import DOWNLOADS_OF, NewRequest, Source, new_call
from sitecomb.model.run import Job, Run, RunState, Trigger
from sitecomb.model.stats import Action
from sitecomb.model.urls import origin_of, target_of
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.store import Store
from sitecomb.store.values import Handover

log = logging.getLogger("sitecomb")

_FOLDERS_SHOWN = 5


async def open_run(store: Store, plan: Plan, fetcher: Fetcher, plugins: PluginSet) -> Run:
    """The run that a plan is to work on: the one that it names, an unfinished one of the same job, or a new one."""
    if plan.joins and plan.run:
        if store.cluster and not store.cluster.members():
            _prepare_to_go_on(store, plan.run, plugins)
        return plan.run
    trigger = plan.trigger
    ticks = trigger.ticks if trigger else {}
    if ticks and all(store.state.recall(name, float) == tick for name, tick in ticks.items()):
        raise ProjectBusyError(f"another scheduler has answered this tick of {store.project}")

    job = _job_of(plan)
    run = plan.run
    must_be_new = plan.options.fresh or (trigger and trigger.tick)
    if not run and not must_be_new:
        run = _run_to_resume(store.runs.latest(RECENT_RUNS), job, plan.options.resume)
    if run:
        _resume(store, plan, run, job)
        await settle_again(store, plan, run, fetcher)
        _prepare_to_go_on(store, run, plugins)
        return run
    return _begin(store, plan, job, await settle_schemes(plan, fetcher), plugins)


def on_another_run(store: Store) -> ProjectBusyError:
    """The error for a process that would work on another run than the project's workers do."""
    return ProjectBusyError(f"workers are on another run of the project {store.project}: wait for them")


def _job_of(plan: Plan) -> Job:
    names = [name for name in plan.handlers if not name.startswith(DOWNLOADS_OF)]
    if plan.trigger and not plan.addresses:  # no method of a spider is first, and its helpers come and go
        names = sorted(name for name in names if not name.startswith("_"))
    default_handler, *other_handlers = names or [""]
    return Job.of(
        plan.options,
        [address.url + plan.route_of(address) for address in plan.roots],
        sitemaps=tuple(sorted({address.url for address in (*plan.start_sitemaps, *plan.sitemaps)})),
        discover_sitemaps=plan.discover_sitemaps and plan.options.max_depth is None,
        stay_in_folder=plan.stay_in_folder,
        sitemap_filters=plan.sitemap_filters,
        sitemap_scope=plan.sitemap_scope,
        handlers=(default_handler, *sorted(other_handlers)),
        folder=str(plan.folder.root) if plan.folder else None,
        is_spider=plan.trigger is not None,
        arguments=plan.arguments,
    )


def _run_to_resume(runs: list[Run], job: Job, is_asked: bool) -> Run | None:
    same = next((run for run in reversed(runs) if _is_same(job, run.job)), None)
    if same and (is_asked or same.state is RunState.UNFINISHED):
        return same
    if not runs:
        return None

    latest = runs[-1]
    differences = ", ".join(job.differences(latest.job))
    if differences and is_asked:
        raise UsageError(f"cannot resume run {latest.id}: it differs in its {differences}")
    if differences and latest.state is RunState.UNFINISHED:
        log.warning("Beginning a new run: the unfinished run %d differs in its %s.", latest.id, differences)
    return None


def _is_same(job: Job, stored: Job) -> bool:
    """Whether two jobs are the same. A spider may have gained methods, since a new run would save its pages again."""
    if job.is_spider and {*stored.handlers} <= {*job.handlers}:
        return replace(stored, handlers=job.handlers) == job
    return stored == job


def _resume(store: Store, plan: Plan, run: Run, job: Job) -> None:
    # A spider's headers are in its file, and an edit there must not keep it from running.
    plan.check_can_resume(replace(run.settings, header_names=()) if job.is_spider else run.settings)
    workers = store.cluster.members() if store.cluster else []
    if any(worker.run != run.id for worker in workers):
        raise on_another_run(store)
    if not workers or store.runs.hold(run.id) is Action.STOP:  # a process that joins paused workers is paused too
        store.runs.release(run.id)

    log.warning("Resuming run %d of %s, after %s pages.", run.id, store.project, f"{run.pages_tried:,}")
    run.state = RunState.UNFINISHED
    run.finished_at = None
    run.settings = replace(plan.settings, unsettled=run.settings.unsettled)
    store.runs.update(run)


def _prepare_to_go_on(store: Store, run: Run, plugins: PluginSet) -> None:
    plugins.before_resume(store, run.id)
    store.health.forget_all(run.id)


def _begin(store: Store, plan: Plan, job: Job, schemes: Schemes, plugins: PluginSet) -> Run:
    urls = schemes.urls
    roots = list(dict.fromkeys(scope_root_for(job, urls[address]) for address in plan.roots))
    folders = [root for root in roots if target_of(root) != "/"]
    hint = "the base URL" if plan.folder else "--scope same-hostname takes in the whole site"
    for folder in folders[:_FOLDERS_SHOWN]:
        log.info("Staying beneath %s (%s).", folder, hint)

    origins = list(dict.fromkeys(map(origin_of, urls.values())))
    run = Run(job, replace(plan.settings, unsettled=schemes.unsettled), origins, time.time())
    handovers = []
    if plan.trigger:
        run.trigger = copy.deepcopy(plan.trigger)
        handovers = _take_over(store, plan, run, run.trigger)
    for handover in handovers:
        plugins.before_resume(store, handover.run)
        roots += store.runs.scope_roots(handover.run)
    store.begin_run(run, _first_requests(plan, job, urls), roots, handovers)
    return run


def _take_over(store: Store, plan: Plan, run: Run, trigger: Trigger) -> list[Handover]:
    """Return what a spider's earlier runs hand over to a new run, and tie the new run to their start URLs too."""

    def is_alike(other: Run) -> bool:
        return other.job.is_spider and other.job.arguments == plan.arguments

    recent = list(filter(is_alike, store.runs.latest(RECENT_RUNS)))
    cut_short = [each for each in recent if each.state is RunState.UNFINISHED]
    if any(handler.policy.age for handler in plan.handlers.values()):  # a page that is skipped leads nowhere again
        cut_short += [each for each in recent[-1:] if each.state is RunState.LIMITED]
    with_retries = [each for each in map(store.runs.get, store.runs.with_delays()) if each and is_alike(each)]
    earlier = {each.id: each for each in (*with_retries, *cut_short)}.values()

    trigger.seal = _seal(plan, run)
    for each in earlier:
        if each.trigger and each.trigger.seal == _seal(plan, each):  # other secrets may be for another site
            run.origins = list(dict.fromkeys([*run.origins, *each.origins]))
        trigger.hosts = list(dict.fromkeys([*trigger.hosts, *each.hosts]))
    return [Handover(each.id, each in cut_short and not plan.options.fresh, plan.logs_in_first) for each in earlier]


def _seal(plan: Plan, run: Run) -> str:
    """A salted digest of the plan's headers, too short to give them away."""
    headers = repr(sorted(plan.options.headers.items())).encode()
    return hashlib.sha256(str(run.started_at).encode() + headers).hexdigest()[:4]


def _first_requests(plan: Plan, job: Job, urls: dict[Address, str]) -> Iterator[NewRequest]:
    if plan.trigger:
        yield from map(new_call, plan.trigger.methods)
    if not plan.on_entries:
        for start in plan.starts:
            url = urls[start.address] + plan.route_of(start.address)
            yield start.as_request(url, job.handlers[0], Source.START)

    for address in plan.start_sitemaps:
        yield new_sitemap(urls[address], Source.START)
    source = Source.PROGRAM if plan.starts or plan.start_sitemaps else Source.START
    for address in plan.sitemaps:
        yield new_sitemap(urls[address], source)
    if job.discover_sitemaps:
        origins = dict.fromkeys(origin_of(urls[start.address]) for start in plan.starts)
        yield from (new_site_search(f"{origin}/") for origin in origins)
        # A site that is published beneath a path has no robots.txt of its own to name its sitemap.
        if plan.folder and target_of(plan.folder.base) != "/":
            yield new_sitemap(f"{plan.folder.base}sitemap.xml", Source.GUESS)
