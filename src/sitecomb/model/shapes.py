"""What a crawl learns about the shapes of URLs, and what it leaves because of that."""

from msgspec import Struct

from sitecomb.model.reasons import Reason

# A link that is skipped for its shape has one of these reasons, and the shape's name as its detail.
SHAPE_REASONS = (Reason.LOW_YIELD, Reason.NO_NEW_TEXT, Reason.REPEATING_PATH, Reason.MERGED)
_MANY = 50


class ShapeTally(Struct):
    """How the pages of one shape have paid. The same fields also hold a change to a tally."""

    fetched: int = 0
    real: int = 0  # pages that paid by their own content
    led: int = 0  # lesser payments, such as a real page that was found through one of its pages
    debt: float = 0  # what the pages since the last payment have cost. At 1, the shape is only sampled
    cost: float = 0  # what the latest of those pages cost
    samples: int = 0  # since the last payment
    is_parameter: bool = False  # the tally is of a parameter, and the debt is proof that it changes nothing

    @property
    def has_paid(self) -> bool:
        """Whether any page was real, or led to a real page."""
        return bool(self.real or self.led)

    @property
    def mostly_pays(self) -> bool:
        """Whether many pages were fetched, and most of them were real."""
        return self.real >= _MANY and 2 * self.real > self.fetched

    @property
    def is_spent(self) -> bool:
        """Whether the shape has used up the crawl's patience."""
        return self.debt > 0.999

    @property
    def changes_nothing(self) -> bool:
        """Whether the tally is of a parameter that has proved to change nothing."""
        return self.is_parameter and self.is_spent

    def add(self, change: "ShapeTally") -> None:
        """Apply a change. A payment clears the debt and the samples that came before it."""
        if change.has_paid:
            self.debt = 0
            self.samples = 0
        self.fetched += change.fetched
        self.real += change.real
        self.led += change.led
        self.debt += change.debt
        self.cost = change.cost or self.cost
        self.samples += change.samples
        self.is_parameter |= change.is_parameter


class SkippedShape(Struct):
    """A shape of URL that a run has left unfetched, with the `count` of its URLs and one `example`."""

    shape: str
    reason: Reason
    count: int
    example: str

    def __str__(self) -> str:
        return f"{self.count:,} {'URL' if self.count == 1 else 'URLs'} like {self.shape}, such as {self.example}"
