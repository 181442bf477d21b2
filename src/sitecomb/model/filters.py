"""`include` and `exclude`: globs and regular expressions over URLs."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import punctuation
from urllib.parse import quote

from msgspec import Struct

from sitecomb.model.errors import UsageError

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


class UrlFilter(Struct, frozen=True):
    """Patterns kept as text, so that a run can store them. A regular expression starts with `re:`."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(cls, include: Patterns, exclude: Patterns) -> "UrlFilter":
        return cls(_as_texts(include), _as_texts(exclude))

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def objection(self, url: str) -> str | None:
        """Why the URL is turned away, or None if it passes."""
        for pattern in self.exclude:
            if _compile(pattern).search(url):
                return f"excluded by {pattern}"
        if self.include and not any(_compile(pattern).search(url) for pattern in self.include):
            return "matches no include pattern"
        return None


def _as_texts(patterns: Patterns) -> tuple[str, ...]:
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
        return re.compile(pattern[3:])
    path, mark, query = quote(pattern, safe=punctuation).partition("?")
    if path.startswith("/"):
        start = "^https?://[^/]*"
    elif "://" in path or path.startswith("**"):
        start = "^"
    else:
        start = "/"  # `*.pdf` and `example.com/docs/**` may begin at any segment
    if "://" in path and path.count("/") == 2 and not path.endswith("**"):
        path += "/"
    path = re.escape(path).replace(r"/\*\*/", "/(?:.*/)?").replace(r"\*\*", ".*")
    # A slash in the query ends no segment, so a star that has reached the query may pass it.
    path = path.replace(r"\*", r"[^/?]*(?:\?.*)?")
    query = re.sub(r"(?:\\\*)+", ".*", re.escape(mark + query))
    if start == "/" and not mark:
        query = r"(?:\?.*)?"
    return re.compile(f"{start}{path}{query}$", re.IGNORECASE)
