"""Pages as they come back from the store."""

from collections.abc import Collection, Iterator

from sitecomb.formats.content import fingerprint
from sitecomb.formats.page import Page
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.store.store import Store


def stored_page(store: Store, url: str, record: PageRecord | None) -> Page | None:
    """The page as it was fetched, if it is HTML."""
    if not record or not record.content:
        return None
    if not record.is_html:
        return None
    return Page(store.pages.body(record.content), url, record.charset, record.content_type, _is_normal=True)


def stored_response(
    store: Store, url: str, record: PageRecord, headers: Headers | None = None, with_body: bool = True
) -> Response:
    """The response as it was fetched. `headers` replace the stored ones."""
    body = None
    if with_body:
        body = store.pages.body(record.content) if record.content else b""
    media_type = record.content_type or ("text/html" if record.content else None)
    return Response(
        url, record.status, headers or record.read_headers(), body, media_type, record.charset, record.fetched_at
    )


def stored_links(store: Store, rows: Collection[int]) -> Iterator[tuple[int, list[str]]]:
    """The id and the links of each of these pages that has a body. Links that the crawl did not read are read now."""
    for number, links in store.pages.links(rows):
        yield number, (_read_links(store, number) if links is None else links)


def links_of(store: Store, row: int) -> list[str]:
    """The links of one page."""
    for _, links in stored_links(store, [row]):
        return links
    return []


def fingerprint_of(store: Store, url: str, record: PageRecord) -> int | None:
    """The fingerprint of a page's main content. For a file that was not downloaded, its size stands in."""
    if record.fingerprint is not None:
        return record.fingerprint
    page = stored_page(store, url, record)
    return fingerprint(page.take_tree()) if page else record.size


def _read_links(store: Store, number: int) -> list[str]:
    row = store.pages.row(number)
    page = stored_page(store, row.request.url, row.page)
    return page.urls if page else []
