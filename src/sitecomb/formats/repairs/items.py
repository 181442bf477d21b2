"""The parts of a task or a comment that would be cut with the page's forms and footers."""

import turbohtml

from sitecomb.formats.repairs import names
from sitecomb.formats.repairs.nodes import first_child, verbatim


def write_checkboxes(root: turbohtml.Node) -> None:
    """Write the checkbox that begins a list item as `[x]` or `[ ]`, unless it is a field of a form or a switch."""
    for box in root.select("li input[type=checkbox]"):
        is_field = box.attr("disabled") is None and (box.attr("name") or box.attr("id"))
        item = box.closest("li")
        if not is_field and item is not None and _begins_with(item, box):
            box.replace_with(verbatim("[x]" if box.checked else "[ ]"), turbohtml.Text(" "))


def keep_bylines(root: turbohtml.Node) -> None:
    """Make the `<footer>` that says who wrote a comment, and when, an ordinary block."""
    for footer in root.select("footer"):
        comment = footer.closest("article, li")
        if comment is not None and comment.matches(names.COMMENTS) and footer.select_one(names.AUTHORS):
            footer.tag = "div"


def _begins_with(item: turbohtml.Element, box: turbohtml.Element) -> bool:
    first = first_child(item)
    while first is not None and first != box:
        first = first_child(first)
    return first is not None
