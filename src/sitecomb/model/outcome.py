"""Everything that one request leaves behind. It is stored whole or not at all."""

from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from sitecomb.model.errors import UsageError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import MESSAGE_HANDLER, Lease, NewRequest, Request, Source, State, new_call
from sitecomb.model.response import PageRecord

DEFAULT_DATASET = "default"


def checked_dataset(name: str) -> str:
    if not isinstance(name, str) or not name.isprintable() or not name:
        raise UsageError(f"{name!r} cannot be a dataset's name")
    return name


class Item(Struct):
    dataset: str
    json: str
    key: str | None = None


class StagedFile(Struct):
    staged: str
    name: str


class Message(Struct):
    uid: str
    sender: str
    project: str
    payload: Any
    hosts: list[str] | None = None  # that its sender was started on; None if no page had a hand in it

    def as_call(self) -> NewRequest:
        return new_call(MESSAGE_HANDLER, self.uid, asdict(self))

    @classmethod
    def of(cls, request: Request) -> "Message | None":
        """The one that a call is made for."""
        return cls(**request.meta) if request.source is Source.CALL and request.meta else None


class Fetched(Struct):
    """The last success of a request whose handler has an age."""

    key: str
    at: float
    began: float  # the time of its run
    target: str | None  # the key that it redirected to


class NoteKind(StrEnum):
    DAMAGE = "damage"  # something in a file had to be left out
    UNREAD = "unread"
    FOREIGN = "foreign"  # entries on other hosts
    BAD_URL = "bad-url"  # that a handler dispatched
    LOGIN = "login"
    FALSE_DATES = "false-dates"
    SHELL = "shell"  # a page that is empty without its scripts
    RENDERING = "rendering"
    MORE_RENDERING = "more-rendering"  # the same, once enough have been shown
    NEEDS_BROWSER = "needs-browser"  # its message is the number of the page's kind
    LOGIN_PAGE = "login-page"  # met while logged in
    # These cost a crawl nothing, and only an audit speaks of them.
    INVALID = "invalid"
    OVERSIZE = "oversize"


_NO_WARNINGS = (
    NoteKind.INVALID,
    NoteKind.OVERSIZE,
    NoteKind.MORE_RENDERING,
    NoteKind.NEEDS_BROWSER,
    NoteKind.LOGIN_PAGE,
)


class Note(Struct):
    """Something that was wrong with a sitemap, a robots.txt or a page."""

    url: str
    line: int | None
    message: str
    kind: NoteKind = NoteKind.DAMAGE

    @property
    def is_warning(self) -> bool:
        return self.kind not in _NO_WARNINGS

    def __str__(self) -> str:
        return f"{self.url}{f', line {self.line}' if self.line else ''}: {self.message}"


class Outcome(Struct):
    lease: Lease
    state: State  # QUEUED puts the request back untried; DELAYED tries it again at `due`
    reason: Reason | None = None
    detail: str | None = None
    due: float | None = None
    tried: bool = True
    page: PageRecord | None = None
    body: bytes | None = None
    links: list[str] | None = []  # None where its handler had no use for them: a report then reads them
    packed: tuple[bytes, bytes] | None = None  # the links and the body, compressed
    new_requests: list[NewRequest] = []
    items: list[Item] = []
    notes: list[Note] = []
    files: list[StagedFile] = []
    messages: list[Message] = []
    fetched: Fetched | None = None
    stale_fallback: int | None = None  # for a page that fails for the moment: the request that last got it


class Attempt(Struct):
    """One try at a request."""

    at: float
    status: int | None
    error: str | None = None
