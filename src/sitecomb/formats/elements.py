"""Finding things in a page by CSS or XPath."""

import copy
from collections.abc import Iterator
from re import Pattern
from typing import TYPE_CHECKING, Any, TypeVar, overload

import turbohtml

from sitecomb.formats import selectors
from sitecomb.formats.text import text_of

if TYPE_CHECKING:
    from sitecomb.formats.page import Page

_Default = TypeVar("_Default")
_Regex = str | Pattern[str] | None


class Searchable:
    """The searches that a `Page` and an `Element` share. Each raises UsageError for a bad selector."""

    @property
    def node(self) -> turbohtml.Node:
        """The parser's own node, for what is not offered here."""
        raise NotImplementedError

    @property
    def _page(self) -> "Page":
        raise NotImplementedError

    @overload
    def get(self, selector: str, default: None = None, re: _Regex = None) -> str | None: ...
    @overload
    def get(self, selector: str, default: _Default, re: _Regex = None) -> str | _Default: ...
    def get(self, selector: str, default: object = None, re: _Regex = None) -> object:
        """The first of what `getall` gives, or `default` if that is nothing.

        page.get("h1::text")
        page.get(".price::text", default="0", re=r"[0-9.]+")
        """
        return next(self._strings(selector, re), default)

    def getall(self, selector: str, re: _Regex = None) -> list[str]:
        """The strings that a CSS selector or an XPath finds, as in Scrapy's parsel.

        `a::text` gives each text directly in an `<a>`, `a ::text` those at any depth, `a::attr(href)` an attribute,
        and plain `a` the markup. With `re`, each string gives way to the groups or matches of that regular expression.
        """
        return list(self._strings(selector, re))

    def css(self, selector: str) -> list["Element"]:
        """Every element that matches a CSS selector, in the page's order."""
        page = self._page
        return [Element(found, page) for found in selectors.select(self.node, selector, page.xml)]

    def css_first(self, selector: str) -> "Element | None":
        """The first element that matches a CSS selector, or None."""
        found = selectors.select_first(self.node, selector, self._page.xml)
        return None if found is None else Element(found, self._page)

    def xpath(self, expression: str) -> list[Any]:
        """The results of an XPath expression, always as a list.

        `//a` gives elements, `//a/@href` and `//a/text()` give strings, and `count(//a)` gives one number. Only the
        expression tells which, so a type checker lets you use the results as any of these.
        """
        return [self._wrap(result) for result in selectors.evaluate(self.node, expression, self._page.xml)]

    def _strings(self, selector: str, pattern: _Regex) -> Iterator[str]:
        strings = selectors.extract(self.node, selector, self._page.xml)
        if pattern is None:
            return strings
        return (match for string in strings for match in selectors.find_matches(pattern, string))

    def _wrap(self, result: selectors.Result) -> "Element | str | float | bool":
        if isinstance(result, turbohtml.Element):
            return Element(result, self._page)
        return result.text if isinstance(result, turbohtml.Node) else result


class Element(Searchable):
    """An element of a page, as `css`, `css_first` and `xpath` find it. It has the same searches, for what is inside it.

    for product in page.css("li.product"):
        print(product.get("h2::text"), product.get("a::attr(href)"), product.attrs["id"])
    """

    def __init__(self, element: turbohtml.Element, page: "Page") -> None:
        self._element = element
        self._owner = page

    @property
    def node(self) -> turbohtml.Element:
        """The parser's own element, for what is not offered here."""
        return self._element

    @property
    def _page(self) -> "Page":
        return self._owner

    @property
    def text(self) -> str:
        """The text, trimmed, without that of scripts and styles inside. Line breaks and blocks separate words."""
        if self._page.xml:
            return self._element.text.strip()
        if next(self._element.iter_elements("math", include_self=True), None) is None:
            return text_of(self._element)

        from sitecomb.formats.repairs.formulas import write_formulas

        holder = turbohtml.Element("div", children=[copy.deepcopy(self._element)])
        write_formulas(holder)
        return text_of(holder)

    @property
    def html(self) -> str:
        """The markup, with the element's own tags."""
        return selectors.markup_of(self._element, self._page.xml)

    @property
    def markdown(self) -> str:
        """All of the element as Markdown. In XML, an element's text is read as HTML, as a feed's descriptions are."""
        from sitecomb.formats.markdown.writing import markdown_of_element

        page = self._page
        if page.xml:
            has_elements = next(self._element.iter_elements(), None) is not None
            own = turbohtml.parse_fragment(self._element.inner_xml if has_elements else self._element.text)
        else:
            own = copy.deepcopy(self._element)  # the conversion cuts it up
        return markdown_of_element(own, page.base, page.encoding)

    @property
    def attrs(self) -> dict[str, str]:
        """The attributes by name. One with no value, such as `disabled`, has an empty string."""
        return {name: self._element.attr(name) or "" for name in self._element.attrs}

    @property
    def parent(self) -> "Element | None":
        """The element that holds this one, or None for the outermost."""
        parent = next((each for each in self._element.ancestors if isinstance(each, turbohtml.Element)), None)
        return None if parent is None else Element(parent, self._page)

    def __repr__(self) -> str:
        return f"<Element {self.html[:60]!r}>"
