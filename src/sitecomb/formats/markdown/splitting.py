"""Splitting a section's Markdown into texts of a limited size.

The Markdown is cut into units that fit, and neighbours are then joined for as long as they fit. The order of the joins
depends on the units' text and not on their positions, so an edit moves only the cuts that are near it.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from zlib import crc32

from msgspec import Struct

_LEAD = r"(?:[ >]|[-*+] |\d{1,9}[.)] )*+"  # what quotes and lists put before a block
_BLOCK = re.compile(
    rf"^(?P<code>{_LEAD}(?P<fence>`{{3,}}+)[^`\n]*\n(?:.*\n)*?[ >]*(?P=fence)$)"
    rf"|^(?P<header>{_LEAD}\|.*\n[ >]*\|[ :|-]+$)(?:\n[ >]*\|.*)*"
    r"|^[ \t>]*+.+",  # any other line, unless it is blank
    re.MULTILINE,
)
_LINE = re.compile(r"^.*", re.MULTILINE)
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[\u3002\uff01\uff1f]|\Z)")
_WORD = re.compile(r"(?:\[[^\[\]]{1,200}\]\(|`[^`]{1,200}`|\S)+")  # a link's text and inline code stay whole
_OPENING_WORDS = 48  # characters


class _Bond(IntEnum):
    """What ties a unit to the one before it. The strongest comes first."""

    EDGE = auto()  # a fence or a table's header, and the line beside it
    ITEM = auto()  # the lines of one list item
    LINE = auto()
    INTRODUCTION = auto()  # a heading or a line that ends in a colon, and what follows it
    WORD = auto()
    PART = auto()  # the sentences, rows or lines of code of a block that is too large
    BLOCK = auto()
    NONE = auto()


class _Unit(Struct, gc=False):
    """A span of the Markdown. A text that begins with it needs `opening`, and one that ends with it `closing`."""

    start: int
    end: int
    bond: _Bond
    opening: str = ""
    closing: str = ""


def split_markdown(markdown: str, size: int) -> list[str]:
    """Texts of at most `size` characters. A code block that is split is fenced again, and a table keeps its header."""
    if len(markdown) <= size:
        return [markdown] if markdown.strip() else []

    units = list(_units(markdown, size))
    spans = _join(markdown, units, size)
    texts = (first.opening + markdown[first.start : last.end] + last.closing for first, last in spans)
    return [text for text in texts if text.strip()]


def _join(markdown: str, units: list[_Unit], size: int) -> Iterator[tuple[_Unit, _Unit]]:
    """The first and the last unit of each text."""

    def urgency(index: int) -> tuple[int, int, int]:
        unit = units[index]
        text = markdown[unit.start : unit.end].encode(errors="replace")
        return unit.bond, crc32(text[:_OPENING_WORDS]), crc32(text)  # most edits leave the opening words alone

    first_of = list(range(len(units)))  # for the last unit of each text
    last_of = list(range(len(units)))  # for the first unit of each text
    for index in sorted(range(1, len(units)), key=urgency):
        first = first_of[index - 1]
        last = last_of[index]
        length = len(units[first].opening) + units[last].end - units[first].start + len(units[last].closing)
        if length <= size and units[index].bond is not _Bond.NONE:
            last_of[first] = last
            first_of[last] = first

    first = 0
    while first < len(units):
        yield units[first], units[last_of[first]]
        first = last_of[first] + 1


def _units(markdown: str, size: int) -> Iterator[_Unit]:
    before = None
    for block in _BLOCK.finditer(markdown):
        whole = _Unit(block.start(), block.end(), _bond(before, block))
        before = block
        if len(block[0]) <= size:
            yield whole
            continue

        lines = [_Unit(*line.span(), _Bond.PART) for line in _LINE.finditer(markdown, *block.span())]
        lines[0].bond = whole.bond
        if block["code"]:
            yield from _code_units(markdown, lines, size)
        elif block["header"]:
            yield from _table_units(markdown, lines, size)
        else:
            yield from _prose_units(markdown, whole, size)


def _bond(before: re.Match[str] | None, block: re.Match[str]) -> _Bond:
    if before is None:
        return _Bond.NONE
    if block[0].startswith(" "):
        return _Bond.ITEM
    if block.start() == before.end() + 1:
        return _Bond.LINE
    if before[0].startswith("#") or before[0].endswith(":"):
        return _Bond.INTRODUCTION
    return _Bond.BLOCK


def _code_units(markdown: str, lines: list[_Unit], size: int) -> Iterator[_Unit]:
    top, *code, bottom = lines
    opening = markdown[top.start : top.end] + "\n"
    closing = "\n" + markdown[bottom.start : bottom.end]
    room = size - len(opening) - len(closing)
    if room < size // 2:  # the fences would crowd out the code
        yield from (piece for line in lines for piece in _slices(line, size))
        return

    pieces = [piece for line in code for piece in _slices(line, room)]
    pieces[0].bond = _Bond.EDGE
    yield _Unit(top.start, top.end, top.bond, closing=closing)
    for piece in pieces:
        yield _Unit(piece.start, piece.end, piece.bond, opening, closing)
    yield _Unit(bottom.start, bottom.end, _Bond.EDGE, opening=opening)


def _table_units(markdown: str, lines: list[_Unit], size: int) -> Iterator[_Unit]:
    names, rule, *rows = lines
    header = markdown[names.start : rule.end] + "\n"
    rule.bond = _Bond.EDGE
    yield from _prose_units(markdown, names, size)
    yield from _prose_units(markdown, rule, size)

    bond = _Bond.EDGE
    for row in rows:
        if len(header) + row.end - row.start <= size:
            yield _Unit(row.start, row.end, bond, opening=header)
            bond = _Bond.PART
        else:
            yield from _prose_units(markdown, row, size)
            bond = _Bond.NONE  # the next row must begin a text, to get its header


def _prose_units(markdown: str, line: _Unit, size: int) -> Iterator[_Unit]:
    """A line whole, or else its sentences, their words, or slices of those."""
    for sentence in _parts(markdown, line, _SENTENCE, _Bond.PART, size):
        for word in _parts(markdown, sentence, _WORD, _Bond.WORD, size):
            yield from _slices(word, size)


def _parts(markdown: str, unit: _Unit, part: re.Pattern[str], bond: _Bond, size: int) -> Iterator[_Unit]:
    if unit.end - unit.start <= size:
        yield unit
        return
    for number, found in enumerate(part.finditer(markdown, unit.start, unit.end)):
        yield _Unit(*found.span(), bond if number else unit.bond)


def _slices(unit: _Unit, size: int) -> Iterator[_Unit]:
    yield _Unit(unit.start, min(unit.start + size, unit.end), unit.bond)
    for start in range(unit.start + size, unit.end, size):
        yield _Unit(start, min(start + size, unit.end), _Bond.WORD)
