"""Finding things in a page by CSS or XPath."""

import turbohtml

from sitecomb.model.errors import UsageError

_CODE = ("script", "style", "template")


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
        """Its text, trimmed, without that of scripts and styles inside it."""
        if next(self._element.iter_elements(_CODE), None) is None:
            return self._element.text.strip()
        texts = self._element.xpath(".//text()[not(parent::script or parent::style or ancestor::template)]")
        assert isinstance(texts, list)
        return "".join(map(str, texts)).strip()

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
