"""Every option of a crawl, declared once.

An option goes in one of three classes, by what a run keeps of it. `Options`, `Settings`, `Job`, the flags of the
commands and the console's form all follow from these declarations. `option_spec.py` says what one can hold.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from sitecomb.model.addresses import parse_address
from sitecomb.model.css import checked_selector, checked_selectors
from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import Flag, FormField, Kind, Topic, option
from sitecomb.model.outcome import checked_dataset
from sitecomb.model.proxies import checked_proxies
from sitecomb.model.scope import EnqueueStrategy, Patterns, checked_patterns
from sitecomb.model.version import __version__


def _checked_render(render: object) -> object:
    if render not in (True, False, "auto"):
        raise UsageError(f'render must be True, False or "auto", not {render!r}')
    return render


def _checked_expect(expect: object) -> dict[str, int]:
    if not isinstance(expect, Mapping) or not all(type(count) is int and count >= 0 for count in expect.values()):
        raise UsageError(f'expect must give the fewest items of each dataset, as in {{"prices": 1}}, not {expect!r}')
    return {checked_dataset(name): count for name, count in expect.items()}


def _checked_notify(url: Any) -> object:
    with suppress(UsageError):  # its message would show the URL
        if url is None or not parse_address(url).scheme_guessed:
            return url
    raise UsageError("notify must be a URL that begins with https:// or http://")


@dataclass(kw_only=True, init=False, repr=False, eq=False)
class StoredOptions:
    """Options that are stored as `run.settings`. They may change each time that a run is resumed."""

    max_pages: int | None = option(
        Kind.COUNT,
        None,
        Flag(Topic.LIMITS, "Finish after this many pages."),
        form=FormField(2, "Page limit", placeholder="no limit"),
        least=1,
    )
    concurrency: int | None = option(
        Kind.COUNT,
        None,
        Flag(Topic.PACE, "Requests at once to a host."),
        form=FormField(8, "Requests at once", most=128),
        least=1,
        default_text="2 to 8",
    )
    total_concurrency: int | None = option(
        Kind.COUNT,
        None,
        Flag(Topic.PACE, "Requests at once for each process."),
        least=1,
        default_text="128",
        own_value_wins=True,
    )
    delay: float = option(
        Kind.SECONDS,
        0.0,
        Flag(Topic.PACE, "The least time between requests to a host."),
        form=FormField(9, "Seconds between requests"),
    )
    timeout: float = option(
        Kind.SECONDS,
        30.0,
        Flag(Topic.FAULTS, "The time that a page may take. For a sitemap, the time without progress."),
        form=FormField(10, "Time-out in seconds"),
        least=0.001,
    )
    handler_timeout: float | None = option(
        Kind.SECONDS,
        None,
        Flag(Topic.SPIDER, "The time that a handler may take on one page."),
        least=0.001,
        default_text="no limit",
    )
    retries: int = option(
        Kind.COUNT,
        3,
        Flag(Topic.FAULTS, "Further tries after a network error, 408, 429 or 5xx."),
        form=FormField(11, "Retries"),
    )
    max_outage: float = option(Kind.SECONDS, 300.0, Flag(Topic.FAULTS, "How long to wait for a host that is down."))
    user_agent: str = option(
        Kind.TEXT,
        f"sitecomb/{__version__}",
        Flag(Topic.IDENTITY, "Who the crawl says it is. This also picks its rules in robots.txt.", "TEXT"),
        form=FormField(12, "User agent"),
    )
    changed_only: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.SITEMAP_DATES, "Do not ask for pages whose sitemap lastmod has not moved."),
        form=FormField(14, "Trust sitemap dates"),
    )
    refetch: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.DOWNLOADS, "Download every page, even one that is said to be unchanged."),
        form=FormField(15, "Download unchanged pages again"),
    )
    pdf: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.PDFS, "Read the text of PDFs, for Markdown, chunks and search."),
        form=FormField(15, "Read the text of PDFs"),
    )
    content: str | Sequence[str] = option(
        Kind.TEXTS,
        (),
        Flag(Topic.CONTENT, "The elements that are a page's content, for Markdown and changes.", "CSS"),
        form=FormField(18, "The content is", "One CSS selector a line. Empty finds the content.", "article"),
        check=checked_selectors,
    )
    drop: str | Sequence[str] = option(
        Kind.TEXTS,
        (),
        Flag(Topic.CONTENT, "Elements that are never content, for Markdown and changes.", "CSS"),
        form=FormField(19, "Leave out of the content", "One CSS selector a line.", ".ads"),
        check=checked_selectors,
    )
    public_only: bool = option(Kind.SWITCH, False, own_value_wins=True)
    follow_logout: bool = option(
        Kind.SWITCH, False, Flag(Topic.RISKY_LINKS, "Follow log-out links even when logged in.")
    )
    follow_actions: bool = option(
        Kind.SWITCH, False, Flag(Topic.RISKY_LINKS, "Follow links that may change something, such as Delete.")
    )
    exhaustive: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.LIMITS, "Fetch every link, even of a shape that brings no new pages."),
        form=FormField(19, "Fetch every link", "Even of a shape that brings no new pages, such as a calendar's."),
    )
    expect: dict[str, int] = option(Kind.ARGUMENTS, dict[str, int](), check=_checked_expect)
    tabs: int = option(Kind.COUNT, 8, Flag(Topic.BROWSER, "How many pages are rendered at once."), least=1)


@dataclass(kw_only=True, init=False, repr=False, eq=False)
class JobOptions:
    """Options that are stored as `run.job`. Another value begins another run. Their values must be hashable."""

    max_depth: int | None = option(
        Kind.COUNT,
        None,
        Flag(Topic.LIMITS, "Follow this many clicks. 0 is the start page alone."),
        form=FormField(1, "Max depth (0 is the page alone)", "Empty is the whole site.", "no limit", initial=1),
        noun="depth limit",
    )
    ignore_robots: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.ROBOTS, "Disregard robots.txt and nofollow. For sites that are yours."),
        form=FormField(17, "Ignore robots.txt", "For sites that are yours."),
        noun="robots setting",
    )
    ignore_nofollow: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.LIMITS, "Follow the links of nofollow pages, and still obey robots.txt."),
        form=FormField(18, "Follow the links of nofollow pages", "For sites that are yours."),
        noun="nofollow setting",
    )
    render: bool | Literal["auto"] = option(
        Kind.SWITCH,
        False,
        Flag(Topic.RENDERING, "Run each page's scripts in a browser.", sets=True),
        Flag(
            Topic.RENDERING,
            "Run scripts only on pages where that adds links or text.",
            names="--render-auto",
            sets="auto",
        ),
        form=FormField(
            16, "Run scripts where pages need them", "It needs Chromium on the server.", name="render_auto", sets="auto"
        ),
        check=_checked_render,
        noun="render setting",
    )
    wait_for: str | None = option(
        Kind.TEXT,
        None,
        Flag(Topic.RENDERING, "Render, and wait until this selector matches.", "CSS"),
        check=checked_selector,
        noun="render setting",
    )
    scroll: bool = option(
        Kind.SWITCH,
        False,
        Flag(Topic.RENDERING, "Render, and scroll each page until it loads no more."),
        noun="render setting",
    )
    click: str | Sequence[str] = option(
        Kind.TEXTS,
        (),
        Flag(Topic.RENDERING, "Render, and click what this matches, such as Load more.", "SELECTOR"),
        check=checked_selectors,
        noun="render setting",
    )


@dataclass(kw_only=True, init=False, repr=False, eq=False)
class PlainOptions:
    """Options that are not stored as they are given."""

    # `Job.of` turns these into fields of the job.
    include: Patterns = option(
        Kind.TEXTS,
        None,
        Flag(Topic.SELECTION, "Fetch only the URLs that match, such as '/docs/**'.", "GLOB"),
        form=FormField(3, "Only these URLs", "One pattern a line.", "/docs/**"),
        check=checked_patterns,
    )
    exclude: Patterns = option(
        Kind.TEXTS,
        None,
        Flag(Topic.SELECTION, "Skip the URLs that match. 're:...' is a regular expression.", "GLOB"),
        form=FormField(4, "Not these URLs", "One pattern a line.", "*.pdf"),
        check=checked_patterns,
    )
    scope: EnqueueStrategy | str | None = option(
        Kind.CHOICE,
        None,
        Flag(Topic.SELECTION, "What counts as the same site."),
        form=FormField(7, "Scope", placeholder="Beneath the URL"),
        choices=tuple(strategy.value for strategy in EnqueueStrategy),
        check=lambda scope: None if scope is None else EnqueueStrategy(scope),
        default_text="same-hostname",
    )
    download: Patterns = option(
        Kind.TEXTS,
        None,
        Flag(Topic.DOWNLOADS, "Save the files that match, such as '*.pdf'.", "GLOB"),
        check=checked_patterns,
    )
    sitemaps: Iterable[str] = option(
        Kind.TEXTS,
        (),
        Flag(Topic.SITEMAPS, "Read this sitemap too.", "URL", names="--sitemap"),
        form=FormField(5, "Read these sitemaps too", "One URL a line."),
        check=lambda urls: (urls,) if isinstance(urls, str) else tuple(urls),
    )
    discover_sitemaps: bool | None = option(
        Kind.SWITCH,
        None,  # the built-in crawl then looks for sitemaps, and a Crawler does not
        Flag(Topic.SITEMAPS, "Do not look for sitemaps.", names="--no-sitemaps", sets=False),
        form=FormField(13, "Do not look for sitemaps", name="no_sitemaps", sets=False),
    )

    # These must be given again to resume a run. `Settings.of` keeps only what is harmless about them.
    headers: Mapping[str, str] = option(
        Kind.HEADERS,
        dict[str, str](),
        Flag(
            Topic.ACCESS,
            "A request header. Credentials go only to the origins that you name.",
            "'NAME: VALUE'",
            names="-H --header",
        ),
        form=FormField(6, "Headers", "One a line. They are never stored.", "Name: value"),
        is_secret=True,
    )
    auth: str | tuple[str, str] | None = option(
        Kind.TEXT,
        None,
        Flag(Topic.ACCESS, "Basic authentication, for the origins that you name.", "USER:PASSWORD"),
        is_secret=True,
    )
    bearer: str | None = option(
        Kind.TEXT, None, Flag(Topic.ACCESS, "A bearer token, for the origins that you name.", "TOKEN"), is_secret=True
    )
    cookies: Any = option(
        Kind.PATH,
        None,
        Flag(Topic.ACCESS, "Start with the cookies of a cookies.txt or a Playwright storage state.", "FILE"),
    )
    proxy: str | Iterable[str] | None = option(
        Kind.PROXIES,
        None,
        Flag(Topic.ACCESS, "An http:// or socks5:// proxy, or none. Several proxies take turns.", "URL"),
        check=checked_proxies,
        is_secret=True,
    )
    arguments: Mapping[str, Any] = option(
        Kind.ARGUMENTS,
        dict[str, Any](),
        Flag(Topic.SPIDER, "An argument for the spider's constructor.", "NAME=VALUE", names="-a --argument"),
        is_secret=True,
    )
    notify: str | None = option(
        Kind.TEXT,
        None,
        Flag(Topic.SPIDER, "Post JSON to this URL when a run fails or keyed items change.", "URL"),
        check=_checked_notify,
        is_secret=True,
    )
    ca_bundle: Any = option(
        Kind.PATH, None, Flag(Topic.ACCESS, "More certificate authorities to trust, in PEM.", "FILE")
    )

    # These concern only the process that is given them.
    browser: Any = option(Kind.PATH, None, Flag(Topic.BROWSER, "The Chromium or Chrome to render with.", "PROGRAM"))
    storage: str | os.PathLike[str] | None = option(
        Kind.TEXT,
        None,
        Flag(Topic.STORAGE, "Where projects are kept: a folder, or a postgresql:// URL.", "DIR_OR_URL"),
        default_text="./sitecomb-data",
        is_secret=True,  # a database's URL may hold a password
    )
    project: str | None = option(
        Kind.TEXT,
        None,
        Flag(Topic.RESUMING, "The project's name. By default it is the first URL's host and port.", "NAME"),
    )
    fresh: bool = option(Kind.SWITCH, False, Flag(Topic.RESUMING, "Begin a new run, even if one is unfinished."))
    resume: bool = option(
        Kind.SWITCH, False, Flag(Topic.RESUMING, "Carry on the last run, even if its page limit ended it.")
    )
