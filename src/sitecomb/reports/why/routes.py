"""The shortest route of links and redirects to a page."""

from collections.abc import Container, Sequence
from enum import StrEnum

from msgspec import Struct

from sitecomb.formats.links.references import links_to
from sitecomb.model.request import Source
from sitecomb.model.urls import identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.view import RunView
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.values import Row


class Way(StrEnum):
    """How a route came to a URL."""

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
    """The route from a start page if clicks lead to the row, and otherwise from a sitemap. Empty if nothing does."""
    depths = Depths(view.store, view.run)
    if depths.of(row.id) is None:
        if row.listed_in:
            return [_first_step(view, row)]
        depths = Depths(view.store, view.run, from_anywhere=True)
    depth = depths.of(row.id)
    if depth is None:
        return []

    # Walk backwards, one click at a time.
    levels = depths.levels(depth)
    steps: list[Step] = []
    for level in range(depth, 0, -1):
        chains = _redirect_chains(view, row, levels[level])
        row, target = _first_link_to(view, chains, levels[level - 1])
        chain = chains[target]
        click = Step(chain[0].request.url, Way.LINK, _link_text(view, row, target))
        steps = [click, *_hops(chain), *steps]

    # Prefer a chain that begins at a URL that was asked for, and then a short chain.
    chains = _redirect_chains(view, row, levels[0])
    chain = min(chains.values(), key=lambda chain: (bool(chain[0].request.redirects), len(chain)))
    return [_first_step(view, chain[0]), *_hops(chain), *steps]


def _redirect_chains(view: RunView, row: Row, level: Sequence[int]) -> dict[str, list[Row]]:
    """The chain of redirects to the row from each URL of this level that has one, by that URL's identity."""
    sources: dict[str, list[int]] = {}
    for row_id, location in view.store.pages.locations(list(level)):
        sources.setdefault(identity(location), []).append(row_id)

    chains = {identity(row.request.url): [row]}
    waiting = [[row]]
    for chain in waiting:  # which grows meanwhile
        for row_id in sources.get(identity(chain[0].request.url), ()):
            source = view.store.pages.row(row_id)
            key = identity(source.request.url)
            if key not in chains:
                chains[key] = [source, *chain]
                waiting.append(chains[key])
    return chains


def _first_link_to(view: RunView, targets: Container[str], level: Sequence[int]) -> tuple[Row, str]:
    """The first page of the level that links to one of these identities, and that identity."""
    row_id, target = next(
        (row_id, key)
        for row_id, links in stored_links(view.store, list(level))
        for key in map(identity, links)
        if key in targets
    )
    return view.store.pages.row(row_id), target


def _first_step(view: RunView, row: Row) -> Step:
    if row.listed_in and row.request.source not in (Source.START, Source.PROGRAM):
        return Step(row.request.url, Way.SITEMAP, view.store.pages.row(row.listed_in).request.url)
    ways = {Source.FILE: Way.FILE, Source.OLD_SITEMAP: Way.OLD_SITEMAP}
    return Step(row.request.url, ways.get(row.request.source, Way.START))


def _hops(chain: list[Row]) -> list[Step]:
    return [Step(row.request.url, Way.REDIRECT) for row in chain[1:]]


def _link_text(view: RunView, row: Row, target: str) -> str | None:
    """The text of the page's link. None if there is nothing to click: a canonical or hreflang link, or a refresh."""
    page = view.page(row)
    texts = [link.text for link in links_to(page, [target])] if page else []
    return max(texts, key=bool, default=None)  # the first that is not empty
