"""A run is one pass over a site."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from sitecomb.model.errors import UsageError
from sitecomb.model.scope import EnqueueStrategy, UrlFilter
from sitecomb.model.urls import hostname_of, origin_of, without_tls


class Starts(Struct, frozen=True):
    """The start URLs in brief, since there may be millions."""

    first: str
    count: int
    digest: str


class Job(Struct, frozen=True):
    """What must be the same for a start to carry on an unfinished run."""

    start_urls: Starts
    sitemaps: tuple[str, ...] = ()
    discover_sitemaps: bool = False
    scope: EnqueueStrategy = EnqueueStrategy.SAME_HOSTNAME
    stay_in_folder: bool = False
    filters: UrlFilter = UrlFilter()
    sitemap_filters: UrlFilter = UrlFilter()
    sitemap_scope: EnqueueStrategy | None = None
    max_depth: int | None = None
    ignore_robots: bool = False
    handlers: tuple[str, ...] = ()
    folder: str | None = None  # that the site is read from, in place of the network
    render: bool | Literal["auto"] = False
    download: UrlFilter = UrlFilter()
    is_spider: bool = False  # it starts from calls, and its runs hand on what they leave

    def differences(self, other: "Job") -> list[str]:
        names = [name for name in self.__struct_fields__ if getattr(self, name) != getattr(other, name)]
        return list(dict.fromkeys(_IN_WORDS.get(name, name) for name in names))


_IN_WORDS = {
    "start_urls": "start URLs",
    "discover_sitemaps": "sitemaps",
    "stay_in_folder": "scope",
    "sitemap_filters": "filters",
    "sitemap_scope": "scope",
    "max_depth": "depth limit",
    "is_spider": "start URLs",
    "ignore_robots": "robots setting",
    "render": "render setting",
    "download": "downloads",
}


class Check(StrEnum):
    """What a run asks for beside its pages, only to see whether it works."""

    EXTERNAL = "external"
    RESOURCES = "resources"


class Settings(Struct, frozen=True):
    """What may change each time that a run is carried on."""

    max_pages: int | None
    concurrency: int | None
    delay: float
    timeout: float
    retries: int
    user_agent: str
    header_names: tuple[str, ...]
    changed_only: bool = False
    refetch: bool = False
    checks: tuple[Check, ...] = ()
    all_files: bool = False  # of a folder, whether or not anything leads to them
    headers: dict[str, str] = {}  # only the harmless ones: any other's value may be a secret, and is never stored
    total_concurrency: int | None = None
    public_only: bool = False
    follow_logout: bool = False
    follow_actions: bool = False
    has_cookie_file: bool = False
    is_proxied: bool = False  # the proxies may have passwords, and are never stored
    tabs: int = 8
    until: float | None = None  # when a spider's next run is due

    @property
    def secret_names(self) -> list[str]:
        return [name for name in self.header_names if name not in self.headers]

    def check_given(self, headers: Iterable[str]) -> None:
        if missing := set(self.secret_names).difference(headers):
            raise UsageError(
                f"header values are never stored: give {', '.join(sorted(missing))} again to carry this run on"
            )


class Trigger(Struct):
    """Why a spider's run began. With no methods, it is only for its messages."""

    methods: tuple[str, ...] = ()
    tick: float | None = None  # its time by the schedule, if that began it
    ticks: dict[str, float] = {}  # the latest that it answers of each schedule
    missed: int = 0  # ticks that came before, and are merged into this one
    hosts: list[str] = []  # that the senders of its messages, and the runs that it took over, were started on
    seal: str = ""  # a salted digest that tells whether its secret headers are another run's


class RunState(StrEnum):
    UNFINISHED = "unfinished"
    FINISHED = "finished"
    LIMITED = "limited"  # finished by its page limit, with URLs still queued


class Run(Struct):
    job: Job
    settings: Settings
    origins: list[str]  # that the user named: credentials go to these alone
    started_at: float
    id: int = 0
    state: RunState = RunState.UNFINISHED
    finished_at: float | None = None
    pages_tried: int = 0
    occasion: Trigger | None = None

    @property
    def hosts(self) -> list[str]:
        """The names that decide whether it may reach private addresses."""
        own = (hostname_of(f"{origin}/") for origin in self.origins)
        return list(dict.fromkeys([*own, *(self.occasion.hosts if self.occasion else ())]))

    @property
    def start(self) -> str | None:
        """Its first start URL as it was fetched, where the job has it as it was typed. A spider's run has none."""
        if not (first := self.job.start_urls.first):
            return None
        return first if origin_of(first) in self.origins else without_tls(first)

    @property
    def began(self) -> float:
        return (self.occasion and self.occasion.tick) or self.started_at

    @property
    def limits(self) -> list[str]:
        """What kept it from seeing the whole site, in the words of the command line."""
        job = self.job
        return [
            *(["unfinished"] if self.state is RunState.UNFINISHED else []),
            *([f"--max-pages {self.settings.max_pages or self.pages_tried}"] if self.state is RunState.LIMITED else []),
            *([] if job.max_depth is None else [f"--max-depth {job.max_depth}"]),
            *(f"--include {pattern}" for pattern in job.filters.include),
            *(f"--exclude {pattern}" for pattern in job.filters.exclude),
        ]
