"""A page's main content, and that as Markdown. Each function cuts up the tree that it is given."""

import re

import turbohtml
from turbohtml import Markdown

from sitecomb.formats.content import cut, holds_content, is_named_frame, is_unseen, names_of
from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.formats.tables import square_tables

_NEVER = ("script", "style", "noscript", "svg", "nav", "dialog", "select", "textarea", "input", "iframe", "object")
_MAY_BE_FRAME = (
    "[role], [hidden], [style*=none], [aria-hidden=true], footer, aside, button, template, "
    "[class*=readcrumb], [class*=ookie], [id*=ookie], [class*=onsent], [id*=onsent], [class*=headerlink], "
    "[class*=lineno], .sidebar, .mainmenu, .menu, #page-header, #path"
)
_BANNER = re.compile(
    r"breadcrumbs?|headerlink|linenos?|(?:cookies?|consent)[-_]?(?:banner|bar|notice|consent|popup|modal)", re.I
)
_OUTSIDE_MAIN = (
    "header, [id*=nav i], [class*=nav i], [id*=sidebar i], [class*=sidebar i], [id*=footer i], [class*=footer i]"
)
_MORE_FRAME = re.compile(r"nav(?:header|footer|menu|links)|\w*sidebar", re.IGNORECASE)
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:highlight-source-|highlight-|language-|lang-|brush: ?)(?!default|none|text)([\w+#]+)"
)
# Blocks that the Markdown writer takes for inline, so that their words would run into their neighbours'.
_UNKNOWN_BLOCKS = ("center", "dir", "fieldset", "form", "hgroup", "legend", "listing", "search", "xmp")
_WRAPPER_SHARE = 0.9
_MENUS = frozenset({"sidebar", "mainmenu", "menu", "page-header", "path"})
_HEADING_LINE = re.compile(r"##? .*&#160;.*")
_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_TO_THE_TOP = re.compile(r"(?:back|go|return) to (?:the )?top|↑", re.IGNORECASE)
_STYLE = Markdown(
    inline=Markdown.Inline(sup="^", sub="~"),
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(line_break="backslash"),
)


def main_content(document: turbohtml.Document) -> turbohtml.Element:
    """Its `<main>`, or else its body less the frame. Nothing is cut for being short."""
    body = next(document.iter_elements(("body", "frameset")))
    mains = [each for each in body.select("main, [role=main]") if not is_unseen(each) and each.text.strip()]
    part = mains[0] if mains and all(mains[0] in each.ancestors for each in mains[1:]) else body
    if part is not body and not part.select_one("h1"):
        for title in [each for each in part.previous_siblings if getattr(each, "tag", None) == "h1"][:1]:
            part.insert(0, title)
    if next(part.iter_elements("svg"), None) is not None:
        _keep_labels(part)
    cut(part.iter_elements(_NEVER))
    frame = [each for each in part.select(_MAY_BE_FRAME) if _is_frame(each, is_in_main=part is not body)]
    if part is body:
        frame += filter(_is_frame_of_body, body.select(_OUTSIDE_MAIN))
    # What holds nearly all the text is a wrapper, whatever it is called.
    most = _WRAPPER_SHARE * len(part.text.strip()) if frame else 0
    cut(each for each in frame if each.tag != "div" or len(each.text.strip()) <= most)
    return part


def markdown_of(document: turbohtml.Document, base: str) -> str:
    part = main_content(document)
    _mend_links(list(part.iter_elements(("a", "img"))), base, document.encoding or "UTF-8")
    for formula in part.select("math:has(annotation[encoding*=tex])"):
        formula.replace_with(turbohtml.Text(f"${formula.select('annotation[encoding*=tex]')[0].text}$"))
    for code in part.select("code:has(> a[href]:only-child):not(pre *)"):  # Markdown has no links inside code
        if (link := code.select("a")[0]).text == code.text:
            code.tag, link.tag, code.attrs["href"] = "a", "code", link.attr("href") or ""
    for term in part.select("dt:not(:has(strong, b, h1, h2, h3, h4, p, pre, em))"):  # nor lists of definitions
        term.wrap_children(turbohtml.Element("strong"))
    for block in list(part.iter_elements(_UNKNOWN_BLOCKS)):
        block.tag = "div"
    square_tables(part)
    for block in part.iter_elements("pre"):
        holders = (block, block.parent, block.parent and block.parent.parent)
        classes = " ".join(each.attr("class") or "" for each in holders if isinstance(each, turbohtml.Element))
        if language := _LANGUAGE.search(classes):
            block.attrs["class"] = f"language-{language[1].removesuffix('3')}"
    return _HEADING_LINE.sub(lambda line: line[0].replace("&#160;", " "), part.to_markdown(_STYLE)).strip()


def _keep_labels(part: turbohtml.Element) -> None:
    """They are all that Markdown can hold of a diagram."""
    for drawing in part.select("svg:not([aria-hidden=true], svg svg)"):
        words = [word for each in drawing.iter_elements("text") for word in each.text.split()]
        if words and not is_unseen(drawing):
            drawing.replace_with(turbohtml.Text(f" {' '.join(words)} "))


def _is_frame_of_body(element: turbohtml.Element) -> bool:
    is_bar = any(map(_MORE_FRAME.fullmatch, names_of(element))) and not holds_content(element)
    return is_bar or is_named_frame(element)


def _is_frame(element: turbohtml.Element, is_in_main: bool) -> bool:
    tag, role = element.tag, element.attr("role")
    if role in ("tabpanel", "region") or element.attr("hidden") == "until-found":  # folded away, and not gone
        return False
    if is_unseen(element) or role in ("search", "dialog", "alertdialog", "tablist") or tag == "template":
        return True
    if tag == "button":  # unless it is the question of an accordion
        return element.closest("h1, h2, h3, h4, h5, h6, dt") is None and element.attr("aria-expanded") is None
    if tag in ("aside", "footer"):  # within the content it is a note
        is_inside = is_in_main or element.closest("article, section, blockquote") is not None
        return not is_inside or _is_mostly_links(element)
    if not _MENUS.isdisjoint(names := names_of(element)):
        return _is_mostly_links(element)
    is_decoration = element.attr("aria-hidden") == "true" and (len(element.text) < 3 or "katex-html" in names)
    return is_decoration or (any(map(_BANNER.fullmatch, names)) and tag not in ("section", "article"))


def _is_mostly_links(element: turbohtml.Element) -> bool:
    linked = sum(len("".join(link.text.split())) for link in element.iter_elements("a"))
    return 2 * linked > len("".join(element.text.split()))


def _is_signpost(link: turbohtml.Element, is_within_page: bool) -> bool:
    """Whether it is a heading's anchor, or the way back to the top."""
    text, image = link.text.strip(), next(link.iter_elements("img"), None)
    label = text or (f"back to {image.attr('alt')}" if image else "")  # as text, "top" alone may be a name
    return (text in _MARKS and image is None) or (is_within_page and bool(_TO_THE_TOP.fullmatch(label)))


def _mend_links(elements: list[turbohtml.Element], base: str, encoding: str) -> None:
    """Only an address that can be followed stays one. Titles go, and the anchors of headings."""
    hrefs = [each.attr("href") if each.tag == "a" else each.attr("data-src") or each.attr("src") for each in elements]
    urls = resolve_hrefs(filter(None, hrefs), base, encoding)
    for element, href in zip(elements, hrefs, strict=True):
        start, mark, fragment = (href or "").partition("#")
        url = urls.get(start + mark)
        address = f"{url}{mark}{fragment.strip()}" if url else start if start.startswith(("mailto:", "tel:")) else None
        if element.attr("title") is not None:
            del element.attrs["title"]
        if element.tag == "img":
            if url:
                element.attrs["src"] = url
            else:
                element.replace_with(turbohtml.Text(element.attr("alt") or ""))
        elif mark and _is_signpost(element, is_within_page=not start):
            element.extract()
        elif address and not (mark and element.closest("h1, h2, h3, h4, h5, h6")):
            element.attrs["href"] = address
        else:
            element.tag = "span"
