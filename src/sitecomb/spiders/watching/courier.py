"""Sending a project's notifications from the scheduler, which must never wait for a slow receiver."""

import logging
import threading
import time
from dataclasses import replace

from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import SitecombError
from sitecomb.model.options import Options
from sitecomb.spiders.watching.alerts import note_error
from sitecomb.spiders.watching.notifications import send_notifications
from sitecomb.store.projects import Storage, open_store
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

_FIRST_WAIT = 5.0  # between two tries, which doubles while the receiver takes nothing
_LONGEST_WAIT = 600.0


class Courier:
    """Tells of the failures that a run's own process could not, and sends what that process left in the outbox."""

    def __init__(self, store: Store, storage: Storage, options: Options) -> None:
        self._options = options
        self._store = store
        self._storage = storage
        self._thread: threading.Thread | None = None
        self._wait = _FIRST_WAIT
        self._next_look = 0.0

    def post_to(self, url: str | None) -> None:
        """Take the URL that the spider has, from the command or from its own options."""
        self._options = replace(self._options, notify=url)

    def note_error(self, error: str) -> None:
        """Queue a notification that the spider cannot run."""
        if self._options.notify:
            note_error(self._store, error)
            self.hurry()

    def hurry(self) -> None:
        """Look at the outbox in the next step, since something has been put there."""
        self._next_look = 0.0

    def step(self) -> None:
        """Begin to send what waits, if it is time for a try."""
        is_sending = self._thread is not None and self._thread.is_alive()
        if not self._options.notify or is_sending or time.monotonic() < self._next_look:
            return

        if self._store.state.unsent_notifications():
            self._thread = threading.Thread(target=self._send, name="sitecomb-notify", daemon=True)
            self._thread.start()
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
        else:
            self._wait = _FIRST_WAIT
        self._next_look = time.monotonic() + self._wait

    def _send(self) -> None:
        try:
            with open_store(self._storage, self._store.project) as store:  # a connection serves one thread at a time
                run_blocking(send_notifications(store, self._options))
        except SitecombError as error:
            log.warning("The notifications of %s are kept for later: %s.", self._store.project, error)
