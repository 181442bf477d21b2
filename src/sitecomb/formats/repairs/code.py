"""Code blocks without what a highlighter puts around them: line numbers, and a label that names the language."""

import re
from itertools import islice, pairwise

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import child_elements, class_of, element_after, element_before, has, parent_of

LANGUAGE = "data-sitecomb-language"  # the attribute in which a <pre> is given its language

_WRAPPER_LEVELS = 3  # between a <pre> and the element that names its language
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,24}")
_LINE_NUMBER = re.compile(r"\s*\d{1,7}[.:|]?\s*")
_NOT_SELECTABLE = re.compile(r"user-select:\s*none")
_PERHAPS_GUTTER = "[class*=line i], [class*=ln], [class*=gutter], [class*=select], [style*=select], [aria-hidden]"
_DECORATIONS = ("span", "div", "pre", "ul")  # the tags that a gutter or a label beside a block may have


def clean_code(root: turbohtml.Node) -> None:
    """Leave each code block as a `<pre>` with only its code, a line break after each line, and its language."""
    for table in root.select("table"):
        _replace_numbered_table(table)

    for block in root.select("pre"):
        language = _language_of(block)
        if has(block, "span", "div"):
            _cut_inner_numbers(block)
            _end_lines(block)
        language = _cut_decorations(block, language)
        if language:
            block.attrs[LANGUAGE] = language


def code_of(block: turbohtml.Element) -> str:
    """A block's text, with a line break for each `<br>` and after each line that is a `<div>`. It changes the block."""
    for element in reversed(list(block.iter_elements(("br", "div", "p", "li")))):  # the innermost first
        if element.tag == "br":
            element.replace_with(turbohtml.Text("\n"))
        elif not _ends_its_line(element):
            element.append(turbohtml.Text("\n"))
    return block.text


def _ends_its_line(line: turbohtml.Element) -> bool:
    following = line.next_sibling
    return line.text.endswith("\n") or (isinstance(following, turbohtml.Text) and following.data.startswith("\n"))


def _replace_numbered_table(table: turbohtml.Element) -> None:
    """Replace a table that has line numbers on the left and code on the right, in one row or in a row for each line."""
    first = next(table.iter_elements("td"), None)
    if first is None or not _is_gutter_cell(first):
        return

    titles: list[turbohtml.Element] = []
    code: list[turbohtml.Element] = []
    for row in table.iter_elements("tr"):
        match child_elements(row):
            case [title] if not code:
                titles.append(title)
            case [gutter, cell] if _is_gutter_cell(gutter):
                code.append(cell)
            case _:
                return
    if not code:
        return

    if len(code) == 1 and has(code[0], "pre"):
        block = next(code[0].iter_elements("pre"))
    else:
        lines = [line for cell in code for line in _lines_of(cell)]
        block = turbohtml.Element("pre", children=[turbohtml.Text("\n".join(lines).replace("\xa0", " "))])

    for title in titles:
        title.tag = "div"
    if table.closest("pre"):
        table.replace_with(*block.children)
    else:
        table.clear()
        table.extend([*titles, block])
        table.tag = "div"


def _is_gutter_cell(cell: turbohtml.Element) -> bool:
    is_marked = names.GUTTER.search(class_of(cell)) or cell.attr("data-line-number") or has(cell, "pre")
    if not is_marked or _count_of_numbers(cell) is None:
        return False
    code = element_after(cell)
    return code is not None and (
        "code" in class_of(code).lower() or has(code, "pre", "code") or bool(cell.closest("pre"))
    )


def _lines_of(cell: turbohtml.Element) -> list[str]:
    """The lines of a cell that is one line, or has a `<div>` for each."""
    lines = [line for line in cell.iter_elements("div") if not has(line, "div")]
    return [line.text.rstrip() for line in lines or [cell]]


def _count_of_numbers(element: turbohtml.Element) -> int | None:
    """How many consecutive numbers an element holds, or None if it holds anything else."""
    numbers: list[int] = []
    for text in element.stripped_strings:
        for word in text.split():
            if not _LINE_NUMBER.fullmatch(word):
                return None
            numbers.append(int(word.rstrip(".:|")))
    return len(numbers) if all(second == first + 1 for first, second in pairwise(numbers)) else None


def _is_marked_as_gutter(element: turbohtml.Element) -> bool:
    """Whether an element is named as line numbers, or is kept from being copied or read aloud."""
    is_hidden = element.attr("aria-hidden") == "true" or _NOT_SELECTABLE.search(element.attr("style") or "")
    return bool(is_hidden or names.GUTTER.search(class_of(element)))


def _cut_inner_numbers(block: turbohtml.Element) -> None:
    for element in block.select(_PERHAPS_GUTTER):
        is_all_the_code = element.tag == "code"  # whose class may only ask a script for line numbers
        if not is_all_the_code and _is_marked_as_gutter(element) and _count_of_numbers(element):
            element.extract()


def _end_lines(block: turbohtml.Element) -> None:
    """Add the line breaks of a block whose lines are inline elements that only a style sheet sets apart."""
    if "\n" in block.text.strip() or has(block, "br", "div"):
        return
    lines = child_elements(next(block.iter_elements("code"), block))
    if all(line.matches(names.CODE_LINE) for line in lines):
        for line in lines[:-1]:
            line.append(turbohtml.Text("\n"))


def _language_of(block: turbohtml.Element) -> str | None:
    """The language that a block's `<code>`, the block or one of its wrappers names."""
    wrappers = islice(block.ancestors, _WRAPPER_LEVELS)
    for holder in (*islice(block.iter_elements("code"), 1), block, *wrappers):
        if not isinstance(holder, turbohtml.Element) or holder.tag in ("body", "main", "article"):
            break
        for attribute in names.LANGUAGE_ATTRIBUTES:
            if name := holder.attr(attribute):
                return name.lower()
        if named := names.LANGUAGE_CLASS.search(class_of(holder)):
            return named[1].lower()
    return None


def _cut_decorations(block: turbohtml.Element, language: str | None) -> str | None:
    """Cut the gutter and the label beside a block. Return the language for its fence, which the label may give."""
    for neighbour in _neighbours(block):
        if _is_gutter_of(block, neighbour):
            neighbour.extract()
        elif label := _label_in(neighbour, language):
            language = language or label.text.strip().lower()
            label.extract()

    if language is None or language in names.NO_LANGUAGE or not _LANGUAGE_NAME.fullmatch(language):
        return None
    return "python" if language == "python3" else language


def _neighbours(block: turbohtml.Element) -> list[turbohtml.Element]:
    """The elements just before and after a block, or around its wrapper if it is alone in one."""
    found = [element_before(block), element_after(block)]
    wrapper = parent_of(block)
    if not any(found) and wrapper is not None and wrapper.tag == "div":
        found = [element_before(wrapper), element_after(wrapper)]
    elif found[0] is not None and found[0].tag == "button":  # to copy the code
        found[0] = element_before(found[0])
    return [element for element in found if element is not None and element.tag in _DECORATIONS]


def _is_gutter_of(block: turbohtml.Element, neighbour: turbohtml.Element) -> bool:
    count = _count_of_numbers(neighbour)
    if not count:
        return False
    if _is_marked_as_gutter(neighbour):
        return True
    # A <pre> of numbers may be the output of the code. In any other element, they must match its lines.
    return neighbour.tag != "pre" and count > 1 and count == code_of(block).strip().count("\n") + 1


def _label_in(neighbour: turbohtml.Element, language: str | None) -> turbohtml.Element | None:
    """The element that only names a block's language, if the neighbour is one or is a bar with one and some buttons."""
    texts = list(islice(neighbour.stripped_strings, 4))
    if not texts or len(texts) > 3 or neighbour.tag == "pre" or has(neighbour, "pre", "p", "label", "li"):
        return None
    for label in neighbour.iter_elements(("span", "div"), include_self=True):
        text = label.text.strip()
        is_named = names.LANGUAGE_LABEL.search(class_of(label)) and _LANGUAGE_NAME.fullmatch(text)
        if (is_named or text.lower() == language) and not label.closest("[role=tab]"):
            return label
    return None
