"""Records as an Excel workbook, written row by row. Text is never taken for a formula, a number or a link."""

import logging
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from sitecomb.formats.records.writing import Columns, Record, as_text
from sitecomb.model.errors import UsageError

log = logging.getLogger("sitecomb")

# Excel's limits.
MOST_ROWS = 1_048_576  # of a sheet, with its header
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767  # UTF-16 units
_FIRST_INEXACT = 10**15  # Excel keeps 15 digits of a number

_LONG_TEXT = "Long text"
_NARROWEST = 10  # characters
_WIDEST = 60


def write_xlsx(out: BinaryIO, records: Iterable[Record], columns: Columns) -> int:
    """Write records and return their number. What a sheet or a cell cannot hold goes on in further sheets."""
    names = columns()
    if len(names) > _MOST_COLUMNS:
        raise UsageError(f"Excel holds {_MOST_COLUMNS:,} columns, not {len(names):,}: choose --fields, or write .jsonl")

    # The rows wait in files until the workbook is closed. A folder of their own removes them after an error too.
    with tempfile.TemporaryDirectory(prefix="sitecomb-", ignore_cleanup_errors=True) as folder:
        workbook = Workbook(out, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        rests = _Table(workbook, _LONG_TEXT, ("sheet", "cell", "part", "text"))
        table = _Table(workbook, "Data", names, rests)
        table.begin_sheet()
        for record in records:
            table.add([record.get(name) for name in names])
        table.finish()
        rests.finish()
        workbook.close()

    if len(table.sheets) > 1:
        log.warning("The rows fill %d sheets, since Excel holds %s in one.", len(table.sheets), f"{MOST_ROWS:,}")
    if rests.count:
        log.warning("Some text is too long for a cell of Excel. It goes on in the sheet %r.", _LONG_TEXT)
    return table.count


class _Table:
    """Rows under one header, in as many sheets as they need. `rests` takes what is too long for a cell."""

    def __init__(self, workbook: Workbook, name: str, header: Sequence[str], rests: "_Table | None" = None) -> None:
        self._workbook = workbook
        self._name = name
        self._header = header
        self._rests = rests
        self._bold = workbook.add_format({"bold": True})
        self._text = workbook.add_format({"num_format": "@"})  # so that it also stays text when the cell is edited
        self._widths = [max(len(name) + 4, _NARROWEST) for name in header]  # with room for the filter's button
        self._row = 0
        self.sheets: list[Worksheet] = []
        self.count = 0

    def begin_sheet(self) -> None:
        """Start a sheet with the header."""
        self.finish()
        name = f"{self._name} {len(self.sheets) + 1}" if self.sheets else self._name
        sheet = self._workbook.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        self.sheets.append(sheet)
        self._row = 0
        for column, heading in enumerate(self._header):
            self._write_text(column, heading, self._bold)

    def add(self, values: Sequence[Any]) -> None:
        """Write the next row."""
        if not self.sheets or self._row + 1 == MOST_ROWS:
            self.begin_sheet()
        self._row += 1
        self.count += 1

        sheet = self.sheets[-1]
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(self._row, column, value)
            elif _is_exact_number(value):
                sheet.write_number(self._row, column, value)
            elif value is not None and value != "":
                self._write_text(column, as_text(value), self._text)

    def finish(self) -> None:
        """Give the last sheet its filters, and widths that fit its text."""
        if not (self.sheets and self._header):
            return
        sheet = self.sheets[-1]
        sheet.autofilter(0, 0, self._row, len(self._header) - 1)
        for column, width in enumerate(self._widths):
            sheet.set_column(column, column, min(width, _WIDEST))

    def _write_text(self, column: int, text: str, style: object) -> None:
        sheet = self.sheets[-1]
        first, *rest = _parts(text)
        sheet.write_string(self._row, column, first, style)
        self._widths[column] = max(self._widths[column], len(first))
        for number, part in enumerate(rest, 2):
            assert self._rests
            self._rests.add([sheet.name, xl_rowcol_to_cell(self._row, column), number, part])


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < _FIRST_INEXACT


def _parts(text: str) -> Iterator[str]:
    """The text in pieces that each fit a cell. An emoji counts as two characters there, and is never split."""
    if text.isascii() and len(text) <= _LONGEST_CELL:
        yield text
        return

    start = 0
    while start < len(text):
        units = text[start : start + _LONGEST_CELL].encode("utf-16-le", errors="replace")
        part = units[: 2 * _LONGEST_CELL].decode("utf-16-le", errors="ignore")
        yield part
        start += len(part)
