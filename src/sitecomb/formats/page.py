"""An HTML page, parsed on first use."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import turbohtml
from msgspec import Struct
from msgspec.structs import replace

from sitecomb.formats.elements import Element, Searchable, select
from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.formats.main_content import markdown_of
from sitecomb.formats.modified import modified_date
from sitecomb.formats.outline import ABOUT_THE_PAGE, EVERYTHING, LINKING, Outline, href_of, rel_of, shown, survey
from sitecomb.model.addresses import parse_address
from sitecomb.model.entries import Alternate
from sitecomb.model.response import Response
from sitecomb.model.urls import resolve

_PROMPT_REFRESH = 10  # seconds; a longer one is a session's time-out or a slide show
# XHTML may close these at once, where HTML would take the rest of the page for their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)(\s[^<>]*?)?/>")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # which no output could hold


class Link(Struct, frozen=True):
    url: str
    text: str
    rel: tuple[str, ...]


class Skim(Struct, array_like=True):
    """All that a crawl needs of a page whose handler searches nothing."""

    outline: Outline
    urls: list[str]
    encoding: str


class Page(Searchable):
    def __init__(
        self,
        html: bytes | str,
        url: str,
        charset: str | None = None,
        media_type: str | None = None,
        _is_normal: bool = False,
    ) -> None:
        self.url = url if _is_normal else resolve(url) or parse_address(url).url
        if media_type == "application/xhtml+xml" and isinstance(html, bytes):
            html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
        self.source = html
        self.charset = charset
        self.is_searched = False  # whether its tree has been asked for, beyond what a skim holds
        self._surveyed: Outline | None = None
        self._skim: Skim | None = None

    @classmethod
    def of(cls, response: Response) -> Self:
        return cls(response.body or b"", response.url, response.charset, response.content_type, _is_normal=True)

    @property
    def node(self) -> turbohtml.Document:
        self.is_searched, self._skim = True, None  # whoever has the tree may change it
        return self._tree

    @property
    def title(self) -> str | None:
        return self._outline.title

    @property
    def canonical(self) -> str | None:
        """The canonical link, resolved; as it was written if it is not an HTTP URL."""
        href = self._outline.canonical
        return href and (resolve(href, self._outline.base) or " ".join(href.split()))

    @property
    def alternates(self) -> list[Alternate]:
        """The translations that hreflang links name."""
        return [Alternate(language, url) for language, href in self._outline.alternates for url in self.resolve([href])]

    @property
    def modified(self) -> str | None:
        """The date of the last change, as a meta tag, JSON-LD or microdata gives it."""
        outline = self._outline
        sources = outline.meta_dates, outline.json_ld, outline.microdata_dates
        return modified_date(*sources) if any(sources) else None

    @property
    def refresh(self) -> str | None:
        """The other page that a prompt meta refresh leads to."""
        outline = self._outline
        url = resolve(outline.refresh) if outline.refresh and outline.refresh_delay <= _PROMPT_REFRESH else None
        return None if url == self.url else url

    @property
    def metas(self) -> list[tuple[str, str]]:
        """The name, in lower case, and the content of each `<meta name>`."""
        return self._outline.metas

    @cached_property
    def urls(self) -> list[str]:
        """The distinct HTTP URLs that the page leads to. Much quicker than `links`."""
        if self._skim:
            self._surveyed = self._skim.outline
            return self._skim.urls
        outline = self._surveyed = survey(self._tree, self.url, EVERYTHING)
        return self.resolve([*outline.hrefs, *filter(None, [outline.refresh])])

    @property
    def known_urls(self) -> list[str] | None:
        """`urls`, if something has asked for them."""
        return self.__dict__.get("urls")

    @cached_property
    def links(self) -> list[Link]:
        """Each link to an HTTP URL, with its text."""
        return list(self.iter_links())

    def iter_links(self) -> Iterator[Link]:
        for element in shown(self.node.iter_elements(LINKING)):
            for url in self.resolve([href]) if (href := href_of(element)) is not None else ():
                yield Link(url, " ".join(Element(element).text.split()), rel_of(element))
        for url in self.resolve(filter(None, [self._outline.refresh])):
            yield Link(url, "", ())

    def urls_in(self, selector: str) -> list[str]:
        """Where the matching elements lead. A match that is no link stands for the links inside it."""
        hrefs: list[str | None] = []
        for match in shown(select(self.node, selector)):
            own = match.attr("href")
            hrefs += map(href_of, match.iter_elements(LINKING, include_self=True)) if own is None else [own]
        return self.resolve(href for href in hrefs if href is not None)

    @cached_property
    def text(self) -> str:
        return self.node.to_text().strip()

    @cached_property
    def markdown(self) -> str:
        """Of the main content."""
        self.is_searched = True
        return markdown_of(self._parse(), self._base)  # a copy, since this cuts it up

    @property
    def description(self) -> str | None:
        own = next((text for name, text in self.metas if name == "description" and text.strip()), None)
        return " ".join((own or self.open_graph.get("description", "")).split()) or None

    @property
    def language(self) -> str | None:
        """As its `<html>` declares it."""
        root = next(self.node.iter_elements("html"))
        return (root.attr("lang") or root.attr("xml:lang") or "").strip() or None

    @cached_property
    def open_graph(self) -> dict[str, str]:
        """By name, less the `og:`."""
        return dict(self.node.opengraph(self._base))

    @cached_property
    def json_ld(self) -> list[Any]:
        """The value of each block that is valid JSON."""
        return [
            block for block in self.node.json_ld() if not _HALF_CHARACTER.search(json.dumps(block, ensure_ascii=False))
        ]

    def resolve(self, hrefs: Iterable[str]) -> list[str]:
        """The distinct HTTP URLs that these lead to from this page."""
        return list(dict.fromkeys(self.resolve_each(hrefs).values()))

    def resolve_each(self, hrefs: Iterable[str]) -> dict[str, str]:
        return resolve_hrefs(hrefs, self._base, self.encoding)

    def take_tree(self) -> turbohtml.Document:
        """The tree, for a reader that changes it. The page parses a new one if it needs one again."""
        tree = self.node
        del self._tree
        return tree

    def skim(self) -> Skim:
        urls = self.urls
        return Skim(replace(self._outline, hrefs=[]), urls, self.encoding)

    def adopt(self, skim: Skim) -> None:
        """Take what another process has read of the same source."""
        self._skim, self.encoding = skim, skim.encoding

    def release(self) -> None:
        """Let go of the tree, if there is one, once what the crawl keeps has been read from it."""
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
    def _base(self) -> str:
        is_read = self._surveyed or self._skim
        return (self._outline if is_read else survey(self._tree, self.url, ("base", "template"))).base

    @cached_property
    def encoding(self) -> str:
        return self._tree.encoding or "UTF-8"

    @property
    def _outline(self) -> Outline:
        """Without the links, unless `urls` has needed them."""
        if self._surveyed is None:
            self._surveyed = self._skim.outline if self._skim else survey(self._tree, self.url, ABOUT_THE_PAGE)
        return self._surveyed
