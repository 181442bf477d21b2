"""What a store is asked, and what it answers."""

from msgspec import Struct

from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Request, State
from sitecomb.model.response import PageRecord


class Want(Struct):
    """Up to `count` requests from one queue of a host: highest priority first, then shallowest, then oldest."""

    host: str
    queue_type: QueueType
    count: int
    handlers: dict[str, int]  # the handlers whose requests are wanted, each with the most that it can take
    max_depth: int | None = None


class Backlog(Struct):
    """What is waiting in a run."""

    ready: list[tuple[str, QueueType, str]]  # the host, type and handler of each queue that holds a request
    due: dict[QueueType, float]  # when the next delayed request of each queue type is ready
    spent: int  # of the page limit: the pages that were tried, and the new ones that are leased
    elsewhere: set[QueueType] = set()  # the queue types in which other workers hold leases
    level: int | None = None  # the depth of the leased new pages or, if nothing is leased, of the shallowest queued


class Handover(Struct):
    """What a run takes over from an earlier one: its cookies, retries and messages, or `everything` that waits."""

    run: int
    everything: bool
    is_held: bool = False  # whether its pages wait until `requeue.held` is called


class Receipt(Struct):
    """What a commit stored."""

    accepted: list[Outcome]  # the outcomes whose leases still held
    queued: int  # how many of their new requests were queued


class Tally(Struct):
    """How many requests are alike in these ways."""

    queue_type: QueueType
    state: State
    reason: Reason | None
    status: int | None
    reuse: str | None
    is_rendered: bool
    is_saved: bool
    count: int


class Row(Struct):
    """A request as it stands in the store."""

    id: int
    request: Request
    state: State
    reason: Reason | None
    detail: str | None
    page: PageRecord | None = None
    listed_in: int | None = None  # the row of a sitemap file that lists it
    stale_fallback: int | None = None  # if the page fails for the moment, the row of an earlier run that got it
