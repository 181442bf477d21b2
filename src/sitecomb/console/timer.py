"""The console's timer, which starts the crawls that projects have on a schedule."""

import logging
import threading
import time
from contextlib import suppress

from sitecomb.console.launcher import Launcher
from sitecomb.model.errors import SitecombError
from sitecomb.spiders.scheduling.crawls import load_crawl_schedule, note_crawl_begun
from sitecomb.store.projects import Storage, open_store, project_names

log = logging.getLogger("sitecomb")

_LOOK_INTERVAL = 30.0  # seconds. Another process may set a schedule, and a crawl that is due may have to wait


class CrawlTimer:
    """Starts each scheduled crawl when it is due, from a thread of its own."""

    def __init__(self, storage: Storage, launcher: Launcher) -> None:
        self._storage = storage
        self._launcher = launcher
        self._changed = threading.Event()
        self._is_over = False
        self._thread = threading.Thread(target=self._keep_time, daemon=True)

    def start(self) -> None:
        """Begin to keep the schedules."""
        self._thread.start()

    def look_again(self) -> None:
        """Read the schedules now, since one has changed."""
        self._changed.set()

    def close(self) -> None:
        """Start no more crawls."""
        self._is_over = True
        self._changed.set()
        self._thread.join()

    def _keep_time(self) -> None:
        while not self._is_over:
            next_look = time.time() + _LOOK_INTERVAL
            for project in self._projects():
                next_look = min(next_look, self._start_if_due(project) or next_look)
            self._changed.wait(next_look - time.time())
            self._changed.clear()

    def _projects(self) -> list[str]:
        with suppress(SitecombError):  # the database is away, as the console's pages say
            return project_names(self._storage)
        return []

    def _start_if_due(self, project: str) -> float | None:
        """Return when the project's next crawl is due, if that is known."""
        schedule = None
        try:
            with open_store(self._storage, project) as store:
                schedule = load_crawl_schedule(store)
                # Of several consoles, only the one that has the lock and still finds the crawl due may start it.
                if schedule and schedule.is_due and store.take_schedule():
                    schedule = load_crawl_schedule(store)
                    if schedule and schedule.is_due:
                        self._launcher.begin(project, schedule.urls, schedule.options)
                        note_crawl_begun(store, schedule)
        except (SitecombError, OSError) as error:
            if schedule:
                log.warning("The scheduled crawl of %s waits: %s.", project, error)
        return schedule.due_at if schedule and not schedule.is_due else None
