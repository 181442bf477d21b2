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
from sitecomb.model.request import NewRequest, Priority, Request, Source
from sitecomb.model.run import Arguments, Check, Run, Settings, Trigger
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import host_of, hostname_of
from sitecomb.store.store import Store


class Start(Struct, frozen=True):
    """A URL that the user named."""

    address: Address
    meta: dict[str, Any] = {}
    priority: int = Priority.UNSET
    session: str | None = None

    def as_request(self, url: str, handler: str, source: Source) -> NewRequest:
        """The request for this start. `url` is its address, with the scheme settled."""
        request = Request(url, self.meta, int(self.priority), handler=handler, source=source, session=self.session)
        return NewRequest(request)


@dataclass(kw_only=True)
class Plan:
    """A crawl that is to be made."""

    options: Options
    handlers: dict[str, Handler] = field(default_factory=dict)  # the first gets start URLs and sitemap entries
    plugins: Callable[["Plan"], PluginSet] = PluginSet

    # Where the crawl starts.
    starts: Sequence[Start] = ()
    start_sitemaps: Sequence[Address] = ()  # these sitemaps also count as start URLs
    sitemaps: Sequence[Address] = ()  # these count as start URLs only if there are no others
    stay_in_folder: bool = False

    # What the crawl does with sitemaps.
    discover_sitemaps: bool = False
    sitemap_filters: UrlFilter = UrlFilter()
    sitemap_scope: EnqueueStrategy | None = None
    # If this is set, no page is fetched. It is called with each sitemap file's number and entries.
    on_entries: Callable[[int, list[SitemapEntry]], None] | None = None
    urls_only: bool = False  # the entries are read without their extensions
    writes_sitemap: bool = False

    # What comes after the crawl. Each follow-up is called in turn when nothing is left to do, and may yield more.
    follow_ups: Sequence[Callable[[Store, Run], Iterable[list[NewRequest]]]] = ()
    checks: tuple[Check, ...] = ()
    all_files: bool = False

    # For a spider.
    trigger: Trigger | None = None
    arguments: Arguments = ()
    until: float | None = None  # when its next run is due
    is_unattended: bool = False  # the process is started again whenever it dies
    logs_in_first: bool = False  # requests from an earlier run wait for the login, since their session may be over

    # For a run that is stored already.
    run: Run | None = None  # the run to carry on as it is, whatever the other fields say
    joins: bool = False  # the process is one more worker on `run`
    stands_by: Callable[[], bool] | None = None  # whether other processes are doing this one's share of the work

    # What takes the place of the network.
    folder: Folder | None = None
    fetcher: Fetcher | None = None
    resolver: Resolver | None = None

    @property
    def addresses(self) -> list[Address]:
        """Every start URL and sitemap that the user named."""
        return [*self.start_sitemaps, *(start.address for start in self.starts), *self.sitemaps]

    @property
    def roots(self) -> list[Address]:
        """The addresses that name the project, tie the scope and identify the job."""
        return [*self.start_sitemaps, *(start.address for start in self.starts)] or list(self.sitemaps)

    @property
    def renders(self) -> bool:
        """Whether the crawl needs a browser, for all pages or for those of some handler."""
        for_all = self.run.job.render if self.run else self.options.render
        return bool(for_all) or any(handler.policy.render for handler in self.handlers.values())

    def route_of(self, address: Address) -> str:
        """The route that is part of a start URL. Without a browser, every route would give the same page."""
        return address.route if address.route and self.renders else ""

    @property
    def settings(self) -> Settings:
        """The settings that a run of this plan stores."""
        header_names = [name for address in self.addresses for name, _ in address.headers]
        return Settings.of(self.options, header_names, checks=self.checks, all_files=self.all_files, until=self.until)

    def check_can_resume(self, stored: Settings) -> None:
        """Raise UsageError unless the plan has the headers and the proxy that a stored run needs, but never stores."""
        stored.check_given(self.settings.header_names)
        if stored.is_proxied and not (self.options.proxy or self.access.proxies):
            raise UsageError("the run goes through a proxy, which is never stored: give --proxy again, or --proxy none")

    def adopt(self, stored: Settings) -> None:
        """Take over a run's stored settings. They hold everything but the values of secret headers."""
        self.options = stored.applied_to(self.options)
        self.checks = stored.checks
        self.until = stored.until

    @property
    def has_secrets(self) -> bool:
        """Whether any header that the user gave may be a secret."""
        return not HARMLESS_HEADERS.issuperset(self.settings.header_names)

    @property
    def project(self) -> str:
        """The name that the project has unless the user gives one."""
        return host_of(self.roots[0].url)

    @cached_property
    def access(self) -> Access:
        """The crawl's cookies, proxies and certificate authorities. Their files are read on first use."""
        urls = [address.url for address in self.addresses]
        named = [f"{origin}/" for origin in self.run.origins] if self.run else urls
        guard = AddressGuard(self.resolver or Resolver(), map(hostname_of, named), self.options.public_only)
        return Access(self.options, urls, guard)

    @contextmanager
    def open_fetcher(self) -> Iterator[Fetcher]:
        """Yield the program's own fetcher, or else a folder's fetcher, or else the HTTP fetcher."""
        with closing(self.access.http_fetcher()) as http:
            if self.fetcher:
                yield self.fetcher
            elif self.folder:
                leaves_folder = Check.EXTERNAL in self.checks or Check.RESOURCES in self.checks
                yield FolderFetcher(self.folder, http if leaves_folder else None)
            else:
                yield http
