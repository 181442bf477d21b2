"""The state machine of one host's health. It makes no request, stores nothing and never waits.

    healthy ── failures, and a control page fails too ──► down ── a probe is answered ──► healthy
       ├────── alike answers, and control pages have changed to match ──► blocked
       └────── failures, and it has never given a page ──► given up ── after a minute ──► healthy

How far a host is slowed is the throttle's business.
"""

import math
from collections.abc import Callable

from sitecomb.engine.retries import FIRST_PATIENCE
from sitecomb.formats.walls import Glance
from sitecomb.model.errors import RequestError
from sitecomb.model.stats import Condition

A_FEW = 3  # so many failures or alike answers in a row raise a doubt
_MOST_UNCHECKED = 50  # alike answers between two checks
_MOST_URLS = 100
# Seconds.
_LONGEST_UNCHECKED = 10.0
_TIME_FOR_THROTTLE = 1.4
_SHORTEST_PROBE_INTERVAL = 0.5
_LONGEST_PROBE_INTERVAL = 20.0
_FRESH_FAILURE = 60.0
_GIVEN_UP_FOR = 60.0


class Failures:
    """A host's failures since its last answer."""

    def __init__(self, clock: Callable[[], float], since: float) -> None:
        self.count = 0
        self.urls: set[str] = set()
        self.latest = since
        self.times_cleared = 0  # how often a control page has answered in between
        self._clock = clock
        self._since = since
        self._unchecked = 0

    @property
    def duration(self) -> float:
        """Seconds since the first of them began."""
        return self._clock() - self._since

    def raise_doubt(self, are_rejections: bool) -> bool:
        """Whether they are enough to suspect the host. Rejections first get the time to prove a mere rate limit."""
        if are_rejections and self.duration < _TIME_FOR_THROTTLE:
            return False
        return self._unchecked >= A_FEW or self.duration >= FIRST_PATIENCE

    def add(self, url: str) -> None:
        """Count one more."""
        self.count += 1
        self._unchecked += 1
        self.latest = self._clock()
        if len(self.urls) < _MOST_URLS:
            self.urls.add(url)

    def clear(self) -> None:
        """They have proved to be the pages' own."""
        self.times_cleared += 1
        self._unchecked = 0
        self._since = self._clock()


class Streak:
    """A host's latest answers, as far as they are alike at a glance."""

    __slots__ = ("checked", "count", "first_request", "glance", "unchecked_since")

    def __init__(self, glance: Glance, request: int, now: float) -> None:
        self.glance = glance
        self.first_request = request  # its id
        self.count = 1
        self.checked = 0  # how many of them had come when they last proved to be no wall
        self.unchecked_since = now


class HostHealth:
    """What is known of one host. `first_doubt` is the number of alike answers that raises a doubt."""

    def __init__(self, clock: Callable[[], float], first_doubt: int = A_FEW) -> None:
        self.condition: Condition | None = None
        self.failures: Failures | None = None
        self.streak: Streak | None = None
        self._clock = clock
        self._first_doubt = first_doubt
        self._no_wall_at = -math.inf
        self._deadline = math.inf
        self._next_probe = math.inf
        self._last_error: RequestError | None = None
        self._given_up_until = -math.inf

    # Failures

    def answered(self) -> None:
        """The host has answered a request of the crawl. Only a probe ends an outage, since this one may be older."""
        if self.condition is None:
            self.failures = None

    def failed(self, url: str, took: float = 0) -> Failures:
        """A request has failed in a way that may be the host's fault, after so many seconds."""
        self.failures = self.failures or Failures(self._clock, self._clock() - took)
        self.failures.add(url)
        return self.failures

    def give_up(self, error: RequestError) -> None:
        """For a while, the host's requests are to fail with this error, unsent."""
        self._last_error = error
        self._given_up_until = self._clock() + _GIVEN_UP_FOR

    @property
    def given_up_for(self) -> RequestError | None:
        """The error for which the host has been given up, if it is."""
        return self._last_error if self._last_error and self._clock() < self._given_up_until else None

    # Down

    def go_down(self, patience: float) -> None:
        """The fault is the host's. It is worth waiting for until it has failed for `patience` seconds."""
        assert self.failures
        self.condition = Condition.DOWN
        self._deadline = self._clock() - self.failures.duration + patience
        self._next_probe = self._clock() + _SHORTEST_PROBE_INTERVAL

    @property
    def is_probe_due(self) -> bool:
        """Whether it is time to ask if the host is back."""
        return self.condition is Condition.DOWN and self._clock() >= self._next_probe

    @property
    def is_overdue(self) -> bool:
        """Whether the host has been waited for long enough. After a pause or a suspend, it gets a probe first."""
        is_known_down = self.failures is not None and self.failures.latest >= self._deadline - _FRESH_FAILURE
        return is_known_down and self._clock() >= self._deadline

    def probe_failed(self, url: str) -> float:
        """The host is still down. Returns the seconds until the next probe, which grow with the outage."""
        failures = self.failed(url)
        interval = min(_LONGEST_PROBE_INTERVAL, max(_SHORTEST_PROBE_INTERVAL, failures.duration / 4))
        self._next_probe = self._clock() + interval
        return interval

    def come_back(self) -> None:
        """A probe has been answered."""
        self.condition = None
        self.failures = None
        self._deadline = math.inf

    # Blocked

    def saw(self, glance: Glance | None, request: int) -> int:
        """Note an answer, with None for one that cannot be a wall's. Returns how many in a row are alike."""
        if glance is None:
            self.streak = None
            return 0
        if self.streak and glance.is_like(self.streak.glance):
            self.streak.count += 1
        else:
            self.streak = Streak(glance, request, self._clock())
        return self.streak.count

    @property
    def doubts_streak(self) -> bool:
        """Whether enough alike answers have come to ask for a control page."""
        streak = self.streak
        if streak is None:
            return False
        # The longer a streak has proved harmless, the less often it is checked.
        enough = min(_MOST_UNCHECKED, max(self._first_doubt, streak.checked))
        if streak.count == 1:
            return enough == 1 and streak.glance.is_refusal
        return streak.count - streak.checked >= enough or self._clock() >= streak.unchecked_since + _LONGEST_UNCHECKED

    @property
    def has_unchecked_streak(self) -> bool:
        """Whether the latest answers may be the beginning of a wall, too few as yet to have raised a doubt."""
        streak = self.streak
        if streak is None or streak.checked == streak.count or self.condition:
            return False
        return streak.glance.is_refusal or (streak.glance.is_page and streak.count > 1)

    @property
    def was_just_cleared(self) -> bool:
        """Whether a control page has shown lately that there is no wall, so that one odd answer raises no doubt."""
        return self._clock() < self._no_wall_at + _LONGEST_UNCHECKED

    def clear_streak(self, streak: Streak, by_control: bool) -> None:
        """The answers of a streak are no wall's."""
        streak.checked = streak.count
        streak.unchecked_since = self._clock()
        if by_control:
            self._no_wall_at = self._clock()

    def block(self) -> None:
        """The host has put up a wall. That lasts until the run is resumed."""
        self.condition = Condition.BLOCKED
