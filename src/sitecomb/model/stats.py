"""A crawl's statistics, and the commands that steer it. Both pass between processes through the store."""

from enum import StrEnum

from msgspec import Struct, field

# The keys in the project's state for the latest pause, resume or stop, and for the latest retry.
COMMAND = "command"
RETRY = "retry"


class Action(StrEnum):
    """What another process can tell a crawl to do."""

    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    RETRY = "retry"


class Command(Struct):
    """An action and its time. It holds only for the processes that were crawling at that time."""

    action: Action
    at: float


class HostPace(Struct):
    """How fast the throttle lets one host be crawled."""

    host: str
    at_once: int  # concurrent requests
    delay: float = field(name="gap")  # seconds between requests. JSON has its stored name
    pause: float  # the seconds that are left of a pause


class Progress(Struct):
    """What `on_progress` is given: the pages `done` and `failed` since the run began, and the requests `queued`."""

    done: int = 0
    failed: int = 0
    queued: int = 0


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
