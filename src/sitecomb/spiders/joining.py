"""Joining a run that another process has begun in a shared store."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from sitecomb.engine.crawl import Crawl, run_blocking
from sitecomb.engine.plan import Plan, Start
from sitecomb.model.addresses import Address
from sitecomb.model.errors import NotFoundError, StoreAwayError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import Run
from sitecomb.model.stats import Action, Progress
from sitecomb.spiders.files import check_arguments_are_taken, load_programs, run_loaded, spider_files
from sitecomb.spiders.program import Program
from sitecomb.spiders.site import plan_to_resume
from sitecomb.spiders.watching.alerts import notify_for_leader
from sitecomb.store.projects import Storage, check_shared, open_store
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

_POLL_INTERVAL = 0.2


def join_crawl(
    path: str | os.PathLike[str] | None = None,
    options: Options | None = None,
    *,
    wait: float = 10.0,
    on_progress: Callable[[Progress], None] | None = None,
    logins: Sequence[Address] = (),
) -> Summary | None:
    """Work on a run that another process has begun in a shared store, as `sitecomb worker` does.

    The handlers are those of the file at `path`, and the settings are those of the run.
    Returns None if the project has no unfinished run, and none begins within `wait` seconds.
    """
    if not wait >= 0:
        raise UsageError(f"wait must be a number of seconds, at least 0, not {wait!r}")

    options = options or Options()
    project = options.project
    program = None
    if path is not None:
        program = _choose_program(path, options)
        options = program.plan.options
        project = program.project
    check_shared(options.storage, "a worker")
    if not project:
        raise UsageError("a worker needs --project, or the file of a spider")

    run = _wait_for_run(options.storage, project, wait)
    if not run:
        return None
    if run.job.folder:
        raise UsageError(f"run {run.id} of {project} reads a folder, which is one process's work")

    with open_store(options.storage, project) as store:
        log.info("Joining run %d of %s.", run.id, store.project)
        if run.job.needs_no_program:
            plan = plan_to_resume(run, options, logins)
            plan.joins = True
            return run_loaded(Crawl(plan, store).run(on_progress))

        if not program or program.table.functions.keys().isdisjoint(run.job.handlers):
            raise UsageError(
                f"this worker has no handler of run {run.id} of {store.project} ({', '.join(run.job.handlers)}): "
                "give it their file, as in `sitecomb worker spider.py`"
            )
        program = program.for_run(run)
        if not program or program.plan.arguments != run.job.arguments:
            raise UsageError(f"run {run.id} of {store.project} has other arguments than this worker was given")
        plan = _plan_to_join(program.plan, run, logins)
        summary = run_loaded(program.work(store, plan, on_progress))
        run_blocking(notify_for_leader(store, plan, summary))
        return summary


def _plan_to_join(own: Plan, run: Run, logins: Sequence[Address]) -> Plan:
    """Return a program's own plan with the settings of the run."""
    plan = replace(own, run=run, joins=True, starts=[*own.starts, *map(Start, logins)])
    plan.adopt(run.settings)
    plan.check_can_resume(run.settings)
    return plan


def _choose_program(path: str | os.PathLike[str], options: Options) -> Program:
    """Return the project's program. If the file has only one program, `--project` renames it."""
    unnamed = replace(options, project=None)
    files = spider_files(path)
    programs = [each for file in files for each in load_programs(file, unnamed, to_join=True, for_stored_run=True)]
    if not programs:
        raise UsageError(f"{path} holds no Spider, and no Crawler outside a function")

    chosen = [each for each in programs if each.project == options.project] or programs
    if len(chosen) > 1:
        names = ", ".join(each.project for each in programs)
        raise UsageError(f"{path} holds several spiders: choose one of {names} with --project")
    check_arguments_are_taken(chosen, options)
    chosen[0].project = options.project or chosen[0].project
    return chosen[0]


def _wait_for_run(storage: Storage, project: str, wait: float) -> Run | None:
    """Wait for a run to join. Workers are often started together with the crawl, and even with the database."""
    deadline = time.monotonic() + wait
    has_logged = False
    while time.monotonic() < deadline:
        with suppress(NotFoundError, StoreAwayError), open_store(storage, project) as store:
            if run := _run_to_join(store):
                return run
        if not has_logged:
            log.info("Waiting for a run of %s to begin.", project)
            has_logged = True
        time.sleep(_POLL_INTERVAL)

    with open_store(storage, project) as store:  # at the last try, a missing project or database is an error
        return _run_to_join(store)


def _run_to_join(store: Store) -> Run | None:
    """Return the run that has workers, or else the latest run if it is unfinished and no user has stopped it."""
    assert store.cluster
    if members := store.cluster.members():
        return store.runs.get(members[0].run)
    unfinished = (run for run in store.runs.latest(1) if not run.finished_at)
    return next((run for run in unfinished if store.runs.hold(run.id) is not Action.STOP), None)
