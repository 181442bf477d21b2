"""URLs as people type them."""

import re
from base64 import b64encode
from urllib.parse import quote, unquote_to_bytes

from ada_url import URL
from msgspec import Struct

from sitecomb.model import limits
from sitecomb.model.errors import UsageError
from sitecomb.model.routes import route_of
from sitecomb.model.urls import host_of, resolve

_SCHEME = re.compile(r"https?://[^/]", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"""(?://)?
    (?: localhost | \d+(?:\.\d+){3} | \[[\da-f:.]+\] | (?:[\w-]++\.)+[^\W\d][\w-]+\.? | [a-z][\w-]*+(?=:\d) )
    (?::\d+)? (?:[/?\#]|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_FILE_NAME = re.compile(r"[^/]*\.(?:csv|tsv|jsonl?|txt|xml|gz|html?|php)", re.IGNORECASE)
_SECOND_URL = re.compile(r"[\s,;|]https?://", re.IGNORECASE)
_ENDS_AS_PATH = re.compile(r"(?:/|\.[a-z]\w{1,4})(?:\?\S*)?$", re.IGNORECASE)
_PASSWORD = re.compile(r"(?<=:)[^:/]+(?=@)")


class Address(Struct, frozen=True):
    """A URL that the user named."""

    url: str
    scheme_guessed: bool = False
    # Headers for this URL's origin alone, such as the login from `user:password@`. They are never stored or logged.
    headers: tuple[tuple[str, str], ...] = ()
    route: str = ""  # such as `#/guide`, which only a crawl that renders adds to `url`


def looks_like_url(text: str) -> bool:
    """Whether a text starts as a URL or a bare domain does, and is not just a file's name."""
    if _SCHEME.match(text):
        return True
    return bool(_BARE_HOST.match(text)) and not _FILE_NAME.fullmatch(text)


def has_more_than_a_url(line: str) -> bool:
    """Whether a line of a plain list goes on after its URL. A space within a file's name is no sign of that."""
    if _SECOND_URL.search(line):
        return True
    _, space, last_word = line.rpartition(" ")
    return bool(space) and not _ENDS_AS_PATH.search(last_word)


def parse_address(text: str) -> Address:
    """Read `https://example.com/a` or `example.com/a`, or raise UsageError."""
    if not isinstance(text, str):
        raise UsageError(f"{text!r} is not a URL: give it as a string")

    text = text.strip()
    scheme_guessed = not _SCHEME.match(text)
    full = f"https://{text.removeprefix('//')}" if scheme_guessed else text
    url = resolve(full) if looks_like_url(text) and "\n" not in text else None

    if url is None or _is_mistyped(host_of(url)):
        shown = _PASSWORD.sub("***", text)[:200]
        raise UsageError(f"{shown!r} is not a web address: write it like https://example.com/")
    if len(url) > limits.URL_LENGTH:
        raise UsageError(f"{url[:60]}... is longer than the {limits.URL_LENGTH:,} characters a URL may have")

    headers = _login_headers(URL(full)) if "@" in full else ()
    return Address(url, scheme_guessed, headers, route_of(full))


def folder_url(text: str, file_name: str = "") -> str:
    """The URL of a folder, ending in a slash. The text may lack the slash, or end in the folder's `file_name`."""
    url = parse_address(text).url
    if "?" in url:
        raise UsageError(f"a base URL names a folder, so it cannot have a query: {url}")
    return url.removesuffix(f"/{quote(file_name)}").rstrip("/") + "/"


def _is_mistyped(host: str) -> bool:
    """Whether a valid host is really several hosts in a list, or a scheme that was typed twice."""
    return "," in host or host in ("http", "https")


def _login_headers(url: URL) -> tuple[tuple[str, str], ...]:
    if not url.username and not url.password:
        return ()
    login = b64encode(unquote_to_bytes(f"{url.username}:{url.password}")).decode()
    return (("authorization", f"Basic {login}"),)
