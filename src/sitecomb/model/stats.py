"""A crawl's statistics, and the commands that steer it. Both pass between processes through the store."""

from enum import StrEnum

from msgspec import Struct, field

# The keys in the project's state for the latest pause, resume or stop, and for the latest retry.
COMMAND = "command"
RETRY = "retry"
RUN_REQUESTED = "asked"  # a user wants a run of a spider, which has not begun yet


class Action(StrEnum):
    """What another process can tell a crawl to do."""

    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    RETRY = "retry"


class Command(Struct):
    """An action and its time. A pause or a stop holds for its `run` until that is resumed."""

    action: Action
    at: float
    run: int = 0


class HostPace(Struct):
    """How fast the throttle lets one host be crawled."""

    host: str
    at_once: int  # concurrent requests
    delay: float = field(name="gap")  # seconds between requests. JSON has its stored name
    pause: float  # the seconds that are left of a pause


class Condition(StrEnum):
    """What is wrong with a host. The values are stored."""

    SLOWED = "slowed"  # its errors have lowered its rate
    DOWN = "down"  # pages that it has answered before fail too, so its requests wait
    BLOCKED = "blocked"  # it turns the crawl away, and is asked no more


# What the user can do about a host that has left a run unfinished.
REMEDIES = {
    Condition.DOWN: "Its pages stay queued: resume the run when it is back, or use --fresh if it is gone for good",
    Condition.BLOCKED: (
        "Its pages stay queued: have the site's owner allow this user agent or address in its firewall or bot "
        "protection, or renew your login if you gave one, and then resume, perhaps with --delay. "
        "If the site has really changed since the last run, add --refetch"
    ),
}
# What the user should know of such a host while the run is going.
_ADVICE = {
    Condition.SLOWED: "It gets fewer requests until it recovers, and you need do nothing",
    Condition.DOWN: "Its pages wait, and the crawl goes on by itself if it is back within --max-outage",
    Condition.BLOCKED: "It is asked no more. Its pages stay queued, for when you resume the run",
}


class HostTrouble(Struct):
    """A `host` that is not healthy: its `condition`, the `cause` in words, and `since` when, in seconds since 1970."""

    host: str
    condition: Condition
    cause: str
    since: float

    def __str__(self) -> str:
        return f"{self.host} is {self.condition}: {self.cause}"

    @property
    def advice(self) -> str:
        """What becomes of the host while the run is going."""
        return _ADVICE[self.condition]

    @property
    def remedy(self) -> str:
        """What to do about a host that has left the run unfinished."""
        return REMEDIES[self.condition]


class SlowHandler(Struct):
    """A handler that has been on one URL for long."""

    handler: str
    url: str
    seconds: int


class Progress(Struct):
    """What `on_progress` is given: the pages `done` and `failed` since the run began, and the requests `queued`.

    `troubles` are the hosts that are blocked, down or slowed just now, the worst first.
    """

    done: int = 0
    failed: int = 0
    queued: int = 0
    troubles: list[HostTrouble] = []


class Sample(Struct, array_like=True):
    """The counts of pages at one moment: a point in the console's chart."""

    at: float
    done: int
    failed: int


class Stats(Struct):
    """How a run stood a moment ago. Reading it costs the same however large the run is."""

    at: float = 0
    done: int = 0
    failed: int = 0
    queued: int = 0
    rate: float = 0  # pages a second
    is_paused: bool = False
    hosts: list[HostPace] = []  # the slowest few
    samples: list[Sample] = []  # since this process began
