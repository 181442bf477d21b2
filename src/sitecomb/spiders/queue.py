"""Where a Crawler's requests come from."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Self

from sitecomb.engine.plan import Start
from sitecomb.model.addresses import parse_address
from sitecomb.model.request import Request, checked_meta, checked_priority

if TYPE_CHECKING:
    from sitecomb.spiders.sitemaps.loader import SitemapRequestLoader

Requests = str | Request | Iterable[str | Request]


def as_starts(requests: Requests) -> list[Start]:
    return [
        Start(parse_address(each.url), checked_meta(each.meta), checked_priority(each.priority))
        if isinstance(each, Request)
        else Start(parse_address(each))
        for each in ([requests] if isinstance(requests, str | Request) else requests)
    ]


class RequestQueue:
    """The queue of a project. With no name, the project is named after the first URL's host."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.starts: list[Start] = []
        # Set while a crawler works on this queue. It says whether the crawl took the requests.
        self.to_running_crawl: Callable[[list[Start]], Awaitable[bool]] | None = None

    @classmethod
    async def open(cls, name: str | None = None) -> Self:
        return cls(name)

    async def add_requests(self, requests: Requests) -> None:
        """Before a run they become its start URLs. During one they are stored in its queue at once."""
        starts = as_starts(requests)
        if not (self.to_running_crawl and await self.to_running_crawl(starts)):
            self.starts += starts


class RequestManagerTandem:
    """A loader's sitemaps and a queue as one source: the crawl reads the sitemaps into the queue."""

    def __init__(self, loader: "SitemapRequestLoader", queue: RequestQueue) -> None:
        loader.hand_over()
        self.loader = loader
        self.queue = queue

    async def add_requests(self, requests: Requests) -> None:
        await self.queue.add_requests(requests)
