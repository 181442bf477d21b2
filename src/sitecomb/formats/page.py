"""An HTML page, parsed on first use."""

import re
from collections.abc import Iterable
from functools import cached_property

import turbohtml
from msgspec import Struct

from sitecomb.formats.elements import Element, Searchable, select
from sitecomb.formats.hrefs import resolve_hrefs
from sitecomb.model.addresses import parse_address
from sitecomb.model.urls import resolve

_LINKING = ("a", "area", "frame", "iframe", "link")
_OF_INTEREST = (*_LINKING, "base", "meta", "title", "template")
_FRAME = "nav, footer, aside, script, style, template"
_MEDIA = ("img", "source", "video", "audio", "iframe", "embed")
_MEDIA_SOURCES = ("src", "srcset", "data-src", "data-srcset")
_FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|csv|txt|zip|gz|xz|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE
)
# XHTML may close these at once, where HTML would take the rest of the page for their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)(\s[^<>]*?)?/>")


class Link(Struct, frozen=True):
    url: str
    text: str
    rel: tuple[str, ...]


class _Outline(Struct):
    """What one walk over the document finds."""

    base: str
    title: str | None = None
    canonical: str | None = None
    refresh: str | None = None
    hrefs: list[str] = []
    metas: list[tuple[str, str]] = []


class Page(Searchable):
    def __init__(self, html: bytes | str, url: str, charset: str | None = None, media_type: str | None = None) -> None:
        self.url = resolve(url) or parse_address(url).url
        if media_type == "application/xhtml+xml" and isinstance(html, bytes):
            html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
        self._html = html
        self._charset = charset

    @cached_property
    def node(self) -> turbohtml.Document:
        return self._parse()

    @property
    def title(self) -> str | None:
        return self._outline.title

    @property
    def canonical(self) -> str | None:
        """The canonical link, resolved; as it was written if it is not an HTTP URL."""
        href = self._outline.canonical
        return href and (resolve(href, self._outline.base) or href)

    @property
    def metas(self) -> list[tuple[str, str]]:
        """The name, in lower case, and the content of each `<meta name>`."""
        return self._outline.metas

    @cached_property
    def urls(self) -> list[str]:
        """The distinct HTTP URLs that the page leads to. Much quicker than `links`."""
        return self._resolve([*self._outline.hrefs, *filter(None, [self._outline.refresh])])

    @cached_property
    def links(self) -> list[Link]:
        """Each link to an HTTP URL, with its text."""
        links = [
            Link(url, " ".join(Element(element).text.split()), _rel(element))
            for element in _shown(self.node.iter_elements(_LINKING))
            if (href := _href(element)) is not None
            for url in self._resolve([href])
        ]
        return links + [Link(url, "", ()) for url in self._resolve(filter(None, [self._outline.refresh]))]

    def urls_in(self, selector: str) -> list[str]:
        """Where the matching elements lead. A match that is no link stands for the links inside it."""
        hrefs: list[str | None] = []
        for match in _shown(select(self.node, selector)):
            own = match.attr("href")
            hrefs += map(_href, match.iter_elements(_LINKING, include_self=True)) if own is None else [own]
        return self._resolve(href for href in hrefs if href is not None)

    @cached_property
    def text(self) -> str:
        return self.node.to_text().strip()

    @cached_property
    def markdown(self) -> str:
        document = self._parse()  # a copy, since making its links absolute changes it
        document.resolve_links(self._outline.base)
        return document.to_markdown().strip()

    def content(self) -> tuple[str, list[str]]:
        """The text, and the addresses of the media and files, that are the page's own and not its site's frame."""
        document = self._parse().remove(_FRAME)  # a copy, since this changes it
        media = [each.attr(name) for each in document.iter_elements(_MEDIA) for name in _MEDIA_SOURCES]
        files = [href for each in document.iter_elements("a") if _FILE.search(href := each.attr("href") or "")]
        return f"{self.title} {document.to_text()}", [*filter(None, media), *files]

    def release(self) -> None:
        """Let go of the tree, if there is one, once what the crawl keeps has been read from it."""
        if "node" in self.__dict__:
            _ = self.urls
            del self.node

    def _parse(self) -> turbohtml.Document:
        return turbohtml.parse(
            self._html, encoding=self._charset, positions=False, allow_declarative_shadow_roots=False
        )

    def _resolve(self, hrefs: Iterable[str]) -> list[str]:
        return resolve_hrefs(hrefs, self._outline.base, self.node.encoding or "UTF-8")

    @cached_property
    def _outline(self) -> _Outline:
        return self._survey(self.node.iter_elements(_OF_INTEREST))

    def _survey(self, elements: Iterable[turbohtml.Element]) -> _Outline:
        outline = _Outline(self.url)
        hrefs = outline.hrefs
        base, refreshes = None, False
        for element in elements:
            tag = element.tag
            if tag == "a":  # nearly all of them, so it is spared the call to _href
                if (href := element.attr("href")) is not None:
                    hrefs.append(href)
            elif tag == "template":
                return self._survey(e for e in _shown(self.node.iter_elements(_OF_INTEREST)) if e.tag != tag)
            elif tag == "title":
                if outline.title is None and element.namespace is turbohtml.Namespace.HTML:
                    outline.title = " ".join(element.text.split())
            elif tag == "meta":
                if name := element.attr("name"):
                    outline.metas.append((name.strip().lower(), element.attr("content") or ""))
                elif (element.attr("http-equiv") or "").lower() == "refresh":
                    refreshes = True
            elif tag == "base":
                base = element.attr("href") if base is None else base
            elif (href := _href(element)) is not None:
                hrefs.append(href)
                if tag == "link" and "canonical" in _rel(element):
                    outline.canonical = outline.canonical or href
        outline.base = (base and resolve(base, self.url)) or self.url
        if refreshes and (refresh := self.node.meta_refresh(outline.base)) and refresh[1] != outline.base:
            outline.refresh = refresh[1]
        return outline


def _href(element: turbohtml.Element) -> str | None:
    tag = element.tag
    if tag == "link":
        rel = _rel(element)
        if "canonical" not in rel and not ("alternate" in rel and element.attr("hreflang")):
            return None
    return element.attr("src") or None if tag in ("frame", "iframe") else element.attr("href")


def _rel(element: turbohtml.Element) -> tuple[str, ...]:
    return tuple((element.attr("rel") or "").lower().split())


def _shown(elements: Iterable[turbohtml.Element]) -> Iterable[turbohtml.Element]:
    """A browser shows nothing of a `<template>`, unless it declares a shadow tree."""
    return (element for element in elements if element.closest("template:not([shadowrootmode])") is None)
