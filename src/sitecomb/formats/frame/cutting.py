"""Cutting a site's frame out of a page's main content."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import Block
from sitecomb.formats.content import cut
from sitecomb.formats.frame.edges import frame_among
from sitecomb.formats.frame.lines import lines_of
from sitecomb.formats.frame.passages import PageAddress, Passage, PassageReader, Role, key_of

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BRACKETED_WORDS = re.compile(r"\s*\[[^\d\[\]]{1,40}\]\s*")
_HEADING_LINK_SLOT = "heading link"
_WARNINGS = "[data-callout], [role=note], [role=alert]"
_CONTROLS = "a[rel*=nofollow]"  # the only frame that may lie between a page's own blocks
_SHORTEST_PARAGRAPH = 60  # characters
_OWN_AT_AN_END = 3  # paragraphs, after which the content has surely begun


class Frame(Struct, frozen=True):
    """What a site puts around its pages' content, as `sitecomb.store.profiles.site_frame` learns them."""

    keys: frozenset[int]  # of the blocks that the site repeats
    random_places: frozenset[str] = frozenset()  # which hold something else at each request

    def cut_from(self, part: turbohtml.Element, address: PageAddress, language: str) -> None:
        """Remove the frame from a page's main content, unless nothing but headings would be left."""
        if not (self.keys or self.random_places):
            return
        cut(element for element, passage in heading_links(part) if passage.key in self.keys)

        reader = PassageReader(part, address, language)
        if not self.random_places and part.select_one(_CONTROLS) is None and self._has_clean_ends(reader):
            return

        passages = list(map(reader.read, reader.blocks))
        frame = frame_among(passages, self._keys_for(passages))
        frame -= _teasers_of_archive(passages, frame)
        if all(index in frame or passage.is_heading for index, passage in enumerate(passages)):
            return
        for block in [reader.blocks[index] for index in frame if not _is_warning(reader.blocks[index])]:
            block.cut()

    def _keys_for(self, passages: Sequence[Passage]) -> frozenset[int]:
        """`keys`, with those of the page's random links and teasers, unless they are most of the page."""
        if not self.random_places:
            return self.keys
        drawn = [line.passage for line in lines_of(passages, self.keys) if line.place in self.random_places]
        is_list = any(passage.is_link for passage in drawn)
        is_slight = 2 * _length_of(drawn) < _length_of(passages)
        return self.keys | {passage.key for passage in drawn} if is_list and is_slight else self.keys

    def _has_clean_ends(self, reader: PassageReader) -> bool:
        """Whether neither end of a page has any frame. Reading all its blocks would be half of an export's work."""
        blocks = reader.blocks
        title = next((index for index, block in enumerate(blocks) if block.element.tag == "h1"), 0)
        head = [*map(reader.read, blocks[:title]), *self._up_to_content(map(reader.read, blocks[title:]))]
        tail = list(self._up_to_content(map(reader.read, reversed(blocks[len(head) :]))))
        return not frame_among([*head, *reversed(tail)], self.keys)

    def _up_to_content(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        own = 0
        for passage in passages:
            yield passage
            if passage.text and not (passage.key in self.keys or passage.is_link or passage.is_heading):
                own += 1
            if own == _OWN_AT_AN_END:
                return


def _teasers_of_archive(passages: Sequence[Passage], frame: set[int]) -> set[int]:
    """The teasers of a page that would keep no other paragraph. A small site's archives may all list one post."""
    if any(_is_paragraph(passage) for index, passage in enumerate(passages) if index not in frame):
        return set()
    teasers = set()
    for index, (heading, text) in enumerate(pairwise(passages)):
        if heading.is_heading and heading.is_link and _is_paragraph(text):
            teasers |= {index, index + 1}
    return teasers


def _is_paragraph(passage: Passage) -> bool:
    return len(passage.text) >= _SHORTEST_PARAGRAPH and not (passage.is_link or passage.is_heading)


def _length_of(passages: Iterable[Passage]) -> int:
    return sum(len(passage.text) for passage in passages)


def heading_links(root: turbohtml.Element) -> Iterator[tuple[turbohtml.Element, Passage]]:
    """The links in brackets, such as `[edit]`, that end or follow a heading."""
    for heading in root.iter_elements(_HEADINGS):
        inner = [node for node in heading if node.text.strip()]
        following = next((node for node in heading.next_siblings if _is_solid(node)), None)
        for node in (inner[-1] if len(inner) > 1 else None, following):
            if isinstance(node, turbohtml.Element) and _is_bracketed_link(node):
                text = "".join(node.text.split())
                yield node, Passage(text, (), _HEADING_LINK_SLOT, key_of(_HEADING_LINK_SLOT, text), Role.PROSE)


def _is_solid(node: turbohtml.Node) -> bool:
    return isinstance(node, turbohtml.Element) or bool(node.text.strip())


def _is_bracketed_link(element: turbohtml.Element) -> bool:
    if element.tag not in ("a", "span", "small") or not _BRACKETED_WORDS.fullmatch(element.text):
        return False
    return next(element.iter_elements("a", include_self=True), None) is not None


def _is_warning(block: Block) -> bool:
    return block.element.closest(_WARNINGS) is not None
