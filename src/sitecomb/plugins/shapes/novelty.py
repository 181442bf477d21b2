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
from sitecomb.plugins.shapes.patterns import YEAR, Parts, parts_of, words_of

_MOST_BLOCKS = 2_000
_STATIC_OR_CAPTCHA = re.compile(r"\.(?!php|asp|cgi|jsp)\w{2,4}$|captcha", re.IGNORECASE)
_STYLE_URL = re.compile(r"""url\(\s*["']?([^"')]+)""")
_PART_OF_DATE = re.compile(rf"[0-5]?\d|{YEAR}")  # up to a year's weeks and an hour's minutes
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
        self._blocks = Memory()
        self._seen = Memory()  # a few values for each page, which so outlast its many blocks

    def read(self, page: Page) -> Reading:
        """Judge a page, and remember it."""
        url = parts_of(page.url)
        text = _text_of(page)
        echoes = _echoes(url)
        labels = {_label(label, echoes) for label in text.labels} - {""}
        has_new_labels = self._blocks.count_first(((url.origin, "link", label) for label in labels), url.url) > 0
        digest = hash((url.origin, *text.blocks, *text.files))
        if not self._seen.is_first(digest, url.url):
            return Reading(Novelty.LINKS if has_new_labels else Novelty.NONE, 0, digest)

        blocks = frozenset(map(undated, text.blocks))
        new_words = self._count_new_words(url, blocks, echoes)
        new_words += self._blocks.count_first(((url.origin, file) for file in text.files), url.url)
        differs_undated = self._seen.is_first((url.origin, blocks), url.url)
        if new_words:
            novelty = Novelty.CONTENT
        elif has_new_labels:
            novelty = Novelty.LINKS
        else:
            novelty = Novelty.ECHOES if differs_undated and not url.is_dated else Novelty.DATES
        return Reading(novelty, new_words, digest)

    def _count_new_words(self, url: Parts, blocks: Iterable[str], echoes: Container[str]) -> int:
        """A block is new if no other page has had it, either as it is or apart from that page's echoes."""
        unseen = [block for block in blocks if self._blocks.is_first((url.origin, block), url.url)]
        gists = {_gist(block, echoes, url) for block in unseen} - {""}
        return sum(gist.count(" ") + 1 for gist in gists if self._blocks.is_first((url.origin, gist), url.url))


def _text_of(page: Page) -> _Text:
    title = page.title or ""
    document = page.take_tree()
    cut(document.iter_elements("noscript"))  # it holds tracking pixels
    _, files = own_content(document)
    for element in document.select('[style*="url("]'):
        files += _STYLE_URL.findall(element.attr("style") or "")
    links = [link for link in document.iter_elements("a") if link.attr("href")]
    labels = [link.text for link in links[:_MOST_BLOCKS]]
    cut(links)

    blocks = [block.text for body in document.iter_elements("body") for block in blocks_of(body)]
    if len(blocks) > _MOST_BLOCKS:
        blocks[_MOST_BLOCKS:] = [" ".join(blocks[_MOST_BLOCKS:])]
    return _Text([title, *blocks], labels, [_lasting_address(file) for file in files])


def _lasting_address(file: str) -> str:
    """A static file's query only signs it or busts a cache, and a captcha's is random. Any other names the file."""
    path = file.partition("?")[0]
    return path if _STATIC_OR_CAPTCHA.search(path) else file


def _echoes(parts: Parts) -> set[str]:
    """The URL's words and numbers. A page may count from 1 where its URL counts from 0, or name its neighbours."""
    numbers = [int(word) for word in parts.words if word.isascii() and word.isdigit() and len(word) < 19]
    near = {str(abs(number + step)) for number in numbers for step in (-1, 0, 1)}
    return near | parts.words


def _gist(block: str, echoes: Container[str], url: Parts) -> str:
    """A block's words without the echoes. Only dates are nothing in a calendar, nor are figures where URLs multiply."""
    if url.is_dated:
        block = _NUMBERED_SPAN.sub("", block)
    words = [word for word in words_of(block) if word not in echoes]
    if url.is_compound and all(map(_is_date_or_figure, words)):
        return ""
    if url.is_dated and all(word in DATE_WORDS or _PART_OF_DATE.fullmatch(word) for word in words):
        return ""
    return " ".join(words)


def _label(label: str, echoes: Container[str]) -> str:
    return " ".join(word for word in words_of(label) if word not in echoes and not _is_date_or_figure(word))


def _is_date_or_figure(word: str) -> bool:
    return word.isdigit() or word in DATE_WORDS
