"""Finding a PDF's paragraphs and headings. A PDF knows neither: it only says where each line is drawn."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from operator import attrgetter
from unicodedata import east_asian_width

from msgspec import Struct
from msgspec.structs import replace

_HEADING_SIZE = 1.15  # times the size of the running text
_MOST_HEADING_LINES = 3
_LONGEST_LABEL = 12  # letters before a heading that its bookmark may lack, such as "Appendix"
_LEAST_RUNNING_PAGES = 3
_PARAGRAPH_GAP = 1.2  # times the usual distance between lines
_FULL_LINE = 0.85  # of a paragraph's width. A shorter line was ended on purpose, as in code or a table
_LEAST_WRAPPED_WIDTH = 15  # times the size of the text
_CODE_WIDTH = 0.56  # of a monospaced character, times its size
_DEEPEST_INDENT = 80

_PAGE_NUMBER = re.compile(r"\b\d{1,5}\b")
_DOT_LEADER = re.compile(r"(?: ?\.){5,} ?")
_ITEM = re.compile(r"[•◦▪■●*-] |\(?(?:\d{1,2}|[a-z])[.)] ")


class Line(Struct, eq=False, gc=False):
    """A line of text, and where it is on its page. Measures are in points, from the page's lower left corner."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_hyphenated: bool = False  # it ends in a hyphen, which `text` lacks
    is_code: bool = False  # its font is monospaced


class Bookmark(Struct):
    """An entry of a PDF's outline. The top `level` is 1, and the first `page` is 0."""

    title: str
    level: int
    page: int


class Layout(Struct):
    """The HTML of each page, and the largest heading on the first page that has text."""

    pages: list[str]
    title: str | None


Block = list[Line]


def lay_out(pages: list[list[Line]], outline: Sequence[Bookmark]) -> Layout:
    """Join lines into paragraphs, take larger text for headings, and leave out running headers and page numbers."""
    pages = [_whole_lines(lines) for lines in pages]
    text_size = _usual_size(pages)
    gap = _PARAGRAPH_GAP * _usual_leading(pages, text_size)
    blocks = _without_running_lines([list(_blocks(lines, gap)) for lines in pages], text_size)
    levels = _heading_levels(blocks, text_size, outline)
    compounds = {word.lower().strip(".,;:()") for lines in pages for line in lines for word in line.text.split()}

    def html_of(block: Block) -> str:
        if block[0] in levels:
            level = min(6, levels[block[0]])
            return f"<h{level}>{_joined(block, compounds, keeps_breaks=False)}</h{level}>"
        if all(line.is_code for line in block):
            return f"<pre>{escape(_indented(block))}</pre>"
        return f"<p>{_joined(block, compounds, keeps_breaks=True)}</p>"

    headings = [block for block in next(filter(None, blocks), []) if _is_heading(block, text_size)]
    largest = max(headings, key=lambda block: block[0].size, default=[])
    return Layout(["\n".join(map(html_of, page)) for page in blocks], " ".join(line.text for line in largest) or None)


def _whole_lines(pieces: list[Line]) -> list[Line]:
    """Join the pieces of each line. PDFium begins a new one at many a subscript and superscript."""
    lines = pieces[:1]
    for piece in pieces[1:]:
        line = lines[-1]
        is_beside = abs(line.baseline - piece.baseline) < 0.7 * max(line.size, piece.size) and piece.left > line.left
        if is_beside and not line.is_hyphenated:
            longer = max(line, piece, key=lambda each: len(each.text))
            text = f"{line.text} {piece.text}"
            lines[-1] = replace(longer, text=text, left=line.left, right=piece.right, is_hyphenated=piece.is_hyphenated)
        else:
            lines.append(piece)
    return lines


def _usual_size(pages: list[list[Line]]) -> float:
    characters = Counter[float]()
    for lines in pages:
        for line in lines:
            characters[line.size] += len(line.text)
    return characters.most_common(1)[0][0]


def _usual_leading(pages: list[list[Line]], text_size: float) -> float:
    """The usual distance between the lines of a paragraph, as a multiple of the text's size."""
    pairs = (pair for lines in pages for pair in pairwise(lines))
    steps = [above.baseline - below.baseline for above, below in pairs if above.size == below.size == text_size]
    leadings = [round(step / text_size, 1) for step in steps if text_size < 1.1 * step < 3 * text_size]
    return statistics.mode(leadings) if leadings else 1.2


def _blocks(lines: list[Line], gap: float) -> Iterator[Block]:
    """Group a page's lines. A block ends at a gap, at a jump to another column, or where the size changes."""
    block = lines[:1]
    for above, line in pairwise(lines):
        smaller, larger = sorted((above.size, line.size))
        is_next_line = -larger < above.baseline - line.baseline <= gap * larger
        if above.is_hyphenated or (is_next_line and larger < _HEADING_SIZE * smaller):
            block.append(line)
        else:
            yield block
            block = [line]
    if block:
        yield block


def _is_heading(block: Block, text_size: float) -> bool:
    is_large = block[0].size >= _HEADING_SIZE * text_size
    has_words = sum(map(str.isalpha, block[0].text)) > 1
    is_in_contents = any(_DOT_LEADER.search(line.text) for line in block)
    return is_large and has_words and len(block) <= _MOST_HEADING_LINES and not is_in_contents


def _heading_levels(pages: list[list[Block]], text_size: float, outline: Sequence[Bookmark]) -> dict[Line, int]:
    """The level of each heading, by its first line. The outline gives it, or else the heading's size does."""
    stated = {}
    for bookmark in outline:
        candidates = (block[0] for block in pages[bookmark.page] if _has_title(block, bookmark.title, text_size))
        if line := max((line for line in candidates if line not in stated), key=attrgetter("size"), default=None):
            stated[line] = bookmark.level

    stated_by_size = defaultdict(list)
    for line, level in stated.items():
        stated_by_size[round(line.size)].append(level)

    large = [block[0] for page in pages for block in page if _is_heading(block, text_size)]
    by_size = {}
    level = 0
    for size in sorted({round(line.size) for line in large}, reverse=True):
        level = statistics.mode(stated_by_size[size]) if size in stated_by_size else level + 1
        by_size[size] = level
    return {line: by_size[round(line.size)] for line in large} | stated


def _has_title(block: Block, title: str, text_size: float) -> bool:
    """Whether a block is the heading that a bookmark names. Numbers do not count, since often only one has them."""
    if len(block) > _MOST_HEADING_LINES or block[0].size < text_size:
        return False

    drawn = _letters("".join(line.text for line in block))
    shorter, longer = sorted((drawn, _letters(title)), key=len)
    label = _LONGEST_LABEL if _is_heading(block, text_size) else 0
    return bool(shorter) and longer.endswith(shorter) and len(longer) - len(shorter) <= label


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _without_running_lines(pages: list[list[Block]], text_size: float) -> list[list[Block]]:
    """Drop each line that stands alone at the top or the bottom of several pages, the same but for their numbers."""

    def edges(page: list[Block]) -> list[Block]:
        if len(page) < 2:
            return []
        by_height = sorted(page, key=lambda block: block[0].baseline)
        outermost = (by_height[0], by_height[-1])
        return [block for block in outermost if len(block) == 1 and not _is_heading(block, text_size)]

    counts = Counter(key for number, page in enumerate(pages) for [line] in edges(page) for key in _keys(line, number))

    def is_running(line: Line, number: int) -> bool:
        return any(counts[key] >= _LEAST_RUNNING_PAGES for key in _keys(line, number))

    kept = []
    for number, page in enumerate(pages):
        running = [block for block in edges(page) if is_running(block[0], number)]
        kept.append([block for block in page if block not in running])
    return kept


def _keys(line: Line, page: int) -> Iterator[tuple[object, ...]]:
    """What a running line shares with its repeats: its height and its text, in which one number may count the pages."""
    height = round(line.baseline)
    yield height, line.text
    for number in _PAGE_NUMBER.finditer(line.text):
        yield height, line.text[: number.start()], int(number[0]) - page, line.text[number.end() :]


def _joined(block: Block, compounds: set[str], keeps_breaks: bool) -> str:
    """The HTML of a block's text. With `keeps_breaks`, only the lines that were wrapped are joined."""
    left = min(line.left for line in block)
    width = max(line.right for line in block) - left
    least_width = max(_FULL_LINE * width, _LEAST_WRAPPED_WIDTH * block[0].size)

    pieces = []
    for line, below in pairwise(block):
        is_listed = (line.is_code and below.is_code) or _ITEM.match(below.text) or _DOT_LEADER.search(line.text)
        is_wrapped = line.right - left >= least_width and not is_listed
        if line.is_hyphenated:
            seam = _hyphen(line.text, below.text, compounds)
        elif keeps_breaks and not is_wrapped:
            seam = "<br>"
        else:
            seam = "" if east_asian_width(line.text[-1]) == east_asian_width(below.text[0]) == "W" else " "
        pieces += [_written(line), seam]
    return "".join([*pieces, _written(block[-1]), "-" if block[-1].is_hyphenated else ""])


def _indented(block: Block) -> str:
    """The text of a block of code."""
    left = min(line.left for line in block)
    lines = []
    for line in block:
        indent = round((line.left - left) / (_CODE_WIDTH * line.size or 1))
        lines.append(" " * min(indent, _DEEPEST_INDENT) + line.text + ("-" if line.is_hyphenated else ""))
    return "\n".join(lines)


def _hyphen(above: str, below: str, compounds: set[str]) -> str:
    """What joins a word that a line's end has split. It keeps its hyphen if the document has it so elsewhere."""
    word = f"{above.split()[-1]}-{below.split()[0]}".lower().strip(".,;:()")
    return "-" if word in compounds or not below[0].islower() else ""


def _written(line: Line) -> str:
    return escape(_DOT_LEADER.sub(" … ", line.text))
