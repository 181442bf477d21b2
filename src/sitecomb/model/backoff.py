"""The delay that a host's errors have earned it, and how that settles just under a rate limit."""

from msgspec import Struct, field
from msgspec.structs import replace

# Seconds.
_LONGEST = 5.0
_LONGEST_FOR_LOW_LIMIT = 20.0
_NEGLIGIBLE = 0.001
_FIRST = 0.02
_FIRST_IF_SOON = 0.1  # a host that rejects one of the first requests may have a very low limit
_AFTER_OUTAGE = 0.5
# Factors.
_SEARCH = 0.85  # what each answer leaves of a delay while the host's limit is looked for
_STEP_BACK = 1.2  # undoes a step of the search, with a little to spare
_MARGIN = 1.08  # how far a settled delay is above a delay that was only just too short
_LARGEST_STEP = 1.5  # by which one surprise raises the delay
# Counts.
_CYCLE = 50  # after so many answers a settled delay is too short again, which shows whether the limit has risen
_ERRATIC = 3  # after so many surprises, a host is taken to reject at random, and the delay settles no more
_CONFIRMED = 5  # until so many rejections in a row have come at about the same delay


class Ration(Struct):
    """The delay that a host's rejections call for.

    It is lowered step by step until the next rejection, and then settles just above that point.
    """

    delay: float = 0.0
    last_good: float = 0.0  # the delay before the latest rejections
    too_short: float = 0.0  # the delay at the last rejection
    is_settled: bool = False
    is_proven: bool = False  # whether the last delay that settled has held for long
    answers: int = 0  # since the last rejection
    spent: float = 0.0  # the sum of the delays since the last rejection
    waited: float = 0.0  # the sum of the delays since the last answer
    surprises: int = 0  # rejections that came although the delay had just settled
    repeats: int = 0  # rejections in a row between which the delay has hardly fallen

    def answered(self) -> None:
        """Lower the delay after a good answer."""
        self.answers += 1
        if not self.delay:
            return
        self.spent += self.delay
        if self.is_settled:
            self.delay /= _MARGIN ** _margins_used_by(self.answers)
        elif self.waited > self.delay and not self._is_erratic:
            self.delay = min(self._longest, self.waited)  # the host has shown only that this much is enough
        else:
            self.delay *= _SEARCH

        if self.delay < _NEGLIGIBLE:
            self._end()
        self.last_good = self.delay
        self.waited = 0.0

    def rejected(self) -> None:
        """Raise the delay after a rejection."""
        if not self.delay:
            delay = self._begin()
        elif not self.answers:
            may_be_chance = self._is_erratic and self.waited < 3 * self.delay
            delay = self.delay * (_STEP_BACK if may_be_chance else 2)
            self.is_settled = False
        elif self.is_settled:
            delay = self._settle_again()
        else:
            delay = self._settle()

        self.too_short = self.delay
        self.delay = min(self._longest, delay)
        self.waited += self.delay
        self.answers = 0
        self.spent = 0.0

    def discount_outage(self) -> None:
        """The latest rejections were an outage, and so say little of the rate that the host allows."""
        self.delay = min(self.delay, max(_AFTER_OUTAGE, 2 * self.last_good))
        self.waited = 0.0

    def dismiss(self) -> None:
        """The latest rejections have proved to be no rate limit."""
        self._end()
        self.surprises = _ERRATIC

    @property
    def _longest(self) -> float:
        """Rejections alone never lead beyond `_LONGEST`. That takes answers too, which show a very low limit."""
        return min(_LONGEST_FOR_LOW_LIMIT, max(_LONGEST, 2 * self.last_good))

    @property
    def _is_erratic(self) -> bool:
        return self.surprises >= _ERRATIC

    def _begin(self) -> float:
        is_soon = self.answers < 2 * _CYCLE and not self._is_erratic
        if is_soon and self.spent:
            # The host allows bursts, so the search has run past its limit. On average it was at the limit, though.
            self.is_settled = True
            return self.spent / self.answers * _MARGIN
        return _FIRST_IF_SOON if is_soon else _FIRST

    def _settle(self) -> float:
        self.repeats = self.repeats + 1 if self.delay >= self.too_short * _SEARCH else 0
        if self.repeats >= _CONFIRMED:
            self.surprises = 0
        self.is_settled = not self._is_erratic
        return self.delay * _STEP_BACK

    def _settle_again(self) -> float:
        was_proven = self.is_proven
        self.is_proven = self.answers >= _CYCLE / 2
        self.surprises = 0 if self.is_proven else self.surprises + 1
        if self.is_proven or was_proven:  # the limit is near, and two requests may just have arrived close together
            return self.delay * _MARGIN

        self.repeats = 0
        self.is_settled = not self._is_erratic
        requests_an_answer = (self.answers + 1) / self.answers
        return self.delay * _MARGIN * min(_LARGEST_STEP, requests_an_answer)

    def _end(self) -> None:
        self.delay = 0.0
        self.is_settled = False
        self.is_proven = False


class Backoff(Struct):
    """The least time between two requests to a host. It holds no time of day, so workers can share it as it is.

    A *failure* is a fault of the server. A *rejection*, which is a 429 or a 503, may be a rate limit.
    """

    strain: float = 0.0  # the delay that failures call for
    ration: Ration = field(default_factory=Ration)

    @property
    def delay(self) -> float:
        """The delay in seconds."""
        return max(self.strain, self.ration.delay)

    def copy(self) -> "Backoff":
        """A copy that shares nothing with this one."""
        return Backoff(self.strain, replace(self.ration))

    def answered(self) -> None:
        """Lower the delay after a good answer."""
        self.strain = self.strain / 2 if self.strain > _NEGLIGIBLE else 0.0
        self.ration.answered()

    def failed(self, usual_gap: float) -> None:
        """Double the delay after a failure. Errors come quickly, so it starts at the `usual_gap` between requests."""
        self.strain = min(_LONGEST, max(_FIRST, usual_gap, 2 * self.delay))

    def discount_outage(self) -> None:
        """The latest errors were an outage, so the host may be asked more often as soon as it is back."""
        self.strain = min(self.strain, _AFTER_OUTAGE)
        self.ration.discount_outage()

    def excuse(self, rejections_too: bool) -> None:
        """The latest failures were their pages' own, and are no reason to slow the host."""
        self.strain = 0.0
        if rejections_too:
            self.ration.dismiss()


def _margins_used_by(answer: int) -> float:
    """How much of its margin a settled delay loses with its nth answer: next to none at first, and all by `_CYCLE`."""
    return (answer / _CYCLE) ** 4 - ((answer - 1) / _CYCLE) ** 4
