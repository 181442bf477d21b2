"""Entries as the sitemaps.org protocol spells them."""

import re
from collections.abc import Iterable
from datetime import datetime
from urllib.parse import quote

from sitecomb.formats.sitemap.strict import NAMESPACE, SIGNATURE
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.urls import origin_of, target_of

LONGEST_URL = 2048
MOST_IMAGES = 1000
CLOSING = b"</urlset>\n"

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NOT_IN_URI = re.compile(r"[^-\w.~!$&'()*+,;=:@/?%]|%(?![0-9A-Fa-f]{2})", re.ASCII)
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile("[&<>\"']")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
_LANGUAGE = re.compile(r"[a-zA-Z]{1,8}(?:-[a-zA-Z0-9]{1,8})*")


def as_uri(url: str) -> str:
    """Browsers send `|`, `[` and a bare `%` as they are, and RFC 3986 allows none of them."""
    if not _NOT_IN_URI.search(url):
        return url
    return origin_of(url) + _NOT_IN_URI.sub(lambda found: quote(found[0], safe=""), target_of(url))


def opening(alternates: bool = True, images: bool = True) -> bytes:
    more = ' xmlns:xhtml="http://www.w3.org/1999/xhtml"' if alternates else ""
    more += ' xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"' if images else ""
    return f'{_DECLARATION}{SIGNATURE}\n<urlset xmlns="{NAMESPACE}"{more}>\n'.encode()


def url_element(entry: SitemapEntry) -> bytes:
    """One line. A `lastmod` with no zone is written as a day."""
    parts = [f"<url><loc>{_escape(entry.url)}</loc>"]
    if entry.lastmod:
        parts.append(f"<lastmod>{written_date(entry.lastmod)}</lastmod>")
    if entry.changefreq:
        parts.append(f"<changefreq>{entry.changefreq}</changefreq>")
    if entry.priority is not None:
        parts.append(f"<priority>{round(float(entry.priority), 4)}</priority>")
    for alternate in entry.alternates:
        if _LANGUAGE.fullmatch(language := alternate.hreflang.replace("_", "-")):
            parts.append(f'<xhtml:link rel="alternate" hreflang="{language}" href="{_address(alternate.url)}"/>')
    for image in entry.images[:MOST_IMAGES]:
        title = _NOT_IN_XML.sub("", " ".join((image.title or "").split()))[:LONGEST_URL]
        titled = f"<image:title>{_escape(title)}</image:title>" if title else ""
        parts.append(f"<image:image><image:loc>{_address(image.url)}</image:loc>{titled}</image:image>")
    return f"{''.join(parts)}</url>\n".encode()


def index_document(urls: Iterable[str]) -> bytes:
    entries = "".join(f"<sitemap><loc>{_address(url)}</loc></sitemap>\n" for url in urls)
    return f'{_DECLARATION}<sitemapindex xmlns="{NAMESPACE}">\n{entries}</sitemapindex>\n'.encode()


def written_date(date: datetime) -> str:
    return date.isoformat(timespec="seconds") if date.tzinfo else date.date().isoformat()


def _address(url: str) -> str:
    return _escape(as_uri(url))


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES[found[0]], text)
