"""Finding things in a page by CSS or XPath."""

import turbohtml

from sitecomb.formats.text import text_of
from sitecomb.model.errors import UsageError


class Searchable:
    """The searches that a `Page` and an `Element` share."""

    @property
    def node(self) -> turbohtml.Node:
        """The parser's own node, for what is not offered here."""
        raise NotImplementedError

    def css(self, selector: str) -> list["Element"]:
        """Every element that matches a CSS selector, in the page's order. Raises UsageError for a bad selector."""
        return [Element(found) for found in select(self.node, selector)]

    def css_first(self, selector: str) -> "Element | None":
        """The first element that matches a CSS selector, or None. Raises UsageError for a bad selector."""
        try:
            found = self.node.select_one(selector)
        except turbohtml.SelectorSyntaxError as error:
            raise _bad_selector(selector, error) from None
        return None if found is None else Element(found)

    def xpath(self, expression: str) -> list["Element | str | float | bool"]:
        """The results of an XPath expression, always as a list.

        `//a` gives elements, `//a/@href` and `//a/text()` give strings, and `count(//a)` gives one number.
        """
        result = self.node.xpath(expression)
        if not isinstance(result, list):
            return [result]
        return [_xpath_result(each) for each in result]


class Element(Searchable):
    """An element of a page, as `css`, `css_first` and `xpath` find it. It has the same searches, for what is inside it.

    Read it through `text`, `html` and `attrs`, as in `page.css_first("a.next").attrs["href"]`.
    """

    def __init__(self, element: turbohtml.Element) -> None:
        self._element = element

    @property
    def node(self) -> turbohtml.Element:
        """The parser's own element, for what is not offered here."""
        return self._element

    @property
    def text(self) -> str:
        """The text, trimmed, without that of scripts and styles inside. Line breaks and blocks separate words."""
        return text_of(self._element)

    @property
    def html(self) -> str:
        """The markup, with the element's own tags."""
        return self._element.html

    @property
    def attrs(self) -> dict[str, str]:
        """The attributes by name. One with no value, such as `disabled`, has an empty string."""
        return {name: self._element.attr(name) or "" for name in self._element.attrs}

    def __repr__(self) -> str:
        return f"<Element {self.html[:60]!r}>"


def select(node: turbohtml.Node, selector: str) -> list[turbohtml.Element]:
    """The parser's elements that match a user's selector. Raises UsageError for a bad selector."""
    try:
        return node.select(selector)
    except turbohtml.SelectorSyntaxError as error:
        raise _bad_selector(selector, error) from None


def _xpath_result(found: turbohtml.Node | str) -> Element | str:
    if isinstance(found, turbohtml.Element):
        return Element(found)
    return found if isinstance(found, str) else found.text


def _bad_selector(selector: str, error: Exception) -> UsageError:
    # People who come from Scrapy write ::text and ::attr(href).
    hint = "select the element, and take its .text or .attrs" if "::" in selector else error
    return UsageError(f"{selector!r} is not a CSS selector: {hint}")
