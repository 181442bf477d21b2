"""Steering a crawl or a scheduled spider from outside its process."""

import time

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.stats import COMMAND, RETRY, RUN_REQUESTED, Action, Command
from sitecomb.spiders.scheduling.timetable import PAUSED, load_timetable
from sitecomb.store.projects import Storage, busy_run, open_store
from sitecomb.store.store import Store


def steer_crawl(project: str, action: Action | str, *, storage: Storage = None) -> None:
    """Tell the processes that are crawling a project to `pause`, `resume`, `stop`, or `retry` what has failed.

    A pause or a stop also holds for schedulers and workers that start later, until the run is resumed.
    """
    if action not in list(Action):
        raise UsageError(f"{action!r} is nothing that a crawl can be told: choose from {', '.join(Action)}")

    with open_store(storage, project) as store:
        if not store.is_locked():
            raise SitecombError(f"no crawl of {store.project} is running")
        run = busy_run(store)
        key = RETRY if action == Action.RETRY else COMMAND
        store.state.remember(key, Command(Action(action), time.time(), run.id if run else 0))


def steer_spider(project: str, action: str, *, storage: Storage = None) -> None:
    """Tell a spider's scheduler to `run` it now, or to `pause` or `resume` its ticks. A pause outlasts a restart.

    `run` does nothing if such a run is starting or going already.
    """
    if action not in ("run", "pause", "resume"):
        raise UsageError(f"{action!r} is nothing that a spider can be told: choose from run, pause, resume")

    with open_store(storage, project) as store:
        if not load_timetable(store):
            raise UsageError(f"the project {store.project} is no spider's")
        if action != "run":
            store.state.remember(PAUSED, action == "pause")
        elif not store.is_scheduled():
            raise SitecombError(f"no scheduler has {store.project}: start one, or serve with --spiders")
        elif not _is_under_way(store):
            store.state.remember(RUN_REQUESTED, True)


def _is_under_way(store: Store) -> bool:
    """Whether a process has begun a run that calls the spider's methods, or is about to."""
    run = busy_run(store)
    return not run.is_only_for_messages if run else store.is_locked()
