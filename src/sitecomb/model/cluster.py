"""What the workers of one run know of each other."""

from msgspec import Struct

from sitecomb.model.response import SetCookie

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
    """What all workers know of a host, or of a handler that has a gap. Times are by the database's clock."""

    limit: float = 0  # 0 until it has answered
    ceiling: int = 0  # of the settings under which that limit was found
    crawl_delay: float = 0
    backoff: float = 0
    last_start: float = 0
    last_unhurried: float = 0


class SharedHost(Struct):
    pace: Pace
    slots: dict[int, int]  # how many requests each worker may have on their way to it
    paused_until: float


class ClusterEvent(Struct, omit_defaults=True):
    """What one worker has learnt and stored, and the others would otherwise read only when they join."""

    widened: list[str] = []  # anchors that take back what was out of scope
    origins: list[str] = []
    hosts: list[str] = []
    sitemaps: list[str] = []
    cookies: list[SetCookie] = []
    has_logged_in: bool = False
    login_places: list[str] = []
    needy_kinds: list[int] = []  # of page, that need a browser
    are_dates_false: bool = False
