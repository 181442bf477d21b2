"""A page's main content as Markdown. The tree is first reshaped into what Markdown can express."""

import re

import turbohtml
from turbohtml import Markdown

from sitecomb.formats.content import cut
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.frame.passages import PageAddress, language_of
from sitecomb.formats.main_content import main_content
from sitecomb.formats.markdown.blocks import (
    LINE_BREAK,
    cut_blanks,
    quote_callouts,
    shape_code,
    shape_definitions,
    split_code_in_cells,
    unlist_sections,
)
from sitecomb.formats.markdown.links import mend_links
from sitecomb.formats.markdown.spacing import separate_pieces
from sitecomb.formats.markdown.tables import square_tables
from sitecomb.formats.markdown.tidying import tidy
from sitecomb.formats.pdf.markup import is_pdf_text
from sitecomb.formats.repairs import repair
from sitecomb.formats.repairs.nodes import VERBATIM

_HTML_OR_LINK = re.compile(r"(?<=<)(?=\S)|(?<=\])(?=[(:\[])")


def _write_verbatim(element: turbohtml.Element, _: str) -> str:
    """Write a formula or a mark unescaped. A space, which TeX ignores, keeps it from being read as a tag or a link."""
    text = " ".join(element.text.split())
    return text if text == LINE_BREAK else _HTML_OR_LINK.sub(" ", text)


_STYLE = Markdown(
    inline=Markdown.Inline(sup="^", sub="~"),
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(line_break="backslash"),
    converters={VERBATIM: _write_verbatim},
)
_NO_TEXT = ("script", "style", "template", "svg")
# Blocks that the Markdown writer takes for inline, so that their words would run into their neighbours'.
_UNKNOWN_BLOCKS = ("center", "dir", "fieldset", "form", "hgroup", "legend", "listing", "option", "search", "xmp")


def markdown_of(
    document: turbohtml.Document, address: PageAddress, selectors: ContentSelectors, frame: Frame | None
) -> str:
    """Convert a page's main content, without the site's frame if that is known. This cuts up the tree."""
    return write_markdown(own_part(document, address, selectors, frame), address.base, address.encoding)


def own_part(
    document: turbohtml.Document, address: PageAddress, selectors: ContentSelectors, frame: Frame | None
) -> turbohtml.Element:
    """The part of a page that its Markdown holds. This cuts up the tree."""
    if is_pdf_text(document):  # it has no frame, and the site's selectors do not fit it
        return next(document.iter_elements("body"))

    repair(document)
    part = main_content(document, selectors)
    if frame and not selectors.content:  # the user's choice is the last word
        frame.cut_from(part, address, language_of(document))
    return part


def markdown_of_element(element: turbohtml.Element, base: str, encoding: str) -> str:
    """Convert all of an element that belongs to no tree. This cuts it up."""
    holder = turbohtml.Element("div", children=[element])
    repair(holder)
    cut(holder.iter_elements(_NO_TEXT))
    return write_markdown(holder, base, encoding)


def write_markdown(part: turbohtml.Element, base: str, encoding: str) -> str:
    """Write a part of a repaired tree, with its links resolved against `base`. This cuts it up."""
    reshape(part, base, encoding)
    return write_reshaped(part)


def reshape(part: turbohtml.Element, base: str, encoding: str) -> None:
    """Make a part of a repaired tree into what Markdown can express."""
    shape_code(part)
    separate_pieces(part)
    mend_links(part, base, encoding)
    cut_blanks(part)
    for block in list(part.iter_elements(_UNKNOWN_BLOCKS)):
        block.tag = "div"
    quote_callouts(part)
    shape_definitions(part)
    unlist_sections(part)
    square_tables(part)
    split_code_in_cells(part)


def write_reshaped(part: turbohtml.Element) -> str:
    """Write a part that has been through `reshape`."""
    return tidy(part.to_markdown(_STYLE))
