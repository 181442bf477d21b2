"""Reshaping tables so that Markdown can hold them. The Markdown writer would leave any other table as HTML."""

import turbohtml

from sitecomb.formats.text import text_of

_LAYOUT_TABLES = "table:has(h1), table:not(:has(th)):has(pre, table, h2, h3)"
_MAX_NEW_CELLS = 50_000  # on one page, since a few spans can ask for millions
_LONGEST_REPEAT = 200  # characters of a cell that are repeated in the rows that it spans

_Row = dict[int, turbohtml.Element | str]  # by column: the page's own cell, or the text of a new one


def square_tables(part: turbohtml.Element) -> None:
    """Make each table of data a plain grid. Turn a layout table, or one that would grow too large, into blocks."""
    if next(part.iter_elements("table"), None) is None:
        return

    for table in part.select(_LAYOUT_TABLES):
        flatten(table)

    budget = _MAX_NEW_CELLS
    for table in list(part.iter_elements("table")):
        budget = _square(table, budget)
        if budget < 0:
            flatten(table)
            budget = 0


def flatten(table: turbohtml.Element) -> None:
    """Turn a table into blocks. A table inside it is left to be judged by itself."""
    groups = _children(table)
    rows = [row for group in groups if group.tag != "caption" for row in _children(group)]
    cells = [cell for row in rows for cell in _children(row)]
    for element in (table, *groups, *rows, *cells):
        element.tag = "div"


def _square(table: turbohtml.Element, budget: int) -> int:
    """Give each row a cell in each column. Return what is left of the budget of new cells: below 0 if it ran out."""
    rows = [row for group in _children(table) for row in _children(group) if row.tag == "tr"]
    grid: list[_Row] = [{} for _ in rows]
    spanned = _lay_out(rows, grid, budget)
    if spanned > budget:
        return budget - spanned

    width = max((max(cells) + 1 for cells in grid if cells), default=0)
    gaps = width * len(rows) - sum(map(len, grid))
    left = budget - spanned - gaps
    if left >= 0:
        for row, cells in zip(rows, grid, strict=True):
            if spanned or len(cells) < width:
                row.extend([_cell(cells.get(column, "")) for column in range(width)])
    return left


def _lay_out(rows: list[turbohtml.Element], grid: list[_Row], budget: int) -> int:
    """Put each cell in the grid, repeated down the rows that it spans. Return how many new cells the spans need."""
    spanned = 0
    for number, row in enumerate(rows):
        own = grid[number]
        column = 0
        for cell in _children(row):
            if cell.tag not in ("td", "th"):
                continue
            while column in own:
                column += 1

            width = _take_span(cell, "colspan")
            covered = grid[number : number + _take_span(cell, "rowspan")]
            spanned += width * len(covered) - 1
            if spanned > budget:
                return spanned
            for cells in covered:
                cells |= dict.fromkeys(range(column, column + width), "")
                cells[column] = cell if cells is own else text_of(cell)[:_LONGEST_REPEAT]
    return spanned


def _children(element: turbohtml.Element) -> list[turbohtml.Element]:
    return [child for child in element.children if isinstance(child, turbohtml.Element)]


def _cell(content: turbohtml.Element | str) -> turbohtml.Element:
    if not isinstance(content, str):
        return content
    cell = turbohtml.Element("td")
    cell.set_text(content)
    return cell


def _take_span(cell: turbohtml.Element, name: str) -> int:
    """Remove a cell's colspan or rowspan, and return it. One that is not from 1 to 999 counts as 1."""
    text = cell.attr(name)
    if text is None:
        return 1
    del cell.attrs[name]
    return max(1, int(text)) if text.isdecimal() and len(text) < 4 else 1
