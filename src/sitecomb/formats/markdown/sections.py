"""A page's Markdown, cut at its headings, with the anchor that the page itself gives each."""

import os
import re
from collections.abc import Iterator

import turbohtml
from msgspec import Struct

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.frame.passages import PageAddress
from sitecomb.formats.main_content.boxes import HEADING_LEVELS
from sitecomb.formats.markdown.writing import own_part, reshape, write_reshaped
from sitecomb.formats.page import Page
from sitecomb.formats.pdf.markup import is_pdf_text, page_number
from sitecomb.formats.repairs.nodes import element_before, line_of, parent_of

_MARK = f"section{os.urandom(8).hex()}x"  # no page can hold it
_MARKED_LINE = re.compile(rf"^.*?{_MARK}(\d+).*", re.MULTILINE)
_NESTING = "li, blockquote, table, a, pre, h1, h2, h3, h4, h5, h6"  # a heading inside these begins no section
_PDF_STARTS = ("section", *HEADING_LEVELS)  # each page is a <section>
_MOST_WRAPPERS = 4  # as many as DocBook has


class Section(Struct, gc=False):
    """A heading and what follows it, up to the next heading. What comes before the first has no `headings`.

    In a PDF, a section also ends with its page.
    """

    headings: tuple[str, ...]  # the path, from the outermost heading to the section's own
    anchor: str | None
    markdown: str
    page: int | None = None  # of a PDF


def sections_of(
    page: Page, selectors: ContentSelectors = NO_SELECTORS, frame: Frame | None = None, as_text: bool = False
) -> list[Section]:
    """The sections of the page's Markdown, `as_text` with no markup. It uses up the parsed tree, so run it last."""
    address = PageAddress(page.url, page.base, page.encoding)
    document = page.take_tree()
    is_pdf = is_pdf_text(document)
    anchors = _anchors(document)  # first, since the elements that bear them may be cut as clutter
    part = own_part(document, address, selectors, frame)
    reshape(part, address.base, address.encoding)

    # The writer does not say where it has put a heading, so a paragraph with a mark goes before each.
    starts = list(filter(_begins_section, part.iter_elements(_PDF_STARTS if is_pdf else HEADING_LEVELS)))
    for number, start in enumerate(starts):
        start.insert_before(turbohtml.Element("p", children=[turbohtml.Text(f"{_MARK}{number}")]))
    before_headings, *rest = _MARKED_LINE.split(part.to_text() if as_text else write_reshaped(part))

    sections = [Section((), None, before_headings.strip())]
    path: dict[str, str] = {}  # by tag, from h1 down
    for digits, text in zip(rest[::2], rest[1::2], strict=True):
        start = starts[int(digits)]
        if start.tag in HEADING_LEVELS:
            path = {tag: title for tag, title in path.items() if tag < start.tag}
            path[start.tag] = line_of(start)
        pdf_page = page_number(start) if is_pdf else None
        anchor = f"page={pdf_page}" if pdf_page else anchors.get(start)
        sections.append(Section(tuple(path.values()), anchor, text.strip(), pdf_page))
    return [section for section in sections if section.markdown]


def _begins_section(heading: turbohtml.Element) -> bool:
    parent = parent_of(heading)
    return parent is not None and parent.closest(_NESTING) is None and bool(heading.text.strip())


def _anchors(document: turbohtml.Document) -> dict[turbohtml.Element, str]:
    """The name that leads to each heading. A name that is given twice leads only to the first."""
    headings: dict[str, turbohtml.Element] = {}
    for heading in document.iter_elements(HEADING_LEVELS):
        name = heading.attr("id") or next(filter(None, map(_name_of, _bearers(heading))), None)
        if name:
            headings.setdefault(name, heading)
    return {heading: name for name, heading in headings.items()}


def _bearers(heading: turbohtml.Element) -> Iterator[turbohtml.Element]:
    """Where a heading's anchor may be: inside it, on a section that it begins, or on an empty element before it."""
    yield from heading.iter_elements(("a", "span"))

    inner = heading
    for _ in range(_MOST_WRAPPERS):
        outer = parent_of(inner)
        if outer is None:
            return
        begins_outer = outer.tag not in ("main", "body", "html") and all(map(_is_empty, inner.previous_siblings))
        if begins_outer:
            yield outer

        before = element_before(inner)
        if before is not None and _is_empty(before):
            yield from before.iter_elements(("a", "span"), include_self=True)
        if not begins_outer:
            return
        inner = outer


def _is_empty(node: turbohtml.Node) -> bool:
    if isinstance(node, turbohtml.Element):
        return node.tag not in HEADING_LEVELS and next(node.stripped_strings, None) is None
    return not isinstance(node, turbohtml.Text) or node.data.isspace()


def _name_of(element: turbohtml.Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None)
