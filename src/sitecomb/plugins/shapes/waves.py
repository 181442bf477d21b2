"""Queueing the links that wait for their shape's verdict, whenever the crawl has nothing else to do."""

import time

from msgspec.structs import replace

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.model.request import NewRequest, Request
from sitecomb.model.shapes import ShapeTally
from sitecomb.plugins.shapes import patience
from sitecomb.plugins.shapes.patterns import parts_of
from sitecomb.plugins.shapes.tallies import Tallies
from sitecomb.plugins.shapes.trails import ENDLESS_PATHS, decode_trail


class Waves(Plugin):
    """Chooses the next links of each waiting shape.

    The choice rests on what is stored once all else is done, and not on the order in which answers came.
    """

    def __init__(self, engine: Engine, tallies: Tallies) -> None:
        self._engine = engine
        self._shapes = engine.store.shapes
        self._run = engine.run.id
        self._tallies = tallies
        self._payments: dict[str, int] = {}  # of each waiting shape, at its last wave

    async def on_idle(self) -> bool:
        """Queue a wave of each shape that has patience or samples left. Returns whether there was any."""
        self._tallies.refresh()
        counts = self._shapes.skipped_counts(self._run)
        counts = {shape: count for shape, count in counts.items() if not shape.endswith(ENDLESS_PATHS)}
        if self._is_at_page_limit():
            return self._queue_undecided(counts)

        self._payments = {shape: self._payments.get(shape, 0) for shape in counts}

        # A parameter is sampled last, since the other waves add to the links that its samples are chosen from.
        merged = {shape: count for shape, count in counts.items() if self._tallies[shape].changes_nothing}
        others = {shape: count for shape, count in counts.items() if shape not in merged}
        queued = self._queue_waves(others) or self._queue_waves(merged)
        self._tallies.store()
        return bool(queued or (counts and self._release(self._shapes.skipped_but_listed(self._run))))

    def _queue_waves(self, counts: dict[str, int]) -> int:
        queued = 0
        for shape, count in counts.items():
            queued += self._queue_wave(shape, count)
            self._engine.heartbeat()
        return queued

    def _queue_wave(self, shape: str, count: int) -> int:
        tally = self._settled_tally(shape)
        if tally.is_parameter and not tally.is_spent:  # it has turned out to matter
            return queue_all(self._engine, shape)

        [first] = self._shapes.skipped_links(self._run, shape, 1)
        trail = decode_trail(first.trail or "")
        url = parts_of(first.url)
        if patience.names_real_pages(url, trail, tally) and not tally.is_parameter:
            return self._release(self._waiting(shape))
        if not tally.is_spent:
            return self._release(patience.next_wave(self._waiting(shape), patience.wave_size(tally, trail)))

        due = patience.samples_in_all(url, trail, tally, count) - tally.samples
        if due <= 0:
            return 0
        self._tallies.add(shape, ShapeTally(samples=due))
        choose = patience.parameter_samples if tally.is_parameter else patience.spread
        return self._release(choose(self._waiting(shape), due), tally.is_parameter)

    def _settled_tally(self, shape: str) -> ShapeTally:
        """A wave that paid leaves no debt, whichever of its pages happened to answer last."""
        tally = self._tallies[shape]
        if tally.debt and tally.real + tally.led > self._payments.get(shape, 0):
            self._tallies.add(shape, ShapeTally(debt=-tally.debt))
        self._payments[shape] = tally.real + tally.led
        return tally

    def _waiting(self, shape: str) -> list[Request]:
        return self._shapes.skipped_links(self._run, shape, patience.LARGEST_WAVE)

    def _release(self, links: list[Request], tests_parameter: bool = False) -> int:
        for link in links:
            trail = decode_trail(link.trail or "")
            link.trail = replace(trail, is_released=True, tests_parameter=tests_parameter).encode()
        return self._engine.frontier.add([NewRequest(link) for link in links]) if links else 0

    def _is_at_page_limit(self) -> bool:
        limit = self._engine.run.settings.max_pages
        return limit is not None and self._engine.store.backlog(self._run, time.time()).spent >= limit

    def _queue_undecided(self, counts: dict[str, int]) -> bool:
        """Links that the page limit has kept waiting are left queued, and are judged again if the run is resumed."""
        undecided = [shape for shape in counts if not self._tallies[shape].is_spent]
        return sum(queue_all(self._engine, shape) for shape in undecided) > 0


class Exhaustive(Plugin):
    """Takes the place of `Shapes` under `--exhaustive`, for a run that was begun without it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def on_start(self) -> None:
        """Queue all that the run has skipped for its shape."""
        for shape in self._engine.store.shapes.skipped_counts(self._engine.run.id):
            queue_all(self._engine, shape)


def queue_all(engine: Engine, shape: str) -> int:
    """Queue every skipped link of a shape, and return how many."""
    queued = 0
    while links := engine.store.shapes.skipped_links(engine.run.id, shape, patience.LARGEST_WAVE):
        queued += engine.frontier.add([NewRequest(link) for link in links])
        engine.heartbeat()
    return queued
