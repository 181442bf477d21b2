"""Which URLs belong to a crawl: its scope, and the patterns of `include` and `exclude`."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import cache, lru_cache
from string import punctuation
from typing import Any, NoReturn
from urllib.parse import quote

from msgspec import Struct

from sitecomb.model.errors import UsageError
from sitecomb.model.urls import folder_of, host_of, hostname_of, origin_of, target_of


class EnqueueStrategy(StrEnum):
    """What a URL must share with a start URL to be in scope.

    `same-hostname` is the host and port. `same-domain` takes in every subdomain of the registered domain.
    `same-origin` is the scheme, host and port. `all` follows links anywhere.
    """

    SAME_HOSTNAME = "same-hostname"
    SAME_DOMAIN = "same-domain"
    SAME_ORIGIN = "same-origin"
    ALL = "all"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise UsageError(f"{value!r} is not a scope: choose from {', '.join(cls)}")


class Scope:
    """The URLs at or beneath some scope roots. A scope root is a URL that ends in a slash."""

    def __init__(self, strategy: EnqueueStrategy, scope_roots: Iterable[str]) -> None:
        self._site_of = _SITE_OF[strategy]
        self._folders: dict[str, tuple[str, ...]] = {}
        self._last_admitted: tuple[str, ...] = ()
        for root in scope_roots:
            self.add(root)

    def add(self, root: str) -> None:
        """Widen the scope to all that is beneath a scope root."""
        if not self.admits(root):
            self._folders[self._site_of(root)] = (*self.folders(root), target_of(root))

    def folders(self, url: str) -> tuple[str, ...]:
        """The paths that are in scope on a URL's site. Another site has none."""
        return self._folders.get(self._site_of(url), ())

    def admits(self, url: str) -> bool:
        """Whether a URL is in scope."""
        if url.startswith(self._last_admitted):  # most URLs are in the same place as the one before
            return True

        folders = self.folders(url)
        if not target_of(url).startswith(folders):
            return False

        is_whole_site = folders[-1] == "/"
        self._last_admitted = (f"{origin_of(url)}/" if is_whole_site else folder_of(url),)
        return True


def domain_of(url: str) -> str:
    """The name that someone registered: `example.co.uk` for `shop.example.co.uk`."""
    return _registered(hostname_of(url))


def www_twin(url: str) -> str:
    """The same URL with `www.` added or taken away."""
    scheme, _, rest = url.partition("//")
    if rest.startswith("www."):
        return f"{scheme}//{rest.removeprefix('www.')}"
    return f"{scheme}//www.{rest}"


@lru_cache(maxsize=4096)
def _registered(hostname: str) -> str:
    is_address = hostname.startswith("[") or hostname.rpartition(".")[2].isdigit()
    if is_address:
        return hostname
    return _suffixes().privatesuffix(hostname) or hostname


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # slow to load, and most crawls never ask

    return PublicSuffixList()


_SITE_OF: dict[EnqueueStrategy, Callable[[str], str]] = {
    EnqueueStrategy.SAME_HOSTNAME: host_of,  # another port is another service
    EnqueueStrategy.SAME_DOMAIN: domain_of,
    EnqueueStrategy.SAME_ORIGIN: origin_of,
    EnqueueStrategy.ALL: lambda url: "",
}


Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


class UrlFilter(Struct, frozen=True):
    """Patterns kept as text, so that a run can store them. A regular expression starts with `re:`."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(cls, include: Patterns, exclude: Patterns) -> "UrlFilter":
        """Make a filter of globs and regular expressions. Raises UsageError for a wrong pattern."""
        return cls(checked_patterns(include), checked_patterns(exclude))

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def objection(self, url: str) -> str | None:
        """Why a URL is filtered out, or None if it passes."""
        for pattern in self.exclude:
            if _compile(pattern).search(url):
                return f"excluded by {pattern}"
        if self.include and not any(_compile(pattern).search(url) for pattern in self.include):
            return "matches no include pattern"
        return None


def checked_patterns(patterns: Patterns) -> tuple[str, ...]:
    """The patterns as sorted texts, without repeats. Raises UsageError for one that is no pattern."""
    if isinstance(patterns, str | re.Pattern):
        patterns = [patterns]
    return tuple(sorted({_as_text(pattern) for pattern in patterns or ()}))


def _as_text(pattern: str | re.Pattern[str]) -> str:
    if isinstance(pattern, re.Pattern):
        flags = "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag)
        return f"re:(?{flags}){pattern.pattern}" if flags else f"re:{pattern.pattern}"

    if not isinstance(pattern, str) or not pattern:
        raise UsageError(f"{pattern!r} is not a pattern: give a glob like /docs/** or a compiled expression")
    try:
        _compile(pattern)
    except re.error as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from None
    except UnicodeError:
        raise UsageError(f"{pattern!r} is not valid text") from None
    return pattern


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> re.Pattern[str]:
    if pattern.startswith("re:"):
        return re.compile(pattern.removeprefix("re:"))
    return re.compile(_glob_expression(pattern), re.IGNORECASE)


def _glob_expression(glob: str) -> str:
    """The regular expression that finds a glob in a URL."""
    path, mark, query = quote(glob, safe=punctuation).partition("?")
    if path.startswith("/"):
        start = "^https?://[^/]*"
    elif "://" in path or path.startswith("**"):
        start = "^"
    else:
        start = "/"  # `*.pdf` and `example.com/docs/**` may begin at any segment

    is_bare_origin = "://" in path and path.count("/") == 2 and not path.endswith("**")
    if is_bare_origin:
        path += "/"
    path = re.escape(path).replace(r"/\*\*/", "/(?:.*/)?").replace(r"\*\*", ".*")
    # A slash in the query ends no segment, so a star that has reached the query may pass it.
    path = path.replace(r"\*", r"[^/?]*(?:\?.*)?")

    query = re.sub(r"(?:\\\*)+", ".*", re.escape(mark + query))
    if start == "/" and not mark:
        query = r"(?:\?.*)?"
    return f"{start}{path}{query}$"
