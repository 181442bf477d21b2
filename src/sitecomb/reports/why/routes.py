"""The shortest route of links and redirects to a page."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from sitecomb.formats.references import links_to
from sitecomb.model.request import Source
from sitecomb.model.urls import identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.view import RunView
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.values import Row


class Way(StrEnum):
    START = "start"
    SITEMAP = "sitemap"
    FILE = "file"
    OLD_SITEMAP = "old-sitemap"
    DISPATCH = "dispatch"
    LINK = "link"
    REDIRECT = "redirect"


class Step(Struct):
    """A URL, and how the route came to it. `text` is the link's, the URL of the sitemap, or a handler."""

    url: str
    way: Way
    text: str | None = None


def route_to(view: RunView, row: Row) -> list[Step]:
    """From a start page if clicks lead there, and otherwise from a sitemap. Empty if nothing does."""
    depths = Depths(view.store, view.run)
    if depths.of(row.id) is None:
        if row.listed_in:
            return [_first(view, row)]
        depths = Depths(view.store, view.run, from_anywhere=True)
    if (depth := depths.of(row.id)) is None:
        return []
    levels, steps = depths.levels(depth), list[Step]()
    while True:
        chains = _redirects_to(view, row, levels[depth])
        if not depth:
            chain = max(chains.values(), key=lambda chain: (not chain[0].request.redirects, -len(chain)))
            return [_first(view, chain[0]), *_hops(chain), *steps]
        holder, key = next(
            (number, key)
            for number, links in stored_links(view.store, list(levels[depth - 1]))
            for key in map(identity, links)
            if key in chains
        )
        row, chain, depth = view.store.pages.row(holder), chains[key], depth - 1
        steps = [Step(chain[0].request.url, Way.LINK, _link_text(view, row, key)), *_hops(chain), *steps]


def _redirects_to(view: RunView, row: Row, level: Sequence[int]) -> dict[str, list[Row]]:
    """The row and each that leads to it, by identity, with the hops from there."""
    sources: dict[str, list[int]] = {}
    for number, location in view.store.pages.locations(list(level)):
        sources.setdefault(identity(location), []).append(number)
    waiting = [[row]]
    chains = {identity(row.request.url): waiting[0]}
    for chain in waiting:
        for source in map(view.store.pages.row, sources.get(identity(chain[0].request.url), ())):
            if (key := identity(source.request.url)) not in chains:
                chains[key] = [source, *chain]
                waiting.append(chains[key])
    return chains


def _first(view: RunView, row: Row) -> Step:
    if row.listed_in and row.request.source not in (Source.START, Source.PROGRAM):
        return Step(row.request.url, Way.SITEMAP, view.store.pages.row(row.listed_in).request.url)
    ways = {Source.FILE: Way.FILE, Source.OLD_SITEMAP: Way.OLD_SITEMAP}
    return Step(row.request.url, ways.get(row.request.source, Way.START))


def _hops(chain: list[Row]) -> list[Step]:
    return [Step(row.request.url, Way.REDIRECT) for row in chain[1:]]


def _link_text(view: RunView, holder: Row, key: str) -> str | None:
    """None where there is nothing to click: a canonical or hreflang link, or a meta refresh."""
    page = view.page(holder)
    return max((text for _, text in links_to(page, [key])), key=bool, default=None) if page else None
