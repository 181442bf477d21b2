"""How the engine treats the requests of one handler."""

from msgspec import Struct

from sitecomb.model.request import DEFAULT_PRIORITY


class Policy(Struct, frozen=True):
    """Times are in seconds. Where one is None, the run's setting holds."""

    links_only: bool = False  # the handler only follows links, so it needs no other file and no unchanged page
    strict: bool = False  # a status that the handler does not take is a failure, and not just a result
    statuses: frozenset[int] = frozenset({200})
    any_status: bool = False
    age: float | None = None
    retries: int | None = None
    failed_delay: float | None = None
    timeout: float | None = None
    interval: float = 0
    ignores_delay: bool = False  # the run's own delay does not hold
    verify: bool = True
    priority: int = DEFAULT_PRIORITY
    render: bool = False
    wait_for: str | None = None
    is_async: bool = False  # so it can use the tab of a rendered page

    def takes(self, status: int) -> bool:
        return self.any_status or status in self.statuses

    @property
    def retries_errors(self) -> bool:
        """Whether the handler's own errors are tried again. That has to be asked for."""
        return self.retries is not None or self.failed_delay is not None
