"""The health of all of a run's hosts, and the record of it that other processes read."""

import time
from collections import defaultdict
from contextlib import suppress
from functools import partial

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.errors import StoreError
from sitecomb.model.stats import Condition, HostTrouble
from sitecomb.model.urls import origin_of
from sitecomb.plugins.health.state import A_FEW, HostHealth


class HealthBoard(Plugin):
    """Holds each host's health, and keeps the stored list of slowed hosts in step with the throttle."""

    def __init__(self, engine: Engine) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._throttle = engine.throttle
        self._scope = engine.scope
        # One of several workers sees only a part of a streak, and may not be there when the run ends.
        first_doubt = 1 if engine.store.cluster else A_FEW
        self.hosts: defaultdict[str, HostHealth] = defaultdict(partial(HostHealth, time.monotonic, first_doubt))
        self._slowed: set[str] = set()
        self._with_good_page: set[str] = set()

    def record(self, host: str, condition: Condition, cause: str, lasted: float = 0, wall: str | None = None) -> float:
        """Store a trouble that has lasted so many seconds. Returns how long it has lasted for any worker."""
        self._slowed.discard(host)
        now = time.time()
        return now - self._store.health.keep(self._run, HostTrouble(host, condition, cause, now - lasted), wall)

    def has_good_page(self, url: str) -> bool:
        """Whether the URL's origin has given a good page in this run."""
        origin = origin_of(url)
        if origin not in self._with_good_page and self._store.health.has_good_page(self._run, f"{origin}/"):
            self._with_good_page.add(origin)
        return origin in self._with_good_page

    def is_only_site(self, url: str) -> bool:
        """Whether the run is of this URL's site alone, so that it has nothing to give without it."""
        return origin_of(url) in self._scope.site_origins()

    def on_heartbeat(self) -> None:
        """Store which hosts have been slowed or have recovered."""
        slowed = {host: backoff for host, backoff in self._throttle.slowed().items() if not self.hosts[host].condition}
        for host in slowed.keys() - self._slowed:
            cause = "it rejects requests" if slowed[host].ration.delay else "its requests fail"
            self.record(host, Condition.SLOWED, cause)
        self._forget_slowed(self._slowed - slowed.keys())
        self._slowed = set(slowed)

    async def close(self) -> None:
        """A host is slowed only while it is crawled."""
        with suppress(StoreError):
            self._forget_slowed(self._slowed)

    def _forget_slowed(self, hosts: set[str]) -> None:
        for host in hosts:
            self._store.health.forget(self._run, host, Condition.SLOWED)
