"""Finding the line of a page's source on which an address or an element stands."""

from collections.abc import Iterator, Sequence

import turbohtml
from msgspec import Struct

from sitecomb.formats.links.hrefs import cut_fragment, resolve_hrefs
from sitecomb.formats.links.resources import loads_in_page
from sitecomb.formats.outline import BASE_TAGS, LINK_TAGS, href_of, read_outline, shown
from sitecomb.formats.page import Page
from sitecomb.model.urls import identity


class Clue(Struct, frozen=True, gc=False):
    """What to look for: the first element that names `address`, or else the first that matches `selector`."""

    address: str = ""
    selector: str = ""


def lines_of(page: Page, clues: Sequence[Clue]) -> list[int]:
    """The line that each clue leads to. What a page lacks is on line 1."""
    document = turbohtml.parse(page.source, encoding=page.charset, positions=True)
    wanted = {clue.address for clue in clues} - {""}
    by_address = _lines_of_addresses(page, document, wanted) if wanted else {}

    def line_of(clue: Clue) -> int:
        if clue.address in by_address:
            return by_address[clue.address]
        element = document.select_one(clue.selector) if clue.selector else None
        return (element.source_line if element else None) or 1

    return list(map(line_of, clues))


def _lines_of_addresses(page: Page, document: turbohtml.Document, wanted: set[str]) -> dict[str, int]:
    """An address is a URL, with or without a fragment, or an href that leads to none."""
    spellings = {identity(address): address for address in wanted} | {address: address for address in wanted}
    named = list(_named_addresses(document))
    base = read_outline(document, page.url, BASE_TAGS).base  # `page.base` would parse the page a second time
    urls = resolve_hrefs((written for _, written in named), base, document.encoding or "UTF-8")
    keys = {href: identity(url) for href, url in urls.items()}
    wanted_keys = {spelling.partition("#")[0] for spelling in spellings}

    lines: dict[str, int] = {}
    for element, written in named:
        key = keys.get(cut_fragment(written))
        if key and key not in wanted_keys:
            continue
        fragment = written.partition("#")[2].rstrip()
        names = (key, f"{key}#{fragment}") if key else (" ".join(written.split()),)
        for name in names:
            if name in spellings and any(shown([element])):
                lines.setdefault(spellings[name], _line_within(element, written))
    return lines


def _named_addresses(document: turbohtml.Document) -> Iterator[tuple[turbohtml.Element, str]]:
    for element in document.iter_elements((*LINK_TAGS, "form")):
        if written := href_of(element) or element.attr("action"):
            yield element, written
    yield from loads_in_page(document)


def _line_within(element: turbohtml.Element, written: str) -> int:
    lines_before = element.text.partition(written)[0].count("\n") if element.tag == "style" else 0
    return (element.source_line or 1) + lines_before
