"""Writing records as JSON Lines, JSON, CSV, Excel or Parquet."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, BinaryIO

import msgspec

from sitecomb.model.errors import UsageError, needs_extra
from sitecomb.model.limits import KIB

Record = Mapping[str, Any]
Columns = Callable[[], Sequence[str]]  # a function, since finding them may take a pass over the records
Writer = Callable[[BinaryIO, Iterable[Record], Columns], int]  # it returns the number of records

_WRITE_BYTES = 64 * KIB  # each write lets go of the GIL, and a busy thread is slow to give it back
_encode_into = msgspec.json.Encoder().encode_into

# The start of a cell that a spreadsheet would run as a formula.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!\d+(?:\.\d+)?\Z))")


def writer_for(path: str | os.PathLike[str]) -> Writer:
    """The writer for a file's extension, or JSON Lines for `-`. Raises UsageError for an unknown extension."""
    extension = ".jsonl" if path == "-" else PurePath(path).suffix.lower()
    if extension == ".parquet":
        with needs_extra("parquet", "Parquet"):
            from sitecomb.formats.records.parquet import write_parquet
        return write_parquet
    if extension == ".xlsx":
        from sitecomb.formats.records.xlsx import write_xlsx  # slow to import

        return write_xlsx
    if extension not in _WRITERS:
        raise UsageError(f"cannot tell a format from the name {path}: end it in .jsonl, .json, .csv, .xlsx or .parquet")
    return _WRITERS[extension]


def is_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file's format has columns, and so is no place for nested values."""
    return PurePath(path).suffix.lower() in (".csv", ".xlsx", ".parquet")


def as_text(value: Any) -> str:
    """A value as the text of a cell. A list or a mapping becomes JSON."""
    if type(value) is str:
        return value
    plain = msgspec.to_builtins(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def _write_lines(out: BinaryIO, records: Iterable[Record], columns: Columns) -> int:
    count = 0
    lines = bytearray()
    for record in records:
        _encode_into(record, lines, len(lines))
        lines += b"\n"
        count += 1
        if len(lines) >= _WRITE_BYTES:
            out.write(lines)
            lines = bytearray()
    out.write(lines)
    return count


def _write_array(out: BinaryIO, records: Iterable[Record], columns: Columns) -> int:
    count = 0
    out.write(b"[")
    for record in records:
        out.write((b",\n" if count else b"\n") + msgspec.json.encode(record))
        count += 1
    out.write(b"\n]\n")
    return count


def _write_csv(out: BinaryIO, records: Iterable[Record], columns: Columns) -> int:
    count = 0
    names = columns()
    text = io.TextIOWrapper(out, encoding="utf-8", newline="")
    try:
        table = csv.writer(text)
        if names:
            table.writerow(map(_cell, names))
        for record in records:
            table.writerow([_cell(record.get(name)) for name in names])
            count += 1
    finally:
        text.detach()  # or it would close `out`
    return count


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text


_WRITERS: dict[str, Writer] = {
    ".jsonl": _write_lines,
    ".ndjson": _write_lines,
    ".json": _write_array,
    ".csv": _write_csv,
}
