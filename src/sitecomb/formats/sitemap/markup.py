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

_USUAL = r"""(?: <xhtml:link (?: \s++ [a-z]++ = "[^<>"]*+" )++ \s*+ />
    | <image:image> (?: \s*+ <image:loc> [^<]*+ </image:loc> | \s*+ <image:title> [^<]*+ </image:title>
        | \s*+ <image:caption> [^<]*+ </image:caption> )++ \s*+ </image:image> )"""
# Two groups, so that `findall` hands over each plain field as a ready (name, text) pair. Any other token has no name.
# It is a tag with the text after it, a closing tag with the next element's opening one, or, beginning with its "<",
# a run of the usual extensions that are whole.
_TOKEN = r"""(?:(?=<[xi])(?<!<)(?={usual})
    | <(?:([a-z_:]++)(?<![{last_letters}])> (?:<!\[CDATA\[(?=[^<&\]]*+\]\]></))? |))
    ((?(1)(?>(?<=\[)[^\]]*+|[^<]*+)|(?:
        /[^<>]*+> (?: [ \t\r\n]*+ <[a-z:]++> [ \t\r\n]*+ (?=<[a-z]) )?
      | (?<!<) (?: {usual} \s*+ )++
      | !--.*?(?:-->[^<]*+|\Z)
      | !\[CDATA\[.*?(?:\]\]>[^<]*+|\Z)
      | [^<]*+
    )))(?(1)(?:\]\]>)?</\1>)"""
_IN_A_RUN = re.compile(r"<([a-z:]++)(?:(\s[^>]*+)>|>((?:[^<]*+<(?!/\1>))*+))")
_FIELD = re.compile(r"<([a-z:]++)>([^<]*+)")
_BOUNDARY = re.compile(r"/([a-z:]++)>\s*+<\1>\s*+")
_TAG = re.compile(r"""([^\W\d][\w:.-]*+)((?:\s(?:[^>"']++|"[^"]*+"|'[^']*+'|["'])*+|/)?)>(.*)""", re.DOTALL)


class Node(Struct, eq=False, gc=False):
    """An element. Its text is still escaped, and a child with nothing but text is that text."""

    name: str
    attributes: str = ""
    text: str = ""
    children: list[tuple[str, "str | Node"]] = []
    damaged: bool = False


class _Block:
    """A stretch of the file, kept to work out a line number should a warning need one."""

    def __init__(self, text: str, first_line: int, tokens: re.Pattern[str]) -> None:
        self.text, self.first_line, self._tokens = text, first_line, tokens

    @cached_property
    def token_starts(self) -> list[int]:
        return [token.start() for token in self._tokens.finditer(self.text)]


class Scanner:
    """Yields each element with one of the `entry_names`, whatever its prefix."""

    def __init__(
        self, root: str, entry_names: tuple[str, ...], warn: Callable[[str, str], None], is_bare: bool
    ) -> None:
        """With `is_bare`, extensions may be passed over."""
        self.root = Node(root)
        self.root_is_open = True
        self._root, self._entry_names, self._warn, self._is_bare = root, entry_names, warn, is_bare
        # The root and the entries are never plain fields, and their last letter is the cheapest sign of them.
        last_letters = "".join(name[-1] for name in (root, *entry_names))
        self._tokens = re.compile(_TOKEN.format(last_letters=last_letters, usual=_USUAL), re.DOTALL | re.VERBOSE)
        self._open: list[Node] = []  # the entry, then the elements that are open inside it
        self._held = ""
        self._next_line = 1
        self._block = _Block("", 1, self._tokens)
        self._entry_blocks: list[_Block] | None = None  # the earlier ones, if the entry began in one of them
        self._token = self._first_token = self._entry_size = 0

    def feed(self, text: str, final: bool = False) -> Iterator[Node]:
        tokens = self._tokenize(text, final)
        opened = self._open
        boundary, name = None, ""  # entries are written alike, so what stands between two is parsed once
        for index, token in enumerate(tokens):
            if token[0] and opened:
                opened[-1].children.append(token)
            elif token == boundary and len(opened) == 1 and (entry := opened[0]).name == name:
                self._token = index
                yield entry
                opened[0], self._first_token, self._entry_blocks = Node(name), index, None
            elif not token[0] and token[1].startswith("<"):
                if opened and not self._is_bare:
                    opened[-1].children += [
                        (tag, Node(tag, attributes, "", _FIELD.findall(inside) if inside else []))
                        for tag, attributes, inside in _IN_A_RUN.findall(token[1])
                    ]
            else:
                self._token = index
                yield from self._step(index, *token)
                if len(opened) == 1 and (tags := _BOUNDARY.fullmatch(token[1])) and tags[1] == opened[0].name:
                    boundary, name = token, tags[1]

    def line(self, field: str = "") -> int:
        """The line of the current entry, or of a field in it."""
        blocks = [*(self._entry_blocks or ()), self._block]
        text = "".join(each.text for each in blocks)
        start = blocks[0].token_starts[self._first_token]
        if text.startswith("</", start):
            start = text.index("<", start + 1)
        reached = len(text) - len(self._block.text) + self._block.token_starts[self._token]
        found = re.compile(f"<{re.escape(field)}", re.IGNORECASE).search(text, start, reached)
        return blocks[0].first_line + text.count("\n", 0, found.start() if found else start)

    def _tokenize(self, text: str, final: bool) -> list[tuple[str, str]]:
        """The whole tokens so far. The last may go on in the next chunk, so it is held back."""
        if self._open and self._entry_blocks and self._entry_size > limits.SITEMAP_ENTRY_BYTES:
            size = limits.SITEMAP_ENTRY_BYTES // limits.MIB
            raise SitemapError(f"an entry is longer than {size} MiB", Reason.TOO_LARGE)
        text = self._held + text
        end = len(text) if final else max(text.rfind("<"), 0)
        if text.startswith("</", end):  # nothing belongs to a closing tag, so it need not wait
            end = text.find(">", end) + 1 or end
        tokens: list[tuple[str, str]] = self._tokens.findall(text, 0, end)
        if tokens and not tokens[-1][0] and _awaited_end(tokens[-1][1]):
            end -= len(tokens.pop()[1]) + 1
        if end:
            if self._open:
                if not self._entry_blocks:
                    self._entry_blocks, self._entry_size = [], 0
                self._entry_size += len(self._block.text)
                self._entry_blocks.append(self._block)
            self._block = _Block(text[:end], self._next_line, self._tokens)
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

    def _step(self, index: int, name: str, token: str) -> Iterator[Node]:
        attributes, text, closed = "", token, True
        if not name:
            if token.startswith("/") and ">" in token:
                closing, _, token = token.partition("<")
                if entry := self._end(closing[1:].partition(">")[0].strip().lower()):
                    yield entry
                if not token:
                    return
            if not (tag := _TAG.match(token)):
                if self._open and not self._open[-1].children:
                    self._add_text(self._open[-1], token)
                return
            name, attributes, closed = tag[1].lower(), tag[2], tag[2].endswith("/")
            text = "" if closed else tag[3]
        if self._open and name == self._open[0].name:
            yield self._close_unclosed_entry()
        self._start(index, Node(name, attributes, text))
        if closed and (entry := self._end(name)):
            yield entry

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

    def _start(self, index: int, node: Node) -> None:
        if self._open:
            self._open.append(node)
            return
        self._first_token, self._entry_blocks = index, None
        name = local_name(node.name)
        if name in self._entry_names:
            self._open.append(node)
        elif name == self._root:
            self.root_is_open, self.root = True, node
        elif node.name == "loc":
            self._warn("", "skipped a <loc> that is in no entry")

    def _end(self, name: str) -> Node | None:
        """Returns the entry, if this ends it."""
        opened = self._open
        if name.endswith(self._root) and local_name(name) == self._root:
            self.root_is_open = False
            return self._close_unclosed_entry() if opened else None
        if not opened:
            return None
        if opened[-1].name != name:
            if len(opened) > _MAX_NESTING or all(node.name != name for node in opened):
                del opened[_MAX_NESTING:]  # mending deeper would take quadratic time
                opened[-1].damaged = True
                return None
            while opened[-1].name != name:
                self._close_unclosed_field()
        node = opened.pop()
        if not opened:
            return node
        plain = not (node.attributes or node.children or node.damaged)
        opened[-1].children.append((name, node.text if plain else node))
        return None

    def _close_unclosed_entry(self) -> Node:
        del self._open[_MAX_NESTING:]
        while len(self._open) > 1:
            self._close_unclosed_field()
        self._warn("", f"<{self._open[0].name}> is never closed")
        return self._open.pop()

    def _close_unclosed_field(self) -> None:
        """What follows an unclosed field was meant as its siblings, unless it could be an image's loc."""
        node = self._open.pop()
        siblings = node.children if node.text.strip() or ":" in node.name or node.name in _FIELDS else []
        self._open[-1].children += [(node.name, Node(node.name, node.attributes, damaged=True)), *siblings]


def local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _awaited_end(token: str) -> str:
    """What would end a comment or a CDATA section that is still open; otherwise nothing."""
    if token.startswith("!--"):
        return "" if token.find("-->", 3) >= 0 else "-->"
    return "]]>" if token.startswith("![CDATA[") and "]]>" not in token else ""
