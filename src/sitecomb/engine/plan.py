"""What the engine is asked to do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import Struct

from sitecomb.engine.access import Access
from sitecomb.engine.exchange import Handler
from sitecomb.engine.plugin import PluginSet
from sitecomb.fetch.folder import Folder, FolderFetcher
from sitecomb.fetch.network import AddressGuard, Resolver
from sitecomb.fetch.protocol import Fetcher
from sitecomb.model.addresses import Address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import UsageError
from sitecomb.model.options import HARMLESS_HEADERS, Options
from sitecomb.model.request import DEFAULT_PRIORITY, NewRequest
from sitecomb.model.run import Check, Run, Settings, Trigger
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import host_of, hostname_of
from sitecomb.store.store import Store


class Start(Struct, frozen=True):
    """A URL that the user named."""

    address: Address
    meta: dict[str, Any] = {}
    priority: int = DEFAULT_PRIORITY


@dataclass(kw_only=True)
class Plan:
    """A crawl that is to be made."""

    options: Options
    handlers: dict[str, Handler] = field(default_factory=dict)  # the first gets start URLs and sitemap entries
    plugins: Callable[["Plan"], PluginSet] = PluginSet

    # Where it starts.
    starts: Sequence[Start] = ()
    start_sitemaps: Sequence[Address] = ()  # they stand as start URLs too
    sitemaps: Sequence[Address] = ()  # they do so only where nothing else does
    stay_in_folder: bool = False

    # What it does with sitemaps.
    discover_sitemaps: bool = False
    sitemap_filters: UrlFilter = UrlFilter()
    sitemap_scope: EnqueueStrategy | None = None
    # With this, no page is fetched: it is given the entries of each sitemap file, by the file's number.
    on_entries: Callable[[int, list[SitemapEntry]], None] | None = None
    urls_only: bool = False  # so the entries need no extensions
    writes_sitemap: bool = False

    # What it goes on to. Each follow-up is called in turn when nothing is left to do, and may yield more.
    follow_ups: Sequence[Callable[[Store, Run], Iterable[list[NewRequest]]]] = ()
    checks: tuple[Check, ...] = ()
    all_files: bool = False

    # For a spider.
    trigger: Trigger | None = None
    until: float | None = None  # when its next run is due
    is_unattended: bool = False  # it is started again whenever it dies
    logs_in_first: bool = False  # so the requests that it takes over wait, since their session may be over

    # For a run that is stored already.
    run: Run | None = None  # to carry on as it is, whatever the rest says
    joins: bool = False  # as one more worker on `run`
    stands_by: Callable[[], bool] | None = None  # whether other processes are doing this one's share of the work

    # What takes the place of the network.
    folder: Folder | None = None
    fetcher: Fetcher | None = None
    resolver: Resolver | None = None

    @property
    def addresses(self) -> list[Address]:
        """All that the user named."""
        return [*self.start_sitemaps, *(start.address for start in self.starts), *self.sitemaps]

    @property
    def roots(self) -> list[Address]:
        """What names the project, ties the scope and identifies the job."""
        return [*self.start_sitemaps, *(start.address for start in self.starts)] or list(self.sitemaps)

    @property
    def settings(self) -> Settings:
        """What the run stores of it."""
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
        """The files that the options name are read on first use."""
        urls = [address.url for address in self.addresses]
        named = [f"{origin}/" for origin in self.run.origins] if self.run else urls
        guard = AddressGuard(self.resolver or Resolver(), map(hostname_of, named), self.options.public_only)
        return Access(self.options, urls, guard)

    @contextmanager
    def open_fetcher(self) -> Iterator[Fetcher]:
        """The program's own fetcher, or else a folder's, or else that for HTTP."""
        with closing(self.access.http_fetcher()) as http:
            if self.fetcher:
                yield self.fetcher
            elif self.folder:
                yield FolderFetcher(self.folder, http if self.checks else None)
            else:
                yield http
