"""Finding things in a page by CSS or XPath."""

import turbohtml

from sitecomb.formats.text import text_of
from sitecomb.model.errors import UsageError


class Searchable:
    """A page, or a part of one."""

    @property
    def node(self) -> turbohtml.Node:
        """The parser's own node, for what is not offered here."""
        raise NotImplementedError

    def css(self, selector: str) -> list["Element"]:
        return [Element(found) for found in select(self.node, selector)]

    def css_first(self, selector: str) -> "Element | None":
        try:
            found = self.node.select_one(selector)
        except turbohtml.SelectorSyntaxError as error:
            raise _bad_selector(selector, error) from None
        return None if found is None else Element(found)

    def xpath(self, expression: str) -> list["Element | str | float | bool"]:
        """Always a list: of elements, of strings for text and attributes, or of a function's one value."""
        result = self.node.xpath(expression)
        if not isinstance(result, list):
            return [result]
        return [
            Element(each) if isinstance(each, turbohtml.Element) else each if isinstance(each, str) else each.text
            for each in result
        ]


class Element(Searchable):
    def __init__(self, element: turbohtml.Element) -> None:
        self._element = element

    @property
    def node(self) -> turbohtml.Element:
        return self._element

    @property
    def text(self) -> str:
        """Its text, trimmed, without that of scripts and styles inside it. Line breaks and blocks separate words."""
        return text_of(self._element)

    @property
    def html(self) -> str:
        return self._element.html

    @property
    def attrs(self) -> dict[str, str]:
        return {name: self._element.attr(name) or "" for name in self._element.attrs}

    def __repr__(self) -> str:
        return f"<Element {self.html[:60]!r}>"


def select(node: turbohtml.Node, selector: str) -> list[turbohtml.Element]:
    try:
        return node.select(selector)
    except turbohtml.SelectorSyntaxError as error:
        raise _bad_selector(selector, error) from None


def _bad_selector(selector: str, error: Exception) -> UsageError:
    hint = "select the element, and take its .text or .attrs" if "::" in selector else error
    return UsageError(f"{selector!r} is not a CSS selector: {hint}")
