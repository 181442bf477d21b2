"""The user's own word on what is content: `--content CSS` and `--drop CSS`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import turbohtml

from sitecomb.model.css import Selectors, checked_selectors

if TYPE_CHECKING:  # the pool's processes start sooner without it
    from sitecomb.model.option_table import StoredOptions

_NEED_THEIR_PLACE = frozenset({"title", "thead", "tbody", "tfoot", "tr", "td", "th"})


@dataclass(init=False, unsafe_hash=True)
class ContentSelectors:
    """CSS selectors for the parts of a page that are its content, and for the parts that never are.

        page.markdown_with(ContentSelectors(content="article", drop=[".ads", "#comments"]))

    Each argument is one selector or several. One that is no CSS raises `UsageError`.
    """

    content: tuple[str, ...]
    drop: tuple[str, ...]

    def __init__(self, content: Selectors = None, drop: Selectors = None) -> None:
        self.content = checked_selectors(content)
        self.drop = checked_selectors(drop)

    @classmethod
    def of(cls, options: "StoredOptions") -> Self:
        """The selectors in a crawl's options, or in a run's settings."""
        return cls(options.content, options.drop)

    def apply(self, document: turbohtml.Document) -> turbohtml.Element | None:
        """Cut what `drop` matches, and move what `content` matches into a new element, in the page's order.

        Returns that element, or None if `content` matches nothing. The caller then finds the content by itself.
        """
        # Both are matched first, since a cut would change what `:first-child` or `+` means.
        chosen = _matches(document, self.content)
        dropped = _matches(document, self.drop)
        outermost = _outermost(chosen, set(dropped))

        for element in dropped:
            if element.tag in ("html", "body", "frameset"):  # a document keeps these
                element.set_inner_html("")
            else:
                element.extract()
        if not chosen:
            return None

        part = turbohtml.Element("div")
        for element in outermost:
            if element.tag in _NEED_THEIR_PLACE:  # it is leaving its table, or the head
                element.tag = "div"
            part.append(turbohtml.Element("div", children=[element]))  # on its own line, even if it is inline
        return part


NO_SELECTORS = ContentSelectors()


def _matches(document: turbohtml.Document, selectors: tuple[str, ...]) -> list[turbohtml.Element]:
    return document.select(", ".join(selectors)) if selectors else []


def _outermost(elements: list[turbohtml.Element], dropped: set[turbohtml.Element]) -> list[turbohtml.Element]:
    """The elements that are not dropped, and that lie in no other of them and in nothing that is dropped."""
    covering = dropped.union(elements)
    return [element for element in elements if element not in dropped and covering.isdisjoint(element.ancestors)]
