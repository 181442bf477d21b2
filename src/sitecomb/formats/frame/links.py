"""A page's links, each with whether it lies in the page's content or in the site's frame."""

import turbohtml
from msgspec import Struct

from sitecomb.formats.content import cut
from sitecomb.formats.frame.cutting import Frame, heading_links
from sitecomb.formats.frame.edges import frame_among
from sitecomb.formats.frame.passages import PageAddress, Passage, language_of, read_passages
from sitecomb.formats.frame.zones import zones_of
from sitecomb.formats.links.hrefs import cut_fragment
from sitecomb.formats.links.references import label_of, place_of
from sitecomb.formats.outline import LINK_TAGS, href_of, rel_of, shown
from sitecomb.formats.page import Page


class PlacedLink(Struct, gc=False, array_like=True):
    """One link of a page."""

    target: str  # the URL without its fragment, or the href as written if it leads to no HTTP URL
    fragment: str
    text: str
    rel: str
    is_http: bool
    is_content: bool = False


def placed_links(page: Page, frame: Frame | None) -> list[PlacedLink]:
    """Each link in the page's order. With no `frame`, their places are not worked out. This uses up the page's tree."""
    hrefs = {element: href_of(element) for element in shown(page.node.iter_elements(LINK_TAGS))}
    urls = page.resolve_each(href for href in hrefs.values() if href is not None)

    links = {}
    for element, href in hrefs.items():
        if href is None:
            continue
        url = urls.get(href) or urls.get(cut_fragment(href))
        fragment = href.partition("#")[2] if url else ""
        rel = " ".join(rel_of(element))
        links[element] = PlacedLink(url or href.strip(), fragment, label_of(element), rel, is_http=bool(url))

    refreshes = [PlacedLink(page.refresh, "", "(meta refresh)", "", is_http=True)] if page.refresh else []
    if frame:
        for element in _content_links(page, frame) & links.keys():
            links[element].is_content = True
    return [*links.values(), *refreshes]


def _content_links(page: Page, frame: Frame) -> set[turbohtml.Element]:
    """The links that neither the markup nor their repetition across the site puts in the frame."""
    address = PageAddress(page.url, page.base, page.encoding)
    document = page.take_tree()
    body = next(document.iter_elements(("body", "frameset")))

    parts = zones_of(body).own_parts(body)
    for part in parts:
        cut(element for element, passage in heading_links(part) if passage.key in frame.keys)
    links = {link for part in parts for link in part.iter_elements(LINK_TAGS) if not place_of(link)}

    if links and frame.keys:
        pairs = [pair for part in parts for pair in read_passages(part, address, language_of(document))]
        for index in _in_frame([passage for _, passage in pairs], frame):
            block, _ = pairs[index]
            links.discard(block.element.closest("a"))  # a link around the block
            for node in block.nodes:
                if isinstance(node, turbohtml.Element):
                    links.difference_update(node.iter_elements(LINK_TAGS, include_self=True))
    return links


def _in_frame(passages: list[Passage], frame: Frame) -> set[int]:
    """The indexes of the frame's passages, with a menu's link to the page itself, which no other page repeats."""
    repeated = frame_among(passages, frame.keys)
    slots = {passages[index].slot for index in repeated if passages[index].is_link}
    to_itself = (index for index, each in enumerate(passages) if each.is_link and each.targets == ("#",))
    return repeated.union(index for index in to_itself if passages[index].slot in slots)
