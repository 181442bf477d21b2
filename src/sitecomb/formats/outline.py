"""What a crawl reads of every page: a check of its size, and then its links and metadata in one walk."""

import re
from collections.abc import Iterable

import turbohtml
from msgspec import Struct

from sitecomb.formats.modified import META_NAMES
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.urls import resolve

LINK_TAGS = ("a", "area", "frame", "iframe", "link")

# What `read_outline` can be asked to look at. Each has `template`, whose content is to be passed over.
BASE_TAGS = ("base", "template")
METADATA_TAGS = (*BASE_TAGS, "link", "meta", "script", "time", "title")
ALL_TAGS = (*LINK_TAGS, *METADATA_TAGS)

# The tags of elements that nest: those that are neither void nor closed by the tag that follows.
_OPENING_TAG = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr|a|p|li|d[td]|t[rdh]|option)\b)"
    rb"[a-z][^<>]*+(?<!/)>"
)
_CLOSING_TAG = re.compile(rb"</(?!(?:a|p|li|d[td]|t[rdh]|option)\b)[a-z]")
_LINK_TAG = re.compile(rb"<a(?:rea)?\s")

_XML_TYPES = ("/xml", "+xml")
_DOCTYPE = b"<!doctype html"
_SNIFFED = 1024  # characters in which the root element is looked for
_ROOT = re.compile(rb"[^<]*+(<\?xml\s)?(?:<!--.*?-->|<[?!][^<>]*+|[^<]++)*+<(?:\w++:)?([\w.-]++)", re.DOTALL)
_FEED_ROOTS = frozenset({b"rss", b"feed", b"RDF", b"urlset", b"sitemapindex"})


class Outline(Struct, array_like=True):
    """A page's links and metadata. `base` and `refresh` are absolute, and other URLs are as the page wrote them."""

    base: str
    title: str | None = None
    canonicals: list[str] = []  # only those in the head
    refresh: str | None = None
    refresh_delay: float = 0
    hrefs: list[str] = []
    metas: list[tuple[str, str]] = []  # name and content
    alternates: list[tuple[str, str]] = []  # hreflang and href
    meta_dates: list[str] = []
    json_ld: list[str] = []  # only the blocks that mention dateModified
    microdata_dates: list[str] = []
    bad_hrefs: list[str] = []  # noted when `hrefs` are resolved


def check_html(body: bytes) -> None:
    """Raise RequestError for a page with too many links or open elements to be parsed safely."""
    lowest_limit = min(limits.LINKS_A_PAGE, limits.UNCLOSED_TAGS)
    if len(body) <= len(b"<b>") * lowest_limit or body.count(b"<") <= lowest_limit:
        return

    body = body.lower()
    if _count(_LINK_TAG, body) > limits.LINKS_A_PAGE:
        raise RequestError(f"it has more than {limits.LINKS_A_PAGE:,} links", Reason.TOO_LARGE)
    if _count(_OPENING_TAG, body) - _count(_CLOSING_TAG, body) > limits.UNCLOSED_TAGS:
        raise RequestError(f"it leaves more than {limits.UNCLOSED_TAGS:,} elements open", Reason.TOO_LARGE)


def is_xml(source: bytes | str, media_type: str | None) -> bool:
    """Whether an answer is XML other than XHTML. Many servers send a feed as HTML or text, so its start counts too."""
    if media_type == "text/html" and source[: len(_DOCTYPE)].lower() == _DOCTYPE:  # as nearly every page is
        return False

    start = source[:_SNIFFED]
    root = _ROOT.match(start if isinstance(start, bytes) else start.encode(errors="replace"))
    declaration, name = root.groups() if root else (None, b"")

    if name.lower() == b"html" or media_type == "application/xhtml+xml":
        return False
    if name in _FEED_ROOTS or (media_type or "").endswith(_XML_TYPES):
        return True
    return declaration is not None and media_type != "text/html"


def read_outline(document: turbohtml.Document, url: str, tags: tuple[str, ...], has_templates: bool = False) -> Outline:
    """As much of a page's outline as the elements with these tags give."""
    elements = document.iter_elements(tags)
    outline = Outline(url)
    hrefs = outline.hrefs
    base = None
    has_refresh = False

    # This loop runs for every link of a crawl, so the common tags come first and call nothing of ours.
    for element in shown(elements) if has_templates else elements:
        tag = element.tag
        if tag == "a":
            href = element.attr("href")
            if href is None:
                href = element.attr("xlink:href")  # in an SVG
            if href is not None:
                hrefs.append(href)
        elif tag == "script":
            if element.attr("type") == "application/ld+json" and "dateModified" in element.text:
                outline.json_ld.append(element.text)
        elif tag == "meta":
            has_refresh |= _read_meta(element, outline)
        elif tag == "time":
            _read_microdata(element, outline)
        elif tag == "template":
            if not has_templates:  # passing over templates is slow, so only a page that has one starts again
                return read_outline(document, url, tags, has_templates=True)
        elif tag == "title":
            if outline.title is None and element.namespace is turbohtml.Namespace.HTML:  # an SVG has titles too
                outline.title = " ".join(element.text.split())
        elif tag == "base":
            if base is None:
                base = element.attr("href")
        else:
            _read_link(element, outline)

    if base:
        outline.base = resolve(base, url) or url
    if has_refresh:
        _read_refresh(document, outline)
    return outline


def href_of(element: turbohtml.Element) -> str | None:
    """Where an element with one of `LINK_TAGS` leads, or None if a crawl does not follow it."""
    tag = element.tag
    if tag in ("frame", "iframe"):
        return element.attr("src") or None
    if tag == "link":
        rel = rel_of(element)
        is_translation = "alternate" in rel and element.attr("hreflang")
        if "canonical" not in rel and not is_translation:
            return None
    href = element.attr("href")
    return element.attr("xlink:href") if href is None else href


def rel_of(element: turbohtml.Element) -> tuple[str, ...]:
    """The words of an element's `rel`, in lower case."""
    return tuple((element.attr("rel") or "").lower().split())


def shown(elements: Iterable[turbohtml.Element]) -> Iterable[turbohtml.Element]:
    """Leave out the elements inside a `<template>`, which a browser shows only if it declares a shadow tree."""
    return (element for element in elements if element.closest("template:not([shadowrootmode])") is None)


def _read_link(element: turbohtml.Element, outline: Outline) -> None:
    href = href_of(element)
    if href is None:
        return

    outline.hrefs.append(href)
    if element.tag != "link":
        return
    if "canonical" in rel_of(element):
        if href and element.closest("head"):
            outline.canonicals.append(href)
    else:
        outline.alternates.append(((element.attr("hreflang") or "").strip(), href))


def _read_meta(element: turbohtml.Element, outline: Outline) -> bool:
    """Add a `<meta>` to the outline, and return whether it is a refresh."""
    is_refresh = False
    if name := element.attr("name"):
        name = name.strip().lower()
        outline.metas.append((name, element.attr("content") or ""))
    else:
        name = (element.attr("property") or element.attr("http-equiv") or "").lower()
        is_refresh = name == "refresh"
        _read_microdata(element, outline)

    if name in META_NAMES:
        outline.meta_dates.append(element.attr("content") or "")
    return is_refresh


def _read_microdata(element: turbohtml.Element, outline: Outline) -> None:
    if "dateModified" in (element.attr("itemprop") or "") and not element.closest("[itemprop~=comment]"):
        outline.microdata_dates.append(element.attr("content") or element.attr("datetime") or element.text)


def _read_refresh(document: turbohtml.Document, outline: Outline) -> None:
    if refresh := document.meta_refresh(outline.base):
        delay, target = refresh
        if target != outline.base:
            outline.refresh_delay = delay
            outline.refresh = target


def _count(pattern: re.Pattern[bytes], body: bytes) -> int:
    return sum(1 for _ in pattern.finditer(body))
