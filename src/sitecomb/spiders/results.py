"""Reading the items that handlers have saved, and writing them to a file."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from sitecomb.formats.records.writing import Record, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import DEFAULT_DATASET
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

Output = str | os.PathLike[str]


def check_output(path: Output) -> None:
    """Raise UsageError for a name with no known format, or a place that cannot be written."""
    writer_for(path)
    check_writable(path)


def read_items(store: Store, run: int | None, dataset: str | None) -> list[dict[str, Any]]:
    """A dataset's items. With no dataset named, those of the project's only one, or else of the default one."""
    datasets = store.items.datasets()
    if dataset is None:
        dataset = datasets[0] if len(datasets) == 1 else DEFAULT_DATASET
    if datasets and dataset not in datasets:
        log.warning("The project %s has no dataset %r: it has %s.", store.project, dataset, ", ".join(datasets))
    return list(map(msgspec.json.decode, store.items.of(run, dataset)))


def write_items(store: Store, run: int | None, dataset: str, path: Output, fields: Sequence[str] | None = None) -> int:
    """Write a dataset to a file, and return the number of items. `fields` limits and orders what is written."""

    def items() -> Iterator[Record]:
        return map(msgspec.json.decode, store.items.of(run, dataset))

    def columns() -> list[str]:
        return list({name: None for item in items() for name in item})

    check_output(path)
    if fields is None:
        records = items()
    else:
        _check_fields(fields, columns(), dataset)
        records = ({name: item.get(name) for name in fields} for item in items())

    with replacing(path) as out:
        return writer_for(path)(out, records, lambda: fields or columns())


def _check_fields(fields: Sequence[str], known: list[str], dataset: str) -> None:
    if not known:  # an empty dataset cannot show a mistake
        return
    for name in fields or [""]:  # asking for no field at all is a mistake too
        if name not in known:
            raise UsageError(f"no item of {dataset} has the field {name!r}: choose from {', '.join(known[:50])}")
