"""A page's Markdown in parts that fit a model's context."""

from functools import partial
from operator import attrgetter
from urllib.parse import unquote

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.markdown.sections import Section, sections_of
from sitecomb.formats.page import Page
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import NotFoundError
from sitecomb.reports.exports.editions import has_document
from sitecomb.reports.parsing import Parser
from sitecomb.reports.readers import Reader
from sitecomb.reports.view import RunView
from sitecomb.store.diagnosis import cause
from sitecomb.store.profiles import site_frame

_PART_LENGTH = 20_000  # characters
_BETWEEN_SECTIONS = "\n\n"


class PagePart(Struct):
    """A part of a page's Markdown, which has `length` characters in all."""

    url: str
    title: str | None
    markdown: str
    length: int
    start: int
    next_start: int | None


class LongPage:
    """A page that is given in parts. Raises NotFoundError if it has no text."""

    def __init__(self, url: str, title: str | None, sections: list[Section]) -> None:
        if not sections:
            raise NotFoundError(f"{url} has no text. It may need its scripts, which these tools do not run")
        self._url = url
        self._title = title
        self._sections = sections
        self._markdown = _BETWEEN_SECTIONS.join(section.markdown for section in sections)

    @classmethod
    def fetched(cls, page: Page) -> "LongPage":
        """A page that `get_page` gave."""
        title = page.title  # first, since the sections use up the tree
        return cls(page.url, title, sections_of(page, page.selectors))

    @classmethod
    def stored(cls, view: RunView, url: str) -> "LongPage":
        """The page of a run that a URL leads to. Raises NotFoundError if there is none."""
        row = view.final(url) if "#" in url else None  # an application's route is a page of its own
        row = row or view.final(parse_address(url.partition("#")[0]).url)
        if row is None:
            raise NotFoundError(f"the crawl has not met {url}: try get_page")

        selectors = ContentSelectors.of(view.run.settings)
        sections = partial(sections_of, selectors=selectors, frame=site_frame(view.store, view.run.id))
        readers: dict[str, Reader] = {"title": attrgetter("title"), "sections": sections}
        with Parser(view.store) as parser:
            [(_, page)] = parser.read([(row, view.reading(row, readers))])
        if not (page and has_document(view.record(row))):
            answer = f"it answered {row.page.status} with {row.page.content_type}" if row.page else row.state
            raise NotFoundError(f"the crawl has no text of {url}: {cause(row) or answer}")
        return cls(row.request.url, page["title"], page["sections"])

    def part(self, url: str, start: int | None) -> PagePart:
        """The part that begins at `start`, or else at the URL's anchor. It ends with a line where it can."""
        markdown = self._markdown
        if start is None:
            start = self._place_of(url.partition("#")[2]) if len(markdown) > _PART_LENGTH else 0

        end = start + _PART_LENGTH
        if end >= len(markdown):
            return PagePart(self._url, self._title, markdown[start:], len(markdown), start, None)
        end = markdown.rfind("\n", start + _PART_LENGTH // 2, end) + 1 or end
        return PagePart(self._url, self._title, markdown[start:end], len(markdown), start, end)

    def _place_of(self, fragment: str) -> int:
        """Where the section with this anchor begins. 0 if there is none."""
        place = 0
        for section in self._sections:
            if section.anchor in (fragment, unquote(fragment)):
                return place
            place += len(section.markdown) + len(_BETWEEN_SECTIONS)
        return 0
