"""How the engine treats the requests of one handler."""

from msgspec import Struct

from sitecomb.model.request import DEFAULT_PRIORITY


class Policy(Struct, frozen=True):
    """What a handler's decorators ask for. Times are in seconds. Where a field is None, the run's setting holds."""

    links_only: bool = False  # the handler only follows links, so it needs no other file and no unchanged page
    strict: bool = False  # a status that the handler does not take is a failure, and not just a result
    statuses: frozenset[int] = frozenset({200})
    any_status: bool = False
    age: float | None = None  # how long a page that was fetched is not fetched again
    retries: int | None = None
    failed_delay: float | None = None
    timeout: float | None = None
    interval: float = 0
    ignores_delay: bool = False  # the run's own delay does not hold
    verify: bool = True  # whether the server's certificate is checked
    priority: int = DEFAULT_PRIORITY
    render: bool = False
    wait_for: str | None = None  # a selector that a rendered page must match first
    is_async: bool = False  # only an async handler can use the tab of a rendered page

    def takes(self, status: int) -> bool:
        """Whether the handler is called for a response with this status."""
        return self.any_status or status in self.statuses

    @property
    def retries_errors(self) -> bool:
        """Whether a request is tried again when its handler raises. By default it is not."""
        return self.retries is not None or self.failed_delay is not None
