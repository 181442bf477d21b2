"""Cutting a site's frame out of a page's main content."""

import re
from collections.abc import Iterator

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import Block
from sitecomb.formats.content import cut
from sitecomb.formats.frame.edges import frame_among
from sitecomb.formats.frame.passages import PageAddress, Passage, Role, key_of, read_passages

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BRACKETED_WORDS = re.compile(r"\s*\[[^\d\[\]]{1,40}\]\s*")
_HEADING_LINK_SLOT = "heading link"
_WARNINGS = "[data-callout], [role=note], [role=alert]"


class Frame(Struct, frozen=True):
    """The keys of the blocks that a site repeats, as `sitecomb.store.profiles.site_frame` learns them."""

    keys: frozenset[int]

    def cut_from(self, part: turbohtml.Element, address: PageAddress, language: str) -> None:
        """Remove the frame from a page's main content, unless nothing but headings would be left."""
        if not self.keys:
            return
        cut(element for element, passage in heading_links(part) if passage.key in self.keys)

        pairs = read_passages(part, address, language)
        frame = frame_among([passage for _, passage in pairs], self.keys)
        if all(index in frame or passage.is_heading for index, (_, passage) in enumerate(pairs)):
            return
        for block in [pairs[index][0] for index in frame if not _is_warning(pairs[index][0])]:
            block.cut()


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
