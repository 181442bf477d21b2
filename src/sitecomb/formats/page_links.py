"""The URLs that a page leads to and loads."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.actions.marks import may_have_marks
from sitecomb.formats.links.hrefs import cut_fragment, resolve_hrefs
from sitecomb.formats.links.resources import addresses_in_page
from sitecomb.formats.links.routes import with_routes
from sitecomb.formats.outline import (
    ALL_TAGS,
    LINK_TAGS,
    href_of,
    read_outline,
    rel_of,
    shown,
)
from sitecomb.formats.page_source import PageSource, Skim
from sitecomb.formats.selectors import select
from sitecomb.formats.text import text_of


class Link(Struct, frozen=True):
    """A link on a page: its absolute `url`, its `text` on one line, and the words of its `rel` in lower case."""

    url: str
    text: str
    rel: tuple[str, ...]


class PageLinks(PageSource):
    """The part of a `Page` that finds and resolves its links."""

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
