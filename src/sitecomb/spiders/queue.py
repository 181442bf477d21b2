"""Where a Crawler's requests come from."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Self

from sitecomb.engine.plan import Start
from sitecomb.model.addresses import parse_address
from sitecomb.model.request import Request, checked_meta, checked_priority, checked_session

Requests = str | Request | Iterable[str | Request]


class RequestQueue:
    """The queue of a project, to be given to a Crawler as its `request_manager`.

        queue = await RequestQueue.open("shop")
        await queue.add_requests(["https://example.com/"])
        crawler = Crawler(request_manager=queue)

    Nothing is stored until a crawler runs it.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.starts: list[Start] = []
        # Set while a crawler works on this queue. It returns whether the crawl took the requests.
        self.to_running_crawl: Callable[[list[Start]], Awaitable[bool]] | None = None

    @classmethod
    async def open(cls, name: str | None = None) -> Self:
        """The queue of the project with this name. With no name, the project is named after the first URL's host."""
        return cls(name)

    async def add_requests(self, requests: Requests) -> None:
        """Add one URL or `Request`, or many. Before a run they become its start URLs, and during one they join it."""
        starts = as_starts(requests)
        if self.to_running_crawl and await self.to_running_crawl(starts):
            return
        self.starts += starts


def as_starts(requests: Requests) -> list[Start]:
    """Check the URLs or requests that a user gave, and make a start of each. Raises UsageError for a bad one."""
    if isinstance(requests, str | Request):
        requests = [requests]
    return [_as_start(request) for request in requests]


def _as_start(request: str | Request) -> Start:
    if isinstance(request, Request):
        priority = checked_priority(request.priority)
        return Start(parse_address(request.url), checked_meta(request.meta), priority, checked_session(request.session))
    return Start(parse_address(request))
