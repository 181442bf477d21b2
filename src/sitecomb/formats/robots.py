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

_BOM = re.compile(rb"\xef(?:\xbb\xbf?)?")  # some files are served with only a part of it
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
_UNRESERVED = frozenset(ascii_letters + digits + "-._~[]")  # browsers send brackets both escaped and plain


class Verdict(Struct, frozen=True):
    """Whether robots.txt lets a URL be fetched, and why. It is true if `allowed`, and prints as a sentence.

    `line` and `rule` are the number and the text of the line that decides, or None if no rule matches.
    """

    allowed: bool
    line: int | None = None
    rule: str | None = None

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        word = "allowed" if self.allowed else "disallowed"
        return f"{word} by line {self.line}: {self.rule}" if self.line else f"{word}: no rule matches"


_NO_RULE = Verdict(allowed=True)


class Robots:
    r"""The rules of one robots.txt for one agent. `Robots()` stands for a missing file, and allows everything.

        robots = Robots.parse("User-agent: *\nDisallow: /cart")
        robots.allows("https://example.com/cart")  # False

    `crawl_delay` is the agent's Crawl-delay in seconds, or None. `sitemaps` are the URLs of the Sitemap lines.
    """

    def __init__(self) -> None:
        self.exists = False
        self.crawl_delay: float | None = None
        self.sitemaps: list[str] = []
        self._rules: list[_Rule] = []

    @classmethod
    def parse(cls, data: bytes | str, agent: str = "sitecomb") -> Self:
        """Read the first 512 KiB of a file. `agent` is a product token, or a whole User-Agent header."""
        groups = _Groups(product_token(agent).lower() or "*")
        sitemaps = []
        for number, key, value, text in _directives(data):
            if key == "user-agent":
                groups.add_agent(value)
            elif key == "crawl-delay":
                groups.add_delay(value)
            elif key in ("allow", "disallow"):
                groups.add_rule(value, Verdict(key == "allow", number, text))
            elif value:
                sitemaps.append(value)

        group = groups.best()
        robots = cls()
        robots.exists = True
        robots.crawl_delay = max(group.delays, default=None)
        robots.sitemaps = list(dict.fromkeys(sitemaps))
        # The longest rule that matches wins, and Allow wins a tie.
        robots._rules = sorted(group.rules, key=lambda rule: (-rule.length, not rule.verdict.allowed))
        return robots

    @property
    def rule_count(self) -> int:
        """The number of rules that apply to the agent."""
        return len(self._rules)

    def allows(self, url: str) -> bool:
        """Whether the agent may fetch a URL, or a path that starts with a slash."""
        return self.explain(url).allowed

    def explain(self, url: str) -> Verdict:
        """Like `allows`, but with the line of robots.txt that decides."""
        if not self._rules:
            return _NO_RULE

        path = url.partition("#")[0] if url[:1] in "/" else target_of(parse_address(url).url)
        target = _normalise(path or "/")
        if target == "/robots.txt":
            return _NO_RULE

        with_plain_query = _plain_query(target)
        for rule in self._rules:
            spelling = with_plain_query if rule.has_query else target
            if spelling.startswith(rule.start) and rule.matches(spelling):
                return rule.verdict
        return _NO_RULE


class _Rule(Struct):
    start: str  # the text before the first wildcard
    pieces: list[str]  # the text after each wildcard
    anchored: bool  # whether the pattern ends in $
    length: int
    has_query: bool
    verdict: Verdict

    def matches(self, target: str) -> bool:
        """Whether the rest matches, of a target that begins with `start`."""
        if not self.pieces:
            return not self.anchored or target == self.start

        # The earliest place for each piece is always the best, so there is no backtracking.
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


class _Groups:
    """Collects the lines of a file that are meant for one agent, and those that are meant for `*`.

    Only a rule ends a run of User-agent lines (RFC 9309), but a Crawl-delay is meant for the lines just above it.
    """

    def __init__(self, token: str) -> None:
        self._token = token
        self._by_name: dict[str, _Group] = {}
        self._rule_takers: set[str] = set()
        self._delay_takers: set[str] = set()
        self._after_rule = False  # since the last User-agent line
        self._after_delay = False

    def add_agent(self, value: str) -> None:
        if self._after_rule:
            self._rule_takers.clear()
        if self._after_rule or self._after_delay:
            self._delay_takers.clear()
        self._after_rule = self._after_delay = False

        name = _TOKEN.findall(value)[0].lower()
        if name in (self._token, "*"):
            self._by_name.setdefault(name, _Group())
            self._rule_takers.add(name)
            self._delay_takers.add(name)

    def add_rule(self, pattern: str, verdict: Verdict) -> None:
        self._after_rule = True
        for name in self._rule_takers:
            self._by_name[name].rules += _rules(pattern, verdict)

    def add_delay(self, value: str) -> None:
        self._after_delay = True
        if seconds := _SECONDS.match(value):
            for name in self._delay_takers:
                self._by_name[name].delays.append(float(seconds[0].replace(",", ".")))

    def best(self) -> _Group:
        return self._by_name.get(self._token) or self._by_name.get("*") or _Group()


def product_token(user_agent: str) -> str:
    """The name that a User-Agent header goes by in robots.txt: `Bot` for `Bot/1.0`."""
    if found := _PRODUCT.search(user_agent):
        return found[1] or found[2]
    return user_agent.strip()


def is_html(data: bytes) -> bool:
    """Whether a site has answered with a page, and not with rules."""
    return data.lstrip().startswith(b"<") and b"user-agent" not in data.lower()


def faults_in(data: bytes) -> Iterator[tuple[int | None, str]]:
    """What crawlers ignore or misread in a file, each with its line number if it has one."""
    if len(data) > limits.ROBOTS_BYTES:
        yield None, f"crawlers stop reading it after {limits.ROBOTS_BYTES // limits.KIB} KiB"
    if is_html(data):
        yield None, "it is an HTML page"
        return

    has_agent = False
    for number, line in _lines(data):
        found = _LINE.match(line)
        name = found[1].lower() if found else ""
        value = found[2].strip() if found else ""
        has_agent |= _KEYS.get(name) == "user-agent"
        if fault := _fault_in_line(line, name, value, has_agent):
            yield number, f"{fault}: {_printable(line)}"


def _fault_in_line(line: str, name: str, value: str, has_agent: bool) -> str | None:
    key = _KEYS.get(name)
    if not key:
        return "this is no directive" if line and name not in _EXTENSIONS else None
    if name != key or not line[len(name) :].lstrip().startswith(":"):
        return f"this should begin with {key.capitalize()} and a colon"
    if key == "sitemap":
        is_whole = value.lower().startswith(("http://", "https://")) and resolve(value)
        return None if is_whole else "a sitemap needs its whole URL"
    if not has_agent:
        return "no User-agent line comes before this"
    if key in ("allow", "disallow") and value[:1] not in "/*":
        return "a path must begin with / or *"
    if key == "crawl-delay" and not _SECONDS.fullmatch(value):
        return "this is no number of seconds"
    return None


def _directives(data: bytes | str) -> Iterator[tuple[int, str, str, str]]:
    """The number, key, value and printable text of each line that means something."""
    for number, line in _lines(data):
        found = _LINE.match(line)
        if found and found[1].lower() in _KEYS:
            yield number, _KEYS[found[1].lower()], found[2].strip(" \t"), _printable(line)


def _lines(data: bytes | str) -> Iterator[tuple[int, str]]:
    """Each line with its number, trimmed and without its comment."""
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if len(data) > limits.ROBOTS_BYTES:
        data = data[: limits.ROBOTS_BYTES]
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]  # half a rule would match too much
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # against the standard, but meant as rules
        data = data.decode("utf-16", "replace").encode()
    if bom := _BOM.match(data):
        data = data[bom.end() :]

    for number, raw in enumerate(data.splitlines(), 1):
        yield number, raw.partition(b"#")[0].strip().decode(errors="surrogateescape")


def _printable(line: str) -> str:
    return (line if line.isprintable() else repr(line)[1:-1])[:200]


def _rules(pattern: str, verdict: Verdict) -> Iterator[_Rule]:
    """The rules that the pattern of one Allow or Disallow line stands for."""
    if not pattern:
        return

    anchored = pattern.endswith("$")
    literals = re.split(r"\*+", pattern.removesuffix("$"))
    text = _plain_query("*".join(map(_normalise, literals)))
    start, *pieces = text.split("*")
    length = len(text) + 1 if anchored else len(text)
    yield _Rule(start, pieces, anchored, length, "?" in text, verdict)

    folder, slash, name = pattern.rpartition("/")
    if verdict.allowed and name.startswith("index.htm"):  # Google reads it as allowing the folder's page too
        yield from _rules(f"{folder}{slash}$", verdict)


def _normalise(path: str) -> str:
    """Give one spelling to paths that RFC 9309 calls equal. A literal `*` or `$` ends up escaped."""
    path = quote(path, safe="/?&=:@!()+,;[]%", errors="surrogateescape")
    return _ESCAPE.sub(_unescape_unreserved, path) if "%" in path else path


def _plain_query(path: str) -> str:
    """Unescape the colons and slashes of a query, where both spellings are equal (RFC 9309, 2.2.2)."""
    start, mark, query = path.partition("?")
    return start + mark + query.replace("%3A", ":").replace("%2F", "/")


def _unescape_unreserved(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character in _UNRESERVED else escape[0].upper()
