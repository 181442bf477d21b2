"""What a page's markup alone says of its parts. These are fixed rules, so that what counts as a change stays put."""

import re
from enum import IntEnum

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import outermost
from sitecomb.formats.content import PERHAPS_NAMED_FRAME, cut, holds_content, is_named_frame, names_of

_MAIN = "main, [role=main]"
_LANDMARKS = "nav, header, footer, aside, [role], a[rel~=next], a[rel~=prev], [class*=readcrumb]"
_MENU_NAME = re.compile(r"(?<!\S)(?:breadcrumbs?|nav(?:header|menu|links))(?!\S)", re.IGNORECASE)
_TAG_OF_ROLE = {
    "navigation": "nav",
    "search": "nav",
    "banner": "header",
    "contentinfo": "footer",
    "complementary": "aside",
}


class Zone(IntEnum):
    """How likely a part of a page is to be the page's own."""

    OWN = 0  # unless the site repeats it
    BESIDE = 1  # only if the site has something else there on each page
    FRAME = 2  # never


class Zones(Struct):
    """The elements at which a zone begins, and the zone of the rest."""

    default: Zone = Zone.OWN
    marked: dict[turbohtml.Element, Zone] = {}

    def own_parts(self, body: turbohtml.Element) -> list[turbohtml.Element]:
        """The elements that hold the page's own zone. The other zones are cut out of them."""
        own = [element for element, zone in self.marked.items() if zone is Zone.OWN]
        cut(element for element, zone in self.marked.items() if zone is not Zone.OWN)
        return [body] if self.default is Zone.OWN else outermost(own)


def zones_of(body: turbohtml.Element) -> Zones:
    """The zones of a page. Its own is `<main>`, or else all that is not named as a part of the frame."""
    mains = [main for main in body.select(_MAIN) if main.text.strip()]
    marked = dict.fromkeys(mains, Zone.OWN)
    settled: set[turbohtml.Element] = set(mains)

    for element in body.select(f"{_LANDMARKS}, {PERHAPS_NAMED_FRAME}"):
        if element not in settled and (zone := _zone_of(element)) and not _holds_own_content(element):
            marked[element] = zone
            if zone is Zone.FRAME:
                settled.update(element.iter_elements())

    if mains and not any(main.select_one("h1") for main in mains):
        marked.update(dict.fromkeys(body.iter_elements("h1"), Zone.OWN))
    return Zones(Zone.BESIDE if mains else Zone.OWN, marked)


def _zone_of(element: turbohtml.Element) -> Zone | None:
    """The zone that an element begins, if it sets anything apart."""
    kind = _TAG_OF_ROLE.get(element.attr("role") or "", element.tag)
    if kind == "nav" or _MENU_NAME.search(element.attr("class") or ""):
        return Zone.FRAME
    if kind == "a" and element.attr("rel") in ("next", "prev"):
        return Zone.FRAME

    is_landmark = kind in ("aside", "footer", "header")
    if not (is_landmark or is_named_frame(element)):
        return None
    if is_landmark and element.closest("article, blockquote, figure"):
        return None
    if element.closest(_MAIN):
        return Zone.BESIDE if kind == "footer" else None

    if kind == "aside":
        return None if element.closest("section") else Zone.BESIDE
    if element.tag == "header" and element.closest("section"):
        return None
    is_sidebar = not is_landmark and any("sidebar" in name.lower() for name in names_of(element))
    return Zone.BESIDE if is_sidebar else Zone.FRAME


def _holds_own_content(element: turbohtml.Element) -> bool:
    """Whether the content lies inside the element, as when a tag was never closed."""
    if element.tag in ("aside", "footer", "nav"):  # these may list articles, under a heading of any level
        return element.select_one(_MAIN) is not None
    return holds_content(element) or element.select_one(_MAIN) is not None
