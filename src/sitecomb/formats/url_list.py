"""Start URLs from a text or CSV file, as people save them."""

import csv
import io
import logging
import re
from pathlib import PurePath

import webencodings

from sitecomb.model.addresses import has_more_than_a_url, looks_like_url, parse_address
from sitecomb.model.errors import UsageError

log = logging.getLogger("sitecomb")

Row = tuple[int, list[str]]  # its number, and its cells

_DELIMITERS = "\t;,|"
_TABLES = (".csv", ".tsv", ".tab")
_URL_HEADING = re.compile(r"(?:page|web|start)?[ _-]?(?:ur[li]|address|link|loc|page|(?:web)?site|domain|href)s?")
_MEANT_AS_URL = re.compile(r"\S*(?::/|//|^www\.|^http|^/)\S*", re.IGNORECASE)
_WRAPPING = re.compile(r"""^["'<]|["'>][,;]?$|\s+#.*""")  # quotes, or a comment
_END = "\0"  # put after a table: it ends up in a cell if a quote has swallowed the rows below it
_BAD_ROWS_SHOWN = 5


def parse_url_list(data: bytes, name: str) -> list[str]:
    """The URLs of a list, or of a table's URL column. Raises UsageError, naming each row that has none."""
    text = webencodings.decode(data, "utf-8")[0]
    if "\0" in text:
        raise UsageError(f"{name} is not a text file: save it as CSV, or as one URL a line")
    rows = _rows(text, name)
    if rows and _END in rows[-1][1][-1]:
        raise UsageError(f"{name}, row {rows[-1][0]}: a quote is opened and never closed")
    first = _first_with_url(rows)
    column = 0 if first is None else _url_column(rows, first, name)
    # What stands above the first URL is a title or a header, unless it is a URL with a slip in it.
    headings = [row for row in rows[:first] if not _MEANT_AS_URL.fullmatch(_cell(row, column))]
    header = _cell(headings[-1], column) if headings else None
    urls, faults = [], []
    for row in rows:
        cell = _cell(row, column)
        if (first is None or row[0] < rows[first][0]) and not _MEANT_AS_URL.fullmatch(cell):
            log.info("%s, row %d: taken for a heading: %r", name, row[0], " ".join(row[1])[:60])
        elif not cell:
            log.warning("%s, row %d: skipped, because its URL is empty.", name, row[0])
        elif fault := _fault(cell):
            faults += [] if cell == header else [f"row {row[0]}: {fault}"]  # joined files repeat their header
        else:
            urls.append(cell)
    if faults:
        more = f"; and {len(faults) - _BAD_ROWS_SHOWN:,} more rows" if len(faults) > _BAD_ROWS_SHOWN else ""
        raise UsageError(f"{name}, {'; '.join(faults[:_BAD_ROWS_SHOWN])}{more}")
    if not urls:
        raise UsageError(f"{name} holds no URL")
    return urls


def _rows(text: str, name: str) -> list[Row]:
    """A URL may hold commas and semicolons, so the text is a table only where something shows it."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    whole = _tidy([(number, [_WRAPPING.sub("", line.strip())]) for number, line in lines])
    tables = [(delimiter, _split(text, delimiter)) for delimiter in _DELIMITERS if delimiter in text]
    doubtful = []
    for delimiter, rows in sorted(tables, key=lambda table: -_clean_urls(table[1])):
        if (first := _first_with_url(rows)) is None:
            continue
        width = len(rows[first][1])
        header = rows[first - 1][1] if first else []
        if len(header) > 1 and (len(header) >= width or any(map(_is_url_heading, header))):
            return rows
        if width > 1 and (len(header) != 1 or not _is_url_heading(header[0])):
            body = [cells for _, cells in rows[first:]]
            if delimiter == "\t" or (all(len(cells) > 1 for cells in body) and any(map(_is_no_single_url, body))):
                return rows
            doubtful += [(delimiter, rows)] if all(len(cells) > 1 for cells in body) else []
    if doubtful and (suffix := PurePath(name).suffix.lower()) != ".txt":
        if suffix in _TABLES:
            return doubtful[0][1]
        raise UsageError(
            f"{name}: cannot tell whether {doubtful[0][0]!r} separates columns or is part of the URLs: "
            "add a header row, which for a plain list is just the word url"
        )
    return whole


def _split(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        return _tidy(
            [(number, [cell.strip() for cell in cells]) for number, cells in enumerate(reader, 1) if cells != [_END]]
        )
    except csv.Error:  # a cell without end, from a quote that a plain list may well hold
        return []


def _tidy(rows: list[Row]) -> list[Row]:
    """Without empty rows and comments. A header may start with `#`, as in `#,URL`."""
    return [
        (number, cells)
        for number, cells in rows
        if "".join(cells).strip(_DELIMITERS + " ")
        and (not cells[0].startswith("#") or any(map(_is_url_heading, cells[1:])))
    ]


def _url_column(rows: list[Row], first: int, name: str) -> int:
    body, header = rows[first:], rows[first - 1] if first else (0, [])
    columns = range(max(len(cells) for _, cells in body))
    counts = [sum(looks_like_url(_cell(row, column)) for row in body) for column in columns]
    chosen = [column for column in columns if counts[column]]
    for is_likelier in (
        lambda column: _cell(header, column).lower() in ("url", "urls", "address"),
        lambda column: _is_url_heading(_cell(header, column)),
        lambda column: counts[column] * 2 > max(counts),
        lambda column: any("://" in _cell(row, column) for row in body),
    ):
        chosen = list(filter(is_likelier, chosen)) or chosen
    if len(chosen) == 1:
        return chosen[0]
    numbers = " and ".join(str(column + 1) for column in chosen)
    raise UsageError(f"{name}: columns {numbers} each hold URLs: head the one to crawl with the word url")


def _first_with_url(rows: list[Row]) -> int | None:
    return next((index for index, (_, cells) in enumerate(rows) if any(map(looks_like_url, cells))), None)


def _clean_urls(rows: list[Row]) -> int:
    """How many rows have a URL with no delimiter left in it."""
    return sum(
        any(looks_like_url(cell) and not set(cell) & set(_DELIMITERS) for cell in cells) for _, cells in rows[:200]
    )


def _is_no_single_url(cells: list[str]) -> bool:
    """Whether these cells, joined again, would be unlikely as one URL."""
    first, *rest = cells
    ends_at_host = "/" not in first.partition("//")[2] if "://" in first else "/" not in first
    return ends_at_host or not looks_like_url(first) or any(" " in cell or "://" in cell or not cell for cell in rest)


def _is_url_heading(cell: str) -> bool:
    return bool(_URL_HEADING.fullmatch(cell.lower()))


def _cell(row: Row, column: int) -> str:
    return row[1][column] if column < len(row[1]) else ""


def _fault(cell: str) -> str | None:
    if "\ufffd" in cell:
        return "its URL is not in UTF-8: save the file as UTF-8"
    if looks_like_url(cell) and has_more_than_a_url(cell):
        return "it holds more than one URL, or other text (in a URL, write a space as %20)"
    try:
        parse_address(cell)
    except UsageError as error:
        return str(error)
    return None
