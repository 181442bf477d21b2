"""The options that commands share, each declared once. Their names are those of `Options`."""

from collections.abc import Callable
from dataclasses import fields as fields_of
from typing import Any, TypeVar

import click

from sitecomb.cli import terminal
from sitecomb.model.options import Options, parse_headers
from sitecomb.model.scope import EnqueueStrategy

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def take(kind: Any, chosen: dict[str, Any]) -> Any:
    """A dataclass, made of the options that are its fields. They are taken out of `chosen`."""
    return kind(**{field.name: chosen.pop(field.name) for field in fields_of(kind) if field.name in chosen})


def _quiet(context: click.Context, parameter: click.Parameter, quiet: bool) -> bool:
    if quiet:
        terminal.be_quiet()
    return quiet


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
header = click.option(
    "-H",
    "--header",
    "headers",
    multiple=True,
    callback=lambda context, parameter, lines: parse_headers(lines),
    metavar="'NAME: VALUE'",
    help="A request header. Credentials go only to the origins that you name.",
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
    header,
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
