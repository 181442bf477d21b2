"""The readers of a page's own text. They use up the parsed tree, so they run after the other readers.

Each process of the pool imports them, so they import only `formats` and `model`.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse

import turbohtml
from msgspec import Struct

from sitecomb.formats import content, similarity
from sitecomb.formats.links.references import is_filled_by_scripts
from sitecomb.formats.page import Page

FEWEST_WORDS = 50

_SKETCHED_WORDS = 300
_CONTENT_WITHOUT_WORDS = "form, video, audio, iframe, canvas, object, embed"


class Identity(Struct, gc=False):
    """What a page should not share with another."""

    description: str
    fingerprint: int


class Sketch(Struct, gc=False):
    """A page's own text in a few bytes. A page with few words has no signature."""

    is_thin: bool = False
    signature: bytes = b""


def identity_of(page: Page) -> Identity:
    """The page's description, and the fingerprint of its main content."""
    return Identity(page.meta("description"), _content_of(page)[0])


def strings_of(page: Page) -> set[str]:
    """The strings of the main content, to learn from several pages which of them are the site's frame."""
    return set(_own_strings(page, frozenset()))


def sketch_of(page: Page, frame: frozenset[str]) -> Sketch:
    """Sketch the start of the page's own text."""
    words = similarity.words_in(_own_strings(page, frame), _SKETCHED_WORDS)
    if len(words) >= FEWEST_WORDS:
        return Sketch(signature=similarity.signature_of(similarity.shingles_of(words)))

    _, parts = _content_of(page)
    has_other_content = any(part.select_one(_CONTENT_WITHOUT_WORDS) for part in parts)
    return Sketch(is_thin=not has_other_content and not is_filled_by_scripts(page))


def whole_text_of(page: Page, frame: frozenset[str]) -> tuple[int, list[int]]:
    """The page's fingerprint, and the shingles of all its own text."""
    return _content_of(page)[0], similarity.shingles_of(similarity.words_in(_own_strings(page, frame)))


def _own_strings(page: Page, frame: frozenset[str]) -> Iterator[str]:
    for part in _content_of(page)[1]:
        yield from filterfalse(frame.__contains__, part.stripped_strings)


@lru_cache(1)  # the readers of one page share this
def _content_of(page: Page) -> tuple[int, list[turbohtml.Element]]:
    return content.fingerprint_and_parts(page.take_tree())
