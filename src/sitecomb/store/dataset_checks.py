"""Signs that a selector has broken: a dataset with too few items or none, and a field that is never filled."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice

import msgspec

from sitecomb.model.run import Run
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.store import Store

_RUNS_COMPARED = 3  # a field "was always filled" if every item of so many runs had it
_EMPTY: tuple[object, ...] = (None, "", [], {})


class DatasetChecks:
    """Judges the datasets of a finished run. `counts` says how many items it saved in each."""

    def __init__(self, store: Store, run: Run, counts: dict[str, int]) -> None:
        self._store = store
        self._run = run
        self._counts = counts

    def shortfalls(self) -> Iterator[str]:
        """Each way in which the run has saved fewer items than `expect` asks for."""
        for dataset, expected in self._run.settings.expect.items():
            if self.falls_short(dataset):
                count = self._counts.get(dataset, 0)
                yield f"the dataset {dataset} got {_items(count)}, and expect asks for at least {expected:,}"

    def falls_short(self, dataset: str) -> bool:
        """Whether the run has saved fewer items in a dataset than `expect` asks for, and `age` is not the cause."""
        expected = self._run.settings.expect.get(dataset, 0)
        return self._counts.get(dataset, 0) < expected and not self._is_explained_by_age(dataset)

    def warnings(self) -> Iterator[str]:
        """Each dataset that has fallen to nothing and has no `expect`, and each field that is no longer filled."""
        for dataset in self._store.items.datasets():
            earlier = self._runs_with_items(dataset)
            if not earlier:
                continue

            if self._counts.get(dataset):
                for field in self._emptied_fields(dataset, earlier):
                    yield f"no item of {dataset} has a value in {field!r}, which every item of run {earlier[0]} had"
            elif dataset not in self._run.settings.expect and not self._is_explained_by_age(dataset):
                count = self._store.items.count(earlier[0], dataset)
                yield f"the dataset {dataset} got no item, after {_items(count)} in run {earlier[0]}"

    @cached_property
    def _earlier_runs(self) -> list[int]:
        """The recent finished runs of the same task, latest first."""
        runs = self._store.runs.before(self._run.id, RECENT_RUNS)
        return [run.id for run in runs if run.finished_at and run.task == self._run.task]

    def _runs_with_items(self, dataset: str) -> list[int]:
        """The last few earlier runs that saved to the dataset, latest first. A dataset of errors may well be empty."""
        history = self._store.item_history
        runs = (run for run in self._earlier_runs if history.has_items_of_handlers(run, dataset))
        return list(islice(runs, _RUNS_COMPARED))

    def _is_explained_by_age(self, dataset: str) -> bool:
        """Whether `age` skipped the pages that would have given the missing items."""
        history = self._store.item_history
        spared = history.spared_handlers(self._run.id)
        if not spared:
            return False

        runs = [self._run.id, *self._runs_with_items(dataset)]
        producers = {handler for run in runs for handler in history.producers(run, dataset)}
        if self._counts.get(dataset):
            return bool(producers & spared)
        # With no item at all, a page that was fetched and gave none speaks against `age`.
        return not producers & history.called_handlers(self._run.id)

    def _emptied_fields(self, dataset: str, earlier: list[int]) -> list[str]:
        """The fields that every earlier item has, and no item of this run. Usually one item of each settles that."""
        with closing(self._filled_fields(earlier[0], dataset)) as items:
            suspects = next(items, set[str]())

        with closing(self._filled_fields(self._run.id, dataset)) as items:
            while suspects and (filled := next(items, None)) is not None:
                suspects -= filled

        for run in earlier:
            with closing(self._filled_fields(run, dataset)) as items:
                while suspects and (filled := next(items, None)) is not None:
                    suspects &= filled
        return sorted(suspects)

    def _filled_fields(self, run: int, dataset: str) -> Generator[set[str], None, None]:
        for item in map(msgspec.json.decode, self._store.items.of(run, dataset)):
            yield {name for name, value in item.items() if value not in _EMPTY}


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count:,} items"
