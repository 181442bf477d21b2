"""Entries as the sitemaps.org protocol spells them."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from urllib.parse import quote

from sitecomb.formats.languages import hreflang_fault
from sitecomb.formats.sitemap.strict import NAMESPACE, SIGNATURE
from sitecomb.model.entries import Image, News, SitemapEntry, Video
from sitecomb.model.urls import origin_of, target_of

LONGEST_URL = 2048
LONGEST_TEXT = 2048
MOST_IMAGES = 1000
MOST_NEWS = 1000  # entries with news, in one file
CLOSING = b"</urlset>\n"

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NAMESPACES = {
    "xhtml": "http://www.w3.org/1999/xhtml",
    "image": "http://www.google.com/schemas/sitemap-image/1.1",
    "video": "http://www.google.com/schemas/sitemap-video/1.1",
    "news": "http://www.google.com/schemas/sitemap-news/0.9",
}
_NOT_IN_URI = re.compile(r"[^-\w.~!$&'()*+,;=:@/?#%]|%(?![0-9A-Fa-f]{2})", re.ASCII)
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile("[&<>\"']")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


def as_uri(url: str) -> str:
    """Escape what browsers send as it is but RFC 3986 forbids, such as `|`, `[` and a bare `%`."""
    if not _NOT_IN_URI.search(url):
        return url
    return origin_of(url) + _NOT_IN_URI.sub(lambda found: quote(found[0], safe=""), target_of(url))


def extensions_of(entry: SitemapEntry) -> list[str]:
    """The prefixes of the namespaces that an entry needs."""
    prefixes = []
    if entry.alternates:
        prefixes.append("xhtml")
    if entry.images:
        prefixes.append("image")
    if entry.videos:
        prefixes.append("video")
    if entry.news:
        prefixes.append("news")
    return prefixes


def opening(prefixes: Collection[str] = tuple(_NAMESPACES)) -> bytes:
    """All that comes before the first entry. By default it declares every extension, and is at its longest."""
    more = "".join(f' xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items() if prefix in prefixes)
    return f'{_DECLARATION}{SIGNATURE}\n<urlset xmlns="{NAMESPACE}"{more}>\n'.encode()


def url_element(entry: SitemapEntry) -> bytes:
    """An entry as one line of XML. A date with no zone is written as a day."""
    parts = [f"<url><loc>{_escape(entry.url)}</loc>"]
    if entry.lastmod:
        parts.append(f"<lastmod>{written_date(entry.lastmod)}</lastmod>")
    if entry.changefreq:
        parts.append(f"<changefreq>{entry.changefreq}</changefreq>")
    if entry.priority is not None:
        parts.append(f"<priority>{round(float(entry.priority), 4)}</priority>")
    for alternate in entry.alternates:
        if language := language_tag(alternate.hreflang):
            parts.append(f'<xhtml:link rel="alternate" hreflang="{language}" href="{_address(alternate.url)}"/>')
    if entry.images:
        parts += map(_image, entry.images[:MOST_IMAGES])
    if entry.videos:
        parts += map(_video, entry.videos)
    if entry.news:
        parts.append(_news(entry.news))
    return f"{''.join(parts)}</url>\n".encode()


def index_document(sitemaps: Iterable[SitemapEntry]) -> bytes:
    """A whole index, which has only the `url` and the `lastmod` of each sitemap."""
    lines = "".join(
        f"<sitemap>{_url_field('loc', sitemap.url)}{_date_field('lastmod', sitemap.lastmod)}</sitemap>\n"
        for sitemap in sitemaps
    )
    return f'{_DECLARATION}<sitemapindex xmlns="{NAMESPACE}">\n{lines}</sitemapindex>\n'.encode()


def written_date(date: datetime) -> str:
    """A date to the second, or as a day if it has no zone."""
    return date.isoformat(timespec="seconds") if date.tzinfo else date.date().isoformat()


def language_tag(hreflang: str) -> str | None:
    """An hreflang as it is written, or None if search engines would ignore it."""
    tag = hreflang.replace("_", "-")
    return None if hreflang_fault(tag) else tag


# Each schema prescribes the order of its fields.


def _image(image: Image) -> str:
    """Google has dropped the tags for an image's caption, place, title and licence."""
    return _element("image:image", _url_field("image:loc", image.url))


def _video(video: Video) -> str:
    duration = None if video.duration is None else str(video.duration)
    return _element(
        "video:video",
        _url_field("video:thumbnail_loc", video.thumbnail_url),
        _text_field("video:title", video.title),
        _text_field("video:description", video.description),
        _url_field("video:content_loc", video.content_url),
        _url_field("video:player_loc", video.player_url),
        _text_field("video:duration", duration),
        _date_field("video:expiration_date", video.expiration_date),
        _date_field("video:publication_date", video.publication_date),
        *(_text_field("video:tag", tag) for tag in video.tags),
    )


def _news(news: News) -> str:
    publication = _element(
        "news:publication",
        _text_field("news:name", news.publication),
        _text_field("news:language", news.language),
    )
    return _element(
        "news:news",
        publication,
        _list_field("news:genres", news.genres),
        _date_field("news:publication_date", news.publication_date),
        _text_field("news:title", news.title),
        _list_field("news:keywords", news.keywords),
    )


def _element(name: str, *pieces: str) -> str:
    """An element with this content, or nothing if it would be empty."""
    content = "".join(pieces)
    return f"<{name}>{content}</{name}>" if content else ""


def _url_field(name: str, url: str | None) -> str:
    return f"<{name}>{_address(url)}</{name}>" if url else ""


def _date_field(name: str, date: datetime | None) -> str:
    return _element(name, written_date(date)) if date else ""


def _text_field(name: str, text: str | None) -> str:
    return _element(name, _text(text)) if text else ""


def _list_field(name: str, texts: Iterable[str]) -> str:
    return _element(name, ", ".join(filter(None, map(_text, texts))))


def _text(text: str) -> str:
    """Text on one line, escaped, and without the characters that XML forbids."""
    one_line = " ".join(text.split())
    return _escape(_NOT_IN_XML.sub("", one_line)[:LONGEST_TEXT])


def _address(url: str) -> str:
    return _escape(as_uri(url))


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES[found[0]], text)
