"""A page as chunks for a retrieval pipeline."""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from urllib.parse import quote

from msgspec import Struct

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.markdown.sections import Section, sections_of
from sitecomb.formats.markdown.splitting import split_markdown
from sitecomb.formats.page import Page
from sitecomb.model.urls import public_form

CHUNK_SIZE = 2000  # characters, which is about 500 tokens of English

_SAFE_IN_FRAGMENT = "!$&'()*+,/:;=?@"
_ID_LENGTH = 32  # hexadecimal digits, which vector stores also take as a UUID


class Chunk(Struct, frozen=True, gc=False):
    """A part of a page's Markdown that lies under one heading."""

    id: str  # made of the page's URL and the text, so nothing else on the page changes it
    url: str  # with the heading's anchor, if it has one
    title: str | None
    headings: tuple[str, ...]
    text: str
    hash: str  # the SHA-256 of the text
    page: int | None = None  # in a PDF, counted from 1


def page_chunks(
    page: Page, size: int = CHUNK_SIZE, selectors: ContentSelectors = NO_SELECTORS, frame: Frame | None = None
) -> list[Chunk]:
    """The chunks of a page's Markdown. It uses up the parsed tree, so run it after other readers."""
    return chunks_of(page.url, page.title, sections_of(page, selectors, frame), size)


def chunks_of(url: str, title: str | None, sections: Iterable[Section], size: int = CHUNK_SIZE) -> list[Chunk]:
    """The chunks of a document's sections, in order, each of at most `size` characters."""
    url = public_form(url)
    chunks = []
    seen = Counter[str]()
    for section in sections:
        place = with_anchor(url, section.anchor)
        for text in split_markdown(section.markdown, size):
            digest = _digest(text)
            seen[digest] += 1  # a page may say the same thing twice
            chunk_id = _digest(f"{url} {digest} {seen[digest]}")[:_ID_LENGTH]
            chunks.append(Chunk(chunk_id, place, title, section.headings, text, digest, section.page))
    return chunks


def with_anchor(url: str, anchor: str | None) -> str:
    """The URL of a place on a page."""
    if not anchor or "#" in url:  # each application has its own way to name a place on a route
        return url
    return f"{url}#{quote(anchor, _SAFE_IN_FRAGMENT, errors='replace')}"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
