"""Making a table one that Markdown can hold. Any other would be left as the page's own HTML."""

import turbohtml

_LAYOUT = "table:has(h1, h2, h3), table:not(:has(th)):has(pre, table)"
_PARTS = ("table", "tr", "td", "th", "thead", "tbody", "tfoot", "caption")
_MOST_FILLERS = 10_000


def square_tables(part: turbohtml.Element) -> None:
    if next(part.iter_elements("table"), None) is None:
        return
    for table in part.select(_LAYOUT):
        _flatten(table)
    for table in list(part.iter_elements("table")):
        if table.tag == "table" and not _square(table):
            _flatten(table)


def _flatten(table: turbohtml.Element) -> None:
    for each in list(table.iter_elements(_PARTS, include_self=True)) if table.tag == "table" else ():
        each.tag = "div"


def _square(table: turbohtml.Element) -> bool:
    """Give each row a cell in each column, unless that takes too many. A cell is repeated down its rows."""
    rows = [row for group in _children(table) for row in _children(group) if row.tag == "tr"]
    grid: list[dict[int, turbohtml.Element | str]] = [{} for _ in rows]
    room = _MOST_FILLERS
    for number, row in enumerate(rows):
        column = 0
        for cell in (each for each in _children(row) if each.tag in ("td", "th")):
            while column in grid[number]:
                column += 1
            width, below = _span(cell, "colspan"), grid[number : number + _span(cell, "rowspan")]
            if (room := room - (width * len(below) - 1)) < 0:
                return False
            for places in below:
                places |= dict.fromkeys(range(column, column + width), "")
                places[column] = cell if places is grid[number] else cell.text[:200]
    width = max((max(places) + 1 for places in grid if places), default=0)
    if width * len(rows) - sum(map(len, grid)) > room:
        return False
    for row, places in zip(rows, grid, strict=True):
        if len(places) < width or room < _MOST_FILLERS:
            row.extend([_cell(places.get(column, "")) for column in range(width)])
    return True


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
