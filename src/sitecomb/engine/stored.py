"""Pages as they come back from the store."""

from collections.abc import Collection, Iterator

from sitecomb.formats.content import fingerprint
from sitecomb.formats.page import Page
from sitecomb.model.facts import PageFacts
from sitecomb.model.response import Headers, Response
from sitecomb.store.store import Store


def stored_page(store: Store, url: str, facts: PageFacts | None) -> Page | None:
    """The page as it was fetched, if it is HTML."""
    if not facts or not facts.content or not facts.is_html:
        return None
    return Page(store.pages.body(facts.content), url, facts.charset, facts.content_type, _is_normal=True)


def stored_response(
    store: Store, url: str, facts: PageFacts, headers: Headers | None = None, with_body: bool = True
) -> Response:
    body = (store.pages.body(facts.content) if facts.content else b"") if with_body else None
    media_type = facts.content_type or ("text/html" if facts.content else None)
    return Response(
        url, facts.status, headers or facts.read_headers(), body, media_type, facts.charset, facts.fetched_at
    )


def stored_links(store: Store, rows: Collection[int]) -> Iterator[tuple[int, list[str]]]:
    """Each of these pages that has links, with them."""
    for number, links in store.pages.links(rows):
        if links is None:
            row = store.pages.row(number)
            links = page.urls if (page := stored_page(store, row.request.url, row.page)) else []
        yield number, links


def links_of(store: Store, row: int) -> list[str]:
    return next(stored_links(store, [row]), (row, []))[1]


def fingerprint_of(store: Store, url: str, facts: PageFacts) -> int | None:
    """Of the main content, or for a file that is not downloaded its size."""
    if facts.fingerprint is not None:
        return facts.fingerprint
    page = stored_page(store, url, facts)
    return fingerprint(page.take_tree()) if page else facts.size
