"""What a store is asked, and what it answers."""

from msgspec import Struct

from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType, Request, State
from sitecomb.model.response import PageRecord


class Want(Struct):
    """Up to `count` requests from one lane of a host, highest priority first, then nearest, then oldest."""

    host: str
    queue_type: QueueType
    count: int
    handlers: dict[str, int]  # whose requests are wanted, and how many of each at most
    max_depth: int | None = None


class Backlog(Struct):
    ready: list[tuple[str, QueueType, str]]  # the host, lane and handler of each queue that holds a request
    due: dict[QueueType, float]  # when the next delayed request of each lane is ready
    spent: int  # of the page limit: the pages that were tried, and the new ones that are leased
    elsewhere: set[QueueType] = set()  # those in which other workers hold leases
    level: int | None = None  # the depth of the new pages that are leased or, with no lease at all, of the nearest


class Handover(Struct):
    """An earlier run's delayed requests and messages, or all that it has not done. Its cookies come too."""

    run: int
    everything: bool
    is_held: bool = False  # its pages wait for `requeue.held`


class Receipt(Struct):
    accepted: list[Outcome]
    queued: int  # how many of their leads were new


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
    stale_fallback: int | None = None  # if it fails for the moment, the row of an earlier run that got it
