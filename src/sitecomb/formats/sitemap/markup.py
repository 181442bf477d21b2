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

_FIELDS = ("loc", "lastmod", "changefreq", "priority", "link")
_MAX_NESTING = 64
_MAX_TEXT = 4 * limits.URL_LENGTH

# A token is a pair of groups, so that `findall` gives a plain field ready to be stored as a child:
#   ("loc", "https://…")         a whole field that has only text
#   ("", 'link rel="x">text')    any other tag, comment or CDATA section, less its "<" and with the text after it
#   ("", "/url><url>")           a closing tag, with the opening tag that follows if that one has children
_TOKEN = r"""<(?:([a-z_:]++)(?<![{last_letters}])> (?:<!\[CDATA\[(?=[^<&\]]*+\]\]></))? |)
    ((?(1)(?>(?<=\[)[^\]]*+|[^<]*+)|(?:
        /[^<>]*+> (?: [ \t\r\n]*+ <[a-z:]++> [ \t\r\n]*+ (?=<[a-z]) )?
      | !--.*?(?:-->[^<]*+|\Z)
      | !\[CDATA\[.*?(?:\]\]>[^<]*+|\Z)
      | [^<]*+
    )))(?(1)(?:\]\]>)?</\1>)"""
_BOUNDARY = re.compile(r"/([a-z:]++)>\s*+<\1>\s*+")  # between two entries
_TAG = re.compile(r"""([^\W\d][\w:.-]*+)((?:\s(?:[^>"']++|"[^"]*+"|'[^']*+'|["'])*+|/)?)>(.*)""", re.DOTALL)


class Node(Struct, eq=False, gc=False):
    """An element. Its text is still escaped. A child that has nothing but text is given as a string."""

    name: str
    attributes: str = ""
    text: str = ""
    children: list[tuple[str, "str | Node"]] = []
    damaged: bool = False


class _Block:
    """A stretch of the file, kept to work out a line number should a warning need one."""

    def __init__(self, text: str, first_line: int, tokens: re.Pattern[str]) -> None:
        self.text = text
        self.first_line = first_line
        self._tokens = tokens

    @cached_property
    def token_starts(self) -> list[int]:
        return [token.start() for token in self._tokens.finditer(self.text)]


class Scanner:
    """Finds each element that has one of the `entry_names`, whatever its prefix, in text that comes in chunks."""

    def __init__(self, root: str, entry_names: tuple[str, ...], warn: Callable[[str, str], None]) -> None:
        """`warn` gets a field's name and a message."""
        self.root = Node(root)
        self.root_is_open = True
        self._root_name = root
        self._entry_names = entry_names
        self._warn = warn
        self._open: list[Node] = []  # the entry, then the elements that are open inside it
        self._held = ""  # the end of the last chunk, where a token may go on in the next

        # The root and the entries are never plain fields, and their last letter is the cheapest sign of them.
        last_letters = "".join(name[-1] for name in (root, *entry_names))
        self._tokens = re.compile(_TOKEN.format(last_letters=last_letters), re.DOTALL | re.VERBOSE)

        # Where the current entry is, for the line numbers of warnings:
        self._block = _Block("", 1, self._tokens)
        self._next_line = 1
        self._earlier_blocks: list[_Block] | None = None  # if the entry began before the current block
        self._earlier_size = 0
        self._first_token = 0  # an index in the entry's first block
        self._token = 0  # an index in the current block

    def feed(self, text: str, final: bool = False) -> Iterator[Node]:
        """Yield the entries that this text completes."""
        opened = self._open
        boundary = None  # entries are written alike, so the token between two of them is parsed only once
        entry_name = ""

        # This loop runs for every field of a sitemap. The first two branches are shortcuts for the usual tokens.
        for index, token in enumerate(self._tokenize(text, final)):
            if token[0] and opened:
                opened[-1].children.append(token)
            elif token == boundary and len(opened) == 1 and opened[0].name == entry_name:
                self._token = index
                yield opened[0]
                opened[0] = Node(entry_name)
                self._first_token = index
                self._earlier_blocks = None
            else:
                self._token = index
                yield from self._step(index, *token)
                tags = _BOUNDARY.fullmatch(token[1]) if len(opened) == 1 else None
                if tags and tags[1] == opened[0].name:
                    boundary = token
                    entry_name = tags[1]

    @property
    def is_between_entries(self) -> bool:
        """Whether all the text so far has been read, and has left no entry open."""
        return not (self._open or self._held)

    def skip(self, text: str) -> None:
        """Pass over whole entries that have been read in another way."""
        self._next_line += text.count("\n")

    def line(self, field: str = "") -> int:
        """The line number of the current entry, or of a field in it."""
        blocks = [*(self._earlier_blocks or ()), self._block]
        text = "".join(block.text for block in blocks)
        start = blocks[0].token_starts[self._first_token]
        if text.startswith("</", start):  # the token begins by closing the entry before
            start = text.index("<", start + 1)
        end = len(text) - len(self._block.text) + self._block.token_starts[self._token]

        found = re.compile(f"<{re.escape(field)}", re.IGNORECASE).search(text, start, end)
        return blocks[0].first_line + text.count("\n", 0, found.start() if found else start)

    def _tokenize(self, text: str, final: bool) -> list[tuple[str, str]]:
        """The whole tokens so far. The last may go on in the next chunk, so it is held back."""
        is_in_long_entry = self._open and self._earlier_blocks
        if is_in_long_entry and self._earlier_size > limits.SITEMAP_ENTRY_BYTES:
            size = limits.SITEMAP_ENTRY_BYTES // limits.MIB
            raise SitemapError(f"an entry is longer than {size} MiB", Reason.TOO_LARGE)

        text = self._held + text
        end = len(text) if final else max(text.rfind("<"), 0)
        if text.startswith("</", end):  # no text belongs to a closing tag, so it need not wait
            end = text.find(">", end) + 1 or end
        tokens: list[tuple[str, str]] = self._tokens.findall(text, 0, end)
        if tokens:
            name, last = tokens[-1]
            if not name and _awaited_end(last):
                tokens.pop()
                end -= len("<") + len(last)

        if end:
            self._start_block(text[:end])
        self._held = text[end:]
        if len(self._held) > 2 * _MAX_TEXT:
            self._shorten_held()
        return tokens

    def _start_block(self, text: str) -> None:
        if self._open:
            if not self._earlier_blocks:
                self._earlier_blocks = []
                self._earlier_size = 0
            self._earlier_blocks.append(self._block)
            self._earlier_size += len(self._block.text)
        self._block = _Block(text, self._next_line, self._tokens)
        self._next_line += text.count("\n")

    def _shorten_held(self) -> None:
        """Cut held text that is too long for a field, such as a comment. A NUL keeps the rest from passing as a URL."""
        held = self._held
        start = held[:_MAX_TEXT]
        rest = f"\0{held[-2:]}" if _awaited_end(held[1:]) else f"{_awaited_end(start[1:])}\0"
        self._held = start + rest
        self._next_line += held.count("\n") - self._held.count("\n")

    def _step(self, index: int, name: str, token: str) -> Iterator[Node]:
        """Read any token, and yield the entries that it ends."""
        if name:
            yield from self._start(index, Node(name, "", token), is_closed=True)
            return

        if token.startswith("/") and ">" in token:
            closing, _, token = token.partition("<")
            if entry := self._end(closing[1:].partition(">")[0].strip().lower()):
                yield entry
            if not token:
                return

        if tag := _TAG.match(token):
            name, attributes, text = tag.groups()
            is_closed = attributes.endswith("/")
            yield from self._start(index, Node(name.lower(), attributes, "" if is_closed else text), is_closed)
        elif self._open and not self._open[-1].children:
            _add_text(self._open[-1], token)

    def _start(self, index: int, node: Node, is_closed: bool) -> Iterator[Node]:
        """Open an element, and yield the entries that this ends."""
        if self._open and node.name == self._open[0].name:
            yield self._close_unclosed_entry()

        if self._open:
            self._open.append(node)
        else:
            self._start_outside_entry(index, node)
        entry = self._end(node.name) if is_closed else None
        if entry:
            yield entry

    def _start_outside_entry(self, index: int, node: Node) -> None:
        self._first_token = index
        self._earlier_blocks = None
        name = local_name(node.name)
        if name in self._entry_names:
            self._open.append(node)
        elif name == self._root_name:
            self.root = node
            self.root_is_open = True
        elif node.name == "loc":
            self._warn("", "skipped a <loc> that is in no entry")

    def _end(self, name: str) -> Node | None:
        """Close an element, and return the entry if this ends it."""
        opened = self._open
        if name.endswith(self._root_name) and local_name(name) == self._root_name:
            self.root_is_open = False
            return self._close_unclosed_entry() if opened else None
        if not opened:
            return None

        if opened[-1].name != name:
            if len(opened) > _MAX_NESTING or all(node.name != name for node in opened):
                del opened[_MAX_NESTING:]  # mending any deeper would take quadratic time
                opened[-1].damaged = True
                return None
            while opened[-1].name != name:
                self._close_unclosed_field()

        node = opened.pop()
        if not opened:
            return node
        is_plain = not (node.attributes or node.children or node.damaged)
        opened[-1].children.append((name, node.text if is_plain else node))
        return None

    def _close_unclosed_entry(self) -> Node:
        del self._open[_MAX_NESTING:]
        while len(self._open) > 1:
            self._close_unclosed_field()
        self._warn("", f"<{self._open[0].name}> is never closed")
        return self._open.pop()

    def _close_unclosed_field(self) -> None:
        """Mark the innermost element as damaged, and move up the elements that were meant as its siblings."""
        node = self._open.pop()
        parent = self._open[-1]
        parent.children.append((node.name, Node(node.name, node.attributes, damaged=True)))

        # Not those of an unknown element with no prefix: the <loc> of an <image> would pass for the page's.
        is_safe = node.text.strip() or ":" in node.name or node.name in _FIELDS
        if is_safe:
            parent.children += node.children


def local_name(name: str) -> str:
    """An element's name without its prefix."""
    return name.rpartition(":")[2]


def _add_text(node: Node, token: str) -> None:
    """Add the text of a token that is no tag: a comment, a CDATA section or a processing instruction."""
    if len(node.text) > _MAX_TEXT:
        node.damaged = True
    elif token.startswith("!--"):
        node.text += token.removeprefix("!--").partition("-->")[2]
    elif token.startswith("![CDATA["):
        literal, _, after = token.removeprefix("![CDATA[").partition("]]>")
        node.text += escape(literal, quote=False) + after
    elif token.startswith("?") and "?>" in token:
        node.text += token.partition("?>")[2]
    else:
        node.damaged = True  # a bare "<": where the text ends is anyone's guess


def _awaited_end(token: str) -> str:
    """What would end this token, if it is a comment or a CDATA section that is still open. Otherwise nothing."""
    if token.startswith("!--"):
        return "" if token.find("-->", 3) >= 0 else "-->"
    if token.startswith("![CDATA["):
        return "" if "]]>" in token else "]]>"
    return ""
