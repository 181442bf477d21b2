"""Rules for a page's headings, images and links."""

from collections.abc import Iterator

import turbohtml

from sitecomb.formats.links.references import label_of
from sitecomb.formats.outline import shown
from sitecomb.formats.page import Page
from sitecomb.reports.audit.page_rules.declaring import page_check

_UNSEEN = "[hidden], [aria-hidden=true], noscript"  # an image in <noscript> is a counter, or has a twin outside
_NAMED_OTHERWISE = "[aria-label], [aria-labelledby], [title], [role=presentation], [role=none]"
_SIZED = "[width][height], [style*=aspect-ratio], [style*=width][style*=height]"


@page_check(
    "notice",
    finds="No `<h1>` with text",
    reason="Readers and search engines take it for the page's subject.",
    remedy="Give the page an <h1>.",
)
def h1_missing(page: Page) -> str | None:
    """Missing main headings."""
    headings = page.node.select("h1")
    if any(map(label_of, headings)):
        return None
    return "its <h1> is empty" if headings else "it has no <h1>"


@page_check(
    "notice",
    finds="Several `<h1>` with different texts",
    reason="Google may then take the wrong one for the page's title.",
    remedy="Keep <h1> for the page's subject, and use <h2> for the rest.",
)
def h1_multiple(page: Page) -> str | None:
    """Several main headings."""
    headings = page.node.select("h1")
    is_several = len(headings) > 1 and len({label_of(heading) for heading in _seen(headings)} - {""}) > 1
    return "it has more than one <h1>" if is_several else None


@page_check(
    "notice",
    finds="An image with no `alt`",
    reason="Screen readers and image search go by the alt text.",
    remedy='Describe the image in alt, or give alt="" if it only decorates.',
)
def image_alt_missing(page: Page) -> Iterator[str]:
    """Images with no alt text."""
    for image in _seen(page.node.select(f"img:not([alt], {_NAMED_OTHERWISE})")):
        yield f"the image {_address(page, image, 'src')} has no alt"


@page_check(
    "notice",
    finds="An image with no width and height",
    reason="The page jumps while the image loads, unless a stylesheet reserves its room.",
    remedy="Give the image its width and height.",
)
def image_size_missing(page: Page) -> Iterator[str]:
    """Images with no stated size."""
    for image in _seen(page.node.select(f"img:not({_SIZED})")):
        yield f"the image {_address(page, image, 'src')} has no width and height"


@page_check(
    "notice",
    finds="A link with no text and no label",
    reason="Screen readers and search engines cannot tell where the link leads.",
    remedy="Give the link text, an aria-label, or an image with alt text.",
)
def link_text_missing(page: Page) -> Iterator[str]:
    """Links with no text."""
    links = [link for link in page.node.select("a[href]:not([href^='#'])") if not link.text.strip()]
    for link in _seen(links):
        if not link.attr("aria-labelledby") and not label_of(link):
            yield f"the link to {_address(page, link, 'href')} has no text"


def _seen(elements: list[turbohtml.Element]) -> Iterator[turbohtml.Element]:
    return (element for element in shown(elements) if not element.closest(_UNSEEN))


def _address(page: Page, element: turbohtml.Element, attribute: str) -> str:
    """The whole URL, which is the same on every page of a template."""
    written = element.attr(attribute) or element.attr(f"data-{attribute}") or ""
    return next(iter(page.resolve([written])), written[:60])
