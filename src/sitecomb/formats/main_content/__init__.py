"""Finding a page's main content. Where in doubt, it keeps clutter rather than lose text.

`landmarks` cuts what the page itself marks as its frame. On a plain page, such as a manual's, that is all. Any other
is split into `boxes`, the `model` gives each a chance of being content, and `choice` decides which of them stay.
Only on a large, cluttered page does the model have its way, and even there `guards` overrule it.
"""

from itertools import islice

import turbohtml

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.main_content.boxes import HEADING_LEVELS, Box, Layout, with_outer_boxes
from sitecomb.formats.main_content.choice import choose, choose_cautiously
from sitecomb.formats.main_content.claims import claims_of
from sitecomb.formats.main_content.landmarks import cut_non_text, marked_content
from sitecomb.formats.main_content.model import Model, shipped_model
from sitecomb.formats.main_content.names import named_clutter
from sitecomb.formats.main_content.trimmings import cut_trimmings

# A page that describes itself to social networks and search engines comes from a publisher or a shop.
_PUBLISHERS_METADATA = ("meta:is([property^='og:'], [name^='og:'], [name^='twitter:'])", "script[type$='ld+json']")
_PERMALINKS = "h1 > a[href^='#'], h2 > a[href^='#']"  # a manual has these, with or without that metadata
_SMALL_PAGE = 150  # elements. The model has seen hardly any page that is smaller
_MUCH_CLUTTER = 3  # containers that are named as clutter


def main_content(
    document: turbohtml.Document, selectors: ContentSelectors = NO_SELECTORS, model: Model | None = None
) -> turbohtml.Element:
    """The element that holds a page's content, with the clutter cut out of it. This cuts up the tree.

    `model` stands in for the shipped one, for cross-validation.
    """
    if (chosen := selectors.apply(document)) is not None:
        cut_non_text(chosen)
        return chosen

    claims = claims_of(document)
    is_small = _is_small(document)
    is_published = any(map(document.select_one, _PUBLISHERS_METADATA)) and not document.select_one(_PERMALINKS)
    part = marked_content(document)

    is_cluttered = is_published and not is_small
    if not is_cluttered:
        clutter = named_clutter(part)
        if not clutter and (part.tag != "body" or _begins_with_heading(part)):
            return part
        is_cluttered = len(clutter) >= _MUCH_CLUTTER and not is_small
    if is_cluttered:
        cut_trimmings(part)

    layout = Layout(part)
    if len(layout.filled) > 1:
        chances = (model or shipped_model()).chances(layout, claims)
        kept = choose(layout, chances, claims) if is_cluttered else choose_cautiously(layout, chances, clutter)
        _cut_all_but(kept, layout)
    return part


def _is_small(document: turbohtml.Document) -> bool:
    return next(islice(document.iter_elements(), _SMALL_PAGE, None), None) is None


def _begins_with_heading(body: turbohtml.Element) -> bool:
    """Whether no text, such as an unnamed menu, comes before the first heading."""
    heading = next(body.iter_elements(HEADING_LEVELS), None)
    return heading is not None and next(body.stripped_strings, None) == next(heading.stripped_strings, "")


def _cut_all_but(kept: set[Box], layout: Layout) -> None:
    holders = with_outer_boxes(kept)
    for box in layout.boxes:
        if box in holders:
            if box not in kept and box.element.tag not in ("table", "ul", "ol"):
                for block in box.blocks:
                    block.cut()
        elif box.parent in holders:
            _cut(box.element)


def _cut(element: turbohtml.Element) -> None:
    """Remove an element, and leave neither a row that is short of a cell nor an empty bullet."""
    parent = element.parent
    if element.tag == "td":
        element.clear()
        return

    element.extract()
    if isinstance(parent, turbohtml.Element) and parent.tag == "li" and next(parent.stripped_strings, None) is None:
        parent.extract()
