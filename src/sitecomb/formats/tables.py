"""Making a table one that Markdown can hold. Any other would be left as the page's own HTML."""

import turbohtml

from sitecomb.formats.text import text_of

_LAYOUT = "table:has(h1), table:not(:has(th)):has(pre, table, h2, h3)"
_MOST_FILLERS = 50_000  # on a page


def square_tables(part: turbohtml.Element) -> None:
    if next(part.iter_elements("table"), None) is None:
        return
    for table in part.select(_LAYOUT):
        _flatten(table)
    room = _MOST_FILLERS
    for table in list(part.iter_elements("table")):
        if (room := _square(table, max(0, room))) < 0:
            _flatten(table)


def _flatten(table: turbohtml.Element) -> None:
    """A table inside it is left to be judged by itself."""
    groups = _children(table)
    rows = [row for group in groups if group.tag != "caption" for row in _children(group)]
    for each in (table, *groups, *rows, *(cell for row in rows for cell in _children(row))):
        each.tag = "div"


def _square(table: turbohtml.Element, room: int) -> int:
    """Give each row a cell in each column, and repeat a cell down its rows. Returns the room left, or less than 0."""
    rows = [row for group in _children(table) for row in _children(group) if row.tag == "tr"]
    grid: list[dict[int, turbohtml.Element | str]] = [{} for _ in rows]
    before = room
    for number, row in enumerate(rows):
        column = 0
        for cell in (each for each in _children(row) if each.tag in ("td", "th")):
            while column in grid[number]:
                column += 1
            width, below = _span(cell, "colspan"), grid[number : number + _span(cell, "rowspan")]
            if (room := room - (width * len(below) - 1)) < 0:
                return room
            for places in below:
                places |= dict.fromkeys(range(column, column + width), "")
                places[column] = cell if places is grid[number] else text_of(cell)[:200]
    width = max((max(places) + 1 for places in grid if places), default=0)
    if (left := room - (width * len(rows) - sum(map(len, grid)))) < 0:
        return left
    for row, places in zip(rows, grid, strict=True):
        if len(places) < width or room < before:
            row.extend([_cell(places.get(column, "")) for column in range(width)])
    return left


def _children(element: turbohtml.Element) -> list[turbohtml.Element]:
    return [each for each in element.children if isinstance(each, turbohtml.Element)]


def _cell(content: turbohtml.Element | str) -> turbohtml.Element:
    if not isinstance(content, str):
        return content
    cell = turbohtml.Element("td")
    cell.set_text(content)
    return cell


def _span(cell: turbohtml.Element, name: str) -> int:
    """It is taken off the cell."""
    if (text := cell.attr(name)) is not None:
        del cell.attrs[name]
    return max(1, int(text)) if text and text.isdecimal() and len(text) < 4 else 1
