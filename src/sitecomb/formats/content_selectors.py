"""The user's own word on what is content: `--content CSS` and `--drop CSS`."""

import turbohtml
from msgspec import Struct

from sitecomb.formats.selectors import select

_TABLE_PARTS = frozenset({"thead", "tbody", "tfoot", "tr", "td", "th"})


class ContentSelectors(Struct, frozen=True):
    """CSS selectors for the parts of a page that are its content, and for the parts that never are."""

    content: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    def apply(self, document: turbohtml.Document) -> turbohtml.Element | None:
        """Cut what `drop` matches, and move what `content` matches into a new element, in the page's order.

        Returns that element, or None if `content` matches nothing. The caller then finds the content by itself.
        """
        # Both are matched first, since a cut would change what `:first-child` or `+` means.
        chosen = _matches(document, self.content)
        dropped = _matches(document, self.drop)
        outermost = _outermost(chosen, set(dropped))

        for element in dropped:
            if element.tag in ("html", "body"):  # a document always has these
                next(document.iter_elements(("body", "frameset"))).clear()
            else:
                element.extract()
        if not chosen:
            return None

        part = turbohtml.Element("div")
        for element in outermost:
            if element.tag == "html":
                element = next(element.iter_elements(("body", "frameset")))
            if element.tag in _TABLE_PARTS:  # it has left its table
                element.tag = "div"
            part.append(turbohtml.Element("div", children=[element]))  # on its own line, even if it is inline
        return part


NO_SELECTORS = ContentSelectors()


def _matches(document: turbohtml.Document, selectors: tuple[str, ...]) -> list[turbohtml.Element]:
    return select(document, ", ".join(selectors)) if selectors else []


def _outermost(elements: list[turbohtml.Element], dropped: set[turbohtml.Element]) -> list[turbohtml.Element]:
    """The elements that are not dropped, and that lie in no other of them and in nothing that is dropped."""
    covering = dropped.union(elements)
    return [element for element in elements if element not in dropped and covering.isdisjoint(element.ancestors)]
