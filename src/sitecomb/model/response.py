"""What a server answered, and what is kept of that."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import webencodings
from msgspec import Struct

from sitecomb.model.entries import Alternate

if TYPE_CHECKING:
    import asyncio


HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
TEMPORARY_REDIRECTS = (302, 303, 307)
GIVEN_COOKIE = "given "  # the start of the slot of a cookie from the user's file


class Headers(Mapping[str, str]):
    """Response headers, found in any letter case. A repeated header's values are joined by commas."""

    __slots__ = ("_last", "pairs")

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = [(name.lower(), value) for name, value in pairs]
        self._last = dict(self.pairs)

    def get_all(self, name: str) -> list[str]:
        name = name.lower()
        return [value for key, value in self.pairs if key == name] if name in self._last else []

    def __getitem__(self, name: str) -> str:
        if values := self.get_all(name):
            return ", ".join(values)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._last)

    def __len__(self) -> int:
        return len(self._last)

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"

    def content_type(self) -> tuple[str | None, str | None]:
        """The media type in lower case, and the charset if it is one that browsers know."""
        media_type, _, parameters = self._last.get("content-type", "").lower().partition(";")
        label = parameters.partition("charset=")[2].partition(";")[0].strip("\"' \t")
        return media_type.strip() or None, label if label and webencodings.lookup(label) else None


class SetCookie(Struct):
    slot: str  # a later one with the same slot replaces it
    url: str
    header: str


class LiveTab(Protocol):
    """The tab of a rendered page, while its async handler runs. It belongs to `loop`."""

    page: Any
    loop: "asyncio.AbstractEventLoop"

    @property
    def is_broken(self) -> bool: ...

    async def settle(self, wait_for: str | None = None) -> bool: ...

    async def close(self) -> None: ...


class Response(Struct):
    url: str
    status: int
    headers: Headers
    body: bytes | None  # None where it was not downloaded
    content_type: str | None = None
    charset: str | None = None
    fetched_at: float = 0  # in seconds since 1970
    tab: LiveTab | None = None

    @property
    def is_html(self) -> bool:
        return self.body is not None and self.content_type in HTML_TYPES

    @property
    def text(self) -> str:
        """The body in the header's charset, or for HTML in the one that a browser would choose."""
        import turbohtml.detect  # which registers the codecs of browsers: Python's own lack some characters

        body = self.body or b""
        label = (turbohtml.parse(body, encoding=self.charset).encoding if self.is_html else self.charset) or "utf-8"
        name = (webencodings.lookup(label) or webencodings.UTF8).name
        return str(webencodings.decode(body, webencodings.Encoding(name, codecs.lookup(f"whatwg-{name}")))[0])

    def json(self) -> Any:
        return msgspec.json.decode(self.text)


_decode_pairs = msgspec.json.Decoder(list[tuple[str, str]]).decode
_decode_alternates = msgspec.json.Decoder(list[Alternate]).decode


class Reuse(StrEnum):
    """Why a page was taken from an earlier run, and not read again."""

    NOT_MODIFIED = "not-modified"  # the server answered 304
    SAME_BODY = "same-body"
    SAME_DATE = "same-date"  # its date in the sitemap had not moved, so it was not asked for


class PageRecord(Struct, gc=False):
    """One row of plain values. Lists stay JSON until they are asked for."""

    status: int
    content_type: str | None
    fetched_at: float
    elapsed: float
    headers: str
    size: int | None = None
    charset: str | None = None
    location: str | None = None
    title: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    refresh: str | None = None  # where a prompt meta refresh leads
    alternates: str | None = None
    modified: str | None = None  # the date that the markup gives
    content: int | None = None  # the stored body and links, which unchanged pages share
    reuse: str | None = None
    fingerprint: int | None = None  # of the main content, once a change has called for it
    since: float | None = None  # when that content was first seen, if an earlier run had the page
    lastmod: str | None = None  # goes with `since`: read it through `lastmod_of`
    rendered: bool = False
    kind: int | None = None  # under automatic rendering, of a page that has scripts
    file: str | None = None  # the name that it was saved under

    @property
    def is_html(self) -> bool:
        return self.content_type in HTML_TYPES or (self.content_type is None and self.content is not None)

    @property
    def milliseconds(self) -> int:
        return round(self.elapsed * 1000)

    def read_headers(self) -> Headers:
        return Headers(_decode_pairs(self.headers))

    def keep_headers(self, headers: Headers) -> None:
        kept = [pair for pair in headers.pairs if pair[0] != "set-cookie"]  # a session is a credential
        self.headers = msgspec.json.encode(kept).decode()

    def read_alternates(self) -> list[Alternate]:
        return _decode_alternates(self.alternates) if self.alternates else []

    def add_alternates(self, alternates: list[Alternate]) -> None:
        if alternates:
            self.alternates = msgspec.json.encode([*dict.fromkeys(self.read_alternates() + alternates)]).decode()
