"""Dropping old runs, or a whole project."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from sitecomb.model.errors import ProjectBusyError, StoreError, UsageError
from sitecomb.model.request import PAGE_QUEUES, State
from sitecomb.model.run import Run, RunState
from sitecomb.store.projects import Storage, open_store
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store

_OWN_ENTRIES = ("files", "staged", "indexes", "folder-id", "lock", "schedule-lock", "store.sqlite3*")


class Pruned(Struct):
    """Which of a project's runs were dropped and kept, and the store's size before and after."""

    project: str
    dropped: list[int]
    kept: list[int]
    bytes_before: int
    bytes_after: int


def prune_project(project: str, *, keep: int = 1, storage: Storage = None, dry_run: bool = False) -> Pruned:
    """Drop all but the latest `keep` finished runs, and give back the disk space. Saved items stay.

    An unfinished run that can be resumed is kept. So are the last good run and the last run that saw the whole site,
    since later runs build on them. With `dry_run`, nothing is dropped, and the result says what would be.
    """
    if not isinstance(keep, int) or keep < 1:
        raise UsageError(f"keep must be a whole number, at least 1, not {keep!r}")

    with open_store(storage, project) as store:
        store.lock()
        bytes_before = store.size()
        runs = store.runs.latest()
        kept = _runs_to_keep(store, runs, keep)
        dropped = [run.id for run in runs if run.id not in kept]
        if not dry_run:
            store.drop_runs(dropped)
            store.compact()
        return Pruned(store.project, dropped, sorted(kept), bytes_before, store.size())


def delete_project(project: str, *, storage: Storage = None) -> None:
    """Delete a project for good, with its runs, items and saved files. Raises ProjectBusyError while it is in use."""
    with open_store(storage, project) as store:
        store.lock()
        if not store.take_schedule():
            raise ProjectBusyError(f"a scheduler has {store.project}: stop that, or take the spider's file away first")
        store.drop_tables()

    if store.folder:
        try:
            _clear_folder(store.folder)
        except OSError as error:
            raise StoreError(f"cannot delete the folder {store.folder}: {error.strerror or error}") from error


def _clear_folder(folder: Path) -> None:
    """Delete only what a project puts there. The folder may be older than the project, and hold the user's files."""
    for pattern in _OWN_ENTRIES:
        for path in folder.glob(pattern):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
    with suppress(OSError):
        folder.rmdir()


def keep_latest(store: Store, count: int) -> None:
    """Apply a spider's `keep_runs`. Runs that only read messages do not push out runs that crawled."""
    finished = [run for run in store.runs.latest() if run.finished_at]
    crawls = [run for run in finished if not run.trigger or run.trigger.methods]
    kept = _with_work_left(store) | _last_good_runs(store, finished)
    kept |= {run.id for run in finished[-count:] + crawls[-count:]}
    if old := [run.id for run in finished if run.id not in kept]:
        store.drop_runs(old)


def _with_work_left(store: Store) -> set[int]:
    return {*store.runs.with_delays(), *store.runs.with_failed_messages()}


def _runs_to_keep(store: Store, runs: list[Run], keep: int) -> set[int]:
    finished = sorted((run for run in runs if run.finished_at), key=lambda run: -(run.finished_at or 0))
    latest = {run.id for run in finished[:keep]}
    latest_of_job = {run.job: run for run in runs}
    resumable = {run.id for run in latest_of_job.values() if run.state is RunState.UNFINISHED}
    built_on = _last_good_runs(store, finished) | _last_whole_runs(store, finished)
    return latest | resumable | _with_work_left(store) | built_on


def _last_good_runs(store: Store, finished: list[Run]) -> set[int]:
    """For each task whose latest run is not good, the last run that was."""
    soundness = Soundness(store)
    latest_of_task = {run.task: run for run in sorted(finished, key=lambda run: run.id)}
    good_runs = (soundness.last_good_run(run) for run in latest_of_task.values() if not soundness.is_good(run))
    return {run.id for run in good_runs if run}


def _last_whole_runs(store: Store, latest_first: list[Run]) -> set[int]:
    """For each site and filter, the last run that saw all of it."""
    soundness = Soundness(store)
    found = set()
    covered = set()
    for run in latest_first:
        site = (run.job.start_urls, run.job.handlers)
        # A filter may be how the site is always crawled, so only an unfiltered run covers the filtered ones.
        is_covered = (site, run.job.filters) in covered or (site, None) in covered
        if not is_covered and _is_whole(store, run) and not soundness.collapse(run):
            covered.add((site, run.job.filters or None))
            found.add(run.id)
    return found


def _is_whole(store: Store, run: Run) -> bool:
    """Whether the run had no limit, and got at least as many pages as it missed."""
    if run.state is not RunState.FINISHED or run.job.max_depth is not None:
        return False

    tallies = [tally for tally in store.pages.tallies(run.id) if tally.queue_type in PAGE_QUEUES]
    ok = sum(tally.count for tally in tallies if tally.status == 200)
    missed = sum(tally.count for tally in tallies if tally.state is State.FAILED or tally.status in (401, 403))
    return ok > 0 and ok >= missed
