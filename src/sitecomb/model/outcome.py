"""Everything that one request leaves behind. It is stored whole or not at all."""

from msgspec import Struct

from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lead, Lease, State

DEFAULT_DATASET = "default"


class PageFacts(Struct):
    """What is kept of an answer, beside its body and links."""

    status: int
    content_type: str | None
    fetched_at: float
    elapsed: float
    headers: str  # a JSON list of name and value pairs
    size: int | None = None
    charset: str | None = None
    location: str | None = None
    title: str | None = None
    canonical: str | None = None
    noindex: bool = False


class Item(Struct):
    dataset: str
    json: str


class Note(Struct):
    """Something that had to be forgiven in a file."""

    url: str
    line: int | None
    message: str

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
