"""Which queues hold requests, and how many of those the pacing lets go."""

from collections.abc import Iterable, Iterator

from sitecomb.engine.pacer import HandlerPacer, Pacer
from sitecomb.model.request import Lane, Lease
from sitecomb.store.values import Want

Lanes = dict[Lane, set[str]]


class Queues:
    """There is one for each host, lane and handler. Hosts take turns."""

    def __init__(self, pacer: Pacer, handlers: HandlerPacer) -> None:
        self._pacer, self._handlers = pacer, handlers
        self._hosts: dict[str, Lanes] = {}

    def __iter__(self) -> Iterator[tuple[str, Lanes]]:
        return iter(self._hosts.items())

    def clear(self) -> None:
        self._hosts = {}

    def add(self, host: str, lane: Lane, handler: str) -> None:
        self._hosts.setdefault(host, {}).setdefault(lane, set()).add(handler)

    def want(self, host: str, lane: Lane, most: int, offered: set[str]) -> Want | None:
        """`offered` are the spaced handlers whose one turn another host has been given."""
        pacer, handlers = self._pacer, self._handlers
        usual, counts = min(most, pacer.allowance(host)), {}
        for name in self._hosts[host].get(lane, ()):
            count = min(most, pacer.allowance(host, hurried=True)) if name in handlers.hurried else usual
            if name in handlers.spaced:
                count = 0 if name in offered else min(count, handlers.allowance(name))
            if count:
                counts[name] = count
        return Want(host, lane, max(counts.values()), counts) if counts else None

    def claimed(self, want: Want, leases: list[Lease]) -> None:
        lanes = self._hosts.pop(want.host)  # it goes to the back
        names = [lease.request.handler for lease in leases]
        if len(leases) < want.count:
            lanes[want.lane] -= {name for name, count in want.handlers.items() if names.count(name) < count}
            if not lanes[want.lane]:
                del lanes[want.lane]
        if lanes:
            self._hosts[want.host] = lanes
        self._pacer.claimed(want.host, len(leases))
        for name in self._handlers.spaced.intersection(names):
            self._handlers.claimed(name, 1)

    def waits(self, host: str) -> Iterable[float]:
        """Seconds until the pacing may let more of the host's requests go. There are none if only answers will."""
        pacer, handlers = self._pacer, self._handlers
        for name in set[str]().union(*self._hosts[host].values()):
            hurried = name in handlers.hurried
            wait, gap = pacer.wait(host, hurried), pacer.gap(host, hurried)
            wait = max(wait, pacer.taken_for(host))
            if name in handlers.spaced:
                wait = max(wait, handlers.wait(name), handlers.taken_for(name))
                gap = min(gap or handlers.gap(name), handlers.gap(name))
            if wait or gap:
                yield wait or gap
