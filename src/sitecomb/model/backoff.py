"""The delay that a host's errors have earned it, and how that settles just under a rate limit."""

from msgspec import Struct

_LONGEST = 5.0  # seconds
_LONGEST_FOR_LOW_LIMIT = 20.0
_NEGLIGIBLE = 0.001
_FIRST = 0.02
_FIRST_IF_EARLY = 0.1  # a host that rejects one of the first requests may have a very low limit
_AFTER_OUTAGE = 0.5
_FADE = 0.5  # what each answer leaves of a delay that failures have caused
_SEARCH = 0.85  # what each answer leaves of a delay while the host's limit is looked for
_STEP_BACK = 1.2  # undoes a step of the search, with a little to spare
_MARGIN = 1.08  # how far a settled delay is above a delay that was only just too short
_MOST_STEP = 1.5  # by which one surprise raises the delay
_CYCLE = 50  # after so many answers a settled delay is too short again, which shows whether the limit has risen
_ERRATIC = 3  # after so many surprises, a host is taken to reject at random, and the delay settles no more
_CONFIRMED = 5  # until so many rejections in a row have come at about the same delay


class Backoff(Struct):
    """The least time between two requests to a host. It holds no time of day, so workers can share it as it is.

    A *failure* is a fault of the server: the delay doubles, and fades as soon as answers come. A *rejection* may be
    a rate limit: the delay is then lowered step by step until the next rejection, and settles just above that point.
    """

    delay: float = 0.0
    last_good: float = 0.0  # the delay before the latest errors
    rejected_at: float | None = None  # the delay at the last rejection, or None if no rejection is behind the delay
    is_settled: bool = False
    is_proven: bool = False  # whether the last delay that settled has held for long
    answers: int = 0  # since the last rejection
    waited: float = 0.0  # the sum of the delays that rejections have caused since the last answer
    spent: float = 0.0  # the sum of the delays since the last rejection
    surprises: int = 0  # rejections that came although the delay had just settled
    repeats: int = 0  # rejections in a row between which the delay has hardly fallen

    @property
    def is_rationed(self) -> bool:
        """Whether rejections are behind the delay."""
        return self.rejected_at is not None

    def answered(self) -> None:
        """Lower the delay after a good answer."""
        self.answers += 1
        if not self.delay:
            return
        if self.is_rationed:
            self.spent += self.delay
        if self.is_settled:
            self.delay /= _MARGIN ** _margins_used_by(self.answers)
        elif not self.is_rationed:
            self.delay *= _FADE
        elif self.waited > self.delay and not self._is_erratic:
            self.delay = min(self._longest, self.waited)  # the host has shown only that this much is enough
        else:
            self.delay *= _SEARCH

        if self.delay < _NEGLIGIBLE:
            self._drop()
        self.last_good = self.delay
        self.waited = 0.0

    def failed(self, usual_gap: float) -> None:
        """Raise the delay after a failure. Errors come quickly, so it starts at the `usual_gap` between requests."""
        self.delay = min(self._longest, max(_FIRST, usual_gap, 2 * self.delay))
        self.is_settled = False
        self.spent = 0.0

    def rejected(self) -> None:
        """Raise the delay after a 429 or a 503."""
        too_short = self.delay
        if self.rejected_at is None:
            delay = self._begin_rationing()
        elif not self.answers:
            may_be_chance = self._is_erratic and self.waited < 3 * too_short
            delay = too_short * (_STEP_BACK if may_be_chance else 2)
            self.is_settled = False
        elif self.is_settled:
            delay = self._settle_again()
        else:
            delay = self._end_search(self.rejected_at)

        self.delay = min(self._longest, delay)
        self.waited += self.delay
        self.rejected_at = too_short
        self.answers = 0
        self.spent = 0.0

    def discount_outage(self) -> None:
        """The latest errors were an outage, and so say little of the rate that the host allows."""
        self.delay = min(self.delay, max(_AFTER_OUTAGE, 2 * self.last_good))
        self.waited = 0.0

    def excuse(self, is_certain: bool) -> None:
        """The latest errors were the pages' own. Unless that `is_certain`, rejections may still be a rate limit."""
        if self.is_rationed and is_certain:
            self.surprises = _ERRATIC
        if is_certain or not self.is_rationed:
            self._drop()

    def _drop(self) -> None:
        self.delay = 0.0
        self.rejected_at = None
        self.is_settled = False
        self.is_proven = False

    @property
    def _longest(self) -> float:
        """Errors alone never lead beyond `_LONGEST`. It takes answers at such a delay, which show a very low limit."""
        return min(_LONGEST_FOR_LOW_LIMIT, max(_LONGEST, 2 * self.last_good))

    @property
    def _is_erratic(self) -> bool:
        return self.surprises >= _ERRATIC

    def _begin_rationing(self) -> float:
        is_soon = self.answers < 2 * _CYCLE and not self._is_erratic
        if is_soon and self.spent and not self.delay:
            # The host allows bursts, so the search has run past its limit. On average it was at the limit, though.
            self.is_settled = True
            return self.spent / self.answers * _MARGIN
        return max(2 * self.delay, _FIRST_IF_EARLY if is_soon else _FIRST)

    def _end_search(self, rejected_before_at: float) -> float:
        self.repeats = self.repeats + 1 if self.delay >= rejected_before_at * _SEARCH else 0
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
        return self.delay * _MARGIN * min(_MOST_STEP, requests_an_answer)


def _margins_used_by(answer: int) -> float:
    """How much of its margin a settled delay loses with its nth answer: next to none at first, and all by `_CYCLE`."""
    return (answer / _CYCLE) ** 4 - ((answer - 1) / _CYCLE) ** 4
