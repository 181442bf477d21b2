"""A crawl's side of being watched: it stores its statistics, and obeys commands from other processes."""

import logging
import time
from collections import deque

from sitecomb.engine.frontier import Frontier
from sitecomb.model.errors import StoppedError
from sitecomb.model.stats import COMMAND, RETRY, Action, Command, Progress, Sample, Stats
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

HEARTBEAT = 0.25  # seconds
_QUIET_HEARTBEAT = 5.0  # seconds between stored statistics while no count changes
_MOST_SAMPLES = 120
_RATE_SAMPLES = 12
_HOSTS_SHOWN = 10


class Control:
    """Reports one process's progress on a run, and obeys commands. It outlasts a worker that loses its database."""

    def __init__(self, store: Store, run: int) -> None:
        self.is_paused = False
        self.progress = Progress()
        self._store = store
        self._run = run
        # Commands that were given before this process began are not for it, unless they still hold for its run.
        self._commands = {name: store.state.recall(name, Command) for name in (COMMAND, RETRY)}
        if store.runs.hold(run):
            self._commands[COMMAND] = None
        self._recent: deque[Sample] = deque(maxlen=_RATE_SAMPLES)
        self._stored = Stats()
        self._sample_spacing = 0.0

    def heartbeat(self, frontier: Frontier) -> None:
        """Obey new commands and report progress, every `HEARTBEAT` seconds. Raises StoppedError when told to stop."""
        frontier.heartbeat()
        if command := self._new_command(COMMAND):
            self._obey(command.action)
        if self._new_command(RETRY) and frontier.is_coordinator:
            frontier.requeue(self._store.requeue.failed)
        self.report(frontier)

    def report(self, frontier: Frontier, is_last: bool = False) -> None:
        """Read the run's progress. Of several workers, one stores the statistics for all."""
        self.progress = self._store.runs.progress(self._run)
        self.progress.troubles = self._store.health.troubles(self._run)
        if not frontier.is_coordinator:
            return
        sample = Sample(time.time(), self.progress.done, self.progress.failed)
        self._recent.append(sample)
        stats = Stats(sample.at, sample.done, sample.failed, self.progress.queued, self._rate(), self.is_paused)
        is_fresh_enough = stats.at < self._stored.at + _QUIET_HEARTBEAT
        if is_fresh_enough and not is_last and _figures(stats) == _figures(self._stored):
            return

        stats.hosts = frontier.throttle.slowest(_HOSTS_SHOWN)
        stats.samples = self._samples_with(sample, is_last)
        self._store.runs.keep_stats(self._run, stats)
        self._stored = stats

    def _obey(self, action: Action) -> None:
        if action is Action.STOP:
            raise StoppedError("the crawl was told to stop, with everything so far stored: start it again to resume")
        is_paused = action is Action.PAUSE
        if is_paused != self.is_paused:
            log.warning("Paused from the console." if is_paused else "Going on.")
            self.is_paused = is_paused

    def _new_command(self, name: str) -> Command | None:
        command = self._store.state.recall(name, Command)
        if command == self._commands[name]:
            return None
        self._commands[name] = command
        return command

    def _rate(self) -> float:
        """Pages a second, over the last few heartbeats."""
        first = self._recent[0]
        last = self._recent[-1]
        if last.at <= first.at:
            return 0
        pages = last.done + last.failed - first.done - first.failed
        return round(max(0, pages) / (last.at - first.at), 1)

    def _samples_with(self, sample: Sample, is_last: bool) -> list[Sample]:
        """The stored samples plus this sample, thinned out as they grow so that they always span the whole run."""
        samples = self._stored.samples
        if not samples or is_last or sample.at >= samples[-1].at + self._sample_spacing:
            samples.append(sample)
        if len(samples) <= _MOST_SAMPLES:
            return samples
        self._sample_spacing = 2 * max(self._sample_spacing, HEARTBEAT)
        return samples[::2]


def _figures(stats: Stats) -> tuple[object, ...]:
    return stats.done, stats.failed, stats.queued, stats.rate, stats.is_paused
