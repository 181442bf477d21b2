"""Cutting XML into entries, and carrying on past its faults.

An XML parser must stop at the first fault, and the recovering ones drop text in silence, which makes
up URLs. This scanner knows only tags and text. It reads no DTD, so it cannot expand or load an entity.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape

from msgspec import Struct

from sitecomb.model import limits
from sitecomb.model.errors import SitemapError
from sitecomb.model.reasons import Reason

_MAX_NESTING = 64
_MAX_TEXT = 4 * limits.URL_LENGTH

# Two groups, so that `findall` hands over each plain field as a ready (name, text) pair.
_TOKEN = re.compile(
    r"""<(?:([a-z_:]++)>(?=[^<]*+</\1>))?((?(1)[^<]*+|(?:
        /[^<>]*+>
      | !--.*?(?:-->[^<]*+|\Z)
      | !\[CDATA\[.*?(?:\]\]>[^<]*+|\Z)
      | [^<]*+
    )))(?(1)</\1>)""",
    re.DOTALL | re.VERBOSE,
)
_TAG = re.compile(r"""([^\W\d][\w:.-]*+)((?:\s(?:[^>"']++|"[^"]*+"|'[^']*+'|["'])*+|/)?)>(.*)""", re.DOTALL)


class Node(Struct, gc=False):
    """An element. Its text is still escaped, and a child with nothing but text is that text."""

    name: str
    attributes: str = ""
    text: str = ""
    children: list[tuple[str, "str | Node"]] = []
    damaged: bool = False


class _Block:
    """A stretch of the file, kept to work out a line number should a warning need one."""

    def __init__(self, text: str, first_line: int) -> None:
        self.text, self.first_line = text, first_line

    @cached_property
    def token_starts(self) -> list[int]:
        return [token.start() for token in _TOKEN.finditer(self.text)]


class Scanner:
    """Yields each element with one of the `entry_names`, whatever its prefix."""

    def __init__(self, root: str, entry_names: tuple[str, ...], warn: Callable[[str, str], None]) -> None:
        self.root = Node(root)
        self.root_is_open = True
        self._root, self._entry_names, self._warn = root, entry_names, warn
        self._open: list[Node] = []  # the entry, then the elements that are open inside it
        self._held = ""
        self._next_line = 1
        self._blocks: list[_Block] = []  # from the one in which the entry began
        self._first_token = self._entry_size = 0

    def feed(self, text: str, final: bool = False) -> Iterator[Node]:
        tokens = self._tokenize(text, final)
        opened = self._open
        opener = closer = name = ""
        for index, token in enumerate(tokens):
            if token[0] and opened:
                opened[-1].children.append(token)
            elif token[1] == closer and len(opened) == 1 and opened[0].name == name and not token[0]:
                yield opened.pop()
            elif token[1] == opener and not opened and name and not token[0]:
                self._mark(index)
                opened.append(Node(name))
            else:
                yield from self._step(index, *token)
                if len(opened) == 1 and self._first_token == index and token[1].rstrip() == f"{opened[0].name}>":
                    name = opened[0].name  # entries are written alike, so the next needs no parsing
                    opener, closer = token[1], f"/{name}>"

    def line(self, field: str = "") -> int:
        """The line of the current entry, or of a field in it."""
        block = self._blocks[0]
        text = "".join(each.text for each in self._blocks)
        start = block.token_starts[self._first_token]
        position = max(start, text.find(f"<{field}", start))
        return block.first_line + text.count("\n", 0, position)

    def _tokenize(self, text: str, final: bool) -> list[tuple[str, str]]:
        """The whole tokens so far. The last may go on in the next chunk, so it is held back."""
        if self._open and self._entry_size > limits.SITEMAP_ENTRY_BYTES:
            size = limits.SITEMAP_ENTRY_BYTES // limits.MIB
            raise SitemapError(f"an entry is longer than {size} MiB", Reason.TOO_LARGE)
        self._entry_size += len(text)
        text = self._held + text
        end = len(text) if final else max(text.rfind("<"), 0)
        if text.startswith("</", end):  # nothing belongs to a closing tag, so it need not wait
            end = text.find(">", end) + 1 or end
        tokens: list[tuple[str, str]] = _TOKEN.findall(text, 0, end)
        if tokens and not tokens[-1][0] and _awaited_end(tokens[-1][1]):
            end -= len(tokens.pop()[1]) + 1
        if end:
            if not self._open:
                self._blocks, self._entry_size = [], 0
            self._blocks.append(_Block(text[:end], self._next_line))
            self._next_line += text.count("\n", 0, end)
        self._held = text[end:]
        if len(self._held) > 2 * _MAX_TEXT:
            self._shorten_held()
        return tokens

    def _shorten_held(self) -> None:
        """No field is that long, so it is padding or a comment. The NUL keeps what is left from passing as a URL."""
        held = self._held
        start = held[:_MAX_TEXT]
        rest = f"\0{held[-2:]}" if _awaited_end(held[1:]) else f"{_awaited_end(start[1:])}\0"
        self._held = start + rest
        self._next_line += held.count("\n") - self._held.count("\n")

    def _mark(self, index: int) -> None:
        self._first_token = index
        if len(self._blocks) > 1:
            self._blocks, self._entry_size = self._blocks[-1:], 0

    def _step(self, index: int, leaf: str, token: str) -> Iterator[Node]:
        if leaf:
            yield from self._start(index, Node(leaf, text=token))
            yield from self._end(leaf)
        elif token.startswith("/") and token.endswith(">"):
            yield from self._end(token[1:-1].strip().lower())
        elif tag := _TAG.match(token):
            name, attributes, text = tag[1].lower(), tag[2], tag[3]
            empty = attributes.endswith("/") or len(self._open) >= _MAX_NESTING
            yield from self._start(index, Node(name, attributes, "" if empty else text))
            if empty:
                yield from self._end(name)
        elif token.startswith("!ENTITY"):
            raise SitemapError("it declares entities, which are never expanded")
        elif self._open and not self._open[-1].children:
            self._add_text(self._open[-1], token)

    @staticmethod
    def _add_text(node: Node, token: str) -> None:
        if len(node.text) > _MAX_TEXT:
            node.damaged = True
        elif token.startswith("!--"):
            node.text += token[3:].partition("-->")[2]
        elif token.startswith("![CDATA["):
            literal, _, after = token[8:].partition("]]>")
            node.text += escape(literal, quote=False) + after
        elif token.startswith("?") and "?>" in token:
            node.text += token.partition("?>")[2]
        else:
            node.damaged = True  # a bare "<": where the text ends is anyone's guess

    def _start(self, index: int, node: Node) -> Iterator[Node]:
        if self._open and node.name == self._open[0].name:
            yield self._close_unclosed_entry()
        if self._open:
            self._open.append(node)
            return
        self._mark(index)
        name = local_name(node.name)
        if name in self._entry_names:
            self._open.append(node)
        elif name == self._root:
            self.root_is_open, self.root = True, node
        elif node.name == "loc":
            self._warn("", "skipped a <loc> that is in no entry")

    def _end(self, name: str) -> Iterator[Node]:
        opened = self._open
        if local_name(name) == self._root:
            self.root_is_open = False
            if opened:
                yield self._close_unclosed_entry()
        elif any(node.name == name for node in opened):
            while opened[-1].name != name:
                self._close_unclosed_field()
            node = opened.pop()
            if not opened:
                yield node
            else:
                plain = not (node.attributes or node.children or node.damaged)
                opened[-1].children.append((name, node.text if plain else node))
        elif len(opened) > 1:
            opened[-1].damaged = True

    def _close_unclosed_entry(self) -> Node:
        while len(self._open) > 1:
            self._close_unclosed_field()
        self._warn("", f"<{self._open[0].name}> is never closed")
        return self._open.pop()

    def _close_unclosed_field(self) -> None:
        """What follows an unclosed field was meant as its siblings, unless it could be an image's loc."""
        node = self._open.pop()
        siblings = node.children if node.text.strip() or ":" in node.name or node.name in _FIELDS else []
        self._open[-1].children += [(node.name, Node(node.name, node.attributes, damaged=True)), *siblings]


_FIELDS = ("loc", "lastmod", "changefreq", "priority", "link")


def local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _awaited_end(token: str) -> str:
    """What would end a comment or a CDATA section that is still open; otherwise nothing."""
    if token.startswith("!--"):
        return "" if token.find("-->", 3) >= 0 else "-->"
    return "]]>" if token.startswith("![CDATA[") and "]]>" not in token else ""
