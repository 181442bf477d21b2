"""Everything that one request leaves behind. It is stored whole or not at all."""

from enum import StrEnum

from msgspec import Struct

from sitecomb.model.facts import PageFacts
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lead, Lease, State

DEFAULT_DATASET = "default"


class Item(Struct):
    dataset: str
    json: str


class NoteKind(StrEnum):
    DAMAGE = "damage"  # something in a file had to be left out
    UNREAD = "unread"
    FOREIGN = "foreign"  # entries on other hosts
    FALSE_DATES = "false-dates"
    # These cost a crawl nothing, and only an audit speaks of them.
    INVALID = "invalid"
    OVERSIZE = "oversize"


class Note(Struct):
    """Something that was wrong with a sitemap or a robots.txt."""

    url: str
    line: int | None
    message: str
    kind: NoteKind = NoteKind.DAMAGE

    @property
    def is_warning(self) -> bool:
        return self.kind not in (NoteKind.INVALID, NoteKind.OVERSIZE)

    def __str__(self) -> str:
        return f"{self.url}{f', line {self.line}' if self.line else ''}: {self.message}"


class Outcome(Struct):
    lease: Lease
    state: State  # QUEUED puts the request back untried; DELAYED tries it again at `due`
    reason: Reason | None = None
    detail: str | None = None
    due: float | None = None
    tried: bool = True
    page: PageFacts | None = None
    body: bytes | None = None
    links: list[str] = []
    packed: tuple[bytes, bytes] | None = None  # the links and the body, compressed
    leads: list[Lead] = []
    items: list[Item] = []
    notes: list[Note] = []
    stand_in: int | None = None  # for a page that fails for the moment: the request that last got it


class Attempt(Struct):
    """One try at a request."""

    at: float
    status: int | None
    error: str | None = None
