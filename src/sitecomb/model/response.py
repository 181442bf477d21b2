"""What a server answered."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import webencodings
from msgspec import Struct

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
