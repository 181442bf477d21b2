"""Between values and the columns that hold them."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.facts import PageFacts
from sitecomb.model.logins import without_password
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lane, Lead, Request, Source, State, key_of
from sitecomb.model.urls import host_of

LEAD = (
    "key, handler, url, host, lane, state, priority, depth, source, barren, reason, detail, "
    "meta, entry, redirects, site, sending, listed_in"
)
# sqlite3 takes four times as long over None or an enum as over a plain string.
LEAD_BLANKS = (*((name, "''") for name in LEAD.split(", ")[10:-1]), ("listed_in", "0"))
REQUEST = "url, meta, priority, depth, entry, handler, source, redirects, barren, site, sending"
LEASE = f"id, lease, attempts, strikes, {REQUEST}"
ENDING = "id, lease, state, reason, detail, due, lane, attempts, stand_in"
# The index of a run is partial only so that PostgreSQL, while a table is small, never takes it for a better one.
IN_RUN = "run = ?1 AND id > 0"
PAGE = ", ".join(PageFacts.__struct_fields__)

TEXT: dict[str | None, str] = {None: "", **{each: each.value for each in (*Lane, *Reason, *Source, *State)}}

decode_entry = msgspec.json.Decoder(SitemapEntry).decode
_decode_sending = msgspec.json.Decoder(tuple[str, dict[str, str], bytes | None, str | None, bool]).decode
_SOURCES = {source.value: source for source in Source}


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def ending_of(given: Callable[[str], str]) -> str:
    """The assignments that end a lease, from a function that gives the place of each `ENDING` column in the input."""
    return f"""state = {given("state")}, reason = nullif({given("reason")}, ''), detail = nullif({given("detail")}, ''),
        due = nullif({given("due")}, 0), lane = {given("lane")}, attempts = requests.attempts + {given("attempts")},
        stand_in = nullif({given("stand_in")}, 0)"""


def lead_columns(lead: Lead) -> tuple[Any, ...]:
    request = lead.request
    return (
        key_of(request),
        request.handler,
        request.url,
        host_of(request.url),
        TEXT[lead.lane],
        "skipped" if lead.reason else "queued",
        request.priority,
        request.depth,
        TEXT[request.source],
        request.barren,
        TEXT[lead.reason],
        lead.detail or "",
        as_json(request.meta) if request.meta else "",
        as_json(request.sitemap_entry) if request.sitemap_entry else "",
        " ".join(request.redirects),
        request.site or "",
        "" if request.is_plain else sending_of(without_password(request) if lead.reason else request),
        lead.listed_in,
    )


def sending_of(request: Request) -> str:
    """What is sent beside the URL."""
    return as_json((request.method, request.headers, request.body, request.save_as, request.has_password))


def request_from(columns: Sequence[Any]) -> Request:
    url, meta, priority, depth, entry, handler, source, redirects, barren, site, sending = columns
    return Request(
        url,
        msgspec.json.decode(meta) if meta else {},
        priority,
        depth,
        decode_entry(entry) if entry else None,
        handler,
        _SOURCES[source],
        tuple(redirects.split()) if redirects else (),
        barren,
        site,
        *(_decode_sending(sending) if sending else ()),
    )
