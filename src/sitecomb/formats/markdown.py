"""A page's main content as Markdown. The tree is first reshaped into what Markdown can express."""

import re

import turbohtml
from turbohtml import Markdown

from sitecomb.formats.content import cut
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.frame.passages import PageAddress, language_of
from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.formats.main_content import main_content
from sitecomb.formats.markdown_blocks import (
    LINE_BREAK,
    quote_callouts,
    shape_code,
    shape_definitions,
    split_code_in_cells,
)
from sitecomb.formats.repairs import repair
from sitecomb.formats.repairs.nodes import HEADINGS, VERBATIM, parent_of
from sitecomb.formats.spacing import separate_pieces
from sitecomb.formats.tables import square_tables
from sitecomb.model.routes import route_of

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
_CODE_OR_BLANK_LINES = re.compile(r"(?P<fence>`{3,}+)[^`\n]*\n.*?(?:(?P=fence)|\Z)|\n{3,}", re.DOTALL)
_HEADING_WITH_NBSP = re.compile(r"##? .*&#160;.*")
_PERMALINK_TEXTS = frozenset({"", "#", "¶", "§", "🔗", "\u200b", "↩", "↩\ufe0e"})
_TO_THE_TOP = re.compile(r"(?:back|go|return) to (?:the )?top|↑", re.IGNORECASE)


def markdown_of(
    document: turbohtml.Document, address: PageAddress, selectors: ContentSelectors, frame: Frame | None
) -> str:
    """Convert a page's main content, without the site's frame if that is known. This cuts up the tree."""
    repair(document)
    part = main_content(document, selectors)
    if frame and not selectors.content:  # the user's choice is the last word
        frame.cut_from(part, address, language_of(document))
    return write_markdown(part, address.base, address.encoding)


def markdown_of_element(element: turbohtml.Element, base: str, encoding: str) -> str:
    """Convert all of an element that belongs to no tree. This cuts it up."""
    holder = turbohtml.Element("div", children=[element])
    repair(holder)
    cut(holder.iter_elements(_NO_TEXT))
    return write_markdown(holder, base, encoding)


def write_markdown(part: turbohtml.Element, base: str, encoding: str) -> str:
    """Write a part of a repaired tree, with its links resolved against `base`. This cuts it up."""
    shape_code(part)
    separate_pieces(part)
    _mend_links(part, base, encoding)
    _put_links_around_code(part)
    for block in list(part.iter_elements(_UNKNOWN_BLOCKS)):
        block.tag = "div"
    quote_callouts(part)
    shape_definitions(part)
    square_tables(part)
    split_code_in_cells(part)

    markdown = part.to_markdown(_STYLE)
    if "\n\n\n" in markdown:  # the writer leaves blank lines for elements that came to nothing
        markdown = _CODE_OR_BLANK_LINES.sub(lambda match: match[0] if match["fence"] else "\n\n", markdown)
    return _HEADING_WITH_NBSP.sub(lambda line: line[0].replace("&#160;", " "), markdown).strip()


def _mend_links(part: turbohtml.Element, base: str, encoding: str) -> None:
    """Make links and images absolute, and drop their titles. One that cannot be followed becomes text."""
    elements = list(part.iter_elements(("a", "img")))
    hrefs = [_address_of(element) for element in elements]
    urls = resolve_hrefs(filter(None, hrefs), base, encoding)

    for element, href in zip(elements, hrefs, strict=True):
        if element.attr("title") is not None:
            del element.attrs["title"]

        start, mark, fragment = href.partition("#")
        url = urls.get(start + mark)
        if element.tag == "img":
            _mend_image(element, url)
        elif mark and _is_signpost(element, is_within_page=not start):
            _cut_signpost(element)
        elif mark and _is_own_heading(element, href):
            element.tag = "span"
        elif url:
            element.attrs["href"] = f"{url}{mark}{fragment.strip()}"
        elif start.startswith(("mailto:", "tel:")):
            element.attrs["href"] = start
        else:
            element.tag = "span"


def _address_of(element: turbohtml.Element) -> str:
    if element.tag == "a":
        return element.attr("href") or ""
    return element.attr("data-src") or element.attr("src") or ""


def _mend_image(image: turbohtml.Element, url: str | None) -> None:
    if url:
        image.attrs["src"] = url
    else:
        image.replace_with(turbohtml.Text(image.attr("alt") or ""))


def _is_signpost(link: turbohtml.Element, is_within_page: bool) -> bool:
    """Whether a link is only a heading's permalink, or the way back to the top."""
    text = link.text.strip()
    if text in _PERMALINK_TEXTS:
        image = next(link.iter_elements("img"), None)
        if image is None:
            return True
        text = text or f"back to {image.attr('alt')}"  # "top" is enough for an image, but as text it may be a name
    return is_within_page and bool(_TO_THE_TOP.fullmatch(text))


def _is_own_heading(link: turbohtml.Element, href: str) -> bool:
    """Whether a link with a fragment is a heading's link to itself. A route is a page, unless it names the heading."""
    heading = link.closest(HEADINGS)
    return heading is not None and (not route_of(href) or href.endswith(f"={heading.attr('id')}"))


def _cut_signpost(link: turbohtml.Element) -> None:
    before = link.previous_sibling
    if isinstance(before, turbohtml.Text) and before.data.endswith("\xa0"):  # which would be written as &#160;
        before.data = before.data[:-1] + " "
    link.extract()


def _put_links_around_code(part: turbohtml.Element) -> None:
    """Markdown has no links inside code, so turn `<code><a>` into `<a><code>`."""
    for link in part.select("code > a[href]:only-child:not(pre *)"):
        code = parent_of(link)
        if code is not None and link.text == code.text:
            code.attrs["href"] = link.attr("href") or ""
            code.tag = "a"
            link.tag = "code"
