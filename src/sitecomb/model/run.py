"""A run is one pass over a site. Its job says what it crawls, and its settings say how."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, Self

import msgspec
from msgspec import Struct

from sitecomb.model.css import Selectors, checked_selectors
from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import specs_of, values_of
from sitecomb.model.option_table import JobOptions, StoredOptions
from sitecomb.model.options import Options, harmless_headers
from sitecomb.model.proxies import DIRECT
from sitecomb.model.request import FOLDER_HANDLER, SITE_HANDLER
from sitecomb.model.scope import EnqueueStrategy, Scope, UrlFilter
from sitecomb.model.urls import hostname_of, origin_of, without_tls

# What a spider's constructor was given, sorted by name. Each value is JSON, or a digest if it may be a secret.
Arguments = tuple[tuple[str, str], ...]


class Starts(Struct, frozen=True):
    """The start URLs in brief, since there may be millions."""

    first: str
    count: int
    digest: str

    @classmethod
    def of(cls, urls: Iterable[str]) -> Self:
        """Sum up some URLs. Their order and repeats make no difference."""
        distinct = sorted(set(urls))
        digest = hashlib.sha256("\n".join(distinct).encode()).hexdigest()[:32]
        return cls(distinct[0] if distinct else "", len(distinct), digest)


# A job is never changed once it is made. It cannot be frozen, because it shares a base class with `Options`.
@dataclass(unsafe_hash=True)
class Job(JobOptions):
    """What must be the same for a start to carry on an unfinished run."""

    start_urls: Starts
    click: tuple[str, ...] = field(default=(), kw_only=True)  # so that a stored job is read with a tuple too
    sitemaps: tuple[str, ...] = ()
    discover_sitemaps: bool = False
    scope: EnqueueStrategy = EnqueueStrategy.SAME_HOSTNAME
    stay_in_folder: bool = False
    filters: UrlFilter = UrlFilter()
    sitemap_filters: UrlFilter = UrlFilter()
    sitemap_scope: EnqueueStrategy | None = None
    handlers: tuple[str, ...] = ()
    folder: str | None = None  # the folder that the site is read from, in place of the network
    download: UrlFilter = UrlFilter()
    is_spider: bool = False  # a spider starts from calls of its methods, and each run takes over what the last left
    arguments: Arguments = ()

    @classmethod
    def of(cls, options: Options, start_urls: Iterable[str], **from_plan: Any) -> Self:
        """The job of a crawl with these options. `from_plan` are the fields that options alone do not decide."""
        return cls(
            start_urls=Starts.of(start_urls),
            scope=EnqueueStrategy(options.scope or EnqueueStrategy.SAME_HOSTNAME),
            filters=UrlFilter.of(options.include, options.exclude),
            download=UrlFilter.of(options.download, None),
            **values_of(options, JobOptions),
            **from_plan,
        )

    def as_options(self) -> Options:
        """The options that give a built-in crawl this job."""
        is_whole_host = self.scope is EnqueueStrategy.SAME_HOSTNAME
        has_default_scope = self.stay_in_folder or (self.filters.include and is_whole_host)
        avoids_sitemaps = not self.discover_sitemaps and self.max_depth is None
        return Options(
            scope=None if has_default_scope else self.scope,
            include=self.filters.include,
            exclude=self.filters.exclude,
            download=self.download.include,
            sitemaps=self.sitemaps,
            discover_sitemaps=False if avoids_sitemaps else None,
            **values_of(self, JobOptions),
        )

    def owns(self, url: str, scope: Scope) -> bool:
        """Whether a URL is on the site, in scope or not. A site that is read from a folder ends at its base URL."""
        return scope.admits(url) if self.folder else bool(scope.folders(url))

    @property
    def is_program(self) -> bool:
        """Whether a user's handlers choose the pages, and not the built-in crawl."""
        return self.handlers not in ((SITE_HANDLER,), (FOLDER_HANDLER,))

    @property
    def needs_no_program(self) -> bool:
        """Whether any process can carry the run on, since it needs no handler and no folder of a program."""
        return self.handlers == (SITE_HANDLER,)

    @property
    def obeys_nofollow(self) -> bool:
        """Whether the links of a nofollow page are skipped."""
        return not (self.ignore_robots or self.ignore_nofollow)

    def differences(self, other: "Job") -> list[str]:
        """What differs between two jobs, in words for the user."""
        names = [each.name for each in fields(self) if getattr(self, each.name) != getattr(other, each.name)]
        names.sort(key=lambda name: name in specs_of(JobOptions))  # the start URLs and the scope matter most
        return list(dict.fromkeys(_NOUNS.get(name) or name for name in names))


_NOUNS = {
    "start_urls": "start URLs",
    "discover_sitemaps": "sitemaps",
    "stay_in_folder": "scope",
    "sitemap_filters": "filters",
    "sitemap_scope": "scope",
    "download": "downloads",
    "is_spider": "start URLs",
    **{name: spec.noun for name, spec in specs_of(JobOptions).items()},
}


class Check(StrEnum):
    """What a run requests beside its pages, only to see whether it works."""

    OWN_LINKS = "own"  # to the parts of the site that are out of scope
    OWN_RESOURCES = "own-resources"
    EXTERNAL = "external"
    RESOURCES = "resources"  # on any host


CHECKS_OF_OTHER_SITES = frozenset({Check.EXTERNAL, Check.RESOURCES})


@dataclass(kw_only=True)
class Settings(StoredOptions):
    """What may change each time that a run is carried on."""

    header_names: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)  # only the harmless ones: a secret is never stored
    has_cookie_file: bool = False
    is_proxied: bool = False  # the proxies may have passwords, and are never stored
    checks: tuple[Check, ...] = ()
    all_files: bool = False  # take in every page of a folder, whether or not anything links to it
    until: float | None = None  # when a spider's next run is due
    unsettled: tuple[str, ...] = ()  # the origins that are https only by guess: neither scheme answered at the start

    # Declared again, so that they are read back from the store as tuples.
    content: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: Options, other_header_names: Iterable[str] = (), **from_plan: Any) -> Self:
        """What a run stores of these options. `from_plan` are the fields that options do not decide."""
        return cls(
            header_names=tuple(sorted({*options.headers, *other_header_names})),
            headers=harmless_headers(options.headers),
            has_cookie_file=bool(options.cookies),
            is_proxied=bool(options.proxy) and options.proxy != (DIRECT,),
            **values_of(options, StoredOptions),
            **from_plan,
        )

    @property
    def checks_resources(self) -> bool:
        """Whether the files that pages load are checked."""
        return Check.OWN_RESOURCES in self.checks or Check.RESOURCES in self.checks

    def applied_to(self, options: Options) -> Options:
        """A copy of `options` with these settings, for a process that joins the run or carries it on."""
        values = values_of(self, StoredOptions)
        for name, spec in specs_of(StoredOptions).items():
            if spec.own_value_wins:
                values[name] = getattr(options, name) or values[name]
        return replace(options, headers={**options.headers, **self.headers}, **values)

    @property
    def secret_names(self) -> list[str]:
        """The names of the headers whose values were not stored."""
        return [name for name in self.header_names if name not in self.headers]

    def check_given(self, headers: Iterable[str]) -> None:
        """Raise UsageError unless every secret header of the run is among these names."""
        if missing := set(self.secret_names).difference(headers):
            if missing == {"authorization"}:
                raise UsageError("a login is never stored: give its user and password, or give authorization again")
            names = ", ".join(sorted(missing))
            raise UsageError(f"header values are never stored: give {names} again to carry this run on")


class Trigger(Struct):
    """Why a spider's run began. With no methods, it is only for its messages."""

    methods: tuple[str, ...] = ()
    tick: float | None = None  # the scheduled time of the run, if a schedule began it
    ticks: dict[str, float] = {}  # for each schedule, the latest tick that the run answers
    missed: int = 0  # how many earlier ticks are merged into this one
    hosts: list[str] = []  # the start hosts of its messages' senders, and of the runs that it took over
    seal: str = ""  # a salted digest that tells whether another run has the same secret headers


class RunState(StrEnum):
    """Whether a run has ended, and how."""

    UNFINISHED = "unfinished"
    FINISHED = "finished"
    LIMITED = "limited"  # finished by its page limit, with URLs still queued


class Run(Struct):
    """One pass over a site, as it is stored."""

    job: Job
    settings: Settings
    origins: list[str]  # the origins that the user named: credentials go to these alone
    started_at: float
    id: int = 0
    state: RunState = RunState.UNFINISHED
    finished_at: float | None = None
    pages_tried: int = 0
    trigger: Trigger | None = msgspec.field(default=None, name="occasion")  # of a spider's run

    def with_selectors(self, content: Selectors, drop: Selectors) -> Self:
        """A copy for a report that was given `--content` or `--drop`. Each replaces the crawl's own, if it is given."""
        content = checked_selectors(content) or self.settings.content
        drop = checked_selectors(drop) or self.settings.drop
        return msgspec.structs.replace(self, settings=replace(self.settings, content=content, drop=drop))

    @property
    def hosts(self) -> list[str]:
        """The host names that decide whether the run may reach private addresses."""
        hosts = [hostname_of(f"{origin}/") for origin in self.origins]
        if self.trigger:
            hosts += self.trigger.hosts
        return list(dict.fromkeys(hosts))

    @property
    def start(self) -> str | None:
        """The first start URL, with the scheme that it was fetched by. A spider's run has none."""
        first = self.job.start_urls.first
        if not first:
            return None
        return first if origin_of(first) in self.origins else without_tls(first)

    @property
    def began(self) -> float:
        """The run's scheduled time if it has one, or else the time when it started."""
        if self.trigger and self.trigger.tick:
            return self.trigger.tick
        return self.started_at

    @property
    def is_only_for_messages(self) -> bool:
        """Whether this is a spider's run that calls no method, and only takes messages or retries."""
        return self.trigger is not None and not self.trigger.methods

    @property
    def task(self) -> tuple[object, ...]:
        """A value that is equal for runs that set out for the same pages, whatever their limits and filters."""
        job = self.job
        entries = self.trigger.methods if self.trigger else job.handlers
        return job.start_urls, job.folder, job.arguments, entries

    @property
    def limits(self) -> list[str]:
        """What kept the run from seeing the whole site, in the words of the command line."""
        limits = []
        if self.state is RunState.UNFINISHED:
            limits.append("unfinished")
        if self.state is RunState.LIMITED:
            limits.append(f"--max-pages {self.settings.max_pages or self.pages_tried}")
        if self.job.max_depth is not None:
            limits.append(f"--max-depth {self.job.max_depth}")
        limits += [f"--include {pattern}" for pattern in self.job.filters.include]
        limits += [f"--exclude {pattern}" for pattern in self.job.filters.exclude]
        return limits
