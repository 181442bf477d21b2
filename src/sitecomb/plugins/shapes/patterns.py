"""A URL in parts, and its pattern: the URL with `*` for each number, id and date."""

import re
from collections.abc import Container
from functools import cached_property, lru_cache
from urllib.parse import unquote, unquote_plus

from sitecomb.model.urls import identity, origin_of, target_of
from sitecomb.plugins.shapes.dates import MONTH_NAMES

Pair = tuple[str, str]  # a parameter's name and value

_LONGEST_NAME = 400
_SEPARATOR = re.compile("[&;]")
_INDEX = re.compile(r"\[\d*\]$")
_LIST = re.compile("[,|]")
_WORD = re.compile(r"\b[0-9a-f]{12,}\b|[^\W\d_]+|\d+")
_FIXED_VALUE = re.compile(r"(?:[^\W\d]|[ :-]){0,40}")  # such as `edit`, and not a number, a path or a list
_ID_IN_PATH = re.compile(r"(?<![^\W_])(?=[a-z]*\d)(?:[0-9a-f]{7,}|[0-9a-z]{20,})(?![^\W_])|\d+", re.IGNORECASE)
_SCRIPT = re.compile(r"(?:index|default)\.\w+|.*\.(?:php|cgi|pl|aspx?|jsp|cfm|do)", re.IGNORECASE)

_PAGING_NAME = re.compile(
    r"(?:.*[_\[-])?(?:page|paged|pg|pn|seite|pagina|start|offset|skip|cursor|after|before)(?:_?(?:no|num|number))?\]?",
    re.IGNORECASE,
)

YEAR = r"(?:19|20|21)\d\d"
_DATE = re.compile(
    rf"(?<!\d)(?:{YEAR}[-/_.]?w\d\d?|{YEAR}[-/_.](?:1[0-2]|0?[1-9])|{YEAR}(?:0[1-9]|1[0-2])[0-3]\d"
    rf"|\d\d?[-/_.]\d\d?[-/_.]{YEAR})(?!\d)"
)
_SHORT_SPANS = frozenset({"day", "days", "daily", "d", "week", "weeks", "weekly", "w"})
_CALENDAR_WORDS = frozenset({"calendar", "cal", "agenda", "date", "day", "week", "month", "year"})
_DATE_WORDS = _SHORT_SPANS | _CALENDAR_WORDS | MONTH_NAMES | {"html", "htm", "list", "view"}


class Parts:
    """The segments and parameters of a URL, decoded. Make one with `parts_of`."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.origin = origin_of(url)
        self.path, _, query = target_of(url).partition("?")
        self.segments = unquote(self.path).split("/")[1:]
        self._pieces = [piece for piece in _SEPARATOR.split(query) if piece]
        self.pairs = [_pair(piece) for piece in self._pieces]

    @cached_property
    def pattern(self) -> str:
        """The URL with its parameters in order, and `*` for each number, id and date."""
        return self.pattern_without(())

    def pattern_without(self, echoes: Container[str]) -> str:
        """The pattern, with `*` for these segments and values too."""
        months = MONTH_NAMES if self.is_dated else ()
        segments = ["*" if each in echoes or each.lower() in months else mask(each) for each in self.segments]

        parameters = set()
        for name, value in self.pairs:
            is_hidden = is_variable(value) or value in echoes or value.lower() in months
            parameters.add(f"{name}={'*' if is_hidden else value}".removeprefix("="))

        query = "?" + "&".join(sorted(parameters)) if parameters else ""
        return printable(f"{self.origin}/{'/'.join(segments)}{query}")

    @cached_property
    def words(self) -> frozenset[str]:
        """The words and numbers of the path and of the query."""
        return frozenset(words_of(" ".join([*self.segments, *(f"{name} {value}" for name, value in self.pairs)])))

    @cached_property
    def subjects(self) -> list[str]:
        """What the page is about, as its URL says: the last segment of its path, and its values."""
        last = self.last_segment
        named = [last] if last and not _SCRIPT.fullmatch(last) else []
        return named + [value for _, value in self.pairs if value]

    @property
    def last_segment(self) -> str:
        """The last segment that is not empty, if there is one."""
        return next(filter(None, reversed(self.segments)), "")

    @cached_property
    def variables(self) -> list[Pair]:
        """The parameters whose values are likely one of many."""
        return [pair for pair in self.pairs if is_variable(pair[1])]

    @cached_property
    def filters(self) -> frozenset[Pair]:
        """The parameters as a set of choices, however they are written: `f[0]=a&f[1]=b` and `f=b,a` are the same."""
        return frozenset((_INDEX.sub("", name), choice) for name, value in self.pairs for choice in _LIST.split(value))

    @property
    def is_compound(self) -> bool:
        """Whether the URL has so many variables that its shape can have far more URLs than the site has pages."""
        return len(self.variables) >= 3 and not self.paging

    @property
    def repeats_a_pair(self) -> bool:
        """Whether the query has grown by repeating itself."""
        return len(set(self.pairs)) < len(self.pairs)

    @cached_property
    def paging(self) -> list[Pair]:
        """The parameters that have one of the usual names for a page of a list, and a number or a cursor."""
        return [pair for pair in self.variables if is_paging(pair[0]) or (pair[0] == "p" and pair[1].isdigit())]

    @cached_property
    def is_dated(self) -> bool:
        """Whether the URL names a span of time. `/2025/03/` does, but `/2025/03/roses/` names a post."""
        if self.paging:
            return False
        if any(name.lower() in _CALENDAR_WORDS or _DATE.search(value) for name, value in self.variables):
            return True
        is_in_calendar = not _CALENDAR_WORDS.isdisjoint(self.words)
        has_year = any(re.fullmatch(YEAR, word) for word in self.words)
        if is_in_calendar and has_year and self.variables:
            return True

        ends_in_date = all(word.isdigit() or word in _DATE_WORDS for word in words_of(self.last_segment))
        is_page_of_list = any(map(is_paging, self.segments[-3:]))
        has_date = _DATE.search(self.path) or (has_year and (is_in_calendar or not MONTH_NAMES.isdisjoint(self.words)))
        return bool(has_date) and ends_in_date and not is_page_of_list

    @cached_property
    def is_month(self) -> bool:
        """Whether a dated URL names a month, and not a day, a week or a year."""
        if not _SHORT_SPANS.isdisjoint(self.words):
            return False
        numbers = re.findall(r"\d+", " ".join([*self.segments, *(value for _, value in self.pairs)]))
        return "month" in self.words or len(numbers) == 2 or not MONTH_NAMES.isdisjoint(self.words)

    def without(self, names: Container[str]) -> str:
        """The URL without these parameters."""
        kept = [piece for piece, (name, _) in zip(self._pieces, self.pairs, strict=True) if name not in names]
        separator = ";" if ";" in self.url and "&" not in self.url else "&"
        return f"{self.origin}{self.path}?{separator.join(kept)}" if kept else self.origin + self.path


@lru_cache(maxsize=4096)
def parts_of(url: str) -> Parts:
    """The parts of a URL's identity, which has no session id."""
    return Parts(identity(url))


def words_of(text: str) -> list[str]:
    """The hashes, the runs of letters and the runs of digits in a text, in lower case."""
    return _WORD.findall(text.lower())


def mask(segment: str) -> str:
    """A segment of a path, with `*` for each number and id."""
    return _ID_IN_PATH.sub("*", segment)


def is_variable(value: str) -> bool:
    """Whether a parameter's value is likely one of many, such as an id, and not one of a few words."""
    return not _FIXED_VALUE.fullmatch(value)


def is_paging(name: str) -> bool:
    """Whether a parameter has one of the usual names for a page of a list."""
    return bool(_PAGING_NAME.fullmatch(name))


def printable(name: str) -> str:
    """A shape's name as it is stored and shown: short, and with no control character."""
    name = name[:_LONGEST_NAME]
    return name if name.isprintable() else "".join(each if each.isprintable() else "?" for each in name)


def _pair(piece: str) -> Pair:
    name, equals, value = piece.partition("=")
    return (unquote_plus(name), unquote_plus(value)) if equals else ("", unquote_plus(name))
