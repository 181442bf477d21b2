"""Writing what a store holds to a file."""

import os
from collections.abc import Iterator

import msgspec

from sitecomb.formats.records import Record, writer_for
from sitecomb.store.files import check_writable, replacing
from sitecomb.store.protocol import Store

Output = str | os.PathLike[str]


def check_output(path: Output) -> None:
    """Raise UsageError for a name with no known format, or a place that cannot be written."""
    writer_for(path)
    check_writable(path)


def write_items(store: Store, run: int | None, dataset: str, path: Output) -> int:
    def items() -> Iterator[Record]:
        return map(msgspec.json.decode, store.items(run, dataset))

    check_output(path)
    with replacing(path) as out:
        return writer_for(path)(out, items(), lambda: list({name: None for item in items() for name in item}))
