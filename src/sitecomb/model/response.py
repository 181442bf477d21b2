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
PDF_TYPE = "application/pdf"
DOCUMENT_TYPES = (
    PDF_TYPE,
    "application/msword",
    "application/rtf",
    "application/epub+zip",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.oasis.opendocument.",
)
TEMPORARY_REDIRECTS = (302, 303, 307)
GIVEN_COOKIE = "given "  # the prefix of `SetCookie.slot` for a cookie from the user's file


class Headers(Mapping[str, str]):
    """A response's headers: a read-only mapping whose keys match in any letter case.

    `headers["Vary"]` joins the values of a repeated header with commas, and `get_all` keeps them apart.
    `pairs` has every header in the order received, with its name in lower case.
    """

    __slots__ = ("_last", "pairs")

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = [(name.lower(), value) for name, value in pairs]
        self._last = dict(self.pairs)

    def get_all(self, name: str) -> list[str]:
        """Each value of a header that may be repeated, such as Set-Cookie. A missing header has none."""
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
        charset = label if label and webencodings.lookup(label) else None
        return media_type.strip() or None, charset


class SetCookie(Struct):
    """A Set-Cookie header and the URL that sent it, as they are stored."""

    slot: str  # a later cookie with the same slot replaces it
    url: str
    header: str

    @property
    def is_evicted(self) -> bool:
        """Whether this only says that the slot's cookie has made room for others. Its header is then empty."""
        return not self.header


class LiveTab(Protocol):
    """The tab of a rendered page, while its async handler runs. It belongs to `loop`."""

    page: Any
    loop: "asyncio.AbstractEventLoop"

    @property
    def is_broken(self) -> bool:
        """Whether the tab or its browser has failed."""

    async def settle(self, wait_for: str | None = None) -> bool:
        """Wait for the selector `wait_for` and for the page to come to rest. Returns whether it did in time."""

    async def scroll(self, times: int) -> bool:
        """Scroll to the end and settle, until that loads no more. Returns whether the end came within `times`."""

    async def close(self) -> None:
        """Close the tab."""


class Response(Struct):
    """What a server answered. A handler finds it as `ctx.response`.

    Attributes:
        url: The URL that gave this answer, after any redirects.
        status: The HTTP status, such as 200.
        headers: The response's headers.
        body: The bytes, decompressed, or None if they were not downloaded. See also `text` and `json()`.
        content_type: The media type in lower case, such as "text/html".
        charset: The charset that the Content-Type header names, if browsers know it.
        fetched_at: When the answer came, in seconds since 1970.
    """

    url: str
    status: int
    headers: Headers
    body: bytes | None
    content_type: str | None = None
    charset: str | None = None
    fetched_at: float = 0
    tab: LiveTab | None = None

    @property
    def is_html(self) -> bool:
        """Whether there is a body, and it is HTML or XHTML."""
        return self.body is not None and self.content_type in HTML_TYPES

    @property
    def text(self) -> str:
        """The body as text, decoded by the header's charset, or for HTML as a browser would decode it."""
        import turbohtml.detect  # this registers the codecs of browsers: Python's own lack some characters

        body = self.body or b""
        label = turbohtml.parse(body, encoding=self.charset).encoding if self.is_html else self.charset
        name = (webencodings.lookup(label or "utf-8") or webencodings.UTF8).name
        encoding = webencodings.Encoding(name, codecs.lookup(f"whatwg-{name}"))
        text, _ = webencodings.decode(body, encoding)
        return str(text)

    def json(self) -> Any:
        """The body, parsed as JSON."""
        return msgspec.json.decode(self.text)


_decode_pairs = msgspec.json.Decoder(list[tuple[str, str]]).decode
_decode_alternates = msgspec.json.Decoder(list[Alternate]).decode


class Reuse(StrEnum):
    """Why a page was taken from an earlier run, and not read again."""

    NOT_MODIFIED = "not-modified"  # the server answered 304
    SAME_BODY = "same-body"
    SAME_DATE = "same-date"  # its date in the sitemap had not moved, so it was not asked for


class PageRecord(Struct, gc=False):
    """What is stored of a response: one row of plain values. Lists stay JSON until they are asked for."""

    status: int
    content_type: str | None
    fetched_at: float
    elapsed: float  # seconds
    headers: str  # JSON
    size: int | None = None
    charset: str | None = None
    location: str | None = None
    title: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    refresh: str | None = None  # where a prompt meta refresh or Refresh header leads
    alternates: str | None = None  # JSON
    modified: str | None = None  # the date that the markup gives
    content: int | None = None  # the id of the stored body and links, which unchanged pages share
    reuse: str | None = None  # a `Reuse`
    fingerprint: int | None = None  # the digest of what may be its own, worked out only once the body has changed
    since: float | None = None  # when that content was first seen, if an earlier run had the page
    lastmod: str | None = None  # goes with `since`: read it through `lastmod_of`
    rendered: bool = False
    kind: int | None = None  # under automatic rendering: the number of the kind of a page that has scripts
    file: str | None = None  # the name that a download was saved under
    bad_hrefs: str | None = None  # the hrefs that a browser cannot follow, one a line
    unpaid_shape: str | None = None  # the shape of the page's URL, if the page was judged and brought nothing new

    @property
    def is_html(self) -> bool:
        """Whether the page is HTML. A page with no type counts if its body was kept."""
        if self.content_type is None:
            return self.content is not None
        return self.content_type in HTML_TYPES

    @property
    def has_text(self) -> bool:
        """Whether the stored body is a page to read: HTML, or a PDF's text. No other file is given a title."""
        return bool(self.content) and (self.is_html or self.title is not None)

    @property
    def milliseconds(self) -> int:
        """How long the request took."""
        return round(self.elapsed * 1000)

    def read_headers(self) -> Headers:
        """Decode the stored headers."""
        return Headers(_decode_pairs(self.headers))

    def keep_headers(self, headers: Headers) -> None:
        """Encode headers to be stored, but for the cookies."""
        kept = [pair for pair in headers.pairs if pair[0] != "set-cookie"]  # a session is a credential
        self.headers = msgspec.json.encode(kept).decode()

    def read_alternates(self) -> list[Alternate]:
        """Decode the page's versions in other languages."""
        return _decode_alternates(self.alternates) if self.alternates else []

    def add_alternates(self, alternates: list[Alternate]) -> None:
        """Add versions in other languages, without repeats."""
        if alternates:
            distinct = list(dict.fromkeys(self.read_alternates() + alternates))
            self.alternates = msgspec.json.encode(distinct).decode()


def is_pdf(url: str, record: PageRecord) -> bool:
    """Whether an answer is a PDF. Many servers give one a general type, so its name counts too."""
    media_type = record.content_type or ""
    if record.status != 200 or media_type.startswith(("text/", "image/")) or media_type in HTML_TYPES:
        return False
    if media_type.endswith("pdf") or url.partition("?")[0].lower().endswith(".pdf"):
        return True
    return ".pdf" in record.read_headers().get("content-disposition", "").lower()
