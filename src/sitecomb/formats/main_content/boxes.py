"""A page as nested boxes, each of which is kept or cut. The paragraphs and headings of one box share its fate."""

from collections.abc import Callable, Iterable, Iterator

import turbohtml
from msgspec import Struct

from sitecomb.formats.blocks import Block, blocks_of
from sitecomb.formats.main_content.names import names_in

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}

# These are the running text of the box that they lie in. Any other element around a block is a box.
_FLOW_NAMES = "blockquote caption dd details dl dt figcaption hgroup li p pre summary tbody td tfoot th thead tr"
_FLOW_TAGS = frozenset({*_FLOW_NAMES.split(), *HEADING_LEVELS})
_SENTENCE_ENDS = tuple('.!?:")\u201d\u3002\uff01\uff1f\u300d\u0964\u061f')  # also Chinese, Japanese, Hindi and Arabic
_PARAGRAPH_SIZE = 80  # the least text outside links that makes a block prose


class Amount(Struct, gc=False):
    """Measures of some text. Sizes are bytes of UTF-8, so a script without spaces weighs about as much as English."""

    size: int = 0
    linked: int = 0  # the size of the text in links
    prose: int = 0  # of the text outside links, in long blocks that are no repeats
    sentences: int = 0  # of the blocks that end as a sentence does
    repeated: int = 0  # of the blocks that the page has had before
    blocks: int = 0
    headings: int = 0

    def plus(self, other: "Amount") -> "Amount":
        """The measures of both texts together."""
        if not self.size:
            return other
        return Amount(
            self.size + other.size,
            self.linked + other.linked,
            self.prose + other.prose,
            self.sentences + other.sentences,
            self.repeated + other.repeated,
            self.blocks + other.blocks,
            self.headings + other.headings,
        )

    @property
    def is_mostly_links(self) -> bool:
        """Whether over half of the text is in links."""
        return 2 * self.linked > self.size


_NOTHING = Amount()


class Box(Struct, eq=False, gc=False):
    """An element with text in it, such as a `<div>`, a list or a table."""

    element: turbohtml.Element
    parent: "Box | None"
    names: frozenset[str]
    kind: int  # boxes with the same tags and first classes all the way up, such as a forum's posts, are of one kind
    start: int  # the size of the page's text before the box
    is_link: bool  # it is a link, or lies in one
    is_table: bool  # it is a table of data, which is one block
    blocks: list[Block]  # its own, without those of the boxes inside it
    own: Amount
    total: Amount  # with the boxes inside it
    own_start: int = 0  # the size of the page's text before its first block
    has_code: bool = False  # among its own blocks

    @property
    def end(self) -> int:
        """The size of the page's text up to the end of the box."""
        return self.start + self.total.size


class Layout:
    """The boxes of a part of a page."""

    def __init__(self, part: turbohtml.Element) -> None:
        self._tables = set(filter(_is_data_table, part.iter_elements("table")))
        self._texts: set[str] = set()
        self._position = 0

        self.root = Box(part, None, names_in(part), 0, 0, False, False, [], _NOTHING, _NOTHING)
        self.boxes = [self.root]  # each before those inside it
        self.filled: list[Box] = []  # those with blocks of their own, in the order of their first blocks
        self._first_with: dict[str, Box] = {}  # by the tag of a block
        self._box_around = {part: self.root}

        for block in blocks_of(part, self._tables):
            self._add(block)
        self.title = self._first_with.get("h1") or self._first_with.get("h2")
        for box in reversed(self.boxes):
            if box.blocks:
                box.total = box.total.plus(box.own)
            if box.parent:
                box.parent.total = box.parent.total.plus(box.total)

    def inside(self, test: Callable[[Box], bool]) -> set[Box]:
        """The boxes that pass a test, and all the boxes in them."""
        found: set[Box] = set()
        for box in self.boxes:
            if box.parent in found or test(box):
                found.add(box)
        return found

    def _add(self, block: Block) -> None:
        box = self._box_around.get(block.element) or self._box_of(block)
        if not box.blocks:
            box.own_start = self._position
            self.filled.append(box)
        tag = block.element.tag
        self._first_with.setdefault(tag, box)
        if tag == "pre":
            box.has_code = True

        amount = self._measure(block, tag, box.is_link)
        box.blocks.append(block)
        box.own = box.own.plus(amount)
        self._position += amount.size

    def _box_of(self, block: Block) -> Box:
        """The box that a block lies in. It and the boxes around it are made if they are new."""
        new = []
        element = block.element
        while element not in self._box_around:
            new.append(element)
            element = element.parent  # type: ignore[assignment]  # the root comes before the document

        box = self._box_around[element]
        for element in reversed(new):
            tag = element.tag
            is_layout_cell = tag == "td" and (block.loose is not None or element != block.element)
            if tag not in _FLOW_TAGS or is_layout_cell:
                box = self._open(element, tag, box)
            self._box_around[element] = box
        return box

    def _open(self, element: turbohtml.Element, tag: str, parent: Box) -> Box:
        first_class = (element.attr("class") or "").split(maxsplit=1)[:1]
        kind = hash((parent.kind, tag, *first_class))
        is_link = parent.is_link or (tag == "a" and element.attr("href") is not None)
        is_table = element in self._tables
        box = Box(element, parent, names_in(element), kind, self._position, is_link, is_table, [], _NOTHING, _NOTHING)
        self.boxes.append(box)
        return box

    def _measure(self, block: Block, tag: str, is_link: bool) -> Amount:
        text = block.text
        size = _size_of(text)
        linked = size if is_link else min(size, _linked_size(block))
        is_repeat = text in self._texts
        is_prose = size - linked >= _PARAGRAPH_SIZE and not is_repeat
        self._texts.add(text)
        return Amount(
            size=size,
            linked=linked,
            prose=size - linked if is_prose else 0,
            sentences=size if text.endswith(_SENTENCE_ENDS) else 0,
            repeated=size if is_repeat else 0,
            blocks=1,
            headings=int(tag in HEADING_LEVELS),
        )


def outwards(box: Box | None) -> Iterator[Box]:
    """Yield a box, and then each box around it."""
    while box:
        yield box
        box = box.parent


def with_outer_boxes(boxes: Iterable[Box]) -> set[Box]:
    """The boxes, and all that lie around them."""
    found: set[Box] = set()
    box: Box | None
    for box in boxes:
        while box and box not in found:
            found.add(box)
            box = box.parent
    return found


def _is_data_table(table: turbohtml.Element) -> bool:
    """Whether a table holds data. Others lay out the page."""
    if next(table.iter_elements(("table", "h1", "h2", "form")), None) is not None:
        return False
    if next(table.iter_elements("th"), None) is not None:
        return True
    return table.select_one("tr + tr > td + td") is not None and table.select_one("div div, br + br") is None


def _linked_size(block: Block) -> int:
    text = ""
    for node in block.loose or (block.element,):
        for link in node.iter_elements("a", include_self=True):
            if link.attr("href") is not None:
                text += link.text
    return _size_of(" ".join(text.split())) if text else 0


def _size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
