"""Which queues hold requests, and how many of those the throttle lets go."""

import math
from collections.abc import Iterator

from sitecomb.engine.throttle import Throttle
from sitecomb.model.request import Lease, QueueType
from sitecomb.store.values import Want

HostQueues = dict[QueueType, set[str]]  # the handlers that have requests of each type


class Queues:
    """There is one queue for each host, type and handler. Hosts take turns."""

    def __init__(self, throttle: Throttle) -> None:
        self._throttle = throttle
        self._handlers = throttle.handlers
        self._hosts: dict[str, HostQueues] = {}

    def __iter__(self) -> Iterator[tuple[str, HostQueues]]:
        return iter(self._hosts.items())

    def clear(self) -> None:
        """Forget every queue, before they are read from the store again."""
        self._hosts = {}

    def add(self, host: str, queue_type: QueueType, handler: str) -> None:
        """Note that this queue holds a request."""
        self._hosts.setdefault(host, {}).setdefault(queue_type, set()).add(handler)

    def want(self, host: str, queue_type: QueueType, most: int, offered: set[str]) -> Want | None:
        """What may be claimed from the host now, or None.

        A handler with a delay gets one request a turn. `offered` names the handlers whose turn another host has taken.
        """
        usual = min(most, self._throttle.allowance(host))
        counts = {}
        for name in self._hosts[host].get(queue_type, ()):
            count = usual
            if name in self._handlers.ignoring_delay:
                count = min(most, self._throttle.allowance(host, ignores_delay=True))
            if name in self._handlers.spaced:
                count = 0 if name in offered else min(count, self._handlers.allowance(name))
            if count:
                counts[name] = count
        return Want(host, queue_type, max(counts.values()), counts) if counts else None

    def claimed(self, want: Want, leases: list[Lease]) -> None:
        """Count a claim, and move its host to the back. A queue that gave less than was wanted is empty."""
        queues = self._hosts.pop(want.host)
        names = [lease.request.handler for lease in leases]
        if len(leases) < want.count:
            queues[want.queue_type] -= {name for name, count in want.handlers.items() if names.count(name) < count}
            if not queues[want.queue_type]:
                del queues[want.queue_type]
        if queues:
            self._hosts[want.host] = queues

        self._throttle.claimed(want.host, len(leases))
        for name in self._handlers.spaced.intersection(names):
            self._handlers.claimed(name, 1)

    def waits(self, host: str) -> Iterator[float]:
        """Yield the seconds until each of the host's handlers may go.

        A handler that only awaits answers yields none, and nor does a host that is down.
        """
        hosts = self._throttle
        handlers = self._handlers
        if hosts.state(host).is_held:
            return
        for name in set[str]().union(*self._hosts[host].values()):
            ignores_delay = name in handlers.ignoring_delay
            wait = max(hosts.wait(host, ignores_delay), hosts.taken_for(host))
            delay = hosts.delay(host, ignores_delay)
            if name in handlers.spaced:
                wait = max(wait, handlers.wait(name), handlers.taken_for(name))
                delay = min(delay or math.inf, handlers.delay(name))
            if wait or delay:
                yield wait or delay
