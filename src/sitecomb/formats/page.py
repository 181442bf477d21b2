"""An HTML page or an XML document: its content and its metadata. `page_links.py` adds its links."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from msgspec import msgpack

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.elements import Searchable
from sitecomb.formats.modified import modified_date
from sitecomb.formats.page_links import Link as Link
from sitecomb.formats.page_links import PageLinks
from sitecomb.model.entries import Alternate
from sitecomb.model.urls import resolve

if TYPE_CHECKING:
    from sitecomb.formats.frame.cutting import Frame

_MAX_REFRESH_DELAY = 10  # seconds; a slower refresh is a session's time-out or a slide show, not a redirect


class Page(PageLinks, Searchable):
    """An HTML page, with its text, metadata and links, to be searched by CSS or XPath.

    A handler gets one as `ctx.page`. It is parsed on first use, as a browser would parse it. An XML answer, such as a
    feed, is parsed as XML.

        page = Page('<h1>Hello</h1><a href="next">More</a>', "https://example.com/")
        page.get("h1::text")  # 'Hello'
        page.urls  # ['https://example.com/next']
    """

    selectors = NO_SELECTORS  # for `markdown`. A crawl puts its own here

    # Content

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
        return markdown_of(self._spare_tree(), address, selectors, frame)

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


def skim_source(job: tuple[bytes | str, str, str | None, bool]) -> bytes:
    """The encoded `Skim` of a page's source, URL and charset. A process of the pool runs it."""
    source, url, charset, with_resources = job
    return msgpack.encode(Page(source, url, charset, _is_normal=True).skim(with_resources))
