"""A request, and the shapes that it takes on its way through the queue."""

import hashlib
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.reasons import Reason
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity

DEFAULT_PRIORITY = 8
HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
FORM_TYPE = "application/x-www-form-urlencoded"
JSON_TYPE = "application/json"
# No function can have these names.
SITEMAP_HANDLER = "<sitemap>"
CHECK_HANDLER = "<check>"
DOWNLOADS_OF = "<download>"  # and then the name of the handler that asked for them
MESSAGE_HANDLER = "on_message"
CALLS = "call://-/"  # the start of the URL of a call, which goes to no host


class Source(StrEnum):
    """Who asked for a URL. The target of a redirect keeps the source of the first hop."""

    START = "start"
    PROGRAM = "program"
    LINK = "link"
    DISPATCH = "dispatch"
    CALL = "call"
    SITEMAP = "sitemap"
    FILE = "file"  # a page in a folder, to which nothing led
    OLD_SITEMAP = "old-sitemap"  # in the file that is to be replaced, and perhaps behind a page that fails
    SITE = "site"  # a robots.txt, read for the sitemaps that it names
    ROBOTS = "robots"
    GUESS = "guess"


class State(StrEnum):
    QUEUED = "queued"
    DELAYED = "delayed"
    LEASED = "leased"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"


class QueueType(StrEnum):
    """Each host has several queues, because the page limit treats them differently."""

    NEW = "new"  # trying one counts against the limit
    BEGUN = "begun"  # retries, redirect targets and downloads, whose pages were counted already
    SITEMAP = "sitemap"  # never counted
    CHECK = "check"  # nor these, which only ask whether a link works
    CALL = "call"  # nor a spider's ticks and messages


PAGE_QUEUES = (QueueType.NEW, QueueType.BEGUN)
_OWN_QUEUES = {SITEMAP_HANDLER: QueueType.SITEMAP, CHECK_HANDLER: QueueType.CHECK}


class Request(Struct):
    """A URL to fetch. Programs set `url`, `meta` and `priority`; the crawl fills in the rest."""

    url: str
    meta: dict[str, Any] = {}
    priority: int = DEFAULT_PRIORITY
    depth: int = 0
    sitemap_entry: SitemapEntry | None = None
    handler: str = ""
    source: Source = Source.PROGRAM
    redirects: tuple[str, ...] = ()  # the URLs that redirected here, first hop first
    duplicate_streak: int = 0  # how many pages in a row before this one brought no new text
    site: str | None = None  # of a discovered sitemap: the origin that it was looked up for
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    save_as: str | None = None  # of a download: its file's name
    has_password: bool = False
    verify: bool = True  # whether the server's certificate is checked
    uses_jar: bool = True  # a browser's requests bring their own cookies

    @property
    def is_plain(self) -> bool:
        return self.method == "GET" and not self.headers and not self.save_as and not self.has_password


def key_of(request: Request, url: str | None = None) -> str:
    """What two requests share that are one, for a handler. With `url`, that of the same request made there."""
    key = identity(url or request.url)
    if request.method != "GET":
        key += f" {request.method} {hashlib.sha256(request.body or b'').hexdigest()[:32]}"
    if request.save_as:
        return f"{key} {request.save_as}"
    return key + header_mark(request) if request.headers else key


def header_mark(request: Request) -> str:
    """What the headers that its program chose add to a request's key. A download is told apart by its name."""
    own = dict(request.headers)
    if own.get("content-type") in (FORM_TYPE, JSON_TYPE):
        del own["content-type"]
    # A browser sends these with a form, and so does `submit_form`. The same form on another page is no new request.
    if "origin" in own and own.get("referer", "").startswith(f"{own['origin']}/"):
        del own["origin"]
        del own["referer"]
    if not own or request.save_as:
        return ""
    return f" +{hashlib.sha256(msgspec.json.encode(sorted(own.items()))).hexdigest()[:32]}"


class NewRequest(Struct):
    """A request on its way into the store: to be queued, or with a `reason` to be noted as skipped."""

    request: Request
    reason: Reason | None = None
    detail: str | None = None
    listed_in: int = 0  # the request for the sitemap file that lists it

    @property
    def queue_type(self) -> QueueType:
        if self.request.source is Source.CALL:
            return QueueType.CALL
        return _OWN_QUEUES.get(self.request.handler) or (
            QueueType.BEGUN if self.request.redirects or self.request.save_as else QueueType.NEW
        )


class Earlier(Struct):
    """The last 200 that an earlier run got for a request."""

    id: int
    run: int
    page: PageRecord
    listed_date: datetime | None  # the lastmod that a sitemap gave then
    is_latest: bool  # False if a run since has got another answer


class Lease(Struct):
    """A claimed request. Its outcome is accepted only while `token` is the row's latest."""

    id: int
    token: int
    host: str
    queue_type: QueueType
    attempts: int
    request: Request
    strikes: int | None = None  # -1 after one process has died with it leased. Then, how many died in its handler


def new_call(handler: str, name: str = "", meta: dict[str, Any] | None = None) -> NewRequest:
    return NewRequest(Request(f"{CALLS}{handler}{name and '/'}{name}", meta or {}, handler=handler, source=Source.CALL))


def checked_priority(priority: int) -> int:
    if type(priority) is bool or not isinstance(priority, int) or not 0 <= priority <= 32:
        raise UsageError(f"priority must be a whole number from 0 to 32, not {priority!r}")
    return priority


def checked_meta(meta: dict[str, Any] | None) -> dict[str, Any]:
    """A copy as it will come back from the store. A bad value fails here, not in a shared commit."""
    try:
        return msgspec.json.decode(msgspec.json.encode(meta), type=dict) if meta else {}
    except (TypeError, ValueError, msgspec.MsgspecError) as error:
        raise UsageError(f"meta must be a dict that JSON can hold: {error}") from None
