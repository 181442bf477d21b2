"""What the workers of one run know of each other."""

from typing import Any

from msgspec import Struct, field

from sitecomb.model.backoff import Backoff

LEASE_TIME = 10.0  # a worker that has been silent for so long loses its requests
GRACE = 2.0  # or for so long, once its connection is gone. It sends nothing after such a silence


class Member(Struct):
    """A worker, as it last reported."""

    id: int
    name: str  # its machine and process
    run: int
    is_leader: bool  # it began or resumed the run, and writes its output
    handlers: list[str]  # whose requests it takes
    since: float = 0
    pages: int = 0  # done or failed
    rate: float = 0  # pages a second


class Pace(Struct):
    """What all workers know of a host, or of a handler that has a delay. Times are by the database's clock."""

    limit: float = 0  # 0 until it has answered
    ceiling: int = 0  # of the settings under which that limit was found
    crawl_delay: float = 0
    backoff: Backoff = field(default_factory=Backoff, name="back_off")  # older stores have a number as `backoff`
    last_start: float = 0
    last_delayed_start: float = field(default=0, name="last_unhurried")  # as it is stored


class SharedHost(Struct):
    """A host's row, while one worker has locked it."""

    pace: Pace
    slots: dict[int, int]  # how many requests each worker may have on their way to it
    paused_until: float


class ClusterEvent(Struct):
    """Something that one worker has learnt and stored, and the others would otherwise read only when they join."""

    topic: str = ""
    fields: Any = None
