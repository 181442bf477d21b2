"""The options that commands share, each declared once. Their names are those of `Options`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields as fields_of
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from sitecomb.cli import terminal
from sitecomb.model.errors import SitecombError
from sitecomb.model.options import Options, parse_headers
from sitecomb.model.proxies import parse_proxy_list
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.store.files import read_text

F = TypeVar("F", bound=Callable[..., Any])

OUTPUTS = "A .jsonl, .json, .csv or .parquet file, llms.txt, llms-full.txt, or a folder/ for Markdown"

_LISTED = "sitecomb.proxies"


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def take(kind: Any, chosen: dict[str, Any]) -> Any:
    """A dataclass, made of the options that are its fields. They are taken out of `chosen`."""
    return kind(**{field.name: chosen.pop(field.name) for field in fields_of(kind) if field.name in chosen})


def overriding(chosen: dict[str, Any]) -> Options:
    """For a spider: what was typed goes over its own options, even if it is the default."""
    source = click.get_current_context().get_parameter_source
    return Options(**chosen, firm=[name for name in chosen if source(name) is ParameterSource.COMMANDLINE])


def _quiet(context: click.Context, parameter: click.Parameter, quiet: bool) -> bool:
    if quiet:
        terminal.be_quiet()
    return quiet


def _render(context: click.Context, parameter: click.Parameter, way: str | None) -> bool | str:
    return way == "always" or way or False


def _proxies(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return (*given, *context.meta.get(_LISTED, ()))


def _proxy_list(context: click.Context, parameter: click.Parameter, path: str | None) -> None:
    context.meta[_LISTED] = parse_proxy_list(read_text(path), path) if path else ()


def _project_names(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    from sitecomb.store.projects import project_names

    with suppress(SitecombError):
        return [name for name in project_names(context.params.get("storage")) if name.startswith(begun)]
    return []


def project(required: bool = True) -> Callable[[F], F]:
    return click.argument("project", required=required, shell_complete=_project_names)


def _seconds(name: str, default: float, text: str) -> Callable[[F], F]:
    return click.option(name, type=float, default=default, metavar="SECONDS", show_default=True, help=text)


storage = click.option(
    "--storage", metavar="DIR_OR_URL", help="A folder, or postgresql://...  [default: ./sitecomb-data]"
)
workers = click.option("--workers", type=int, metavar="N", help="Work in this many processes. It needs PostgreSQL.")
total_concurrency = click.option(
    "--total-concurrency", type=int, metavar="N", help="Requests at once for each process.  [default: 128]"
)
run = click.option("--run", type=click.IntRange(min=1), metavar="N", help="The number of another run.")
quiet = click.option("-q", "--quiet", is_flag=True, callback=_quiet, help="Print only what went wrong.")
fields = click.option("--fields", metavar="A,B", help="The fields to write, such as url,title,text,markdown,links.")
format = click.option(
    "--format", type=click.Choice(["markdown"], case_sensitive=False), help="A file for each page, in the folder of -o."
)
_header = click.option(
    "-H",
    "--header",
    "headers",
    multiple=True,
    callback=lambda context, parameter, lines: parse_headers(lines),
    metavar="'NAME: VALUE'",
    help="A request header. Credentials go only to the origins that you name.",
)
# What a run never stores.
access = together(
    _header,
    click.option("--auth", metavar="USER:PASSWORD", help="Basic authentication, for the origins that you name."),
    click.option("--bearer", metavar="TOKEN", help="A bearer token, for the origins that you name."),
    click.option("--cookies", metavar="FILE", help="A cookies.txt, or a Playwright storage state."),
    click.option(
        "--proxy", multiple=True, callback=_proxies, metavar="URL", help="http://, socks5:// or none. Several rotate."
    ),
    click.option(
        "--proxy-list", is_eager=True, expose_value=False, callback=_proxy_list, metavar="FILE", help="One a line."
    ),
    click.option("--ca-bundle", metavar="FILE", help="More certificate authorities to trust, in PEM."),
)
browser = click.option("--browser", metavar="PROGRAM", help="The Chromium or Chrome to render with.")
rendering = together(
    click.option(
        "--render", "render", flag_value="always", callback=_render, help="Run each page's scripts in a browser."
    ),
    click.option(
        "--render-auto", "render", flag_value="auto", callback=_render, help="Only where that adds links or text."
    ),
    click.option(
        "--tabs", type=int, default=Options.tabs, metavar="N", show_default=True, help="Pages rendered at once."
    ),
    browser,
)
user_agent = click.option(
    "--user-agent",
    default=Options.user_agent,
    metavar="TEXT",
    show_default=True,
    help="Also picks the rules in robots.txt.",
)

selecting = together(
    click.option("--include", multiple=True, metavar="GLOB", help="Only URLs that match, such as '/docs/**'."),
    click.option(
        "--exclude", multiple=True, metavar="GLOB", help="No URLs that match. 're:...' is a regular expression."
    ),
    click.option(
        "--scope",
        type=click.Choice([scope.value for scope in EnqueueStrategy], case_sensitive=False),
        help="What counts as the same site.  [default: same-hostname]",
    ),
)

requesting = together(
    user_agent,
    access,
    _seconds("--timeout", Options.timeout, "The time that a page may take."),
    click.option(
        "--retries", type=int, default=Options.retries, metavar="N", show_default=True, help="After a passing fault."
    ),
)

ignore_robots = click.option(
    "--ignore-robots", is_flag=True, help="Disregard robots.txt and nofollow. For sites that are yours."
)

fetching = together(
    click.option("--concurrency", type=int, metavar="N", help="Requests at once to a host.  [default: 2 to 8]"),
    total_concurrency,
    _seconds("--delay", Options.delay, "The least time between requests to a host."),
    requesting,
    ignore_robots,
)

_limiting = together(
    click.option("--max-pages", type=int, metavar="N", help="Finish after this many pages."),
    click.option("--max-depth", type=int, metavar="N", help="Follow this many clicks. 0 is the start page alone."),
    selecting,
    click.option("--refetch", is_flag=True, help="Download every page, even one that is said to be unchanged."),
    click.option("--download", multiple=True, metavar="GLOB", help="Save the files that match, such as '*.pdf'."),
    click.option("--follow-logout", is_flag=True, help="Follow log-out links even when logged in."),
    click.option("--follow-actions", is_flag=True, help="Follow links that may change something, such as Delete."),
    rendering,
)

resuming = together(
    click.option("--project", metavar="NAME", help="Another name for the project."),
    click.option("--fresh", is_flag=True, help="Begin a new run, even if one is unfinished."),
    click.option("--resume", is_flag=True, help="Carry on the last run, even if its page limit ended it."),
)

spidering = together(_limiting, fetching, storage, quiet)

crawling = together(
    _limiting,
    click.option("--sitemap", "sitemaps", multiple=True, metavar="URL", help="Read this sitemap too."),
    click.option(
        "--no-sitemaps", "discover_sitemaps", flag_value=False, default=True, help="Do not look for sitemaps."
    ),
    click.option("--changed-only", is_flag=True, help="Do not ask for pages whose sitemap lastmod has not moved."),
    fetching,
    storage,
    resuming,
    quiet,
)

reporting = together(
    click.option("--all-files", is_flag=True, help="Of a folder: take in the pages that nothing links to."),
    click.option("--no-crawl", "crawl", flag_value=False, default=True, help="Answer from the latest stored run."),
    click.option("--run", type=click.IntRange(min=1), metavar="N", help="Answer from this stored run."),
    crawling,
)
