"""Steering a crawl or a scheduled spider from outside its process."""

import time

from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.stats import COMMAND, RETRY, Action, Command
from sitecomb.spiders.scheduling.timetable import PAUSED, RUN_REQUESTED, load_timetable
from sitecomb.store.projects import Storage, open_store


def steer_crawl(project: str, action: Action | str, *, storage: Storage = None) -> None:
    """Tell the process that is crawling a project to `pause`, `resume`, `stop`, or `retry` what has failed."""
    if action not in list(Action):
        raise UsageError(f"{action!r} is nothing that a crawl can be told: choose from {', '.join(Action)}")

    with open_store(storage, project) as store:
        if not store.is_locked():
            raise SitecombError(f"no crawl of {store.project} is running")
        key = RETRY if action == Action.RETRY else COMMAND
        store.state.remember(key, Command(Action(action), time.time()))


def steer_spider(project: str, action: str, *, storage: Storage = None) -> None:
    """Tell a spider's scheduler to `run` it now, or to `pause` or `resume` its ticks. A pause outlasts a restart."""
    if action not in ("run", "pause", "resume"):
        raise UsageError(f"{action!r} is nothing that a spider can be told: choose from run, pause, resume")

    with open_store(storage, project) as store:
        if not load_timetable(store):
            raise UsageError(f"the project {store.project} is no spider's")
        if action != "run":
            store.state.remember(PAUSED, action == "pause")
        elif store.is_scheduled():
            store.state.remember(RUN_REQUESTED, True)
        else:
            raise SitecombError(f"no scheduler has {store.project}: start one, or serve with --spiders")
