"""Pages as they come back from the store."""

import logging
from collections.abc import Collection, Iterator

from sitecomb.formats.content import fingerprint
from sitecomb.formats.page import Page
from sitecomb.model.errors import LOSS, RequestError
from sitecomb.model.response import Headers, PageRecord, Response
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")

DAMAGED = "its stored body is damaged"


def stored_body(store: Store, url: str, content: int) -> bytes | None:
    """The body that a `PageRecord.content` names. A damaged one is None, and is reported the first time."""
    if content in store.pages.damaged:
        return None
    body = store.pages.body(content)
    if body is None:
        log.error("%s: %s, so its content is left out. The next crawl fetches it again.", url, DAMAGED, extra=LOSS)
    return body


def stored_page(store: Store, url: str, record: PageRecord | None) -> Page | None:
    """The page as it was fetched, if it is HTML and its body is whole."""
    if not record or not record.content:
        return None
    if not record.is_html:
        return None
    body = stored_body(store, url, record.content)
    return None if body is None else page_of_record(url, record, body)


def page_of_record(url: str, record: PageRecord, body: bytes) -> Page:
    """The page in a stored body that has been read."""
    return Page(body, url, record.charset, record.content_type, _is_normal=True)


def stored_response(
    store: Store, url: str, record: PageRecord, headers: Headers | None = None, with_body: bool = True
) -> Response:
    """The response as it was fetched. `headers` replace the stored ones. Raises RequestError if it is damaged."""
    body = None
    if with_body:
        body = stored_body(store, url, record.content) if record.content else b""
        if body is None:
            raise RequestError(DAMAGED)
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
    page = stored_page(store, url, record)
    if page:
        return fingerprint(page.take_tree())
    return None if record.content in store.pages.damaged else record.size


def _read_links(store: Store, number: int) -> list[str]:
    row = store.pages.row(number)
    page = stored_page(store, row.request.url, row.page)
    return page.urls if page else []
