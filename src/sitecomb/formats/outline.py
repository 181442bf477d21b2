"""All that a crawl keeps of a page, found in one walk over its document."""

import re
from collections.abc import Iterable

import turbohtml
from msgspec import Struct

from sitecomb.formats.modified import META_NAMES
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.urls import resolve

LINKING = ("a", "area", "frame", "iframe", "link")

ABOUT_THE_PAGE = ("link", "base", "meta", "script", "time", "title", "template")
EVERYTHING = (*LINKING, *ABOUT_THE_PAGE)


class Outline(Struct, array_like=True):
    """Addresses are as the page wrote them, but for `base` and `refresh`."""

    base: str
    title: str | None = None
    canonical: str | None = None
    refresh: str | None = None
    refresh_delay: float = 0
    hrefs: list[str] = []
    metas: list[tuple[str, str]] = []
    alternates: list[tuple[str, str]] = []
    meta_dates: list[str] = []
    json_ld: list[str] = []
    microdata_dates: list[str] = []


def survey(document: turbohtml.Document, url: str, tags: tuple[str, ...], has_templates: bool = False) -> Outline:
    """As much of it as the elements with these tags give."""
    elements = document.iter_elements(tags)
    outline = Outline(url)
    hrefs = outline.hrefs
    base, refreshes = None, False
    for element in shown(elements) if has_templates else elements:
        tag = element.tag
        if tag == "a":  # nearly all of them, so it is spared the call to href_of
            if (href := element.attr("href")) is not None:
                hrefs.append(href)
        elif tag == "script":
            if element.attr("type") == "application/ld+json" and "dateModified" in (text := element.text):
                outline.json_ld.append(text)
        elif tag == "meta":
            refreshes |= _read_meta(element, outline) == "refresh"
        elif tag == "time":
            _read_microdata(element, outline)
        elif tag == "template":
            if not has_templates:
                return survey(document, url, tags, has_templates=True)
        elif tag == "title":
            if outline.title is None and element.namespace is turbohtml.Namespace.HTML:
                outline.title = " ".join(element.text.split())
        elif tag == "base":
            base = element.attr("href") if base is None else base
        elif (href := href_of(element)) is not None:
            hrefs.append(href)
            if tag == "link" and "canonical" in rel_of(element):
                outline.canonical = outline.canonical or href
            elif tag == "link":
                outline.alternates.append(((element.attr("hreflang") or "").strip(), href))
    outline.base = (base and resolve(base, url)) or url
    if refreshes and (refresh := document.meta_refresh(outline.base)) and refresh[1] != outline.base:
        outline.refresh_delay, outline.refresh = refresh
    return outline


def href_of(element: turbohtml.Element) -> str | None:
    """Where one of `LINKING` leads, if a crawl follows it."""
    tag = element.tag
    if tag == "link":
        rel = rel_of(element)
        if "canonical" not in rel and not ("alternate" in rel and element.attr("hreflang")):
            return None
    return element.attr("src") or None if tag in ("frame", "iframe") else element.attr("href")


def rel_of(element: turbohtml.Element) -> tuple[str, ...]:
    return tuple((element.attr("rel") or "").lower().split())


def shown(elements: Iterable[turbohtml.Element]) -> Iterable[turbohtml.Element]:
    """A browser shows nothing of a `<template>`, unless it declares a shadow tree."""
    return (element for element in elements if element.closest("template:not([shadowrootmode])") is None)


def _read_meta(element: turbohtml.Element, outline: Outline) -> str:
    """Returns its name, unless that is a plain `name`."""
    if plain := element.attr("name"):
        name = plain.strip().lower()
        outline.metas.append((name, element.attr("content") or ""))
    else:
        name = (element.attr("property") or element.attr("http-equiv") or "").lower()
        _read_microdata(element, outline)
    if name in META_NAMES:
        outline.meta_dates.append(element.attr("content") or "")
    return "" if plain else name


def _read_microdata(element: turbohtml.Element, outline: Outline) -> None:
    if "dateModified" in (element.attr("itemprop") or "") and not element.closest("[itemprop~=comment]"):
        outline.microdata_dates.append(element.attr("content") or element.attr("datetime") or element.text)


# Neither void, nor closed by what follows it.
_NESTS = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr|a|p|li|d[td]|t[rdh]|option)\b)"
    rb"[a-z][^<>]*+(?<!/)>"
)
_CLOSES = re.compile(rb"</(?!(?:a|p|li|d[td]|t[rdh]|option)\b)[a-z]")
_LINK = re.compile(rb"<a(?:rea)?\s")


def check_html(body: bytes) -> None:
    fewest = min(limits.LINKS_A_PAGE, limits.UNCLOSED_TAGS)
    if len(body) <= len(b"<b>") * fewest or body.count(b"<") <= fewest:
        return
    body = body.lower()
    if _count(_LINK, body) > limits.LINKS_A_PAGE:
        raise RequestError(f"it has more than {limits.LINKS_A_PAGE:,} links", Reason.TOO_LARGE)
    if _count(_NESTS, body) - _count(_CLOSES, body) > limits.UNCLOSED_TAGS:
        raise RequestError(f"it leaves more than {limits.UNCLOSED_TAGS:,} elements open", Reason.TOO_LARGE)


def _count(pattern: re.Pattern[bytes], body: bytes) -> int:
    return sum(1 for _ in pattern.finditer(body))
