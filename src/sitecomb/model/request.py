"""A request, the shapes that it takes on its way through the queue, and its handler's policy."""

import hashlib
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.reasons import Reason
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity

DEFAULT_PRIORITY = 8
HIGHEST_PRIORITY = 32
HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
FORM_TYPE = "application/x-www-form-urlencoded"
JSON_TYPE = "application/json"

# The handlers of sitecomb's own requests. No function can have these names.
SITE_HANDLER = "<site>"
FOLDER_HANDLER = "<folder>"  # so that a folder's pages are never taken for the live site's
SITEMAP_HANDLER = "<sitemap>"
CHECK_HANDLER = "<check>"
DOWNLOADS_OF = "<download>"  # a prefix, before the name of the handler that asked for the download

MESSAGE_HANDLER = "on_message"
CALLS = "call://-/"  # the prefix of a call's URL. A call runs a spider's method, and fetches nothing

AGAIN = " #again "  # in a key, before the mark of a request that is made again
_LONGEST_SESSION = 100


class Priority(IntEnum):
    """The priority of a `Request` that was given none. It equals the default, and `is` tells the two apart."""

    UNSET = DEFAULT_PRIORITY


class Source(StrEnum):
    """Who asked for a URL. The target of a redirect keeps the source of the first hop."""

    START = "start"
    PROGRAM = "program"
    LINK = "link"
    DISPATCH = "dispatch"
    CALL = "call"
    SITEMAP = "sitemap"
    FILE = "file"  # a page in a folder that nothing links to
    OLD_SITEMAP = "old-sitemap"  # listed in the sitemap that is being replaced, perhaps behind a page that fails
    SITE = "site"  # a robots.txt, read for the sitemaps that it names
    ROBOTS = "robots"
    GUESS = "guess"


CHOSEN_SOURCES = (Source.START, Source.PROGRAM, Source.DISPATCH)  # the user or a program chose the URL


class State(StrEnum):
    """Where a request stands. The values are stored and exported."""

    QUEUED = "queued"
    DELAYED = "delayed"
    LEASED = "leased"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"


class QueueType(StrEnum):
    """Each host has several queues, because the page limit treats them differently."""

    NEW = "new"  # trying one of these counts against the page limit
    BEGUN = "begun"  # retries, redirect targets and downloads, whose pages were counted already
    # These are never counted.
    SITEMAP = "sitemap"
    CHECK = "check"  # requests that only ask whether a link works
    CALL = "call"  # a spider's ticks and messages


PAGE_QUEUES = (QueueType.NEW, QueueType.BEGUN)
_OWN_QUEUES = {SITEMAP_HANDLER: QueueType.SITEMAP, CHECK_HANDLER: QueueType.CHECK}


class Request(Struct):
    """A URL to fetch, and what the crawl knows about it. A handler finds it as `ctx.request`.

        Request("https://example.com/a", meta={"category": "books"}, priority=10)

    A program sets `url`, `meta`, `priority` and `session`, and the crawl fills in the rest.

    Attributes:
        url: The address to fetch.
        meta: Your own values, which must fit in JSON. They are stored with the request.
        priority: From 0 to 32. Higher ones are fetched first.
        depth: The number of links that led here from a start URL.
        sitemap_entry: What a sitemap says of this URL, if the request came from one.
        handler: The name of the function that gets the response.
        source: Who asked for the URL, such as "start", "link" or "sitemap".
        redirects: The URLs that redirected here, first hop first.
        session: The name of the session whose cookies it uses, or None for the crawl's own cookies.
    """

    url: str
    meta: dict[str, Any] = {}
    priority: int = Priority.UNSET
    depth: int = 0
    sitemap_entry: SitemapEntry | None = None
    handler: str = ""
    source: Source = Source.PROGRAM
    redirects: tuple[str, ...] = ()
    duplicate_streak: int = 0  # how many pages in a row before this one brought no new text
    site: str | None = None  # of a discovered sitemap: the origin that it was looked up for
    trail: str | None = None  # JSON: how a link was found, for judging the shape of its URL
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    save_as: str | None = None  # of a download: its file's name
    has_password: bool = False
    session: str | None = None
    again: str | None = None  # of a request that is made even if it is a repeat: a mark that no other has in the run
    is_chosen_view: bool = False  # a handler picked this link to another view of its page, so it does not act
    verify: bool = True  # whether the server's certificate is checked
    uses_jar: bool = True  # a browser's requests bring their own cookies

    @property
    def is_plain(self) -> bool:
        """Whether this is an ordinary GET of a page, with no headers, file name, password, session or mark."""
        is_special = self.headers or self.save_as or self.has_password or self.session or self.again
        return self.method == "GET" and not is_special


def key_of(request: Request, url: str | None = None) -> str:
    """The key by which one handler's duplicate requests are found. With `url`, the key of the same request to it."""
    key = identity(url or request.url)
    if request.method != "GET":
        key += f" {request.method} {hashlib.sha256(request.body or b'').hexdigest()[:32]}"
    if request.save_as:
        key += f" {request.save_as}"
    elif request.headers:
        key += header_mark(request)
    if request.session:
        key += f" @{quote(request.session)}"
    if request.again:
        key += AGAIN + request.again
    return key


def first_key(key: str) -> str:
    """The key that a request would have without `again`. It is the same in every run."""
    return key.partition(AGAIN)[0]


def header_mark(request: Request) -> str:
    """The suffix that a request's own headers add to its key. A download gets none: its name tells it apart."""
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
    listed_in: int = 0  # the id of the request for the sitemap that lists this one

    @property
    def queue_type(self) -> QueueType:
        """Which of its host's queues the request goes in."""
        request = self.request
        if request.source is Source.CALL:
            return QueueType.CALL
        if request.handler in _OWN_QUEUES:
            return _OWN_QUEUES[request.handler]
        return QueueType.BEGUN if request.redirects or request.save_as else QueueType.NEW


class EarlierPage(Struct):
    """The last 200 that an earlier run got for a request."""

    id: int
    run: int
    page: PageRecord
    listed_date: datetime | None  # the lastmod that a sitemap gave then
    is_latest: bool  # False if a later run got another answer


class Lease(Struct):
    """A claimed request. Its outcome is accepted only while `token` is the row's latest."""

    id: int
    token: int
    host: str
    queue_type: QueueType
    attempts: int
    request: Request
    # The crash count. It is -1 once a process has died holding the lease, and then counts the deaths in its handler.
    crash_count: int | None = None


def new_call(handler: str, name: str = "", meta: dict[str, Any] | None = None) -> NewRequest:
    """A request that calls a spider's method with no page. `name` tells several calls of one method apart."""
    url = f"{CALLS}{handler}/{name}" if name else f"{CALLS}{handler}"
    return NewRequest(Request(url, meta or {}, handler=handler, source=Source.CALL))


def checked_priority(priority: int) -> int:
    """Return a request's priority, or raise UsageError."""
    is_whole_number = isinstance(priority, int) and not isinstance(priority, bool)
    if not is_whole_number or not 0 <= priority <= HIGHEST_PRIORITY:
        raise UsageError(f"priority must be a whole number from 0 to {HIGHEST_PRIORITY}, not {priority!r}")
    return priority


def checked_session(session: str | None) -> str | None:
    """Return a session's name, or raise UsageError. The empty name stands for the crawl's own cookies, as None does."""
    is_name = isinstance(session, str) and session.isprintable() and len(session) <= _LONGEST_SESSION
    if session is not None and not is_name:
        raise UsageError(f"a session is named by one line of up to {_LONGEST_SESSION} characters, not {session!r:.120}")
    return session or None


def checked_meta(meta: dict[str, Any] | None) -> dict[str, Any]:
    """A copy of `meta` as it will come back from the store. A bad value fails here, and not in a shared commit."""
    try:
        return msgspec.json.decode(msgspec.json.encode(meta), type=dict) if meta else {}
    except (TypeError, ValueError, msgspec.MsgspecError) as error:
        raise UsageError(f"meta must be a dict that JSON can hold: {error}") from None


class Policy(Struct, frozen=True):
    """What a handler's decorators ask for. Times are in seconds. Where a field is None, the run's setting holds."""

    links_only: bool = False  # the handler only follows links, so it needs no other file and no unchanged page
    strict: bool = False  # a status that the handler does not take is a failure, and not just a result
    statuses: frozenset[int] = frozenset({200})
    any_status: bool = False
    age: float | None = None  # how long a page that was fetched is not fetched again
    retries: int | None = None
    failed_delay: float | None = None
    timeout: float | None = None
    interval: float = 0
    ignores_delay: bool = False  # the run's own delay does not hold
    verify: bool = True  # whether the server's certificate is checked
    priority: int = DEFAULT_PRIORITY
    render: bool = False
    wait_for: str | None = None  # a selector that a rendered page must match first
    is_async: bool = False  # only an async handler can use the tab of a rendered page

    def takes(self, status: int) -> bool:
        """Whether the handler is called for a response with this status."""
        return self.any_status or status in self.statuses

    @property
    def retries_errors(self) -> bool:
        """Whether a request is tried again when its handler raises. By default it is not."""
        return self.retries is not None or self.failed_delay is not None
