"""Which queues hold requests, and how many of those the pacing lets go."""

from collections.abc import Iterable, Iterator

from sitecomb.engine.throttle import HandlerThrottle, Throttle
from sitecomb.model.request import Lease, QueueType
from sitecomb.store.values import Want

Lanes = dict[QueueType, set[str]]


class Queues:
    """There is one for each host, lane and handler. Hosts take turns."""

    def __init__(self, throttle: Throttle, handlers: HandlerThrottle) -> None:
        self._throttle, self._handlers = throttle, handlers
        self._hosts: dict[str, Lanes] = {}

    def __iter__(self) -> Iterator[tuple[str, Lanes]]:
        return iter(self._hosts.items())

    def clear(self) -> None:
        self._hosts = {}

    def add(self, host: str, queue_type: QueueType, handler: str) -> None:
        self._hosts.setdefault(host, {}).setdefault(queue_type, set()).add(handler)

    def want(self, host: str, queue_type: QueueType, most: int, offered: set[str]) -> Want | None:
        """`offered` are the spaced handlers whose one turn another host has been given."""
        throttle, handlers = self._throttle, self._handlers
        usual, counts = min(most, throttle.allowance(host)), {}
        for name in self._hosts[host].get(queue_type, ()):
            count = min(most, throttle.allowance(host, ignores_delay=True)) if name in handlers.ignores_delay else usual
            if name in handlers.spaced:
                count = 0 if name in offered else min(count, handlers.allowance(name))
            if count:
                counts[name] = count
        return Want(host, queue_type, max(counts.values()), counts) if counts else None

    def claimed(self, want: Want, leases: list[Lease]) -> None:
        queue_types = self._hosts.pop(want.host)  # it goes to the back
        names = [lease.request.handler for lease in leases]
        if len(leases) < want.count:
            queue_types[want.queue_type] -= {name for name, count in want.handlers.items() if names.count(name) < count}
            if not queue_types[want.queue_type]:
                del queue_types[want.queue_type]
        if queue_types:
            self._hosts[want.host] = queue_types
        self._throttle.claimed(want.host, len(leases))
        for name in self._handlers.spaced.intersection(names):
            self._handlers.claimed(name, 1)

    def waits(self, host: str) -> Iterable[float]:
        """Seconds until the pacing may let more of the host's requests go. There are none if only answers will."""
        throttle, handlers = self._throttle, self._handlers
        for name in set[str]().union(*self._hosts[host].values()):
            ignores_delay = name in handlers.ignores_delay
            wait, gap = throttle.wait(host, ignores_delay), throttle.gap(host, ignores_delay)
            wait = max(wait, throttle.taken_for(host))
            if name in handlers.spaced:
                wait = max(wait, handlers.wait(name), handlers.taken_for(name))
                gap = min(gap or handlers.gap(name), handlers.gap(name))
            if wait or gap:
                yield wait or gap
