"""A page's main content as Markdown. The tree is first reshaped into what Markdown can express."""

import re

import turbohtml
from turbohtml import Markdown

from sitecomb.formats.content import cut
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.formats.main_content import main_content
from sitecomb.formats.repairs import repair
from sitecomb.formats.tables import square_tables

_STYLE = Markdown(
    inline=Markdown.Inline(sup="^", sub="~"),
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(line_break="backslash"),
)
_NO_TEXT = ("script", "style", "template", "svg")
# Blocks that the Markdown writer takes for inline, so that their words would run into their neighbours'.
_UNKNOWN_BLOCKS = ("center", "dir", "fieldset", "form", "hgroup", "legend", "listing", "search", "xmp")
_CODE_LANGUAGE = re.compile(
    r"(?:^|\s)(?:highlight-source-|highlight-|language-|lang-|brush: ?)(?!default|none|text)([\w+#]+)"
)
_HEADING_WITH_NBSP = re.compile(r"##? .*&#160;.*")
_PERMALINK_TEXTS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_TO_THE_TOP = re.compile(r"(?:back|go|return) to (?:the )?top|↑", re.IGNORECASE)


def markdown_of(document: turbohtml.Document, base: str, selectors: ContentSelectors = NO_SELECTORS) -> str:
    """Convert a page's main content, with its links resolved against `base`. This cuts up the tree."""
    repair(document)
    return write_markdown(main_content(document, selectors), base, document.encoding or "UTF-8")


def markdown_of_element(element: turbohtml.Element, base: str, encoding: str) -> str:
    """Convert all of an element that belongs to no tree. This cuts it up."""
    holder = turbohtml.Element("div", children=[element])
    repair(holder)
    cut(holder.iter_elements(_NO_TEXT))
    return write_markdown(holder, base, encoding)


def write_markdown(part: turbohtml.Element, base: str, encoding: str) -> str:
    """Write a part of a repaired tree, with its links resolved against `base`. This cuts it up."""
    _mend_links(part, base, encoding)
    _replace_unsupported(part)
    square_tables(part)
    _name_code_languages(part)

    markdown = part.to_markdown(_STYLE)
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
            element.extract()
        elif mark and element.closest("h1, h2, h3, h4, h5, h6"):  # a heading that links to itself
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
    image = next(link.iter_elements("img"), None)
    if image is None and text in _PERMALINK_TEXTS:
        return True

    if image and not text:
        text = f"back to {image.attr('alt')}"  # "top" is enough for an image, but as text it may be a name
    return is_within_page and bool(_TO_THE_TOP.fullmatch(text))


def _replace_unsupported(part: turbohtml.Element) -> None:
    """Markdown has no formulas, links inside code or definition lists, so give each the nearest thing."""
    for formula in part.select("math:has(annotation[encoding*=tex])"):
        tex = formula.select("annotation[encoding*=tex]")[0].text
        formula.replace_with(turbohtml.Text(f"${tex}$"))

    for code in part.select("code:has(> a[href]:only-child):not(pre *)"):
        link = code.select("a")[0]
        if link.text == code.text:  # turn <code><a> into <a><code>
            code.attrs["href"] = link.attr("href") or ""
            code.tag = "a"
            link.tag = "code"

    for term in part.select("dt:not(:has(strong, b, h1, h2, h3, h4, p, pre, em))"):
        term.wrap_children(turbohtml.Element("strong"))
    for block in list(part.iter_elements(_UNKNOWN_BLOCKS)):
        block.tag = "div"


def _name_code_languages(part: turbohtml.Element) -> None:
    """Give each `<pre>` the class that the writer reads. Highlighters put the language up to two levels above it."""
    for block in part.iter_elements("pre"):
        holders = (block, block.parent, block.parent and block.parent.parent)
        classes = " ".join(holder.attr("class") or "" for holder in holders if isinstance(holder, turbohtml.Element))
        if language := _CODE_LANGUAGE.search(classes):
            block.attrs["class"] = f"language-{language[1].removesuffix('3')}"  # python3 is python
