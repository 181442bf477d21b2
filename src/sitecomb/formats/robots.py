"""robots.txt, by RFC 9309 and as forgiving as Google's parser."""

import codecs
import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import Self
from urllib.parse import quote

from msgspec import Struct

from sitecomb.model import limits
from sitecomb.model.addresses import parse_address
from sitecomb.model.urls import resolve, target_of

_BOM = re.compile(rb"\xef(?:\xbb\xbf?)?")  # files are served with a part of one, too
_LINE = re.compile(r"([a-z][a-z_-]*(?: agent| delay)?)(?:[ \t]*+:|[ \t])(.*)", re.IGNORECASE)
_SPELLINGS = {
    "user-agent": ("user-agent", "useragent", "user agent", "user_agent"),
    "allow": ("allow",),
    "disallow": ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"),
    "crawl-delay": ("crawl-delay", "crawldelay", "crawl delay"),
    "sitemap": ("sitemap", "site-map"),
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings}
_EXTENSIONS = ("host", "clean-param", "request-rate", "visit-time", "content-signal", "content-usage", "license")
_TOKEN = re.compile(r"\*(?!\S)|[\w-]*", re.ASCII)
_PRODUCT = re.compile(r"compatible; *([\w-]+)|^(?!Mozilla/.*compatible;)([\w-]+)(?:/| *\()")
_SECONDS = re.compile(r"\d{1,9}(?:[.,]\d+)?|\.\d+", re.ASCII)
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_UNRESERVED = frozenset(ascii_letters + digits + "-._~[]")  # browsers send brackets either way


class Verdict(Struct, frozen=True):
    """Whether a URL may be fetched, and the line that decides. With no line, no rule matched."""

    allowed: bool
    line: int | None = None
    rule: str | None = None

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        word = "allowed" if self.allowed else "disallowed"
        return f"{word} by line {self.line}: {self.rule}" if self.line else f"{word}: no rule matches"


class _Rule(Struct):
    start: str
    pieces: list[str]  # the text after each wildcard
    anchored: bool
    length: int
    has_query: bool
    verdict: Verdict

    def matches(self, target: str) -> bool:
        """For a target that begins with `start`."""
        if not self.pieces:
            return not self.anchored or target == self.start
        # Taking the earliest place for each piece never needs undoing, so there is no backtracking.
        position = len(self.start)
        *rest, last = self.pieces if self.anchored else [*self.pieces, ""]
        for piece in rest:
            position = target.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return target.endswith(last, position)


class _Group(Struct):
    rules: list[_Rule] = []
    delays: list[float] = []


class Robots:
    """The rules of one robots.txt for one agent. `Robots()` stands for a missing file, and allows everything."""

    def __init__(self) -> None:
        self.exists = False
        self.crawl_delay: float | None = None
        self.sitemaps: list[str] = []
        self._rules: list[_Rule] = []

    @classmethod
    def parse(cls, data: bytes | str, agent: str = "sitecomb") -> Self:
        """Read the first 512 KiB. `agent` is a product token, or a whole User-Agent header."""
        robots, token = cls(), product_token(agent).lower() or "*"
        groups: dict[str, _Group] = {}
        # Only a rule ends a run of User-agent lines, but a Crawl-delay is meant for those just above it.
        ruled: set[str] = set()
        delayed: set[str] = set()
        previous, had_rule = "", False
        for number, key, value, text in _directives(data):
            if key == "sitemap":
                robots.sitemaps += [value] if value else []
                continue
            if key == "user-agent":
                names = {token, "*"} & {_TOKEN.findall(value)[0].lower()}
                groups = {name: _Group() for name in names} | groups
                ruled = names if had_rule else ruled | names
                delayed = delayed | names if previous == key else names
                had_rule = False
            elif key != "crawl-delay":
                had_rule = True
                for name in ruled:
                    groups[name].rules += _rules(value, Verdict(key == "allow", number, text))
            elif seconds := _SECONDS.match(value):
                for name in delayed:
                    groups[name].delays.append(float(seconds[0].replace(",", ".")))
            previous = key
        chosen = groups.get(token) or groups.get("*") or _Group()
        robots.exists = True
        robots.crawl_delay = max(chosen.delays, default=None)
        robots._rules = sorted(chosen.rules, key=lambda rule: (-rule.length, not rule.verdict.allowed))
        robots.sitemaps = list(dict.fromkeys(robots.sitemaps))
        return robots

    @property
    def rule_count(self) -> int:
        return len(self._rules)

    def allows(self, url: str) -> bool:
        return self.explain(url).allowed

    def explain(self, url: str) -> Verdict:
        """The verdict on a URL, or on a path that starts with a slash."""
        if not self._rules:
            return _NO_RULE
        path = url.partition("#")[0] if url[:1] in "/" else target_of(parse_address(url).url)
        target = _normalise(path or "/")
        if target == "/robots.txt":
            return _NO_RULE
        with_query = _plain_query(target)
        for rule in self._rules:
            if (spelt := with_query if rule.has_query else target).startswith(rule.start) and rule.matches(spelt):
                return rule.verdict
        return _NO_RULE


_NO_RULE = Verdict(allowed=True)


def product_token(user_agent: str) -> str:
    """The name that a User-Agent header goes by in robots.txt: `Bot` for `Bot/1.0`."""
    found = _PRODUCT.search(user_agent)
    return found[1] or found[2] if found else user_agent.strip()


def faults_in(data: bytes) -> Iterator[tuple[int | None, str]]:
    """What crawlers ignore or misread in a file, with its line."""
    if len(data) > limits.ROBOTS_BYTES:
        yield None, f"crawlers stop reading it after {limits.ROBOTS_BYTES // limits.KIB} KiB"
    if is_html(data):
        yield None, "it is an HTML page"
        return
    has_agent = False
    for number, line in _lines(data):
        found, text = _LINE.match(line), _printable(line)
        name = found[1].lower() if found else ""
        key, value = _KEYS.get(name), found[2].strip() if found else ""
        has_agent |= key == "user-agent"
        if not key:
            if line and name not in _EXTENSIONS:
                yield number, f"this is no directive: {text}"
        elif name != key or not line[len(name) :].lstrip().startswith(":"):
            yield number, f"this should begin with {key.capitalize()} and a colon: {text}"
        elif key == "sitemap":
            if not value.lower().startswith(("http://", "https://")) or not resolve(value):
                yield number, f"a sitemap needs its whole URL: {text}"
        elif not has_agent:
            yield number, f"no User-agent line comes before this: {text}"
        elif key in ("allow", "disallow") and value[:1] not in "/*":
            yield number, f"a path must begin with / or *: {text}"
        elif key == "crawl-delay" and not _SECONDS.fullmatch(value):
            yield number, f"this is no number of seconds: {text}"


def is_html(data: bytes) -> bool:
    """Whether a site has answered with a page, and not with rules."""
    return data.lstrip().startswith(b"<") and b"user-agent" not in data.lower()


def _directives(data: bytes | str) -> Iterator[tuple[int, str, str, str]]:
    """Each line that means something: its number, key, value and printable text."""
    for number, line in _lines(data):
        if (found := _LINE.match(line)) and (key := _KEYS.get(found[1].lower())):
            yield number, key, found[2].strip(" \t"), _printable(line)


def _printable(line: str) -> str:
    return (line if line.isprintable() else repr(line)[1:-1])[:200]


def _lines(data: bytes | str) -> Iterator[tuple[int, str]]:
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if len(data) > limits.ROBOTS_BYTES:
        data = data[: limits.ROBOTS_BYTES]
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]  # half a rule would match too much
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # against the standard, but meant as rules
        data = data.decode("utf-16", "replace").encode()
    bom = _BOM.match(data)
    for number, raw in enumerate(data[bom.end() if bom else 0 :].splitlines(), 1):
        yield number, raw.partition(b"#")[0].strip().decode(errors="surrogateescape")


def _rules(pattern: str, verdict: Verdict) -> Iterator[_Rule]:
    if not pattern:
        return
    anchored = pattern.endswith("$")
    text = _plain_query("*".join(map(_normalise, re.split(r"\*+", pattern.removesuffix("$")))))
    start, *pieces = text.split("*")
    yield _Rule(start, pieces, anchored, len(text) + anchored, "?" in text, verdict)
    folder, slash, name = pattern.rpartition("/")
    if verdict.allowed and name.startswith("index.htm"):  # Google reads it as allowing the folder's page
        yield from _rules(f"{folder}{slash}$", verdict)


def _normalise(path: str) -> str:
    """One spelling for what RFC 9309 calls equal. A literal `*` or `$` ends up escaped."""
    path = quote(path, safe="/?&=:@!()+,;[]%", errors="surrogateescape")
    return _ESCAPE.sub(_unescape_unreserved, path) if "%" in path else path


def _plain_query(path: str) -> str:
    """A URL inside a query is the same with its colon and slashes escaped (RFC 9309, 2.2.2)."""
    start, mark, query = path.partition("?")
    return start + mark + query.replace("%3A", ":").replace("%2F", "/")


def _unescape_unreserved(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character in _UNRESERVED else escape[0].upper()
