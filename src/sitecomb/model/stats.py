"""What passes between a crawl and those who watch it, through its store."""

from enum import StrEnum

from msgspec import Struct

COMMAND, RETRY = "command", "retry"  # the names that they are remembered under


class Action(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    RETRY = "retry"


class Command(Struct):
    """It holds for the processes that were crawling when it was given."""

    action: Action
    at: float


class HostPace(Struct):
    host: str
    at_once: int
    gap: float  # seconds between requests
    pause: float  # seconds left


class Progress(Struct):
    """Pages done and failed, and requests still to do, since the run began."""

    done: int = 0
    failed: int = 0
    queued: int = 0


class Sample(Struct, array_like=True):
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
