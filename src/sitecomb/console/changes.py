"""What changed between two runs, a part at a time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.console.runs import Runs
from sitecomb.reports.diff import Change, diff_runs
from sitecomb.reports.item_diff import diff_items
from sitecomb.spiders.watching.item_changes import ItemChange

AnyChange = TypeVar("AnyChange", Change, ItemChange)

_ALL_KINDS = ""


class DiffPart(Struct):
    """The counts of what changed in the pages, and some of the `total` changes that were asked for."""

    old: int
    new: int
    counts: dict[str, int]
    doubts: list[str]  # why either run is not sound, as when it has collapsed or was blocked
    uncompared: int
    notes: list[str]  # what could not be compared between two sites
    changes: list[Change] = []
    total: int = 0


class ItemDiffPart(Struct):
    """The counts of what changed in a dataset, and some of the `total` changes that were asked for."""

    old: int
    new: int
    counts: dict[str, int]
    doubts: list[str]
    changes: list[ItemChange] = []
    total: int = 0


class Changes:
    """Compares a run with another, by default the one before it. Raises NotReadyError until that is done."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def of_pages(
        self,
        project: str,
        run: int,
        other: int | None = None,
        kind: str = "",
        start: int = 0,
        count: int = 100,
        text: bool = False,
    ) -> DiffPart:
        """Some of the changes in the pages: of one kind, or by default of all kinds. `text` adds whole differences."""
        old, new = in_order(other, run)

        def work() -> tuple[DiffPart, dict[str, list[Change]]]:
            diff = diff_runs(project, old, new, storage=self._runs.storage_of(project), text=text)
            counts = {str(kind): count for kind, count in diff.counts.items()}
            doubts = [summary.doubt for summary in reversed(diff.summaries) if summary.doubt]
            part = DiffPart(diff.old.id, diff.new.id, counts, doubts, diff.uncompared, diff.notes)
            return part, _by_kind(diff.changes)

        part, by_kind = self._runs.answer(("diff", old, text), project, new, work)
        changes = by_kind.get(kind, [])
        return replace(part, changes=changes[start : start + count], total=len(changes))

    def of_items(
        self,
        project: str,
        run: int,
        dataset: str,
        other: int | None = None,
        kind: str = "",
        start: int = 0,
        count: int = 100,
    ) -> ItemDiffPart:
        """Some of the changes in a dataset's keyed items."""
        old, new = in_order(other, run)

        def work() -> tuple[ItemDiffPart, dict[str, list[ItemChange]]]:
            diff = diff_items(project, dataset, old, new, storage=self._runs.storage_of(project))
            doubts = [diff.summary.doubt] if diff.summary.doubt else []
            return ItemDiffPart(diff.old.id, diff.new.id, diff.counts, doubts), _by_kind(diff.changes)

        part, by_kind = self._runs.answer(("item diff", dataset, old), project, new, work)
        changes = by_kind.get(kind, [])
        return replace(part, changes=changes[start : start + count], total=len(changes))

    def keyed_datasets(self, project: str) -> list[str]:
        """The datasets whose items can be compared."""
        with self._runs.opening(project) as store:
            return list(filter(store.item_history.has_keys, store.items.datasets()))


def in_order(other: int | None, run: int) -> tuple[int | None, int]:
    """The earlier and the later of two runs."""
    return (run, other) if other and other > run else (other, run)


def _by_kind(changes: Iterable[AnyChange]) -> dict[str, list[AnyChange]]:
    by_kind = defaultdict[str, list[AnyChange]](list)
    for change in changes:
        by_kind[_ALL_KINDS].append(change)
        by_kind[change.change].append(change)
    return by_kind
