"""What the engine is asked to do, and what it asks of a handler."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import Struct

from sitecomb.engine.access import Access
from sitecomb.fetch.folder import Folder, FolderFetcher
from sitecomb.fetch.network import AddressGuard, Resolver
from sitecomb.fetch.protocol import Fetcher
from sitecomb.formats.page import Page
from sitecomb.model.addresses import Address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.options import HARMLESS_HEADERS, Options
from sitecomb.model.outcome import Item, Message, Note
from sitecomb.model.policy import Policy
from sitecomb.model.request import DEFAULT_PRIORITY, NewRequest, Request, Source
from sitecomb.model.response import Response
from sitecomb.model.run import Check, Run, Settings, Trigger
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import host_of, hostname_of
from sitecomb.store.store import Store


class Follow(Struct):
    """Links that a handler wants queued. They stay strings until they are known to be new."""

    urls: list[str]
    handler: str
    filters: UrlFilter = UrlFilter()
    strategy: EnqueueStrategy | None = None
    meta: dict[str, Any] = {}
    priority: int = DEFAULT_PRIORITY

    def request_for(self, url: str, page: Request) -> Request:
        return Request(url, self.meta, self.priority, page.depth + 1, None, self.handler, Source.LINK)


class Effects(Struct):
    """What a handler did. None of it happens unless the handler returns."""

    follows: list[Follow] = []
    items: list[Item] = []
    requests: list[Request] = []
    files: dict[str, bytes] = {}
    messages: list[Message] = []
    notes: list[Note] = []


class Handler(Struct, frozen=True):
    function: Callable[[Request, Response | None, Page | None], Awaitable[Effects]]  # a call has no answer
    policy: Policy = Policy()


class Start(Struct, frozen=True):
    """A URL that the user named."""

    address: Address
    meta: dict[str, Any] = {}
    priority: int = DEFAULT_PRIORITY


@dataclass(kw_only=True)
class Plan:
    options: Options
    starts: Sequence[Start] = ()
    start_sitemaps: Sequence[Address] = ()  # they stand as start URLs too
    sitemaps: Sequence[Address] = ()  # they do so only where nothing else does
    handlers: dict[str, Handler] = field(default_factory=dict)  # the first gets start URLs and sitemap entries
    stay_in_folder: bool = False
    discover_sitemaps: bool = False
    sitemap_filters: UrlFilter = UrlFilter()
    sitemap_scope: EnqueueStrategy | None = None
    # With this, no page is fetched: it is given the entries of each sitemap file, by the file's number.
    on_entries: Callable[[int, list[SitemapEntry]], None] | None = None
    urls_only: bool = False  # so the entries need no extensions
    run: Run | None = None  # to carry on as it is stored, whatever the rest says
    folder: Folder | None = None  # that takes the place of the network
    # Each is called in turn when nothing is left to do, and may yield more.
    follow_ups: Sequence[Callable[[Store, Run], Iterable[list[NewRequest]]]] = ()
    occasion: Trigger | None = None  # of a spider's run
    until: float | None = None  # when its next run is due
    is_unattended: bool = False  # it is started again whenever it dies
    joins: bool = False  # as one more worker on `run`
    stands_by: Callable[[], bool] | None = None  # whether other processes are doing this one's share of the work
    writes_sitemap: bool = False
    checks: tuple[Check, ...] = ()
    all_files: bool = False
    fetcher: Fetcher | None = None
    resolver: Resolver | None = None

    @property
    def addresses(self) -> list[Address]:
        return [*self.start_sitemaps, *(start.address for start in self.starts), *self.sitemaps]

    @property
    def roots(self) -> list[Address]:
        """What names the project, ties the scope and identifies the job."""
        return [*self.start_sitemaps, *(start.address for start in self.starts)] or list(self.sitemaps)

    @property
    def settings(self) -> Settings:
        header_names = [name for address in self.addresses for name, _ in address.headers]
        return Settings.of(self.options, header_names, checks=self.checks, all_files=self.all_files, until=self.until)

    def check_fit(self, stored: Settings) -> None:
        """Raise UsageError unless it has been given what a run needs and never stores."""
        stored.check_given(self.settings.header_names)
        if stored.is_proxied and not (self.options.proxy or self.access.proxies):
            raise UsageError("the run goes through a proxy, which is never stored: give --proxy again, or --proxy none")

    def adopt(self, stored: Settings) -> None:
        """Take a run's settings for our own. Only the values of secret headers are not among them."""
        self.options = stored.applied_to(self.options)
        self.checks = stored.checks
        self.until = stored.until

    @property
    def has_secrets(self) -> bool:
        """Whether any header that the user gave may be one."""
        return not HARMLESS_HEADERS.issuperset(self.settings.header_names)

    @property
    def project(self) -> str:
        """The name that the project has unless the user gives one."""
        return host_of(self.roots[0].url)

    @cached_property
    def access(self) -> Access:
        urls = [address.url for address in self.addresses]
        named = [f"{origin}/" for origin in self.run.origins] if self.run else urls
        return Access(
            self.options,
            urls,
            AddressGuard(self.resolver or Resolver(), map(hostname_of, named), self.options.public_only),
        )

    @asynccontextmanager
    async def open_fetcher(self) -> AsyncIterator[Fetcher]:
        """And a browser if any page may need one, so that a crawl without it fails before it has begun."""
        is_wanted = self.run.job.render if self.run else self.options.render
        renders = bool(is_wanted) or any(handler.policy.render for handler in self.handlers.values())
        async with self.access.opened(self.options if renders else None) as http:
            yield self.fetcher or (FolderFetcher(self.folder, http if self.checks else None) if self.folder else http)
