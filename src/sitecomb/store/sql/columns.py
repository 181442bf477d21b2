"""Conversions between values and the columns that hold them. `schema.py` lists the names that differ."""

from collections.abc import Callable, Sequence
from operator import attrgetter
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

# The columns that `new_request_columns` gives. `lane` holds `queue_type`, and `barren` holds `duplicate_streak`.
NEW_REQUEST = (
    "key, handler, url, host, lane, state, priority, depth, source, barren, reason, detail, "
    "meta, entry, redirects, site, trail, sending, listed_in"
)
# sqlite3 takes four times as long to bind None or an enum as a plain string. So blanks stand for None,
# and `TEXT` turns an enum into a plain string.
NEW_REQUEST_BLANKS = (
    *((name, "''") for name in ("reason", "detail", "meta", "entry", "redirects", "site", "trail", "sending")),
    ("listed_in", "0"),
)
TEXT: dict[str | None, str] = {None: "", **{each: each.value for each in (*QueueType, *Reason, *Source, *State)}}

# The columns that `request_from` reads.
REQUEST = "url, meta, priority, depth, entry, handler, source, redirects, barren, site, trail, sending"
# The `lease` column holds the lease's token.
LEASE = f"id, lease, attempts, strikes, {REQUEST}"
# The columns that end a lease. `stand_in` holds `stale_fallback`.
ENDING = "id, lease, state, reason, detail, due, lane, attempts, stand_in"
PAGE = ", ".join(PageRecord.__struct_fields__)

# The index of a run's requests is partial (`id > 0`), so PostgreSQL uses it only for queries that say this.
# Otherwise it might prefer that index to a better one while the table is small.
IN_RUN = "run = ?1 AND id > 0"

# Whether a run after run ?1 has had the same request. What became of it there is what counts.
MET_LATER = """EXISTS (
    SELECT 1 FROM requests AS later
    WHERE short(later.key) = short(requests.key) AND later.run > ?1 AND later.handler = requests.handler
)"""

UNREAD = b"?"  # stored in place of a page's links if nothing has read them

decode_entry = msgspec.json.Decoder(SitemapEntry).decode
_SOURCES = {source.value: source for source in Source}


class _Sending(msgspec.Struct, array_like=True):
    """The `sending` column. These fields follow each other in `Request` too."""

    method: str
    headers: dict[str, str]
    body: bytes | None
    save_as: str | None
    has_password: bool
    session: str | None = None
    again: str | None = None
    is_chosen_view: bool = False


_decode_sending = msgspec.json.Decoder(_Sending).decode
_sending_fields = attrgetter(*_Sending.__struct_fields__)


def as_json(value: object) -> str:
    """A value as the text of a JSON column."""
    return msgspec.json.encode(value).decode()


def new_request_columns(new: NewRequest) -> tuple[Any, ...]:
    """The values of the `NEW_REQUEST` columns."""
    request = new.request
    sending = ""
    if request.is_chosen_view or not request.is_plain:
        # A skipped request is never sent, so its password is not stored.
        sending = sending_of(without_password(request) if new.reason else request)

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
        request.trail or "",
        sending,
        new.listed_in,
    )


def sending_of(request: Request) -> str:
    """The `sending` column: what a request has beyond a plain GET."""
    return as_json(_sending_fields(request))


def request_from(columns: Sequence[Any]) -> Request:
    """A request from the values of the `REQUEST` columns."""
    url, meta, priority, depth, entry, handler, source, redirects, duplicate_streak, site, trail, sending = columns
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
        trail,
        *(_sending_fields(_decode_sending(sending)) if sending else ()),
    )


def ending_columns(outcome: Outcome, skew: float) -> tuple[Any, ...]:
    """The values of the `ENDING` columns."""
    lease = outcome.lease
    has_begun = outcome.tried and lease.queue_type is QueueType.NEW
    return (
        lease.id,
        lease.token,
        TEXT[outcome.state],
        TEXT[outcome.reason],
        outcome.detail or "",
        outcome.due + skew if outcome.due else 0,
        TEXT[QueueType.BEGUN if has_begun else lease.queue_type],
        int(outcome.tried),
        outcome.stale_fallback or 0,
    )


def ending_assignments(given: Callable[[str], str]) -> str:
    """The SET clause that ends a lease. `given` gives the SQL that reads an `ENDING` column from the input."""
    return f"""state = {given("state")}, reason = nullif({given("reason")}, ''), detail = nullif({given("detail")}, ''),
        due = nullif({given("due")}, 0), lane = {given("lane")}, attempts = requests.attempts + {given("attempts")},
        stand_in = nullif({given("stand_in")}, 0)"""


def pack(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Compress the links and the body of each outcome that is not packed yet.

    All of them are compressed in one call that releases the GIL, so on another thread this costs a crawl very little.
    """
    unpacked = [outcome for outcome in outcomes if outcome.body and not outcome.packed]
    if not unpacked:
        return outcomes

    parts: list[Any] = []
    for outcome in unpacked:
        # The final newline keeps the part from being empty, which zstandard refuses.
        parts.append(UNREAD if outcome.links is None else "\n".join(outcome.links).encode() + b"\n")
        parts.append(outcome.body)

    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    if "multi_compress_to_buffer" in zstandard.backend_features:  # conda's build lacks it
        frames: Any = compressor.multi_compress_to_buffer(parts)
    else:
        frames = [memoryview(compressor.compress(part)) for part in parts]

    for index, outcome in enumerate(unpacked):
        outcome.packed = (frames[2 * index].tobytes(), frames[2 * index + 1].tobytes())
    return outcomes
