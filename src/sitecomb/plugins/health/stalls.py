"""Getting going again soon after a host has been silent, although the requests that it swallowed still hang."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from sitecomb.engine.downloader import Unanswered
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.model.request import Policy
from sitecomb.plugins.health.board import HealthBoard
from sitecomb.plugins.health.probes import Probes
from sitecomb.plugins.health.tasks import HostTasks

# Seconds.
_STALL = 5.0
_QUICK = 0.5  # only a host whose first answers were this quick can be said to stall
_REST = 1.0


class StallWatch(Plugin):
    """When all of a quick host's slots hang, probes tell slow pages from silence.

    Slow pages get their whole time-out. Requests from a silence that has ended are timed out at once, and retried.
    """

    def __init__(self, engine: Engine, board: HealthBoard, probes: Probes) -> None:
        self._unanswered = engine.downloader.unanswered
        self._throttle = engine.throttle
        self._board = board
        self._probes = probes
        self._watching = HostTasks()

    def on_heartbeat(self) -> None:
        """Begin to watch the hosts that have stalled."""
        self._watching.reap()
        long_ago = time.monotonic() - _STALL
        hanging: defaultdict[str, list[Unanswered]] = defaultdict(list)
        for each in self._unanswered:
            if self._throttle.state(each.host).last_start < long_ago:
                hanging[each.host].append(each)

        for host, requests in hanging.items():
            if host not in self._watching and self._has_stalled(host, requests):
                self._watching.start(host, self._watch(requests))

    async def close(self) -> None:
        """Stop watching."""
        await self._watching.close()

    def _has_stalled(self, host: str, requests: list[Unanswered]) -> bool:
        state = self._throttle.state(host)
        is_full = len(requests) >= int(state.limit)
        is_quick = bool(state.early_times) and max(state.early_times) < _QUICK
        is_healthy = not self._board.hosts[host].failures
        return is_full and is_quick and is_healthy and self._board.has_good_page(requests[0].request.url)

    async def _watch(self, requests: list[Unanswered]) -> None:
        first = requests[0].request
        probe = self._probes.near(first.url, Policy(timeout=_STALL, verify=first.verify))
        was_silent = False
        with suppress(HostNotReadyError):
            while self._any_hangs(requests) and not await probe.is_answered():
                was_silent = True
                await asyncio.sleep(_REST)
            # A host that answers any of them was only busy.
            if was_silent and self._unanswered.issuperset(requests):
                for each in requests:
                    each.cut_off()
        while self._any_hangs(requests):  # so that they are not watched again
            await asyncio.sleep(_REST)

    def _any_hangs(self, requests: list[Unanswered]) -> bool:
        return not self._unanswered.isdisjoint(requests)
