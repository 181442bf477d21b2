"""Start URLs from a text or CSV file, as people save them."""

import csv
import io
import logging
import re
from pathlib import PurePath
from typing import NamedTuple

import webencodings

from sitecomb.model.addresses import has_more_than_a_url, looks_like_url, parse_address
from sitecomb.model.errors import UsageError

log = logging.getLogger("sitecomb")

DELIMITERS = "\t;,|"
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_URL_HEADING = re.compile(r"(?:page|web|start)?[ _-]?(?:ur[li]|address|link|loc|page|(?:web)?site|domain|href)s?")
_MEANT_AS_URL = re.compile(r"\S*(?::/|//|^www\.|^http|^/)\S*", re.IGNORECASE)
_WRAPPING = re.compile(r"""^["'<]|["'>][,;]?$|\s+#.*""")  # quotes, or a comment
_END = "\0"  # put after a table: it ends up in a cell if a quote has swallowed the rows below it
_ROWS_SAMPLED = 200  # to choose a delimiter
_BAD_ROWS_SHOWN = 5


class Row(NamedTuple):
    """A row of a table, with its number in the file."""

    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """The text in a column, which is empty past the row's end."""
        return self.cells[column] if column < len(self.cells) else ""


def parse_url_list(data: bytes, name: str) -> list[str]:
    """The URLs in a file that has one a line, or in the URL column of a CSV or TSV table.

    `name` is the file's name, for messages and for its extension. Raises UsageError, naming the rows with a bad URL.
    """
    rows = _read_rows(decode(data, name), name)
    check_quotes(rows, name)

    urls, faults = _read_urls(rows, name)
    refuse_faults(faults, name)
    if not urls:
        raise UsageError(f"{name} holds no URL")
    return urls


def decode(data: bytes, name: str) -> str:
    """A file's text, in UTF-8 or as its byte order mark says. Raises UsageError if it is no text."""
    text: str = webencodings.decode(data, "utf-8")[0]
    if "\0" in text:
        raise UsageError(f"{name} is not a text file: save it as CSV, or as one URL a line")
    return text


def check_quotes(rows: list[Row], name: str) -> None:
    """Raise UsageError if a quote has swallowed the rows below it."""
    if rows and _END in rows[-1].cells[-1]:
        raise UsageError(f"{name}, row {rows[-1].number}: a quote is opened and never closed")


def refuse_faults(faults: list[str], name: str) -> None:
    """Raise UsageError that names the first few of these faults, if there are any."""
    if faults:
        shown = faults[:_BAD_ROWS_SHOWN]
        if len(faults) > len(shown):
            shown.append(f"and {len(faults) - len(shown):,} more rows")
        raise UsageError(f"{name}, {'; '.join(shown)}")


def is_meant_as_url(cell: str) -> bool:
    """Whether a cell is a URL, or would be one but for a slip."""
    return bool(_MEANT_AS_URL.fullmatch(cell))


def _read_urls(rows: list[Row], name: str) -> tuple[list[str], list[str]]:
    """The good URLs, and what is wrong with each of the others."""
    first = _first_with_url(rows)
    column = 0 if first is None else _url_column(rows, first, name)
    # What stands above the first URL is a title or a header, unless it is a URL with a slip in it.
    headings = {row.number: row.cell(column) for row in rows[:first] if not is_meant_as_url(row.cell(column))}
    header = next(reversed(headings.values()), None)

    urls = []
    faults = []
    for row in rows:
        cell = row.cell(column)
        if row.number in headings:
            log.info("%s, row %d: taken for a heading: %r", name, row.number, " ".join(row.cells)[:60])
        elif not cell:
            log.warning("%s, row %d: skipped, because its URL is empty.", name, row.number)
        elif fault := fault_of(cell):
            if cell != header:  # files that were joined repeat their header
                faults.append(f"row {row.number}: {fault}")
        else:
            urls.append(cell)
    return urls, faults


def _read_rows(text: str, name: str) -> list[Row]:
    """Read the text as a table if something shows that it is one. A URL may hold commas and semicolons itself."""
    tables = [(delimiter, split_rows(text, delimiter)) for delimiter in DELIMITERS if delimiter in text]
    tables.sort(key=lambda table: -_count_clean_urls(table[1]))
    doubtful = []
    for delimiter, rows in tables:
        is_table = _is_table(rows, delimiter)
        if is_table:
            return rows
        if is_table is None:
            doubtful.append((delimiter, rows))

    suffix = PurePath(name).suffix.lower()
    if not doubtful or suffix == ".txt":
        lines = enumerate(io.StringIO(text, newline=None), 1)
        return _tidy([Row(number, [_WRAPPING.sub("", line.strip())]) for number, line in lines])

    delimiter, rows = doubtful[0]
    if suffix in _TABLE_SUFFIXES:
        return rows
    raise UsageError(
        f"{name}: cannot tell whether {delimiter!r} separates columns or is part of the URLs: "
        "add a header row, which for a plain list is just the word url"
    )


def _is_table(rows: list[Row], delimiter: str) -> bool | None:
    """Whether the delimiter that split these rows separates columns, or None if the text does not show it."""
    first = _first_with_url(rows)
    if first is None:
        return False

    width = len(rows[first].cells)
    header = rows[first - 1].cells if first else []
    names_a_url = any(map(_is_url_heading, header))
    if len(header) > 1 and (len(header) >= width or names_a_url):
        return True
    if width == 1 or names_a_url:  # such a header has one cell, and so it heads a plain list
        return False
    if delimiter == "\t":
        return True

    body = [row.cells for row in rows[first:]]
    if any(len(cells) == 1 for cells in body):
        return False
    return True if any(map(_is_no_single_url, body)) else None


def split_rows(text: str, delimiter: str) -> list[Row]:
    """The rows of a table with this delimiter, without empty rows and comments."""
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(number, list(map(str.strip, cells))) for number, cells in enumerate(reader, 1) if cells != [_END]]
    except csv.Error:  # a cell without end, from a quote that a plain list may well hold
        return []
    return _tidy(rows)


def _tidy(rows: list[Row]) -> list[Row]:
    """Leave out empty rows and comments."""
    return [row for row in rows if "".join(row.cells).strip(DELIMITERS + " ") and not _is_comment(row.cells)]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(_is_url_heading, cells[1:]))  # `#,URL` is a header


def _url_column(rows: list[Row], first: int, name: str) -> int:
    body = rows[first:]
    header = rows[first - 1] if first else Row(0, [])
    columns = range(max(len(row.cells) for row in body))
    counts = [sum(looks_like_url(row.cell(column)) for row in body) for column in columns]

    # Each test narrows the choice, unless no column passes it.
    chosen = [column for column in columns if counts[column]]
    for is_likelier in (
        lambda column: header.cell(column).lower() in ("url", "urls", "address"),
        lambda column: _is_url_heading(header.cell(column)),
        lambda column: counts[column] * 2 > max(counts),
        lambda column: any("://" in row.cell(column) for row in body),
    ):
        chosen = list(filter(is_likelier, chosen)) or chosen

    if len(chosen) == 1:
        return chosen[0]
    numbers = " and ".join(str(column + 1) for column in chosen)
    raise UsageError(f"{name}: columns {numbers} each hold URLs: head the one to crawl with the word url")


def _first_with_url(rows: list[Row]) -> int | None:
    return next((index for index, row in enumerate(rows) if any(map(looks_like_url, row.cells))), None)


def _count_clean_urls(rows: list[Row]) -> int:
    """How many of the first rows have a URL with no delimiter left in it."""
    return sum(any(map(_is_clean_url, row.cells)) for row in rows[:_ROWS_SAMPLED])


def _is_clean_url(cell: str) -> bool:
    return looks_like_url(cell) and set(cell).isdisjoint(DELIMITERS)


def _is_no_single_url(cells: list[str]) -> bool:
    """Whether these cells, joined again, would be unlikely as one URL."""
    first, *rest = cells
    without_scheme = first.partition("//")[2] if "://" in first else first
    if "/" not in without_scheme or not looks_like_url(first):
        return True
    return any(not cell or " " in cell or "://" in cell for cell in rest)


def _is_url_heading(cell: str) -> bool:
    return bool(_URL_HEADING.fullmatch(cell.lower()))


def fault_of(cell: str) -> str | None:
    """Why a cell is not one URL, or None if it is."""
    if "\ufffd" in cell:
        return "its URL is not in UTF-8: save the file as UTF-8"
    if looks_like_url(cell) and has_more_than_a_url(cell):
        return "it holds more than one URL, or other text (in a URL, write a space as %20)"
    try:
        parse_address(cell)
    except UsageError as error:
        return str(error)
    return None
