"""Vouching for a worker whose loop is busy, as it is while it commits a million links."""

import threading
import time
from contextlib import closing, suppress

from sitecomb.model.cluster import LEASE_TIME
from sitecomb.model.errors import StoreError
from sitecomb.store.postgres.session import CLOCK, Session

_INTERVAL = LEASE_TIME / 5


class Keeper:
    """A thread, so it stops when its process is frozen. It has a connection only for the moment that it needs one."""

    def __init__(self, session: Session, worker: int) -> None:
        self.last_beat = time.monotonic()
        self._is_over = threading.Event()
        threading.Thread(target=self._keep, args=(session, worker), name="sitecomb-keeper", daemon=True).start()

    def close(self) -> None:
        self._is_over.set()

    def _keep(self, session: Session, worker: int) -> None:
        while not self._is_over.wait(_INTERVAL):
            if time.monotonic() > self.last_beat + _INTERVAL:
                with suppress(StoreError), closing(Session(session.address, session.schema)) as own:
                    own.run(f"UPDATE workers SET seen_at = {CLOCK} WHERE id = $1", [worker])
