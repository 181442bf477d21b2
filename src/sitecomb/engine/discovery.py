"""Where to look for a site's sitemaps: in its robots.txt, and failing that at the usual paths."""

from sitecomb.formats.robots import Robots
from sitecomb.formats.sitemap.values import UrlReader
from sitecomb.model.outcome import Note, Outcome
from sitecomb.model.request import SITEMAP_HANDLER, Lease, NewRequest, Request, Source, State
from sitecomb.model.urls import origin_of, target_of

USUAL_PATHS = ("/sitemap.xml", "/sitemap_index.xml", "/sitemap.xml.gz", "/sitemap.txt")


def new_site_search(url: str) -> NewRequest:
    """The request that starts the search on a URL's origin."""
    return new_sitemap(f"{origin_of(url)}/robots.txt", Source.SITE, origin_of(url))


def new_sitemap(url: str, source: Source, site: str | None = None, depth: int = 0) -> NewRequest:
    """The request for a sitemap file. `site` is the origin that it was looked up for."""
    return NewRequest(Request(url, depth=depth, handler=SITEMAP_HANDLER, source=source, site=site))


def named_in(lease: Lease, robots: Robots) -> Outcome:
    """The outcome of a search: the sitemaps that robots.txt names, or else the first guess."""
    request = lease.request
    outcome = Outcome(lease, State.DONE)
    reader = UrlReader(request.url)
    for text in robots.sitemaps:
        try:
            url = reader.resolve(text)
        except ValueError as error:
            outcome.notes.append(Note(request.url, None, f"ignored a Sitemap line: {error}"))
            continue
        if url != request.url:
            outcome.new_requests.append(new_sitemap(url, Source.ROBOTS, request.site))
    outcome.new_requests = outcome.new_requests or next_guess(request)
    return outcome


def next_guess(missing: Request) -> list[NewRequest]:
    """Where to look after a place that held no sitemap. Guesses are made one at a time."""
    if missing.site is None or missing.depth:
        return []
    first = (*missing.redirects, missing.url)[0]
    paths: tuple[str, ...] = USUAL_PATHS
    if origin_of(first) == missing.site and target_of(first) in paths:
        paths = paths[paths.index(target_of(first)) + 1 :]
    return [new_sitemap(missing.site + path, Source.GUESS, missing.site) for path in paths[:1]]
