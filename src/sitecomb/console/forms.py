"""The form that starts a crawl. It names no file or folder, and each wrong value is explained by its field."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from sitecomb.formats.printable import sentence
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.options import Options, parse_headers

_MOST_AT_ONCE = 128
_LARGEST = 10**12


@dataclass
class CrawlRequest:
    """A crawl to start. `max_depth` 0 is the page alone, and null is no limit."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}  # a misspelt limit must not be dropped

    url: str
    max_depth: int | None = 1
    max_pages: int | None = None
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    scope: str | None = None
    sitemaps: list[str] = field(default_factory=list)
    no_sitemaps: bool = False
    concurrency: int | None = None
    delay: float = Options.delay
    timeout: float = Options.timeout
    retries: int = Options.retries
    user_agent: str = Options.user_agent
    headers: list[str] = field(default_factory=list)
    ignore_robots: bool = False
    changed_only: bool = False
    refetch: bool = False
    render_auto: bool = False


@dataclass
class HeadersAgain:
    """Lines of `Name: value`, for a run that had headers: their values are never stored."""

    headers: list[str] = field(default_factory=list)


class FormError(UsageError):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name}: {message}" for name, message in errors.items()))
        self.errors = {each.name: errors[each.name] for each in fields(CrawlRequest) if each.name in errors}


def read_form(typed: Mapping[str, str]) -> CrawlRequest:
    """An empty field keeps its default, but for the depth: that is then unlimited."""
    request, errors = CrawlRequest(typed.get("url", "")), dict[str, str]()
    for name in (each.name for each in fields(CrawlRequest)[1:] if each.name in typed):
        try:
            if text := typed[name].strip():
                setattr(request, name, _READERS.get(name, str)(text))
            elif name == "max_depth":
                request.max_depth = None
        except ValueError:
            errors[name] = "Give a whole number." if _READERS[name] is int else "Give a number of seconds."
    try:
        options_of(request)
    except FormError as error:
        errors = error.errors | errors
    if errors:
        raise FormError(errors)
    return request


def options_of(request: CrawlRequest) -> Options:
    """Raises FormError, with all that is wrong."""
    values, errors = dict[str, Any](), dict[str, str]()
    for name, value in vars(request).items():
        try:
            Options(**(own := _as_options(name, value)))
            values |= own
        except UsageError as error:
            errors[name] = sentence(str(error))
    if request.changed_only and request.refetch:
        errors["refetch"] = "This and trusting sitemap dates exclude each other."
    if errors:
        raise FormError(errors)
    return Options(**values)


def _as_options(name: str, value: Any) -> dict[str, Any]:
    if name == "url" and not value.strip():
        raise UsageError("give the address of a site, like example.com")
    for address in [value] if name == "url" else value if name == "sitemaps" else ():
        parse_address(address)
    if isinstance(value, int | float) and value > (most := _MOST_AT_ONCE if name == "concurrency" else _LARGEST):
        raise UsageError(f"this may be {most:,} at most")
    if name == "render_auto":
        return {"render": value and "auto"}
    if name == "no_sitemaps":
        return {"discover_sitemaps": not value}
    return {} if name == "url" else {name: parse_headers(value) if name == "headers" else value}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("max_depth", "max_pages", "concurrency", "retries"), int),
    **dict.fromkeys(("delay", "timeout"), lambda text: float(text.replace(",", "."))),
    **dict.fromkeys(("include", "exclude", "sitemaps", "headers"), _lines),
    **dict.fromkeys(("no_sitemaps", "ignore_robots", "changed_only", "refetch", "render_auto"), bool),
}
