"""Pages as they come back from the store."""

from collections.abc import Collection, Iterator

from sitecomb.formats.content import fingerprint
from sitecomb.formats.page import Page
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.store.store import Store


def stored_page(store: Store, url: str, record: PageRecord | None) -> Page | None:
    """The page as it was fetched, if it is HTML."""
    if not record or not record.content or not record.is_html:
        return None
    return Page(store.pages.body(record.content), url, record.charset, record.content_type, _is_normal=True)


def stored_response(
    store: Store, url: str, record: PageRecord, headers: Headers | None = None, with_body: bool = True
) -> Response:
    body = (store.pages.body(record.content) if record.content else b"") if with_body else None
    media_type = record.content_type or ("text/html" if record.content else None)
    return Response(
        url, record.status, headers or record.read_headers(), body, media_type, record.charset, record.fetched_at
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


def fingerprint_of(store: Store, url: str, record: PageRecord) -> int | None:
    """Of the main content, or for a file that is not downloaded its size."""
    if record.fingerprint is not None:
        return record.fingerprint
    page = stored_page(store, url, record)
    return fingerprint(page.take_tree()) if page else record.size
