"""Telling whether answers are nearly identical, as those of a wall are: a firewall's page in place of every page."""

import re
from typing import Self
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.logins import login_place
from sitecomb.formats.page import Page
from sitecomb.model.response import TEMPORARY_REDIRECTS, Headers, Response
from sitecomb.model.urls import origin_of, resolve_header

REFUSALS = (401, 403, 406, 418, 451, 999)

# Headers by which a firewall says that its answer is a challenge, each with the values that say so.
_CHALLENGE_HEADERS = {
    "cf-mitigated": ("challenge",),
    "sg-captcha": ("challenge",),
    "x-amzn-waf-action": ("challenge", "captcha"),
    "x-vercel-mitigated": ("challenge", "deny"),
}
# What walls often call themselves. These words raise a doubt early. They settle one only if no control page exists.
_WALL_WORDS = re.compile(
    rb"just a moment|checking (?:your|if)|one moment|attention required|access denied|request (?:blocked|rejected)"
    rb"|captcha|(?:not|you) a (?:ro)?bot|(?:are|a) human|human verif"
    rb"|security check|browser (?:check|verif)|pardon our|ddos"
)
_TITLE = re.compile(rb"<title[^>]{0,200}>([^<]{0,200})", re.IGNORECASE)
# An app's shell has its only text in <noscript>, and the parser moves that text out if it is in the head.
_NOSCRIPT = re.compile(rb"(?is)<noscript.*?(?:</noscript>|\Z)")
_HEAD = 8192  # bytes in which a title is looked for
_UNTITLED_START = 300
_LARGEST = 2**20  # no wall has more bytes
_SIZE_SLACK = 400  # bytes. A wall may repeat the URL and a token
_WORD = re.compile(r"[\w-]+")
_DIGIT = re.compile(r"\d")
_TOKEN = re.compile(r"(?=[\w-]*\d)[\w-]{8,}")  # such as a request's id
_MOST_ODD_WORDS = 3
_LONGEST_NOTICE = 1_500  # characters


def challenge_header(headers: Headers) -> str | None:
    """The header that marks an answer as a firewall's challenge, if it has one."""
    for name, values in _CHALLENGE_HEADERS.items():
        for value in headers.get_all(name):
            if value.strip().lower() in values:
                return f"{name}: {value.strip().lower()}"
    return None


def calls_itself_a_wall(response: Response) -> bool:
    """Whether a page is only a short notice that both its title and its text call a check, and leads nowhere."""
    page = Page.of(replace(response, body=_NOSCRIPT.sub(b"", response.body or b"")))
    leads_on = any(origin_of(address) == origin_of(page.url) for address in _other_addresses(page))
    if leads_on or len(page.text) > _LONGEST_NOTICE:
        return False
    return all(_WALL_WORDS.search(each.lower().encode(errors="replace")) for each in (page.title or "", page.text))


class Glance(Struct, frozen=True, gc=False):
    """What a few microseconds tell of an answer that might be a wall's. Only answers that pass this get a `Look`."""

    is_refusal: bool
    title: bytes = b""
    size: int = 0
    sounds_like_wall: bool = False
    detour: str | None = None  # where a temporary redirect leads

    @classmethod
    def of(cls, response: Response) -> Self | None:
        """The glance at a refusal, a temporary redirect or a page. No other answer can be a wall's."""
        status = response.status
        if status in REFUSALS:
            return cls(is_refusal=True)
        if status in TEMPORARY_REDIRECTS:
            return cls(False, detour=detour) if (detour := _detour_of(response)) else None
        body = response.body if response.is_html else None
        if not body or len(body) > _LARGEST or not 200 <= status < 300:
            return None
        found = _TITLE.search(body, 0, _HEAD)
        title = found[1] if found else b""
        heading = title or body[:_UNTITLED_START]
        return cls(False, title, len(body), bool(_WALL_WORDS.search(heading.lower())))

    @property
    def is_page(self) -> bool:
        """Whether the answer is neither a refusal nor a redirect."""
        return not (self.is_refusal or self.detour)

    @property
    def sizes(self) -> range:
        """The sizes that the same wall may have at other URLs."""
        slack = _SIZE_SLACK + self.size // 10
        return range(self.size - slack, self.size + slack)

    def is_like(self, other: "Glance") -> bool:
        """Whether the two answers may be nearly identical."""
        has_same_title = self.title == other.title or (self.sounds_like_wall and other.sounds_like_wall)
        is_same_kind = self.is_refusal == other.is_refusal and self.detour == other.detour
        return has_same_title and is_same_kind and other.size in self.sizes


class Look(Struct, frozen=True):
    """What a visitor sees of an answer, less its numbers, its tokens and its own URL. All refusals look the same."""

    is_refusal: bool = False
    title: str = ""  # or where it redirects
    words: frozenset[str] = frozenset()
    links: frozenset[str] = frozenset()

    @classmethod
    def of(cls, response: Response) -> Self | None:
        """The look of a refusal, a temporary redirect or a page. No other answer has one."""
        if not (response.is_html and 200 <= response.status < 300):
            glance = Glance.of(response)
            return cls(glance.is_refusal, glance.detour or "") if glance else None

        page = Page.of(response)
        echoed = set(_WORD.findall(f"{page.url} {unquote(page.url)}"))
        words = {word for word in _WORD.findall(page.text) if not _DIGIT.search(word)} - echoed
        links = {_TOKEN.sub("", address) for address in _other_addresses(page)}
        return cls(False, _TOKEN.sub("", page.title or ""), frozenset(words), frozenset(links))

    def is_akin_to(self, other: "Look | None") -> bool:
        """Whether one page may be the other after an edit, as the sorted views of a list are when the list changes."""
        if other is None or _DIGIT.sub("", self.title) != _DIGIT.sub("", other.title):
            return False
        return 2 * len(self.words & other.words) >= max(len(self.words), len(other.words))

    def is_like(self, other: "Look | None") -> bool:
        """Whether the two answers are nearly identical."""
        if other is None or (self.is_refusal, self.title) != (other.is_refusal, other.title):
            return False
        odd_words = max(len(self.words - other.words), len(other.words - self.words))
        allowed = min(_MOST_ODD_WORDS, len(self.words & other.words) // 4)
        # A link to the front page is missing on the front page itself.
        odd_links = {url for url in self.links ^ other.links if url.count("/") > 3 or not url.endswith("/")}
        return odd_words <= allowed and not odd_links


def _other_addresses(page: Page) -> set[str]:
    """Where a page's links lead, less their queries and the page itself."""
    return {url.partition("?")[0] for url in page.urls} - {page.url.partition("?")[0]}


def _detour_of(response: Response) -> str | None:
    """Where a redirect leads, less its tokens and the way back."""
    target = resolve_header(response.headers.get("location", ""), response.url)
    if not target:
        return None
    address, _, query = login_place(target).partition("?")
    return f"{address}?{_TOKEN.sub('', query)}".removesuffix("?")
