"""A migration's old URLs and the targets that they should lead to, as people and spreadsheets save them."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from sitecomb.formats.user_files import url_list
from sitecomb.formats.user_files.url_list import Row
from sitecomb.model.addresses import looks_like_url, parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.urls import host_of, identity, origin_of

log = logging.getLogger("sitecomb")

_OLD_HEADING = re.compile(r"(?<![a-z])(?:old|from|source|original|legacy|before|alte?|ancien\w*|antigua)(?![a-z])")
_NEW_HEADING = re.compile(r"(?<![a-z])(?:new|to|target|dest\w*|expected|final|after|neue?|nouve\w*|nueva)(?![a-z])")
_GONE = ("404", "410", "gone")
_ONE_COLUMN = "\x1f"  # a delimiter that no text has
_ROWS_SAMPLED = 200
_SPLIT_ACCENTS = (
    "an accent is stored apart from its letter. It is requested so, and a server may take it for another URL."
)


class Move(Struct, frozen=True):
    """An `old` URL, and the `target` that it should lead to. With no target, any page that works will do."""

    old: str
    target: str | None = None
    is_gone: bool = False  # it should answer 404 or 410


def parse_redirect_map(data: bytes, name: str, site: str | None = None) -> list[Move]:
    """The moves in a table of old URLs and their targets, or in a plain list of old URLs.

    A path is one of `site`. With no site, a target's path is on its old URL's host. Raises UsageError for a bad row.
    """
    text = url_list.decode(data, name)
    rows = max(_readings(text, name), key=_count_addresses)
    url_list.check_quotes(rows, name)
    first = next((index for index, row in enumerate(rows) if any(map(_is_address, row.cells))), None)
    if first is None:
        raise UsageError(f"{name} holds no URL")

    header = rows[first - 1] if first else Row(0, [])
    body = [row for row in rows[first:] if row.cells != header.cells]  # files that were joined repeat their header
    old_column, target_column = _columns(header, body, name)
    if url_list.is_meant_as_url(header.cell(old_column)):  # it is no header, but a URL with a slip in it
        body.insert(0, header)

    moves: dict[str, Move] = {}
    faults = []
    for row in body:
        target = "" if target_column is None else row.cell(target_column)
        if not unicodedata.is_normalized("NFC", row.cell(old_column) + target):
            log.warning("%s, row %d: %s", name, row.number, _SPLIT_ACCENTS)
        try:
            _add(moves, _move(row.cell(old_column), target, site))
        except UsageError as error:
            faults.append(f"row {row.number}: {error}")
    url_list.refuse_faults(faults, name)
    return list(moves.values())


def _readings(text: str, name: str) -> list[list[Row]]:
    """The ways to split the text. A URL may hold a comma itself, so the first way is taken unless another is better."""
    tables = [url_list.split_rows(text, delimiter) for delimiter in url_list.DELIMITERS if delimiter in text]
    headed = [rows for rows in tables if _has_header(rows)]
    if headed:
        return headed

    lines = url_list.split_rows(text, _ONE_COLUMN)
    words = [Row(row.number, row.cell(0).split()) for row in lines]  # as in a server's map
    return [lines, *tables, words]


def _has_header(rows: list[Row]) -> bool:
    """Whether the first row with an address has several cells, and stands beneath as many headings."""
    for above, row in pairwise(rows):
        if any(map(_is_address, above.cells)):
            return False
        if any(map(_is_address, row.cells)):
            return len(above.cells) >= len(row.cells) > 1
    return False


def _count_addresses(rows: list[Row]) -> int:
    """How many cells of the first rows are one whole address, or say that a page is gone."""
    cells = (cell for row in rows[:_ROWS_SAMPLED] for cell in row.cells)
    return sum((_is_address(cell) and " " not in cell) or cell.lower() in _GONE for cell in cells)


def _is_address(cell: str) -> bool:
    return cell.startswith("/") or looks_like_url(cell)


def _columns(header: Row, body: Sequence[Row], name: str) -> tuple[int, int | None]:
    """The columns of the old URLs and of the targets: as the header names them, or else from left to right."""
    width = max(len(row.cells) for row in body)
    filled = [column for column in range(width) if any(_is_address(row.cell(column)) for row in body)]
    headings = [header.cell(column).lower().replace("url", " ") for column in range(width)]

    named_old = [column for column in filled if _OLD_HEADING.search(headings[column])]
    named_new = [column for column in range(width) if _NEW_HEADING.search(headings[column]) and column not in named_old]
    olds = named_old or [column for column in filled if column not in named_new] or filled
    others = [column for column in filled if column != olds[0]]
    targets = [column for column in others if column in named_new] or others
    if len(targets) > 1:
        numbers = ", ".join(str(column + 1) for column in filled)
        raise UsageError(f"{name}: columns {numbers} each hold URLs: head the two to check with the words old and new")

    # A column of targets may hold no address at all: each page is gone, or each target has a slip.
    rest = (column for column in range(width) if column != olds[0])
    targets = targets or [column for column in rest if column in named_new or _says_gone(body, column)]
    return olds[0], next(iter(targets), None)


def _says_gone(body: Sequence[Row], column: int) -> bool:
    return all(row.cell(column).lower() in ("410", "gone") for row in body)


def _move(old: str, target: str, site: str | None) -> Move:
    if not old:
        raise UsageError("it has no old URL")
    old = _url(old, site)
    if target.lower() in _GONE:
        return Move(old, is_gone=True)
    return Move(old, _url(target, site or old) if target else None)


def _url(cell: str, site: str | None) -> str:
    """The cell as a URL that `parse_address` takes."""
    if cell.startswith("/") and not cell.startswith("//"):
        if site is None:
            raise UsageError("its old URL is only a path: name the site, as in `sitecomb audit example.com --from ...`")
        base = parse_address(site)
        cell = (host_of(base.url) if base.scheme_guessed else origin_of(base.url)) + cell
    if fault := url_list.fault_of(cell):
        raise UsageError(fault)
    return cell


def _add(moves: dict[str, Move], move: Move) -> None:
    known = moves.setdefault(identity(parse_address(move.old).url), move)
    if (known.target, known.is_gone) != (move.target, move.is_gone):
        raise UsageError(f"{move.old} is listed already, with another target")
