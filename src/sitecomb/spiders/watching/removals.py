"""Whether a run that lacks an item shows that the item is gone. A late removal is cheaper than a false one."""

import math
from functools import cached_property, lru_cache

from sitecomb.model.request import State
from sitecomb.model.run import Run
from sitecomb.store.dataset_checks import DatasetChecks
from sitecomb.store.sql.item_history import Ending, Source
from sitecomb.store.store import Store


class Evidence:
    """What one run has seen of the pages that gave a dataset's items. Each fact is read when it is first needed."""

    def __init__(self, store: Store, run: Run, dataset: str) -> None:
        self._store = store
        self._history = store.item_history
        self._run = run
        self._dataset = dataset
        self._first_ending = lru_cache(4096)(self._history.first_ending)
        self._repeats = lru_cache(None)(self._history.endings_of_repeats)
        self._obstacle = lru_cache(None)(self._shallowest_obstacle)

    def shows_gone(self, source: Source | None, saver: Run | None) -> bool:
        """Whether the run would have saved an item, if the item were still there.

        `source` gave the item in the run `saver`. Either is None if that run has been pruned.
        """
        if self._is_broken:
            return False
        if source and (ending := self._ending_of(source, self._run.id)):
            redirects = 300 <= (ending.status or 0) < 400
            return ending.is_conclusive and (not redirects or self._obstacle() > source.depth)

        # Nothing led the run to the item's page, or a pruned run had that page.
        if not self._has_come_to_its_end:
            return False
        if saver is None or source is None:
            return self._has_items and self._obstacle() == math.inf
        if self._run.task != saver.task or self._run.is_only_for_messages:
            return False

        # A redirect has the depth of its target, and any other way to a page is shallower.
        depth = source.depth if source.was_redirected else source.depth - 1
        is_way_clear = self._obstacle(unless_failed_in=saver.id) > depth
        # An unread page at a new address may be the item's own, since cursors and tokens change from run to run.
        return is_way_clear and self._obstacle(source.handler, unknown_to=saver.id) > source.depth

    def _ending_of(self, source: Source, run: int) -> Ending | None:
        """How a run's last try of a request ended."""
        repeat = self._repeats(run).get((source.handler, source.key))
        return repeat or self._first_ending(run, source.handler, source.key)

    def _shallowest_obstacle(
        self, handler: str | None = None, unknown_to: int | None = None, unless_failed_in: int | None = None
    ) -> float:
        """The least depth at which the run was kept from a page, or from a page of one handler.

        A page that failed in the run `unless_failed_in` too does not count, since it led that run to nothing.
        """
        shallowest = math.inf
        for obstacle in self._history.obstacles(self._run.id, unknown_to):
            if obstacle.depth >= shallowest or handler not in (None, obstacle.handler):
                continue
            repeat = self._repeats(self._run.id).get((obstacle.handler, obstacle.key))
            was_overcome = repeat and repeat.is_conclusive
            earlier = self._ending_of(obstacle, unless_failed_in) if unless_failed_in else None
            has_failed_before = earlier and earlier.state is State.FAILED
            if not (was_overcome or has_failed_before):
                shallowest = obstacle.depth
        return shallowest

    @cached_property
    def _has_items(self) -> bool:
        return self._history.has_items(self._run.id, self._dataset)

    @cached_property
    def _is_broken(self) -> bool:
        """A run that saves nothing, where `expect` asks for items, has a broken selector and not an empty shop."""
        return not self._has_items and DatasetChecks(self._store, self._run, {}).falls_short(self._dataset)

    @cached_property
    def _has_come_to_its_end(self) -> bool:
        """After `ctx.finish`, a page that the run has not met may still be linked."""
        return bool(self._run.finished_at) and not self._store.runs.finish_reason(self._run.id)
