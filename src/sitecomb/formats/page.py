"""An HTML page or an XML document, parsed on first use."""

import copy
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import turbohtml
from msgspec import Struct, msgpack
from msgspec.structs import replace

from sitecomb.formats.actions.marks import may_have_marks
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.elements import Searchable
from sitecomb.formats.links.hrefs import cut_fragment, resolve_hrefs
from sitecomb.formats.links.resources import addresses_in_page
from sitecomb.formats.links.routes import ROUTES_MARK, with_routes
from sitecomb.formats.modified import modified_date
from sitecomb.formats.outline import (
    ALL_TAGS,
    BASE_TAGS,
    LINK_TAGS,
    METADATA_TAGS,
    Outline,
    href_of,
    is_xml,
    read_outline,
    rel_of,
    shown,
)
from sitecomb.formats.selectors import select
from sitecomb.formats.text import text_of
from sitecomb.model.addresses import parse_address
from sitecomb.model.entries import Alternate
from sitecomb.model.response import Response
from sitecomb.model.routes import without_route
from sitecomb.model.urls import resolve

if TYPE_CHECKING:
    from sitecomb.formats.frame.cutting import Frame
    from sitecomb.formats.xml_tree import XmlTree

_MAX_REFRESH_DELAY = 10  # seconds; a slower refresh is a session's time-out or a slide show, not a redirect
# XHTML may write these as <script/>. An HTML parser would take the rest of the page for their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)(\s[^<>]*?)?/>")


class Link(Struct, frozen=True):
    """A link on a page: its absolute `url`, its `text` on one line, and the words of its `rel` in lower case."""

    url: str
    text: str
    rel: tuple[str, ...]


class Skim(Struct, array_like=True):
    """All that a crawl needs of a page whose handler searches nothing. It can be sent between processes."""

    outline: Outline
    urls: list[str]
    encoding: str
    may_mark_actions: bool
    resources: dict[str, str] | None = None


class Page(Searchable):
    """An HTML page, with its text, metadata and links, to be searched by CSS or XPath.

    A handler gets one as `ctx.page`. It is parsed on first use, as a browser would parse it. An XML answer, such as a
    feed, is parsed as XML.

        page = Page('<h1>Hello</h1><a href="next">More</a>', "https://example.com/")
        page.get("h1::text")  # 'Hello'
        page.urls  # ['https://example.com/next']
    """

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
        self.selectors = NO_SELECTORS  # for `markdown`. A crawl puts its own here
        self._media_type = media_type
        self.is_searched = False  # whether anything has needed more of the page than a skim holds
        self._last_outline: Outline | None = None
        self._skim: Skim | None = None

    @classmethod
    def of(cls, response: Response) -> Self:
        """The page in a response's body."""
        return cls(response.body or b"", response.url, response.charset, response.content_type, _is_normal=True)

    # Content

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

    @property
    def _page(self) -> Self:
        return self

    @cached_property
    def text(self) -> str:
        """All the text of the page, with that of its menus and footer."""
        from sitecomb.formats.page_text import page_text

        if self.xml:
            return "\n".join(self.node.stripped_strings)
        return page_text(copy.deepcopy(self.node))

    @cached_property
    def markdown(self) -> str:
        """The main content as Markdown, without the site's menus, sidebars and footer."""
        return self.markdown_with(self.selectors)

    def markdown_with(self, selectors: ContentSelectors, frame: "Frame | None" = None) -> str:
        """`markdown`, with the user's choice of what is content. An export also gives the site's `frame` to cut."""
        from sitecomb.formats.frame.passages import PageAddress
        from sitecomb.formats.markdown.writing import markdown_of

        address = PageAddress(self.url, self.base, self.encoding)
        is_spare = "_tree" in self.__dict__ and not self.is_searched  # nobody holds a part of it, so it may be cut up
        self.is_searched = True
        return markdown_of(self.take_tree() if is_spare else self._parse(), address, selectors, frame)

    @cached_property
    def encoding(self) -> str:
        """The name of the encoding that the page was read in."""
        return self._tree.encoding or "UTF-8"

    # Metadata

    @property
    def title(self) -> str | None:
        """The text of `<title>`, on one line."""
        if self.xml:
            return self.get("normalize-space(//title)") or None
        return self._outline.title

    @property
    def description(self) -> str | None:
        """The meta description, or else Open Graph's, on one line."""
        return self.meta("description") or " ".join(self.open_graph.get("description", "").split()) or None

    @property
    def language(self) -> str | None:
        """The language that `<html>` declares, such as `en-GB`."""
        root = next(self.node.iter_elements())
        return (root.attr("lang") or root.attr("xml:lang") or "").strip() or None

    @property
    def canonical(self) -> str | None:
        """The absolute URL of the canonical link. A link that is no HTTP URL is given as it was written.

        As Google does, it ignores a link outside `<head>`, and links that conflict.
        """
        urls = self.canonicals
        return urls[0] if len(urls) == 1 else None

    @property
    def canonicals(self) -> list[str]:
        """The distinct URLs of the canonical links in `<head>`."""
        outline = self._outline
        return list(dict.fromkeys(resolve(href, outline.base) or " ".join(href.split()) for href in outline.canonicals))

    @property
    def alternates(self) -> list[Alternate]:
        """The translations that hreflang links name."""
        return [Alternate(language, url) for language, href in self._outline.alternates for url in self.resolve([href])]

    @property
    def modified(self) -> str | None:
        """The date of the last change, as a meta tag, JSON-LD or microdata gives it."""
        outline = self._outline
        sources = (outline.meta_dates, outline.json_ld, outline.microdata_dates)
        return modified_date(*sources) if any(sources) else None

    @property
    def refresh(self) -> str | None:
        """The URL that a meta refresh redirects to. None if it is slow, or only reloads the page."""
        outline = self._outline
        if not outline.refresh or outline.refresh_delay > _MAX_REFRESH_DELAY:
            return None
        url = resolve(outline.refresh)
        return None if url == self._document_url else url

    @property
    def metas(self) -> list[tuple[str, str]]:
        """The name, in lower case, and the content of each `<meta name>`."""
        return self._outline.metas

    def meta(self, name: str) -> str:
        """The content of the first `<meta>` of this name that has any, on one line. It is empty if there is none."""
        return next((" ".join(text.split()) for each, text in self.metas if each == name and text.strip()), "")

    @cached_property
    def open_graph(self) -> dict[str, str]:
        """The Open Graph properties, named without their `og:`, as in `page.open_graph["image"]`."""
        return dict(self.node.opengraph(self.base))

    @cached_property
    def json_ld(self) -> list[Any]:
        """The value of each JSON-LD block that can be read. Any other block is logged as a warning."""
        from sitecomb.formats.structured_data import read_json_ld

        return read_json_ld(self.node, self.url)

    @cached_property
    def microdata(self) -> list[dict[str, Any]]:
        """Each outermost microdata item in the shape of JSON-LD, as in `page.microdata[0]["offers"]["price"]`."""
        from sitecomb.formats.structured_data import read_microdata

        return read_microdata(self.node, self.base, self.url)

    # Links

    @cached_property
    def urls(self) -> list[str]:
        """The distinct HTTP URLs that the page leads to, absolute and without fragments. Much quicker than `links`."""
        if self._skim:
            self._last_outline = self._skim.outline
            return self._skim.urls

        outline = self._last_outline = read_outline(self._tree, self._document_url, ALL_TAGS)
        hrefs = [*outline.hrefs, outline.refresh] if outline.refresh else outline.hrefs
        urls = resolve_hrefs(hrefs, outline.base, self.encoding, outline.bad_hrefs)
        if self._has_routes:
            urls = with_routes(hrefs, urls, self._tree)
        return list(dict.fromkeys(urls.values()))

    @property
    def known_urls(self) -> list[str] | None:
        """`urls` if something has asked for them already, and otherwise None."""
        return self.__dict__.get("urls")

    @cached_property
    def links(self) -> list[Link]:
        """Each link to an HTTP URL with its text, in the page's order and with repeats."""
        return list(self.iter_links())

    def iter_links(self) -> Iterator[Link]:
        """Yield `links` one at a time, for a caller that may stop early."""
        for element in shown(self.node.iter_elements(LINK_TAGS)):
            href = href_of(element)
            if href is not None:
                for url in self.resolve([href]):
                    yield Link(url, " ".join(text_of(element).split()), rel_of(element))

        if refresh := self._outline.refresh:
            for url in self.resolve([refresh]):
                yield Link(url, "", ())

    @cached_property
    def resources(self) -> dict[str, str]:
        """The URLs of the images, scripts, styles and media that the page loads, each with its alt text or its tag."""
        if self._skim and self._skim.resources is not None:
            return self._skim.resources

        labels = {cut_fragment(address): label for address, label in addresses_in_page(self._tree).items()}
        return {url: labels[address] for address, url in self.resolve_each(labels).items()}

    def urls_in(self, selector: str) -> list[str]:
        """The URLs that the elements matching a CSS selector lead to. A match that is no link gives those inside it."""
        hrefs: list[str | None] = []
        for match in shown(select(self.node, selector, self.xml)):
            own = match.attr("href")
            if own is None:
                hrefs += map(href_of, match.iter_elements(LINK_TAGS, include_self=True))
            else:
                hrefs.append(own)
        return self.resolve(href for href in hrefs if href is not None)

    def resolve(self, hrefs: Iterable[str]) -> list[str]:
        """The distinct HTTP URLs that these hrefs lead to from this page."""
        return list(dict.fromkeys(self.resolve_each(hrefs).values()))

    def resolve_each(self, hrefs: Iterable[str]) -> dict[str, str]:
        """Map each href that leads to an HTTP URL, cut off after its `#`, to that URL. A route is kept whole."""
        if not self._has_routes:
            return resolve_hrefs(hrefs, self.base, self.encoding)
        hrefs = list(hrefs)
        return with_routes(hrefs, resolve_hrefs(hrefs, self.base, self.encoding), self._tree)

    # For the crawl, which saves time and memory with these

    @property
    def bad_hrefs(self) -> list[str]:
        """The hrefs that a browser cannot follow. There are none until something has asked for `urls`."""
        return self._outline.bad_hrefs

    @cached_property
    def may_mark_actions(self) -> bool:
        """Whether a link may name a method or ask to confirm."""
        return may_have_marks(self.source)

    def skim(self, with_resources: bool = False) -> Skim:
        """Read all that a crawl needs of the page, for another process to `adopt`."""
        urls = self.urls
        outline = replace(self._outline, hrefs=[])
        return Skim(outline, urls, self.encoding, self.may_mark_actions, self.resources if with_resources else None)

    def adopt(self, skim: Skim) -> None:
        """Take what another process has read from the same source, so that this one need not parse it."""
        self._skim = skim
        self.encoding = skim.encoding
        self.may_mark_actions = skim.may_mark_actions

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

    @cached_property
    def _tree(self) -> turbohtml.Document:
        return self._parse()

    def _parse(self) -> turbohtml.Document:
        return turbohtml.parse(
            self.source, encoding=self.charset, positions=False, allow_declarative_shadow_roots=False
        )

    @cached_property
    def base(self) -> str:
        """The URL that links are resolved against."""
        if self._last_outline or self._skim:
            return self._outline.base
        return read_outline(self._tree, self._document_url, BASE_TAGS).base

    @property
    def _outline(self) -> Outline:
        """The outline, which lacks the links unless `urls` has needed them."""
        if self._last_outline is None and self._skim:
            self._last_outline = self._skim.outline
        if self._last_outline is None:
            self._last_outline = read_outline(self._tree, self._document_url, METADATA_TAGS)
        return self._last_outline


def skim_source(job: tuple[bytes | str, str, str | None, bool]) -> bytes:
    """The encoded `Skim` of a page's source, URL and charset. A process of the pool runs it."""
    source, url, charset, with_resources = job
    return msgpack.encode(Page(source, url, charset, _is_normal=True).skim(with_resources))
