"""Which keyed items were added, removed or changed between two runs.

An item stays as it was last saved until a run saves it again, or shows that it is gone. So an item whose page was
skipped or failed is not removed, and is compared with its last version once the page is fetched again.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sitecomb.model.run import Run
from sitecomb.spiders.watching.removals import Evidence
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.sql.item_history import Version
from sitecomb.store.store import Store

_KINDS = ("added", "removed", "changed")
_LONGEST_VALUE = 200


class ItemChange(Struct):
    """What became of one keyed item.

    `before` and `after` hold the fields that differ. Of an added or removed item, one is None and the other is whole.
    """

    change: Literal["added", "removed", "changed"]
    dataset: str
    key: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None

    def fields(self) -> Iterator[tuple[str, Any, Any]]:
        """The name, the old value and the new value of each field. A value that is absent is None."""
        before = self.before or {}
        after = self.after or {}
        for name in before | after:
            yield name, before.get(name), after.get(name)

    def __str__(self) -> str:
        if self.change == "changed":
            parts = [f"{name}: {_shown(old)} -> {_shown(new)}" for name, old, new in self.fields()]
        else:
            parts = [f"{name}: {_shown(value)}" for name, value in (self.before or self.after or {}).items()]
        return f"{self.change:7}  {self.key}  {', '.join(parts)}"


def runs_before(store: Store, run: Run) -> Iterator[Run]:
    """The recent finished runs of a program before this one that had the same arguments, latest first."""
    for earlier in store.runs.before(run.id, RECENT_RUNS):
        if earlier.finished_at and earlier.job.is_program and earlier.job.arguments == run.job.arguments:
            yield earlier


class ItemComparison:
    """Compares a project's keyed items as they stood after the run `old`, and after the later run `new`."""

    def __init__(self, store: Store, old: Run, new: Run) -> None:
        self._history = store.item_history
        self._old = old
        self._new = new

        runs = [new, *store.runs.before(new.id, new.id - old.id + RECENT_RUNS)]
        arguments = {old.job.arguments, new.job.arguments}
        self._runs = {run.id: run for run in reversed(runs) if run.job.arguments in arguments}  # oldest first
        self._ignored = [run.id for run in runs if run.id not in self._runs]

        self._source = lru_cache(4096)(self._history.source)
        self._evidence = lru_cache(None)(lambda run, dataset: Evidence(store, self._runs[run], dataset))

    def changes(self, dataset: str) -> list[ItemChange]:
        """The changes in one dataset, by kind and then by key."""
        changes = []
        for key, was, latest in self._history.versions(dataset, self._old.id, self._new.id, self._ignored):
            before = self._as_of(self._old, dataset, was)
            after = self._as_of(self._new, dataset, latest)
            if before != after and (change := _change(dataset, key, before, after)):
                changes.append(change)
        return sorted(changes, key=lambda change: (_KINDS.index(change.change), change.key))

    def _as_of(self, last: Run, dataset: str, version: Version | None) -> str | None:
        """The item's JSON as it stood after the run `last`. None if it had not come yet, or had gone."""
        if version is None or version.run == last.id:
            return version.json if version else None

        source = self._source(version.request)
        saver = self._runs.get(version.run)
        later_runs = (run for run in self._runs if version.run < run <= last.id)
        if any(self._evidence(run, dataset).shows_gone(source, saver) for run in later_runs):
            return None
        return version.json


def _change(dataset: str, key: str, before: str | None, after: str | None) -> ItemChange | None:
    """The change between two versions in JSON. None if only the order of their fields differs."""
    old = msgspec.json.decode(before) if before else None
    new = msgspec.json.decode(after) if after else None
    if old is None or new is None:
        return ItemChange("added" if old is None else "removed", dataset, key, old, new)

    names = [name for name in old | new if old.get(name) != new.get(name)]
    if not names:
        return None
    old_values = {name: old.get(name) for name in names}
    new_values = {name: new.get(name) for name in names}
    return ItemChange("changed", dataset, key, old_values, new_values)


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
