"""A worker's side of being watched: it reports how it stands, and heeds commands from other processes."""

import logging
import time
from collections import deque

from sitecomb.engine.frontier import Frontier
from sitecomb.engine.throttle import Throttle
from sitecomb.model.errors import StoppedError
from sitecomb.model.stats import COMMAND, RETRY, Action, Command, Progress, Sample, Stats
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

BEAT = 0.25

_MOST_SAMPLES = 120
_HOSTS_SHOWN = 10
_QUIET_BEAT = 5.0  # while no count moves


class Control:
    def __init__(self, store: Store, run: int, frontier: Frontier, throttle: Throttle) -> None:
        self._store, self._run, self._frontier, self._throttle = store, run, frontier, throttle
        # Those that were given before this process began are not for it. No clocks are compared.
        self.heeded = {name: store.state.recall(name, Command) for name in (COMMAND, RETRY)}
        self._next, self._spacing = 0.0, 0.0
        self._recent: deque[Sample] = deque(maxlen=12)
        self._last = Stats()
        self.is_paused = False
        self.is_head = True  # of several workers, one reports for all
        self.progress = Progress()

    def beat(self) -> None:
        """Call it at least every `BEAT` seconds. Raises StoppedError when told to stop."""
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + BEAT * 0.9
        if command := self._new(COMMAND):
            if command.action is Action.STOP:
                raise StoppedError(
                    "the crawl was told to stop, with everything so far stored: start it again to resume"
                )
            if self.is_paused != (is_paused := command.action is Action.PAUSE):
                log.warning("Paused from the console." if is_paused else "Going on.")
                self.is_paused = is_paused
        if self._new(RETRY) and self.is_head:
            self._frontier.requeue(self._store.requeue.failed)
        self.report()

    def report(self, is_last: bool = False) -> None:
        self.progress = progress = self._store.runs.progress(self._run)
        if not self.is_head:
            return
        last = self._last
        self._recent.append(now := Sample(time.time(), progress.done, progress.failed))
        then = self._recent[0]
        rate = max(0, now.done + now.failed - then.done - then.failed) / (now.at - then.at) if now.at > then.at else 0
        pulse = Stats(now.at, now.done, now.failed, progress.queued, round(rate, 1), self.is_paused)
        is_same = all(
            getattr(pulse, name) == getattr(last, name) for name in ("done", "failed", "queued", "rate", "is_paused")
        )
        if is_same and not is_last and now.at < last.at + _QUIET_BEAT:
            return
        pulse.hosts, pulse.samples = self._throttle.slowest(_HOSTS_SHOWN), last.samples
        if not last.samples or is_last or now.at >= last.samples[-1].at + self._spacing:
            pulse.samples.append(now)
        if len(pulse.samples) > _MOST_SAMPLES:  # the whole run stays in view, ever more coarsely
            pulse.samples, self._spacing = pulse.samples[::2], 2 * max(self._spacing, BEAT)
        self._store.runs.keep_stats(self._run, pulse)
        self._last = pulse

    def _new(self, name: str) -> Command | None:
        earlier, self.heeded[name] = self.heeded[name], self._store.state.recall(name, Command)
        return None if self.heeded[name] == earlier else self.heeded[name]
