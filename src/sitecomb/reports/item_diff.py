"""What changed in a dataset between two runs."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict

from sitecomb.formats.records.writing import Record, is_table, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.run import Run
from sitecomb.reports.exports.exporting import check_dataset
from sitecomb.spiders.results import Output, check_output
from sitecomb.spiders.watching.item_changes import ItemChange, ItemComparison, runs_before
from sitecomb.store.files import replacing
from sitecomb.store.outputs import check_replaceable
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.summary import Summary, summarise

_COLUMNS = ("change", "key", "field", "before", "after")


class ItemDiff(Struct):
    """The keyed items that were added, removed or changed between two runs, as `diff_items` found them."""

    project: str
    dataset: str
    old: Run
    new: Run
    changes: list[ItemChange]
    summary: Summary  # of the new run

    @property
    def counts(self) -> dict[str, int]:
        """How many changes there are of each kind."""
        return dict(Counter(change.change for change in self.changes))

    def write(self, path: Output, *, force: bool = False) -> None:
        """Write a record for each item, or in CSV and Parquet a row for each field. `force` is as in `write_diff`."""
        check_output(path)
        check_replaceable(self.summary, path, force)
        records = self._rows() if is_table(path) else map(asdict, self.changes)
        with replacing(path) as out:
            writer_for(path)(out, records, lambda: _COLUMNS)

    def _rows(self) -> Iterator[Record]:
        for change in self.changes:
            for field in change.fields():
                yield dict(zip(_COLUMNS, (change.change, change.key, *field), strict=True))


def diff_items(
    project: str, dataset: str, old: int | None = None, new: int | None = None, *, storage: Storage = None
) -> ItemDiff:
    """Compare a dataset's keyed items after two runs, as `sitecomb diff --dataset` does.

    By default `new` is the latest finished run, and `old` the one before it that had the same arguments.
    An item that was not fetched again is not removed.
    """
    with open_store(storage, project) as store:
        check_dataset(store, dataset)
        if not store.item_history.has_keys(dataset):
            raise UsageError(f'the items of {dataset} have no key: save them as in ctx.save(item, key="sku")')

        later = choose_run(store, new)
        earlier = choose_run(store, old) if old else next(runs_before(store, later), None)
        if earlier is None:
            raise UsageError(f"the project {store.project} has no finished run before run {later.id}: run it again")
        if earlier.id >= later.id:
            raise UsageError(f"run {earlier.id} is not before run {later.id}: give the earlier run as --from")

        changes = ItemComparison(store, earlier, later).changes(dataset)
        return ItemDiff(store.project, dataset, earlier, later, changes, summarise(store, later))
