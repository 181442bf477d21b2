"""The options of a crawl, declared once for the library and the commands."""

import math
import os
import re
from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from sitecomb.model.errors import UsageError
from sitecomb.model.proxies import checked_proxies
from sitecomb.model.scope import EnqueueStrategy, Patterns, UrlFilter
from sitecomb.model.version import __version__

USER_AGENT = f"sitecomb/{__version__}"
# Any other header that the user gives may be a secret.
HARMLESS_HEADERS = frozenset(
    {"accept", "accept-encoding", "accept-language", "cache-control", "from", "pragma", "user-agent"}
)

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]*")


@dataclass(kw_only=True, eq=False)
class Options:
    """Times are in seconds. `docs/crawling.md` explains each option."""

    max_pages: int | None = None
    max_depth: int | None = None
    include: Patterns = None
    exclude: Patterns = None
    scope: EnqueueStrategy | str | None = None
    sitemaps: Iterable[str] = ()
    discover_sitemaps: bool | None = None  # by default, the built-in crawl does and a Crawler does not
    concurrency: int | None = None
    total_concurrency: int | None = None
    delay: float = 0.0
    timeout: float = 30.0
    retries: int = 3
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    auth: str | tuple[str, str] | None = field(default=None, repr=False)  # this and the next become a header
    bearer: str | None = field(default=None, repr=False)
    cookies: Any = None  # a file
    follow_logout: bool = False
    follow_actions: bool = False
    proxy: str | Iterable[str] | None = field(default=None, repr=False)
    ca_bundle: Any = None  # a file
    render: bool | Literal["auto"] = False
    tabs: int = 8
    browser: Any = None  # a program
    download: Patterns = None
    user_agent: str = USER_AGENT
    ignore_robots: bool = False
    changed_only: bool = False
    refetch: bool = False
    public_only: bool = False
    storage: str | os.PathLike[str] | None = field(default=None, repr=False)  # it may hold a password
    project: str | None = None
    fresh: bool = False
    resume: bool = False
    firm: Collection[str] = field(default=(), repr=False)  # those that go over a spider's own even at their defaults

    def __post_init__(self) -> None:
        for name, least in (("max_pages", 1), ("max_depth", 0), ("concurrency", 1), ("total_concurrency", 1)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), int, least)
        check_number("retries", self.retries, int, 0)
        check_number("tabs", self.tabs, int, 1)
        check_number("delay", self.delay, float, 0)
        check_number("timeout", self.timeout, float, 0.001)
        if self.fresh and self.resume:
            raise UsageError("fresh and resume exclude each other: choose one")
        if self.changed_only and self.refetch:
            raise UsageError("changed-only and refetch exclude each other: choose one")
        if self.scope is not None:
            self.scope = EnqueueStrategy(self.scope)
        patterns = UrlFilter.of(self.include, self.exclude)
        self.include, self.exclude = patterns.include, patterns.exclude
        self.sitemaps = (self.sitemaps,) if isinstance(self.sitemaps, str) else tuple(self.sitemaps)
        if self.render not in (True, False, "auto"):
            raise UsageError(f'render must be True, False or "auto", not {self.render!r}')
        self.download, self.proxy = UrlFilter.of(self.download, None).include, checked_proxies(self.proxy)
        for name in ("cookies", "ca_bundle", "browser"):
            if not isinstance(path := getattr(self, name), str | os.PathLike | None):
                raise UsageError(f"{name} must be the path of a file, not a {type(path).__name__}")
            setattr(self, name, path and os.fspath(path))
        headers = checked_headers({"User-Agent": self.user_agent, **self.headers})
        if logins := _authorizations(self.auth, self.bearer):
            if logins[1:] or "authorization" in headers:
                raise UsageError("auth, bearer and an Authorization header exclude each other: choose one")
            headers |= checked_headers({"Authorization": logins[0]})
        self.auth = self.bearer = None
        self.user_agent = headers.pop("user-agent")
        self.headers = headers
        if not self.user_agent.strip():
            raise UsageError("the user agent cannot be empty")

    def over(self, other: "Options") -> "Options":
        """These options, with those of `other` where these are at their defaults. Its secrets stay with it."""
        unset, names = Options(), [option.name for option in fields(Options)]
        own = {name for name in names if name in self.firm or getattr(self, name) != getattr(unset, name)}
        chosen = {name: getattr(self if name in own else other, name) for name in names}
        harmless = {name: value for name, value in other.headers.items() if name in HARMLESS_HEADERS}
        chosen["headers"] = {**harmless, **self.headers}
        return Options(**chosen)


def _authorizations(auth: object, bearer: object) -> list[str]:
    found = []
    if auth is not None:
        pair = ":".join(map(str, auth)) if isinstance(auth, tuple | list) and len(auth) == 2 else auth
        if not isinstance(pair, str) or ":" not in pair:
            raise UsageError("write auth as user:password")
        found.append(f"Basic {b64encode(pair.encode(errors='replace')).decode()}")
    if bearer is not None:
        if not isinstance(bearer, str) or not (token := re.sub(r"(?i)^bearer\s", "", bearer.strip()).strip()):
            raise UsageError("the bearer token is empty, or is no text")
        found.append(f"Bearer {token}")
    return found


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    """From lines of `Name: value`."""
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if not colon:
            raise UsageError("write a header as 'Name: value'")
        name = name.strip().lower()
        earlier = [headers[name]] if name in headers else []
        headers[name] = ("; " if name == "cookie" else ", ").join([*earlier, value.strip()])
    return headers


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """With their names in lower case."""
    for name, value in headers.items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise UsageError(f"{str(name)[:40]!r} is not a header name")
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value):
            raise UsageError(f"the value of the {name} header must be one line of text")
    return {name.lower(): value.strip() for name, value in headers.items()}


def check_number(name: str, value: object, kind: type[int | float], least: float) -> Any:
    if not (isinstance(value, int | float) and isinstance(value, int | kind) and least <= value < math.inf):
        noun = "a whole number" if kind is int else "a number of seconds"
        raise UsageError(f"{name.replace('_', ' ')} must be {noun}, at least {least}, not {value!r}")
    return value
