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
NOTIFY = ""  # the `project` of a message that goes to the URL of the option `notify`. No project has this name


def checked_dataset(name: str) -> str:
    """Return the name of a dataset, or raise UsageError."""
    if not isinstance(name, str) or not name.isprintable() or not name:
        raise UsageError(f"{name!r} cannot be a dataset's name")
    return name


class Item(Struct):
    """A record that a handler saved."""

    dataset: str
    json: str
    key: str | None = None


class Count(Struct):
    """An amount that a request adds to one of the program's own figures, or to the items dropped for a reason."""

    name: str
    amount: int = 1
    is_drop: bool = False


class StagedFile(Struct):
    """A file that was written aside, as `staged`. It gets its `name` once its request is committed."""

    staged: str
    name: str


class Message(Struct):
    """What one spider sends to the spider of another project."""

    uid: str
    sender: str
    project: str
    payload: Any
    hosts: list[str] | None = None  # the sender's start hosts, or None if the message did not come from a page

    def as_call(self) -> NewRequest:
        """The request that delivers the message to `on_message`."""
        return new_call(MESSAGE_HANDLER, self.uid, asdict(self))

    @classmethod
    def of(cls, request: Request) -> "Message | None":
        """The message that a request delivers, if it delivers one."""
        return cls(**request.meta) if request.source is Source.CALL and request.meta else None


class Fetched(Struct):
    """The last success of a request whose handler has an age."""

    key: str
    at: float
    began: float  # when the run that fetched it began
    target: str | None  # the key of the request that it redirected to


class NoteKind(StrEnum):
    """What a note is about. The values are stored."""

    DAMAGE = "damage"  # something in a file had to be left out
    UNREAD = "unread"
    UNREAD_PDF = "unread-pdf"
    FOREIGN = "foreign"  # entries on other hosts
    BAD_URL = "bad-url"  # a handler dispatched something that is no URL
    LOGIN = "login"
    FALSE_DATES = "false-dates"
    FALSE_304 = "false-304"
    SHELL = "shell"  # a page that is empty without its scripts
    RENDERING = "rendering"
    MORE_RENDERING = "more-rendering"  # like RENDERING, once enough warnings have been shown
    NEEDS_BROWSER = "needs-browser"  # the note's message is the number of the page's kind
    LOGIN_PAGE = "login-page"  # a login page that was met while logged in
    NOT_FOUND_PAGE = "not-found-page"  # the note's message is what the site answers for a missing page, as JSON
    VERDICT = "verdict"  # the note's message says whether the run has collapsed, as JSON
    # These cost a crawl nothing, and only an audit reports them.
    CERTIFICATE = "certificate"  # the note's message is when the certificate expires
    INVALID = "invalid"
    OVERSIZE = "oversize"


_NO_WARNINGS = (
    NoteKind.CERTIFICATE,
    NoteKind.INVALID,
    NoteKind.OVERSIZE,
    NoteKind.MORE_RENDERING,
    NoteKind.NEEDS_BROWSER,
    NoteKind.LOGIN_PAGE,
    NoteKind.NOT_FOUND_PAGE,
    NoteKind.VERDICT,
)


class Note(Struct):
    """Something that was wrong with a sitemap, a robots.txt or a page."""

    url: str
    line: int | None
    message: str
    kind: NoteKind = NoteKind.DAMAGE

    @property
    def is_warning(self) -> bool:
        """Whether the user is warned of it."""
        return self.kind not in _NO_WARNINGS

    def __str__(self) -> str:
        place = f"{self.url}, line {self.line}" if self.line else self.url
        return f"{place}: {self.message}"


class Outcome(Struct):
    """The result of one leased request, and all its effects. The store commits it in one transaction."""

    lease: Lease
    state: State  # QUEUED puts the request back untried; DELAYED tries it again at `due`
    reason: Reason | None = None
    detail: str | None = None
    due: float | None = None
    tried: bool = True
    page: PageRecord | None = None
    body: bytes | None = None
    links: list[str] | None = []  # None if the handler did not ask for them: a report then reads them from the body
    packed: tuple[bytes, bytes] | None = None  # the links and the body, compressed
    new_requests: list[NewRequest] = []
    items: list[Item] = []
    notes: list[Note] = []
    files: list[StagedFile] = []
    messages: list[Message] = []
    counts: list[Count] = []
    finish_reason: str | None = None  # set if the handler has ended the run
    fetched: Fetched | None = None
    stale_fallback: int | None = None  # if the page fails for the moment: the id of the request that last got it


class Attempt(Struct):
    """One try at a request."""

    at: float
    status: int | None
    error: str | None = None
