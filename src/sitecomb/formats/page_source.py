"""A page's source, and the tree and the outline that are read from it on first use."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Self

import turbohtml
from msgspec import Struct

from sitecomb.formats.links.routes import ROUTES_MARK
from sitecomb.formats.outline import (
    BASE_TAGS,
    METADATA_TAGS,
    Outline,
    is_xml,
    read_outline,
)
from sitecomb.model.addresses import parse_address
from sitecomb.model.response import Response
from sitecomb.model.routes import without_route
from sitecomb.model.urls import resolve

if TYPE_CHECKING:
    from sitecomb.formats.xml_tree import XmlTree

# XHTML may write these as <script/>. An HTML parser would take the rest of the page for their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)(\s[^<>]*?)?/>")


class Skim(Struct, array_like=True):
    """All that a crawl needs of a page whose handler searches nothing. It can be sent between processes."""

    outline: Outline
    urls: list[str]
    encoding: str
    may_mark_actions: bool
    resources: dict[str, str] | None = None


class PageSource:
    """The part of a `Page` that parses its source, and decides how long the tree is kept."""

    def __init__(
        self,
        html: bytes | str,
        url: str,
        charset: str | None = None,
        media_type: str | None = None,
        _is_normal: bool = False,
    ) -> None:
        """Links are resolved against `url`. `charset` and `media_type` are those of the Content-Type header."""
        if not _is_normal:
            url = resolve(url) or parse_address(url).url
        if media_type == "application/xhtml+xml" and isinstance(html, bytes):
            html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)

        self.url = url
        self._document_url = without_route(url)
        self.source = html
        self._has_routes = isinstance(html, bytes) and html.endswith(ROUTES_MARK)
        self.charset = charset
        self._media_type = media_type
        self.is_searched = False  # whether anything has needed more of the page than a skim holds
        self._last_outline: Outline | None = None
        self._skim: Skim | None = None

    @classmethod
    def of(cls, response: Response) -> Self:
        """The page in a response's body."""
        return cls(response.body or b"", response.url, response.charset, response.content_type, _is_normal=True)

    @property
    def node(self) -> turbohtml.Document:
        """The parser's own document, for what is not offered here."""
        self.is_searched = True
        self._skim = None  # the caller may change the tree, which would outdate the skim
        return self.xml.document if self.xml else self._tree

    @cached_property
    def xml(self) -> "XmlTree | None":
        """The parsed document if the page is XML, and None if it is HTML."""
        if not is_xml(self.source, self._media_type):
            return None
        from sitecomb.formats.xml_tree import XmlTree

        return XmlTree(self.source, self.charset)

    @cached_property
    def encoding(self) -> str:
        """The name of the encoding that the page was read in."""
        return self._tree.encoding or "UTF-8"

    @cached_property
    def base(self) -> str:
        """The URL that links are resolved against."""
        if self._last_outline or self._skim:
            return self._outline.base
        return read_outline(self._tree, self._document_url, BASE_TAGS).base

    def take_tree(self) -> turbohtml.Document:
        """Give up the tree to a caller that will change it. The page parses a new one if it needs one again."""
        self.is_searched = True
        self._skim = None
        tree = self._tree
        del self._tree
        return tree

    def release(self) -> None:
        """Free the tree, if there is one, after reading what the crawl keeps of it."""
        if self.__dict__.get("xml"):
            del self.xml
        if "_tree" in self.__dict__:
            _ = self._outline, self.encoding
            del self._tree

    def _spare_tree(self) -> turbohtml.Document:
        """A tree that may be cut up: the page's own if nobody holds a part of it, and otherwise a new one."""
        if "_tree" in self.__dict__ and not self.is_searched:
            return self.take_tree()
        self.is_searched = True
        return self._parse()

    @cached_property
    def _tree(self) -> turbohtml.Document:
        return self._parse()

    def _parse(self) -> turbohtml.Document:
        return turbohtml.parse(
            self.source, encoding=self.charset, positions=False, allow_declarative_shadow_roots=False
        )

    @property
    def _outline(self) -> Outline:
        """The outline, which lacks the links unless `urls` has needed them."""
        if self._last_outline is None and self._skim:
            self._last_outline = self._skim.outline
        if self._last_outline is None:
            self._last_outline = read_outline(self._tree, self._document_url, METADATA_TAGS)
        return self._last_outline
