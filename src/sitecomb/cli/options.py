"""The flags that commands share. Those of a crawl are made from the declarations in `model/option_table.py`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields as fields_of
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from sitecomb.cli import terminal
from sitecomb.cli.project_file import with_storage
from sitecomb.model.errors import SitecombError
from sitecomb.model.option_spec import Flag, Kind, OptionSpec, Topic, specs_of
from sitecomb.model.options import Options, parse_arguments, parse_headers
from sitecomb.model.proxies import parse_proxy_list
from sitecomb.store.files import read_text

F = TypeVar("F", bound=Callable[..., Any])

OUTPUTS = "A .jsonl, .json, .csv, .xlsx or .parquet file, llms.txt, llms-full.txt, or a folder/ for Markdown"

_LISTED_PROXIES = "sitecomb.proxies"  # a key in click's `context.meta`


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """One decorator that adds all of these flags, in this order."""

    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def declared(*wanted: Topic | str) -> Callable[[F], F]:
    """A decorator that adds the flags of some topics, or of some options by name, in the order of their topics."""

    def decorate(command: F) -> F:
        flags = [
            (name, spec, flag)
            for name, spec in specs_of(Options).items()
            for flag in spec.flags
            if flag.topic in wanted or name in wanted
        ]
        flags.sort(key=lambda each: each[2].topic)
        for name, spec, flag in reversed(flags):
            command = _click_option(name, spec, flag)(command)
        return command

    return decorate


def _click_option(name: str, spec: OptionSpec, flag: Flag) -> Callable[[F], F]:
    names = flag.names.split() or [f"--{name.replace('_', '-')}"]
    help_text = f"{flag.help}  [default: {spec.default_text}]" if spec.default_text else flag.help
    arguments = {"metavar": flag.metavar, **_reading(spec, flag)}

    decorator = click.option(*names, name, help=help_text, **arguments)
    return together(decorator, _proxy_list) if spec.kind is Kind.PROXIES else decorator


def _reading(spec: OptionSpec, flag: Flag) -> dict[str, Any]:
    """The arguments that tell click how to read a flag."""
    default = {} if spec.default is None else {"default": spec.default, "show_default": True}
    match spec.kind:
        case Kind.SWITCH if flag.sets is None:
            return {"is_flag": True}
        case Kind.SWITCH:
            # Click mixes up flags that share a name but not a type, so it is given each value as text.
            values = {str(each.sets): each.sets for each in spec.flags}
            return {"flag_value": str(flag.sets), "callback": _calling(lambda text: values.get(text, spec.default))}
        case Kind.COUNT:
            return {"type": int, "metavar": "N", **default}
        case Kind.SECONDS:
            return {"type": float, "metavar": "SECONDS", **default}
        case Kind.TEXT | Kind.PATH:
            return default
        case Kind.TEXTS:
            return {"multiple": True}
        case Kind.CHOICE:
            return {"type": click.Choice(spec.choices, case_sensitive=False), **default}
        case Kind.HEADERS:
            return {"multiple": True, "callback": _calling(parse_headers)}
        case Kind.ARGUMENTS:
            return {"multiple": True, "callback": _calling(parse_arguments)}
        case Kind.PROXIES:
            return {"multiple": True, "callback": _add_listed_proxies}


def _calling(convert: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback for click that only converts the value."""
    return lambda context, parameter, value: convert(value)


def _read_proxy_list(context: click.Context, parameter: click.Parameter, path: str | None) -> None:
    context.meta[_LISTED_PROXIES] = parse_proxy_list(read_text(path), path) if path else ()


def _add_listed_proxies(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return (*given, *context.meta.get(_LISTED_PROXIES, ()))


def _be_quiet(quiet: bool) -> bool:
    if quiet:
        terminal.be_quiet()
    return quiet


def _complete_project(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    from sitecomb.store.projects import project_names

    with suppress(SitecombError):
        return [name for name in project_names(context.params.get("storage")) if name.startswith(begun)]
    return []


def project(required: bool = True) -> Callable[[F], F]:
    """The PROJECT argument, which a shell can complete."""
    return click.argument("project", required=required, shell_complete=_complete_project)


def take(kind: Any, chosen: dict[str, Any]) -> Any:
    """Make a dataclass of the values in `chosen` that are its fields, and remove them from `chosen`."""
    return kind(**{field.name: chosen.pop(field.name) for field in fields_of(kind) if field.name in chosen})


def overriding(chosen: dict[str, Any]) -> Options:
    """The options for a spider. What was typed overrides the spider's own options, even if it is the default."""
    source = click.get_current_context().get_parameter_source
    return Options(**chosen, firm=[name for name in chosen if source(name) is ParameterSource.COMMANDLINE])


# Flags that are no options of a crawl.
_proxy_list = click.option(
    "--proxy-list",
    is_eager=True,
    expose_value=False,
    callback=_read_proxy_list,
    metavar="FILE",
    help="A file with one proxy on each line.",
)
workers = click.option("--workers", type=int, metavar="N", help="Work in this many processes. It needs PostgreSQL.")
run = click.option("--run", type=click.IntRange(min=1), metavar="N", help="The number of another run.")
quiet = click.option("-q", "--quiet", is_flag=True, callback=_calling(_be_quiet), help="Print only what went wrong.")
fields = click.option("--fields", metavar="A,B", help="The fields to write, such as url,title,text,markdown,links.")
extract = click.option(
    "--extract", multiple=True, metavar="NAME=SELECTOR", help="Add a column, as in price='.price::text'."
)
force = click.option("--force", is_flag=True, help="Replace the output even if the run has lost most of its pages.")
all_pages = click.option("--all-pages", is_flag=True, help="Take in noindex pages, copies and soft 404s too.")
format = click.option(
    "--format", type=click.Choice(["markdown"], case_sensitive=False), help="A file for each page, in the folder of -o."
)
feeding = together(
    click.option("--chunks", is_flag=True, help="Write the pages' Markdown in chunks, cut at headings."),
    click.option("--chunk-size", type=int, metavar="N", help="The most characters in a chunk.  [default: 2000]"),
    click.option("--relative-links", is_flag=True, help="In a folder, make links between pages lead to their files."),
    click.option("--base-url", metavar="URL", help="Where the site is published, for the links of llms.txt."),
)

# The options of a crawl, in the sets that commands take.
storage = together(declared(Topic.STORAGE), with_storage)
content = declared(Topic.CONTENT)
resuming = declared(Topic.RESUMING)
requesting = declared(Topic.IDENTITY, Topic.ACCESS, Topic.FAULTS)
unstored = together(declared(Topic.ACCESS), declared("browser"))  # a stored run must be given these again
crawling = together(declared(*set(Topic) - {Topic.SPIDER}), quiet)
spidering = together(declared(*set(Topic) - {Topic.PDFS, Topic.SITEMAPS, Topic.SITEMAP_DATES, Topic.RESUMING}), quiet)
reporting = together(
    click.option("--all-files", is_flag=True, help="Of a folder: take in the pages that nothing links to."),
    all_pages,
    click.option("--no-crawl", "crawl", flag_value=False, default=True, help="Answer from the latest stored run."),
    click.option("--run", type=click.IntRange(min=1), metavar="N", help="Answer from this stored run."),
    crawling,
)
