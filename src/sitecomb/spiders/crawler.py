"""The Crawler: your functions, called for the pages of a site."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from sitecomb.engine.crawl import Crawl, run_blocking
from sitecomb.engine.frontier import Progress
from sitecomb.engine.plan import Handler, Plan, Start
from sitecomb.engine.summary import Summary
from sitecomb.fetch.network import Resolver
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.outcome import DEFAULT_DATASET
from sitecomb.model.request import Lead, Request
from sitecomb.spiders.bridge import Bridge, Function
from sitecomb.spiders.listing import Listing
from sitecomb.spiders.queue import RequestManagerTandem, RequestQueue, Requests, as_starts
from sitecomb.spiders.results import Output, write_items
from sitecomb.store.projects import open_store

log = logging.getLogger("sitecomb")

F = TypeVar("F", bound=Function)


@dataclass(kw_only=True, eq=False)
class Crawler(Options):
    """Takes the options of `Options`. It calls a handler for each page that answers 200."""

    request_manager: RequestQueue | RequestManagerTandem | None = None
    fetcher: Fetcher | None = None
    resolver: Resolver | None = None
    on_progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        manager = self.request_manager or RequestQueue()
        if not isinstance(manager, RequestQueue | RequestManagerTandem):
            raise UsageError("request_manager must be a RequestQueue, or a tandem from `await loader.to_tandem()`")
        self._queue = manager if isinstance(manager, RequestQueue) else manager.queue
        self._loader = None if isinstance(manager, RequestQueue) else manager.loader
        self._functions: dict[str, Function] = {}
        self._summary: Summary | None = None

    def handler(self, function: F) -> F:
        """Register a plain or async function. The first one gets the start URLs and sitemap entries."""
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise UsageError("a handler cannot yield: call ctx.save(item) for each item")
        name = getattr(function, "__name__", type(function).__name__)
        if self._functions.setdefault(name, function) != function:
            raise UsageError(f"this crawler has a handler named {name} already: requests are stored by that name")
        return function

    async def add_requests(self, requests: Requests) -> None:
        """Before a run they become its start URLs. During one they are stored in its queue at once."""
        await self._queue.add_requests(requests)

    async def run(self, requests: Requests = ()) -> Summary:
        """Crawl to the end, or carry on the unfinished run of the same job.

        What could not be read is logged, and listed in the summary's `problems`.
        """
        plan = self._plan(as_starts(requests))
        self._storage = plan.options.storage
        with open_store(self._storage, plan.options.project or self._queue.name or plan.project, create=True) as store:
            crawl = Crawl(plan, store)
            bridges = {name: Bridge(function, self._functions, crawl) for name, function in self._functions.items()}
            plan.handlers = {name: Handler(bridge) for name, bridge in bridges.items()}
            store.lock()
            self._queue.to_running_crawl = lambda starts: crawl.add([self._lead(start) for start in starts])
            try:
                self._summary = summary = await crawl.run(self.on_progress)
            finally:
                self._queue.to_running_crawl = None
                for bridge in bridges.values():
                    await bridge.close()
        if self._loader:
            self._loader.crawled = summary
        for problem in summary.problems:
            log.warning("The crawl is incomplete: %s.", problem)
        return summary

    def run_sync(self, requests: Requests = ()) -> Summary:
        """`run`, for a program that has no event loop."""
        return run_blocking(self.run(requests))

    def export(self, path: Output, dataset: str = DEFAULT_DATASET) -> int:
        """Write the items of this crawler's run as .jsonl, .json or .csv, and return how many."""
        if self._summary is None:
            raise UsageError("there is nothing to export yet: run the crawler first")
        with open_store(self._storage, self._summary.project) as store:
            return write_items(store, self._summary.run, dataset, path)

    def _plan(self, starts: list[Start]) -> Plan:
        if not self._functions:
            raise UsageError("this crawler has no handler: decorate a function with @crawler.handler")
        listing = self._loader.listing if self._loader else Listing()
        options, its_headers = self.over(listing.options), listing.options.headers.items()
        plan = Plan(
            options=options,
            starts=[*self._queue.starts, *starts],
            start_sitemaps=[replace(each, headers=(*its_headers, *each.headers)) for each in listing.sitemaps],
            sitemaps=[parse_address(url) for url in options.sitemaps],
            discover_sitemaps=bool(options.discover_sitemaps),
            sitemap_filters=listing.filters,
            sitemap_scope=listing.strategy,
            fetcher=self.fetcher,
            resolver=self.resolver or listing.resolver,
        )
        if not plan.addresses:
            raise UsageError("there is nothing to crawl: give URLs to run() or add_requests(), or name a sitemap")
        return plan

    def _lead(self, start: Start) -> Lead:
        if start.address.scheme_guessed or start.address.headers:
            raise UsageError(f"a URL that is added during a run needs its scheme, and no password: {start.address.url}")
        return Lead(Request(start.address.url, start.meta, start.priority, handler=next(iter(self._functions))))
