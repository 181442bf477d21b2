"""Writing the items that handlers have saved to a file."""

import os
from collections.abc import Iterator, Sequence

import msgspec

from sitecomb.formats.records import Record, writer_for
from sitecomb.model.errors import UsageError
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.store import Store

Output = str | os.PathLike[str]


def check_output(path: Output) -> None:
    """Raise UsageError for a name with no known format, or a place that cannot be written."""
    writer_for(path)
    check_writable(path)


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
