"""Cutting a site's frame out of a page's main content."""

import re
from collections.abc import Iterable, Iterator

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import Block
from sitecomb.formats.content import cut
from sitecomb.formats.frame.edges import frame_among
from sitecomb.formats.frame.passages import PageAddress, Passage, PassageReader, Role, key_of

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BRACKETED_WORDS = re.compile(r"\s*\[[^\d\[\]]{1,40}\]\s*")
_HEADING_LINK_SLOT = "heading link"
_WARNINGS = "[data-callout], [role=note], [role=alert]"
_CONTROLS = "a[rel*=nofollow]"  # the only frame that may lie between a page's own blocks
_OWN_AT_AN_END = 3  # paragraphs, after which the content has surely begun


class Frame(Struct, frozen=True):
    """The keys of the blocks that a site repeats, as `sitecomb.store.profiles.site_frame` learns them."""

    keys: frozenset[int]

    def cut_from(self, part: turbohtml.Element, address: PageAddress, language: str) -> None:
        """Remove the frame from a page's main content, unless nothing but headings would be left."""
        if not self.keys:
            return
        cut(element for element, passage in heading_links(part) if passage.key in self.keys)

        reader = PassageReader(part, address, language)
        if part.select_one(_CONTROLS) is None and self._has_clean_ends(reader):
            return

        passages = list(map(reader.read, reader.blocks))
        frame = frame_among(passages, self.keys)
        if all(index in frame or passage.is_heading for index, passage in enumerate(passages)):
            return
        for block in [reader.blocks[index] for index in frame if not _is_warning(reader.blocks[index])]:
            block.cut()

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
