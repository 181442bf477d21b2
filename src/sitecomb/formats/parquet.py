"""Records as a Parquet file. A column gets the one type that all its values fit, and otherwise holds text."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import msgspec
import pyarrow
import pyarrow.parquet

_GROUP_BYTES = 16 << 20
_EXACT_IN_A_FLOAT = 1 << 53

# The first whose kinds take in all of a column's is its type.
_TYPES = [
    ({"text"}, pyarrow.string()),
    ({"bool"}, pyarrow.bool_()),
    ({"int", "long"}, pyarrow.int64()),
    ({"int", "float"}, pyarrow.float64()),
    ({"texts"}, pyarrow.list_(pyarrow.string())),
]


def write_parquet(out: BinaryIO, records: Iterable[Mapping[str, Any]], columns: Callable[[], Sequence[str]]) -> int:
    kinds: dict[str, set[str]] = {}
    count = 0
    with tempfile.TemporaryFile() as spool:  # the types are known only at the end
        for record in records:
            spool.write((line := msgspec.json.encode(record)) + b"\n")
            count += 1
            for name, value in msgspec.json.decode(line).items():
                found = kinds.setdefault(name, set())
                if value is not None:
                    found.add(_kind(value))
        kinds = kinds or {name: set() for name in columns()}
        types = {name: next((type for fits, type in _TYPES if found <= fits), None) for name, found in kinds.items()}
        schema = pyarrow.schema([(name, pyarrow.string() if type is None else type) for name, type in types.items()])
        spool.seek(0)
        with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
            while rows := [*map(msgspec.json.decode, spool.readlines(_GROUP_BYTES))]:
                data = {name: [row.get(name) for row in rows] for name in types}
                data |= {name: [*map(_as_text, data[name])] for name, type in types.items() if type is None}
                writer.write_table(pyarrow.table(data, schema))
                del rows, data  # or two groups would be held while the next is read
    return count


def _kind(value: Any) -> str:
    if type(value) is int:
        return "int" if abs(value) <= _EXACT_IN_A_FLOAT else "long" if abs(value) < 1 << 63 else "other"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "texts"
    return {str: "text", bool: "bool", float: "float"}.get(type(value), "other")


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
