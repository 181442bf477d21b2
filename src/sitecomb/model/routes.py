"""The routes of single-page applications, such as `#/guide` and `#!guide`.

A crawl that renders takes each route for a page. It is the only fragment that a request's URL may have, and it never
goes on the wire.
"""

import re

from ada_url import join_url

# A second # names a place on the route's page. `#/` and `#!` alone are the document's own page.
_ROUTE = re.compile(r"[^#]*+(#(?:!/?+|/)[^#]+)")
_ROUTE_MARK = re.compile(r"/?#!?/?")


def route_of(href: str) -> str:
    """The route that a URL or an href ends in, with its `#` and escaped as a browser would. Empty if it has none."""
    route = _ROUTE.match(href.strip())
    if route is None:
        return ""
    return join_url("http://host/", route[1].encode(errors="replace").decode()).removeprefix("http://host/")


def without_route(url: str) -> str:
    """The URL of the document that shows a route."""
    return url.partition("#")[0]


def route_as_path(url: str) -> str:
    """`/app/guide` for `/app/#/guide`, to name a file by."""
    return _ROUTE_MARK.sub("/", url)
