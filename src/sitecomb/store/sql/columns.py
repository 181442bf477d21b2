"""Between values and the columns that hold them."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import zstandard

from sitecomb.formats.logins import without_password
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, QueueType, Request, Source, State, key_of
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import host_of

NEW_REQUEST = (
    "key, handler, url, host, lane, state, priority, depth, source, barren, reason, detail, "
    "meta, entry, redirects, site, sending, listed_in"
)
# sqlite3 takes four times as long over None or an enum as over a plain string.
NEW_REQUEST_BLANKS = (*((name, "''") for name in NEW_REQUEST.split(", ")[10:-1]), ("listed_in", "0"))
REQUEST = "url, meta, priority, depth, entry, handler, source, redirects, barren, site, sending"
LEASE = f"id, lease, attempts, strikes, {REQUEST}"
ENDING = "id, lease, state, reason, detail, due, lane, attempts, stand_in"
# The index of a run is partial only so that PostgreSQL, while a table is small, never takes it for a better one.
IN_RUN = "run = ?1 AND id > 0"
PAGE = ", ".join(PageRecord.__struct_fields__)

TEXT: dict[str | None, str] = {None: "", **{each: each.value for each in (*QueueType, *Reason, *Source, *State)}}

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


def new_request_columns(new: NewRequest) -> tuple[Any, ...]:
    request = new.request
    return (
        key_of(request),
        request.handler,
        request.url,
        host_of(request.url),
        TEXT[new.queue_type],
        "skipped" if new.reason else "queued",
        request.priority,
        request.depth,
        TEXT[request.source],
        request.duplicate_streak,
        TEXT[new.reason],
        new.detail or "",
        as_json(request.meta) if request.meta else "",
        as_json(request.sitemap_entry) if request.sitemap_entry else "",
        " ".join(request.redirects),
        request.site or "",
        "" if request.is_plain else sending_of(without_password(request) if new.reason else request),
        new.listed_in,
    )


def sending_of(request: Request) -> str:
    """What is sent beside the URL."""
    return as_json((request.method, request.headers, request.body, request.save_as, request.has_password))


def request_from(columns: Sequence[Any]) -> Request:
    url, meta, priority, depth, entry, handler, source, redirects, duplicate_streak, site, sending = columns
    return Request(
        url,
        msgspec.json.decode(meta) if meta else {},
        priority,
        depth,
        decode_entry(entry) if entry else None,
        handler,
        _SOURCES[source],
        tuple(redirects.split()) if redirects else (),
        duplicate_streak,
        site,
        *(_decode_sending(sending) if sending else ()),
    )


UNREAD = b"?"  # in place of the links


def pack(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Compress the pages that are not yet compressed.

    It is one call that lets go of the GIL once, so on another thread it costs the crawl next to nothing.
    """
    plain = [outcome for outcome in outcomes if outcome.body and not outcome.packed]
    if plain:
        parts: list[Any] = []
        for outcome in plain:
            parts += (UNREAD if outcome.links is None else "\n".join(outcome.links).encode() + b"\n", outcome.body)
        compressor = zstandard.ZstdCompressor(level=1)
        if "multi_compress_to_buffer" in zstandard.backend_features:  # conda's build lacks it
            frames: Any = compressor.multi_compress_to_buffer(parts)  # it refuses empty parts
        else:
            frames = [memoryview(compressor.compress(part)) for part in parts]
        for index, outcome in enumerate(plain):
            outcome.packed = frames[2 * index].tobytes(), frames[2 * index + 1].tobytes()
    return outcomes
