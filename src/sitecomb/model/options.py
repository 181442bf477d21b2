"""The options of a crawl as users give them, and their checks. Each is declared in `option_table.py`."""

import math
import os
import re
from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from sitecomb.model.errors import UsageError
from sitecomb.model.option_spec import Kind, OptionSpec, specs_of
from sitecomb.model.option_table import JobOptions, PlainOptions, StoredOptions

# Any other header that the user gives may be a secret.
HARMLESS_HEADERS = frozenset(
    {"accept", "accept-encoding", "accept-language", "cache-control", "from", "pragma", "user-agent"}
)

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]*")


@dataclass(kw_only=True, eq=False)
class Options(PlainOptions, JobOptions, StoredOptions):
    """What to crawl, how fast, with which credentials, and where to store it.

        Options(max_pages=500, include="/docs/**", delay=0.5)

    Each option is a keyword argument, named like its flag in `sitecomb crawl --help`. Times are in seconds.
    A wrong value raises `UsageError` at once. `docs/options.md` lists each option.
    """

    # The names of the options that override a spider's own even at their defaults, because the user typed them.
    firm: Collection[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for name, spec in specs_of(Options).items():
            setattr(self, name, _checked(name, spec, getattr(self, name)))

        if self.fresh and self.resume:
            raise UsageError("fresh and resume exclude each other: choose one")
        if self.changed_only and self.refetch:
            raise UsageError("changed-only and refetch exclude each other: choose one")
        if self.wait_for or self.scroll or self.click:
            self.render = self.render or True
        self._settle_headers()

    def _settle_headers(self) -> None:
        """Turn `auth` or `bearer` into a header, and a User-Agent header into `user_agent`."""
        headers = checked_headers({"User-Agent": self.user_agent, **self.headers})

        logins = []
        if self.auth is not None:
            logins.append(_basic_login(self.auth))
        if self.bearer is not None:
            logins.append(_bearer_login(self.bearer))
        for login in logins:
            if len(logins) > 1 or "authorization" in headers:
                raise UsageError("auth, bearer and an Authorization header exclude each other: choose one")
            headers |= checked_headers({"Authorization": login})

        self.auth = None
        self.bearer = None
        self.user_agent = headers.pop("user-agent")
        self.headers = headers
        if not self.user_agent.strip():
            raise UsageError("the user agent cannot be empty")

    def over(self, other: "Options") -> "Options":
        """These options, with the values of `other` where these are at their defaults.

        The secret headers of `other` are not taken: they may be meant for another site.
        """
        defaults = Options()
        chosen = {}
        for name in (each.name for each in fields(Options)):
            is_given = name in self.firm or getattr(self, name) != getattr(defaults, name)
            chosen[name] = getattr(self if is_given else other, name)

        chosen["headers"] = {**harmless_headers(other.headers), **self.headers}
        return Options(**chosen)


def _checked(name: str, spec: OptionSpec, value: Any) -> Any:
    """An option's value in its normal form."""
    if spec.check:
        return spec.check(value)
    if value is None and spec.default is None:
        return None

    match spec.kind:
        case Kind.COUNT:
            return check_number(name, value, int, spec.least)
        case Kind.SECONDS:
            return check_number(name, value, float, spec.least)
        case Kind.PATH:
            if not isinstance(value, str | os.PathLike):
                raise UsageError(f"{name} must be the path of a file, not a {type(value).__name__}")
            return os.fspath(value)
    return value


def check_number(name: str, value: object, kind: type[int | float], least: float) -> Any:
    """Return a whole number (`int`) or a finite time (`float`) of at least `least`, or raise UsageError."""
    if isinstance(value, int | float) and isinstance(value, int | kind) and least <= value < math.inf:
        return value
    noun = "a whole number" if kind is int else "a number of seconds"
    raise UsageError(f"{name.replace('_', ' ')} must be {noun}, at least {least}, not {value!r}")


def _basic_login(auth: object) -> str:
    if isinstance(auth, tuple | list) and len(auth) == 2:
        auth = ":".join(map(str, auth))
    if not isinstance(auth, str) or ":" not in auth:
        raise UsageError("write auth as user:password")
    return f"Basic {b64encode(auth.encode(errors='replace')).decode()}"


def _bearer_login(bearer: object) -> str:
    text = bearer.strip() if isinstance(bearer, str) else ""
    token = re.sub(r"(?i)^bearer\s", "", text).strip()
    if not token:
        raise UsageError("the bearer token is empty, or is no text")
    return f"Bearer {token}"


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    """Read lines of `Name: value`. The values of a repeated name are joined."""
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if not colon:
            raise UsageError("write a header as 'Name: value'")

        name = name.strip().lower()
        if name in headers:
            separator = "; " if name == "cookie" else ", "
            headers[name] += separator + value.strip()
        else:
            headers[name] = value.strip()
    return headers


def parse_arguments(lines: Iterable[str]) -> dict[str, str]:
    """Read a spider's arguments, each as `name=value`. A dash in a name stands for an underscore."""
    arguments = {}
    for line in lines:
        name, equals, value = line.partition("=")
        name = name.replace("-", "_")
        if not (equals and name.isidentifier()):
            raise UsageError("write an argument as -a name=value")
        if name in arguments:
            raise UsageError(f"the argument {name} is given twice: for a list, write -a {name}=one,two")
        arguments[name] = value
    return arguments


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers with their names in lower case. Raises UsageError for one that cannot be sent."""
    for name, value in headers.items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise UsageError(f"{str(name)[:40]!r} is not a header name")
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value):
            raise UsageError(f"the value of the {name} header must be one line of text")
    return {name.lower(): value.strip() for name, value in headers.items()}


def harmless_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that are known to hold no secret."""
    return {name: value for name, value in headers.items() if name in HARMLESS_HEADERS}
