"""How much of a page is new. Lists of links, dates and echoes of the page's URL are not new content."""

import re
from collections.abc import Container, Iterable
from enum import IntEnum, auto

from msgspec import Struct

from sitecomb.formats.blocks import blocks_of
from sitecomb.formats.content import cut, own_content
from sitecomb.formats.page import Page
from sitecomb.plugins.shapes.dates import DATE_WORDS, undated
from sitecomb.plugins.shapes.memory import Memory
from sitecomb.plugins.shapes.patterns import Parts, parts_of, words_of

_MOST_BLOCKS = 2_000
_NUMBERED_SPAN = re.compile(r"\b(?:day|week|wk|w|mon|tue|wed|thu|fri|sat|sun)\W{0,2}\d+")


class Novelty(IntEnum):
    """What a page adds to the pages before it, from least to most."""

    NONE = auto()
    DATES = auto()  # it differs from the others only in its dates
    ECHOES = auto()  # it also differs in what it repeats of its URL, as "Item 7" does
    LINKS = auto()  # it has links with new words
    CONTENT = auto()


class Reading(Struct):
    """The novelty of a page."""

    novelty: Novelty
    new_words: int  # the length of the blocks that are new
    digest: int  # equal for pages that have the same text


class _Text(Struct):
    blocks: list[str]
    labels: list[str]  # of the links
    files: list[str]


class Reader:
    """Compares each page with the pages that this worker has read before."""

    def __init__(self) -> None:
        self._seen = Memory()

    def read(self, page: Page) -> Reading:
        """Judge a page, and remember it."""
        parts = parts_of(page.url)
        url = parts.url
        text = _text_of(page)
        dateless = [undated(block) for block in text.blocks]
        echoes = _echoes(parts)

        blocks = {_gist(block, echoes, parts.is_dated) for block in dateless} - {""}
        new_blocks = [each for each in (*blocks, *text.files) if self._seen.is_first((parts.origin, each), url)]
        labels = {_label(label, echoes) for label in text.labels} - {""}
        new_labels = self._seen.count_first(((parts.origin, label) for label in labels), url)
        digest = hash((parts.origin, *text.blocks, *text.files))
        differs = self._seen.is_first(digest, url)
        differs_undated = self._seen.is_first((parts.origin, frozenset(dateless)), url)

        if new_blocks:
            novelty = Novelty.CONTENT
        elif new_labels:
            novelty = Novelty.LINKS
        elif differs_undated and differs and not parts.is_dated:
            novelty = Novelty.ECHOES
        else:
            novelty = Novelty.DATES if differs else Novelty.NONE
        return Reading(novelty, sum(block.count(" ") + 1 for block in new_blocks), digest)

    def lists_more(self, url: str, shape: str, listed: Iterable[str]) -> bool:
        """Whether a page has links that no other page of its shape has. Just one may be only the way back."""
        return self._seen.count_first(((shape, link) for link in listed), url) >= 2

    def is_first(self, value: tuple[str, ...], url: str) -> bool:
        """Remember any other value, and return whether this URL was the first to have it."""
        return self._seen.is_first(value, url)


def _text_of(page: Page) -> _Text:
    title = page.title or ""
    document = page.take_tree()
    _, files = own_content(document)
    links = [link for link in document.iter_elements("a") if link.attr("href")]
    labels = [link.text for link in links[:_MOST_BLOCKS]]
    cut(links)

    blocks = [block.text for body in document.iter_elements("body") for block in blocks_of(body)]
    if len(blocks) > _MOST_BLOCKS:
        blocks[_MOST_BLOCKS:] = [" ".join(blocks[_MOST_BLOCKS:])]
    return _Text([title, *blocks], labels, [file.partition("?")[0] for file in files])


def _echoes(parts: Parts) -> set[str]:
    """The URL's words and numbers. A page may count from 1 where its URL counts from 0, or name its neighbours."""
    numbers = [int(word) for word in parts.words if word.isascii() and word.isdigit() and len(word) < 19]
    near = {str(abs(number + step)) for number in numbers for step in (-1, 0, 1)}
    return near | parts.words


def _gist(block: str, echoes: Container[str], is_in_calendar: bool) -> str:
    """A block's words without the echoes. In a calendar, a block of nothing but dates and figures is empty."""
    if is_in_calendar:
        block = _NUMBERED_SPAN.sub("", block)
    words = [word for word in words_of(block) if word not in echoes]
    if is_in_calendar and all(map(_may_be_date, words)):
        return ""
    return " ".join(words)


def _label(label: str, echoes: Container[str]) -> str:
    return " ".join(word for word in words_of(label) if word not in echoes and not _may_be_date(word))


def _may_be_date(word: str) -> bool:
    return word.isdigit() or word in DATE_WORDS
