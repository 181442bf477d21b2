"""Between values and the columns that hold them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.request import Lead, Request, Source, State
from sitecomb.model.urls import host_of, identity

LEAD = (
    "key, handler, url, host, lane, state, priority, depth, source, barren, reason, detail, "
    "meta, entry, redirects, site"
)
REQUEST = "url, meta, priority, depth, entry, handler, source, redirects, barren, site"
PAGE = "status, content_type, fetched_at, elapsed, headers, size, charset, location, title, canonical, noindex"

_decode_entry = msgspec.json.Decoder(SitemapEntry).decode
_SOURCES = {source.value: source for source in Source}


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def lead_columns(lead: Lead) -> tuple[Any, ...]:
    request = lead.request
    return (
        identity(request.url),
        request.handler,
        request.url,
        host_of(request.url),
        lead.lane,
        State.SKIPPED if lead.reason else State.QUEUED,
        request.priority,
        request.depth,
        request.source,
        request.barren,
        lead.reason,
        lead.detail,
        as_json(request.meta) if request.meta else None,
        as_json(request.sitemap_entry) if request.sitemap_entry else None,
        " ".join(request.redirects) or None,
        request.site,
    )


def request_from(columns: Sequence[Any]) -> Request:
    url, meta, priority, depth, entry, handler, source, redirects, barren, site = columns
    return Request(
        url,
        msgspec.json.decode(meta) if meta else {},
        priority,
        depth,
        _decode_entry(entry) if entry else None,
        handler,
        _SOURCES[source],
        tuple(redirects.split()) if redirects else (),
        barren,
        site,
    )
