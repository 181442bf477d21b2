"""One version of a page, read for comparing it with another. Both functions use up the page's tree."""

import re

import turbohtml
from msgspec import Struct

from sitecomb.formats.content import MEDIA_TAGS, PERHAPS_HIDDEN, cut, is_hidden, media_source
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.frame.cutting import heading_links
from sitecomb.formats.frame.passages import PageAddress, Passage, Role, key_of, language_of, read_passages
from sitecomb.formats.frame.zones import Zone, Zones, zones_of
from sitecomb.formats.page import Page
from sitecomb.formats.repairs import repair

_TITLE_SEPARATOR = re.compile(r" [|\-\u2013\u2014·•»:]+ ")  # between a page's name and its site's
_SHORTEST_FOLDED = 12  # letters and spaces. A hidden element with less holds a token or a count
_WORDS = re.compile(r"\w\s+\w|[^\x00-\u0dff]{3}")  # the scripts beyond this range may have no spaces


class Version(Struct):
    """All that a reader gets of a page, as passages."""

    passages: list[Passage]
    heading_links: list[Passage]
    is_chosen: bool = False  # the user's selectors chose the passages, so none of them is frame
    is_lost: bool = False  # its stored body is damaged, so nothing can be said of it


def read_version(page: Page, selectors: ContentSelectors = NO_SELECTORS, with_frame: bool = True) -> Version:
    """The page's title, its description and its blocks, each in its zone. Menus are often most of the work."""
    address = PageAddress(page.url, page.base, page.encoding)
    metadata = _metadata(page)
    document = page.take_tree()
    language = language_of(document)
    root, zones, is_chosen = _prepare(document, selectors)
    if not with_frame:
        _cut_frame(zones)

    links = list(heading_links(root))
    cut(element for element, _ in links)
    passages = [passage for _, passage in read_passages(root, address, language, zones)]
    if not is_chosen:
        passages = metadata + passages
    return Version(passages, [passage for _, passage in links], is_chosen)


def digest(page: Page, selectors: ContentSelectors = NO_SELECTORS) -> int:
    """A quick hash of all that may be the page's own. Equal digests prove no change, and unequal ones prove nothing."""
    pieces = [*selectors.content, *selectors.drop, page.title or "", page.description or ""]
    root, zones, _ = _prepare(page.take_tree(), selectors)
    _cut_frame(zones)
    cut(link for element, zone in zones.marked.items() if zone is Zone.BESIDE for link in element.iter_elements("a"))

    pieces += [link.attr("href") or "" for link in root.iter_elements("a")]
    pieces += [f"{media_source(media)} {media.attr('alt')}" for media in root.iter_elements(MEDIA_TAGS)]
    return key_of(*pieces, root.text)


def _metadata(page: Page) -> list[Passage]:
    texts = [(Role.TITLE, part) for part in _TITLE_SEPARATOR.split(page.title or "")]
    texts.append((Role.DESCRIPTION, page.description or ""))
    return [Passage(text, (), role.name, key_of(role.name, text), role) for role, text in texts if text]


def _prepare(document: turbohtml.Document, selectors: ContentSelectors) -> tuple[turbohtml.Element, Zones, bool]:
    """The element to read, its zones, and whether the selectors chose it. What no reader sees is cut."""
    repair(document)
    chosen = selectors.apply(document)
    root = next(document.iter_elements(("body", "frameset"))) if chosen is None else chosen

    cut(root.iter_elements(("script", "style", "template")))
    cut(element for element in root.select(PERHAPS_HIDDEN) if is_hidden(element) and not _may_be_folded(element))
    for time in list(root.iter_elements("time")):
        if instant := time.attr("datetime"):
            time.set_text(instant)  # in place of "5 minutes ago"

    if chosen is not None:
        return root, Zones(), True
    return root, zones_of(root), False


def _cut_frame(zones: Zones) -> None:
    frame = (element for element, zone in zones.marked.items() if zone is Zone.FRAME)
    cut(element for element in frame if next(element.iter_elements("h1"), None) is None)


def _may_be_folded(element: turbohtml.Element) -> bool:
    """Whether a hidden element holds words, which a script may show."""
    text = element.text.strip()
    return len(text) >= _SHORTEST_FOLDED and _WORDS.search(text) is not None
