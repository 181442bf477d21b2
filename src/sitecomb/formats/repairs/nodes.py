"""The small steps through a tree, and the one new element, that the repairs share."""

from collections.abc import Iterable

import turbohtml

VERBATIM = "sitecomb-verbatim"  # the tag of text that is Markdown already, and must not be escaped
HEADINGS = "h1, h2, h3, h4, h5, h6"


def verbatim(markdown: str) -> turbohtml.Element:
    """An inline element whose text is written as it is."""
    return turbohtml.Element(VERBATIM, children=[turbohtml.Text(markdown)])


def find(root: turbohtml.Node, *selectors: str) -> list[turbohtml.Element]:
    """The distinct matches of each selector in turn.

    The parser answers one selector that names a tag from an index, while a list of selectors walks the whole tree.
    """
    return list(dict.fromkeys(element for selector in selectors for element in root.select(selector)))


def child_elements(parent: turbohtml.Node) -> list[turbohtml.Element]:
    """The children that are elements."""
    return [child for child in parent if isinstance(child, turbohtml.Element)]


def element_before(node: turbohtml.Node) -> turbohtml.Element | None:
    """The sibling element just before a node, or None if there is none or words lie between them."""
    return _first_element(node.previous_siblings)


def element_after(node: turbohtml.Node) -> turbohtml.Element | None:
    """The sibling element just after a node, or None if there is none or words lie between them."""
    return _first_element(node.next_siblings)


def first_child(parent: turbohtml.Node) -> turbohtml.Element | None:
    """The element that a parent begins with, or None if it is empty or begins with words."""
    return _first_element(parent)


def parent_of(node: turbohtml.Node) -> turbohtml.Element | None:
    """The parent, if that is an element."""
    parent = node.parent
    return parent if isinstance(parent, turbohtml.Element) else None


def has(root: turbohtml.Node, *tags: str) -> bool:
    """Whether an element with one of the tags lies inside. This is much quicker than a selector."""
    return next(root.iter_elements(tags), None) is not None


def class_of(element: turbohtml.Element) -> str:
    """The `class` attribute, or an empty string."""
    return element.attr("class") or ""


def line_of(node: turbohtml.Node) -> str:
    """The text, on one line."""
    return " ".join(node.text.split())


def _first_element(nodes: Iterable[turbohtml.Node]) -> turbohtml.Element | None:
    for node in nodes:
        if isinstance(node, turbohtml.Element):
            return node
        if isinstance(node, turbohtml.Text) and node.data.strip():
            return None
    return None
