"""What is kept of an answer, beside its body and links."""

from enum import StrEnum

import msgspec
from msgspec import Struct

from sitecomb.model.entries import Alternate
from sitecomb.model.response import HTML_TYPES, Headers

_decode_pairs = msgspec.json.Decoder(list[tuple[str, str]]).decode
_decode_alternates = msgspec.json.Decoder(list[Alternate]).decode


class Reuse(StrEnum):
    """Why a page was taken from an earlier run, and not read again."""

    NOT_MODIFIED = "not-modified"  # the server answered 304
    SAME_BODY = "same-body"
    SAME_DATE = "same-date"  # its date in the sitemap had not moved, so it was not asked for


class PageFacts(Struct, gc=False):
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
