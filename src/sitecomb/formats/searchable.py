"""A page as the search index takes it. This is made in the process pool."""

from collections.abc import Iterable

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.markdown.sections import sections_of
from sitecomb.formats.page import Page
from sitecomb.formats.search_words import fold, tidy


class Part(Struct, array_like=True, gc=False):
    """The plain text under one heading."""

    heading: str
    anchor: str | None
    text: str


class Searchable(Struct, array_like=True, gc=False):
    """A page's title and its own text."""

    title: str
    parts: list[Part]

    def words(self) -> tuple[str, str, str]:
        """The folded words of the title, of the headings, and of all the text."""
        return (
            fold(self.title),
            _joined(part.heading for part in self.parts),
            _joined(text for part in self.parts for text in (part.heading, part.text)),
        )


def searchable(page: Page, selectors: ContentSelectors, frame: Frame) -> Searchable:
    """What a search finds of a page. It uses up the parsed tree."""
    title = tidy(page.title or "")
    parts = []
    for section in sections_of(page, selectors, frame, as_text=True):
        heading = tidy(section.headings[-1]) if section.headings else ""
        parts.append(Part(heading, section.anchor, tidy(section.markdown).removeprefix(heading).lstrip()))
    return Searchable(title, parts)


def _joined(texts: Iterable[str]) -> str:
    return " ¦ ".join(map(fold, texts))  # no query holds this word, so no phrase runs from one text into the next
