"""The Crawler: your functions, called for the pages of a site."""

import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from sitecomb.engine.crawl import Crawl, run_blocking
from sitecomb.engine.plan import Plan, Start
from sitecomb.fetch.network import Resolver
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options
from sitecomb.model.outcome import DEFAULT_DATASET
from sitecomb.model.request import NewRequest, Priority, Source
from sitecomb.model.stats import Progress
from sitecomb.spiders.handling.functions import Function, is_run_again, redefines
from sitecomb.spiders.handling.hooks import PARAMETERS, RESERVED, UserHooks, check_hook, hint_at_unused
from sitecomb.spiders.handling.marks import Table, marks_of
from sitecomb.spiders.program import Program, warn_if_incomplete
from sitecomb.spiders.queue import RequestQueue, Requests, as_starts
from sitecomb.spiders.results import Output, write_items
from sitecomb.spiders.sitemaps.listing import Listing
from sitecomb.spiders.sitemaps.loader import RequestManagerTandem
from sitecomb.spiders.streaming import stream_items
from sitecomb.store.outputs import accept_run, check_replaceable
from sitecomb.store.projects import choose_run, open_store
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")

F = TypeVar("F", bound=Function)

_OWNER = "this crawler's handlers, which @crawler.handler makes"


@dataclass(kw_only=True, eq=False)
class Crawler(Options):
    """Crawls a site, and calls your handlers for its pages. By default a handler gets only responses of status 200.

        crawler = Crawler(max_pages=100)

        @crawler.handler
        def page(ctx):
            ctx.save({"url": ctx.url, "title": ctx.page.title})
            ctx.enqueue_links()

        crawler.run_sync(["https://example.com/"])
        crawler.export("pages.csv")

    A crawler takes every keyword of `Options`, and these:

    Attributes:
        request_manager: Where the start URLs come from: a `RequestQueue`, or a sitemap loader's tandem.
        fetcher: Your own `Fetcher`, in place of the HTTP client.
        resolver: Your own `Resolver` for host names.
        on_progress: Called with the run's `Progress`, about five times a second.
    """

    request_manager: RequestQueue | RequestManagerTandem | None = None
    fetcher: Fetcher | None = None
    resolver: Resolver | None = None
    on_progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_overrides()
        if self.arguments:
            raise UsageError("a crawler takes no arguments: they are for the constructor of a Spider")
        manager = self.request_manager or RequestQueue()
        if not isinstance(manager, RequestQueue | RequestManagerTandem):
            raise UsageError("request_manager must be a RequestQueue, or a tandem from `await loader.to_tandem()`")
        self._queue = manager if isinstance(manager, RequestQueue) else manager.queue
        self._loader = None if isinstance(manager, RequestQueue) else manager.loader
        self.handlers: dict[str, Function] = {}
        self._user_hooks = UserHooks()
        self._last_program: Program | None = None

    def handler(self, function: F) -> F:
        """Register a plain or async function that takes a `Context`. Use this as a decorator.

        The first handler gets the start URLs and the sitemap entries. Requests are stored under the function's name.
        A function that is defined again, as when a notebook cell is run again, takes the place of its earlier version.
        """
        name = getattr(function, "__name__", type(function).__name__)
        known = self.handlers.get(name, function)
        if known != function and not redefines(function, known):
            raise UsageError(f"this crawler has a handler named {name} already: requests are stored by that name")
        if known != function and not is_run_again(function, known):
            log.warning("The handler %s replaces an earlier one of that name.", name)
        self.handlers[name] = function
        return function

    def before_request(self, function: F) -> F:
        """Register a plain or async function that may change `request.headers` before each attempt.

        It is given the request. The headers that it sets are sent, and never stored.
        """
        return self._add_hook("before_request", function)

    def after_response(self, function: F) -> F:
        """Register a plain or async function that sees the context of each answer before its handler, errors too.

        It may raise `RequestError` to fail the request, or with `transient=True` to have it tried again.
        """
        return self._add_hook("after_response", function)

    def on_open(self, function: F) -> F:
        """Register a function with no argument. Each process calls it before its first handler, also on a resume."""
        return self._add_hook("on_open", function)

    def on_close(self, function: F) -> F:
        """Register a function that is given the `Summary` when a process ends its work on a run, also after a stop."""
        return self._add_hook("on_close", function)

    def on_error(self, function: F) -> F:
        """Register a function that takes `(ctx, error)` for each request that has failed for good.

        What it saves or queues is committed with the failure.
        """
        return self._add_hook("on_error", function)

    def on_item(self, function: F) -> F:
        """Register a function that takes `(item, dataset)`, and returns the item to store or raises `Drop`."""
        return self._add_hook("on_item", function)

    async def add_requests(self, requests: Requests) -> None:
        """Add URLs or requests. Before a run they become its start URLs. During a run they are queued at once."""
        await self._queue.add_requests(requests)

    async def run(self, requests: Requests = ()) -> Summary:
        """Crawl from these start URLs to the end, or resume the unfinished run of the same job. Returns a summary.

        A page that fails raises no error. What could not be read is logged, and listed in the summary's `problems`.
        """
        return await self._run_program(self.program(requests))

    def run_sync(self, requests: Requests = ()) -> Summary:
        """Crawl as `run` does, and block until the end. Where an event loop is running, use `await run()` instead."""
        return run_blocking(self.run(requests))

    def stream(self, requests: Requests = (), dataset: str | None = None) -> AsyncIterator[dict[str, Any]]:
        """Crawl as `run` does, and give each item as a dict once it is stored. By default, all datasets are given.

            async for item in crawler.stream(["https://example.com/"]):
                print(item)

        Leaving the loop stops the run. A stream that resumes a run first gives what that run had stored.
        """
        program = self.program(requests)
        return stream_items(program, partial(self._run_program, program), dataset)

    def items(self, dataset: str | None = None, *, all_runs: bool = False) -> list[dict[str, Any]]:
        """The last run's stored items as a list of dicts, which `pandas.DataFrame` takes.

        `dataset` is needed only if there are several. `all_runs` gives what `export_items` would write.
        """
        if self._last_program:
            return self._last_program.items(dataset, all_runs)
        if not (self.project or self._queue.name):
            raise UsageError("there are no items yet: run the crawler first, or give it the project= of an earlier run")
        return self.joining("").items(dataset, all_runs)

    def export(self, path: Output, dataset: str = DEFAULT_DATASET, *, force: bool = False) -> int:
        """Write a dataset of this crawler's last run to a .jsonl, .json or .csv file. Returns the number of items.

        Raises ReplaceRefusedError if `path` exists and the run is unfinished, or has collapsed and there is no `force`.
        """
        program = self._last_program
        summary = program.summary if program else None
        if not (program and summary and summary.run):
            raise UsageError("there is nothing to export yet: run the crawler first")
        check_replaceable(summary, path, force)
        with open_store(program.plan.options.storage, summary.project) as store:
            if force:
                accept_run(store, choose_run(store, summary.run))
            return write_items(store, summary.run, dataset, path)

    def table(self) -> Table:
        """The crawler's handlers and hooks, in the form that the engine calls."""
        return Table(self.handlers, _OWNER, self._user_hooks)

    def program(self, requests: Requests = (), project: str | None = None) -> Program:
        """Build the `Program` that `run` runs. `project` names a crawler that has no other name."""
        if not self.handlers:
            raise UsageError("this crawler has no handler: decorate a function with @crawler.handler")
        listing = self._loader.listing if self._loader else Listing()
        options = self.over(listing.options)
        loader_headers = listing.options.headers.items()
        plan = Plan(
            options=options,
            starts=[self._prioritised(start) for start in (*self._queue.starts, *as_starts(requests))],
            start_sitemaps=[replace(each, headers=(*loader_headers, *each.headers)) for each in listing.sitemaps],
            sitemaps=[parse_address(url) for url in options.sitemaps],
            discover_sitemaps=bool(options.discover_sitemaps),
            sitemap_filters=listing.filters,
            sitemap_scope=listing.strategy,
            fetcher=self.fetcher,
            resolver=self.resolver or listing.resolver,
        )
        table = self.table()
        # If there are start URLs, the first handler gets them, and its cron schedules the whole crawl.
        first = next(iter(self.handlers)) if plan.addresses else None
        entries = tuple(dict.fromkeys(name for name, _ in table.crons() if name != first))
        if not (plan.addresses or entries):
            raise UsageError("there is nothing to crawl: give URLs to run() or add_requests(), or name a sitemap")
        name = options.project or self._queue.name or (plan.project if plan.addresses else project)
        if not name:
            raise UsageError("a crawler that starts from a cron handler needs a name: give Crawler(project=...)")
        is_scheduled = table.crons() and (entries or project)
        hint_at_unused("this crawler", table.functions, table.hooks, [first or "", *entries])
        self._last_program = Program(name, plan, table, entries if is_scheduled else None)
        return self._last_program

    def joining(self, project: str) -> Program:
        """Build the `Program` for a worker that joins a run. The run's URLs are stored, so it needs no start URLs."""
        if self._queue.starts or self._loader:
            return self.program(project=project)
        plan = Plan(options=self.over(Options()), fetcher=self.fetcher, resolver=self.resolver)
        self._last_program = Program(self.project or self._queue.name or project, plan, self.table())
        return self._last_program

    async def _run_program(self, program: Program) -> Summary:
        def connect(crawl: Crawl | None) -> None:
            self._queue.to_running_crawl = partial(self._add_to, crawl) if crawl else None

        summary = await program.run(self.on_progress, connect)
        if self._loader:
            self._loader.crawled = summary
        return warn_if_incomplete(summary)

    def _check_overrides(self) -> None:
        for hook in PARAMETERS:
            if getattr(type(self), hook) is not getattr(Crawler, hook):
                advice = f"a crawler's {hook} is no method to override: use @crawler.{hook} on a function"
                if hook in RESERVED:
                    raise UsageError(advice)
                log.warning("sitecomb will not call %s.%s, since %s.", type(self).__name__, hook, advice)

    def _add_hook(self, hook: str, function: F) -> F:
        """Add a function to a hook. If its notebook cell has been run again, it replaces its earlier version."""
        check_hook(f"a function for {hook}", function, hook)
        functions = self._user_hooks.of(hook)
        for place, known in enumerate(functions):
            if is_run_again(function, known):
                functions[place] = function
                return function
        functions.append(function)
        return function

    async def _add_to(self, crawl: Crawl, starts: list[Start]) -> bool:
        return await crawl.add(list(map(self._new_request, starts)))

    def _prioritised(self, start: Start) -> Start:
        """Give a start URL the first handler's priority, unless it has a priority of its own."""
        if start.priority is not Priority.UNSET:
            return start
        first_handler = next(iter(self.handlers.values()))
        return replace(start, priority=marks_of(first_handler).policy.priority)

    def _new_request(self, start: Start) -> NewRequest:
        if start.address.scheme_guessed or start.address.headers:
            raise UsageError(f"a URL that is added during a run needs its scheme, and no password: {start.address.url}")
        first_handler = next(iter(self.handlers))
        is_rendered = self.render or marks_of(self.handlers[first_handler]).policy.render
        url = start.address.url + (start.address.route if is_rendered else "")
        return self._prioritised(start).as_request(url, first_handler, Source.PROGRAM)
