"""Splitting a page into blocks: the runs of text that a browser puts on lines of their own."""

from collections.abc import Collection

import turbohtml
from msgspec import Struct

_BLOCK_NAMES = (
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol p plaintext pre search section "
    "summary table tbody td tfoot th thead tr ul xmp"
)
BLOCK_TAGS = frozenset(_BLOCK_NAMES.split())


class Block(Struct, gc=False):
    """A paragraph, heading, list item, table cell or code block, or the loose text between such elements."""

    element: turbohtml.Element  # the nearest element that holds all of the block
    text: str  # on one line
    loose: list[turbohtml.Node] | None = None  # the block's nodes, if `element` holds other blocks too

    @property
    def nodes(self) -> list[turbohtml.Node]:
        """The nodes that make up the block."""
        return self.loose or [self.element]

    def cut(self) -> None:
        """Remove the block from its tree."""
        for node in self.nodes:
            node.extract()


def blocks_of(root: turbohtml.Element, whole: Collection[turbohtml.Element] = ()) -> list[Block]:
    """The blocks that have text, in the page's order. A `<pre>` is never split, nor is an element of `whole`.

    Cut scripts and styles first, or their source counts as text.
    """
    holders = _holders_of_blocks(root).difference(root.iter_elements("pre"), whole)
    if root not in holders:
        return _block(root, root.text)

    blocks: list[Block] = []
    loose: list[turbohtml.Node] = []
    stack = [(root, iter(root))]  # a page may be nested deeper than Python can recurse
    while stack:
        parent, children = stack[-1]
        for child in children:
            if isinstance(child, turbohtml.Text):
                if loose or not child.data.isspace():
                    loose.append(child)
            elif not isinstance(child, turbohtml.Element):
                continue
            elif child in holders:
                stack.append((child, iter(child)))
                break
            elif child.tag in BLOCK_TAGS:
                if loose:
                    blocks += _loose_block(parent, loose)
                    loose = []
                blocks += _block(child, child.text)
            else:
                loose.append(child)
        else:
            stack.pop()

        if loose:
            blocks += _loose_block(parent, loose)
            loose = []
    return blocks


def _holders_of_blocks(root: turbohtml.Element) -> set[turbohtml.Element]:
    """The elements that have a block inside them. A link or a `<span>` may be one."""
    holders: set[turbohtml.Element] = set()
    for block in root.iter_elements(BLOCK_TAGS):
        holder = block.parent
        while isinstance(holder, turbohtml.Element) and holder not in holders:
            holders.add(holder)
            holder = holder.parent
    return holders


def _loose_block(parent: turbohtml.Element, nodes: list[turbohtml.Node]) -> list[Block]:
    return _block(parent, "".join([node.text for node in nodes]), nodes)


def _block(element: turbohtml.Element, text: str, loose: list[turbohtml.Node] | None = None) -> list[Block]:
    """A list of one block, or of none if the text is blank."""
    words = text.split()
    return [Block(element, " ".join(words), loose)] if words else []


def outermost(elements: Collection[turbohtml.Element]) -> list[turbohtml.Element]:
    """Those of the elements that lie inside no other of them, each once."""
    distinct = dict.fromkeys(elements)
    return [element for element in distinct if distinct.keys().isdisjoint(element.ancestors)]
