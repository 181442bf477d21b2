"""Reshaping the blocks that Markdown lacks, or writes in a way of its own: callouts, definitions and code."""

import re

import turbohtml

from sitecomb.formats.markdown.tables import flatten
from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.callouts import CALLOUT
from sitecomb.formats.repairs.code import LANGUAGE, code_of
from sitecomb.formats.repairs.nodes import HEADINGS, child_elements, class_of, first_child, has, line_of, verbatim

LINE_BREAK = "<br>"  # the only one that a table's cell can hold

_KINDS = frozenset(names.CALLOUT_KINDS.values())
_WRAPPED_PROSE = ":is([style*=pre-wrap], [style*=pre-line], [style*=break-spaces]):not([style*=mono i])"
_BLANK_OPENING = re.compile(r"\A\s*\n")
_LONGEST_TITLE = 120
_MARKED_TAGS = ("a", "li", "h1", "h2", "h3", "h4", "h5", "h6")  # which are written even if they are empty
_STRONG_ALREADY = ("strong", "b", "h1", "h2", "h3", "h4", "h5", "h6", "p", "pre")


def quote_callouts(part: turbohtml.Element) -> None:
    """Write each note or warning as one of GitHub's alerts: a quote that begins with a line such as `[!WARNING]`."""
    for box in part.select(f"[{CALLOUT}]:not(td *, th *)"):
        kind = box.attr(CALLOUT) or ""
        if kind not in _KINDS:
            continue

        layout = box if box.tag == "table" else first_child(box)
        if layout is not None and layout.tag == "table" and len(layout.select("tr")) <= 2 >= len(layout.select("td")):
            flatten(layout)  # an icon or a title beside the text
        if title := _title_of(box):
            _restyle_title(title, kind)
        if box.tag == "p":
            box.wrap_children(turbohtml.Element("p"))
        box.tag = "blockquote"
        box.insert(0, turbohtml.Element("p", children=[verbatim(f"[!{kind}]")]))


def _title_of(box: turbohtml.Element) -> turbohtml.Element | None:
    """The element that a box begins with, if it is a title and the box has more."""
    title = first_child(box)
    while title is not None:
        is_title = title.matches(f"summary, {HEADINGS}") or names.CALLOUT_TITLE.search(class_of(title))
        if is_title:
            return title if len(line_of(title)) <= min(_LONGEST_TITLE, len(line_of(box)) - 1) else None
        title = first_child(title)
    return None


def _restyle_title(title: turbohtml.Element, kind: str) -> None:
    if line_of(title).rstrip(":").upper() == kind:
        title.extract()
    elif not title.matches(HEADINGS):
        _embolden(title)


def shape_definitions(part: turbohtml.Element) -> None:
    """Write terms and the titles of folds in bold. Definitions inside a definition become a list, to show the depth."""
    for element in list(part.iter_elements(("dt", "summary"))):
        _embolden(element)
    for definitions in part.select("dd dl"):
        _make_list(definitions)


def _embolden(element: turbohtml.Element) -> None:
    if not has(element, *_STRONG_ALREADY):
        for emphasis in list(element.iter_elements(("em", "i"))):
            emphasis.tag = "span"  # stars inside stars are hard to read, most of all in a function's signature
        element.wrap_children(turbohtml.Element("strong"))


def _make_list(definitions: turbohtml.Element) -> None:
    """Make an item of each run of terms with their definitions."""
    children = child_elements(definitions)
    if not children or children[0].tag == "dd":  # with no term, it only indents
        return

    item = None
    previous = None
    for child in children:
        if item is None or child.tag == "div" or (child.tag == "dt" and previous != "dt"):
            item = turbohtml.Element("li")
            child.insert_before(item)
        previous = child.tag
        item.append(child)
    definitions.tag = "ul"


def unlist_sections(part: turbohtml.Element) -> None:
    """Make a list of whole sections into blocks, so that their headings and text are not nested in bullets."""
    if not has(part, "section"):
        return
    for holder in list(part.iter_elements("ul")):
        items = child_elements(holder)
        if items and all(map(_is_section, items)):
            for element in (holder, *items):
                element.tag = "div"


def _is_section(item: turbohtml.Element) -> bool:
    section = first_child(item)
    return section is not None and section.tag == "section" and has(section, "h2", "h3", "h4")


def cut_blanks(part: turbohtml.Element) -> None:
    """Cut the links, bullets and headings that show nothing, such as those of icons. A table's cell keeps its link."""
    for element in [each for each in part.iter_elements(_MARKED_TAGS) if _is_blank(each)]:
        if element.tag == "a":
            if element.closest("td") is None:
                element.tag = "span"  # its spaces may part two words
        elif not element.matches("ol > li") or _is_blank(element.parent):  # the later items keep their numbers
            element.extract()


def _is_blank(node: turbohtml.Node | None) -> bool:
    return node is None or (next(node.stripped_strings, None) is None and not has(node, "img"))


def shape_code(part: turbohtml.Element) -> None:
    """Leave each code block its text, and the class from which the writer reads its language."""
    for block in list(part.iter_elements("pre")):
        language = block.attr(LANGUAGE)
        block.attrs["class"] = f"language-{language}" if language else ""
        block.set_text(_BLANK_OPENING.sub("", code_of(block)))

    # The writer takes wrapped prose for code, and some site builders give this style to every paragraph.
    for prose in part.select(_WRAPPED_PROSE):
        del prose.attrs["style"]


def split_code_in_cells(part: turbohtml.Element) -> None:
    """A table's cell cannot hold a code block, so write each of its lines as inline code."""
    for block in part.select("td pre"):
        lines = [line for line in block.text.splitlines() if line.strip()]
        block.clear()
        block.tag = "div"
        for number, line in enumerate(lines):
            if number:
                block.append(verbatim(LINE_BREAK))
            block.append(turbohtml.Element("code", children=[turbohtml.Text(line)]))
