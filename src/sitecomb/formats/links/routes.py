"""The links of a rendered page that lead to routes, such as `#/guide`."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import turbohtml

from sitecomb.formats.links.hrefs import cut_fragment
from sitecomb.model.routes import route_of

# A rendered body with routes ends in this. So a replay, a report or another process reads its links as the crawl did.
ROUTES_MARK = b"<!--sitecomb: routes are pages-->"

_ROUTE_LINK = re.compile(rb'href="[^"#]*#[!/]')  # as a browser writes it
_PLACE_IN_QUERY = re.compile(r"(?P<route>[^?]*)\?id=(?P<place>[^&]*[^&\d][^&]*)")


def marked_for_routes(rendered: bytes) -> bytes:
    """A rendered document, with the mark if it has links to routes."""
    return rendered + ROUTES_MARK if _ROUTE_LINK.search(rendered) else rendered


def with_routes(hrefs: Iterable[str], documents: dict[str, str], tree: turbohtml.Document) -> dict[str, str]:
    """Map hrefs to URLs that keep their routes. `documents` is what `resolve_hrefs` gave for the same hrefs.

    An href with a route is its own key. Any other is cut off after its `#`, as in `documents`.
    """
    urls = {}
    for href in hrefs:
        key = cut_fragment(href)
        if key not in documents:
            continue
        if route := route_of(href):
            urls[href] = documents[key] + _without_place(route, tree)
        elif key != "#" or href.startswith(("#/", "#!")):  # a place on this page leads to no other
            urls[key] = documents[key]
    return urls


def _without_place(route: str, tree: turbohtml.Document) -> str:
    """Some applications link to a heading as `#/guide?id=install`, since the fragment is taken."""
    match = _PLACE_IN_QUERY.fullmatch(route)
    if match and tree.find(["h1", "h2", "h3", "h4", "h5", "h6"], id=unquote(match["place"])):
        return route_of(match["route"])
    return route
