"""Records as a Parquet file. A column gets the one type that all its values fit, and otherwise holds text."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, BinaryIO

import msgspec
import pyarrow
import pyarrow.parquet

_GROUP_BYTES = 16 << 20
_EXACT_IN_A_FLOAT = 1 << 53

# A column gets the first type that can hold every kind of value in it.
_TYPES = [
    ({"text"}, pyarrow.string()),
    ({"bool"}, pyarrow.bool_()),
    ({"int", "long"}, pyarrow.int64()),
    ({"int", "float"}, pyarrow.float64()),
    ({"texts"}, pyarrow.list_(pyarrow.string())),
]


def write_parquet(out: BinaryIO, records: Iterable[Mapping[str, Any]], columns: Callable[[], Sequence[str]]) -> int:
    """Write records and return their number. `columns` is called only if no record has a field."""
    kinds: defaultdict[str, set[str]] = defaultdict(set)  # of the values in each column
    count = 0
    with tempfile.TemporaryFile() as spool:  # the types are known only at the end
        for record in records:
            line = msgspec.json.encode(record)
            spool.write(line + b"\n")
            count += 1
            for name, value in msgspec.json.decode(line).items():
                found = kinds[name]
                if value is not None:
                    found.add(_kind(value))

        types = {name: _type_for(kinds[name]) for name in list(kinds) or columns()}
        spool.seek(0)
        _write_groups(out, spool, types)
    return count


def _write_groups(out: BinaryIO, spool: IO[bytes], types: Mapping[str, pyarrow.DataType | None]) -> None:
    """Copy JSON Lines to Parquet, one row group at a time. A column with no type holds text."""
    mixed = {name for name in types if types[name] is None}
    schema = pyarrow.schema([(name, pyarrow.string() if name in mixed else types[name]) for name in types])
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        while rows := [msgspec.json.decode(line) for line in spool.readlines(_GROUP_BYTES)]:
            data = {name: [row.get(name) for row in rows] for name in types}
            for name in mixed:
                data[name] = [_as_text(value) for value in data[name]]
            writer.write_table(pyarrow.table(data, schema))
            del rows, data  # or two groups would be held while the next is read


def _type_for(kinds: set[str]) -> pyarrow.DataType | None:
    return next((column_type for fitting, column_type in _TYPES if kinds <= fitting), None)


def _kind(value: Any) -> str:
    if type(value) is int:
        if abs(value) <= _EXACT_IN_A_FLOAT:
            return "int"
        return "long" if abs(value) < 1 << 63 else "other"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "texts"
    return {str: "text", bool: "bool", float: "float"}.get(type(value), "other")


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.encode(value).decode()
