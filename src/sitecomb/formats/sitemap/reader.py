"""The one sitemap reader. It tells formats apart by content, never by name or type."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import webencodings

from sitecomb.formats.compression import GZIP_MAGIC, PIECE, Decompressor
from sitecomb.formats.sitemap.fields import EntryReader
from sitecomb.formats.sitemap.markup import Scanner
from sitecomb.formats.sitemap.strict import SIGNATURE, StrictXml
from sitecomb.formats.sitemap.usual import ENTRY_END
from sitecomb.model import limits
from sitecomb.model.addresses import parse_address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import RequestError, SitemapError
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason

log = logging.getLogger("sitecomb")

_ENTRY_NAMES = {"feed": ("entry",), "rss": ("item",), "rdf": ("item",)}  # by the root of a feed
_MAX_WARNINGS = 20
_MAX_GZIP_LAYERS = 3
_MAX_PROLOGUE = 256 * limits.KIB  # of what comes before the root element or the first URL
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!utf-?16|unicode|ucs)([\w.:-]+)""", re.IGNORECASE)
# The first of these in a file says what it is. Before it may come comments, or a server's warnings.
_SIGN = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <(?:[\w.-]++:)?(?P<root>urlset|sitemapindex|rss|rdf|feed)[\s/>]
    | (?P<html><(?:!doctype\s++html|html|head|body|title|a)[\s>])
    | (?P<entity><!ENTITY)
    | (?<![^\r\n])[ \t]*+(?P<text>https?://)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_LINE_END = re.compile(r"\r\n|\n|\r(?!\Z)")

# Reads the next text of a file, which is the last if the flag is set. None stands for an entry that was skipped.
_TextReader = Callable[[str, bool], Iterable[SitemapEntry | None]]


def parse_sitemap(data: bytes | str, url: str | None = None) -> list[SitemapEntry]:
    """The entries of one sitemap, index, text sitemap or feed, gzipped or not. It fetches nothing.

    `url` is where the file came from, for relative entries. Damaged entries are logged and left out.
    Raises SitemapError if the file cannot be read to its end.
    """
    reader = SitemapReader(url or "sitemap", url and parse_address(url).url)
    if isinstance(data, str):
        data = data.removeprefix("\ufeff").encode("utf-8-sig", "replace")  # a BOM outranks the declared encoding
    try:
        return [entry for batch in chain(reader.feed(data), reader.close()) for entry in batch]
    except RequestError as error:
        raise SitemapError(f"{reader.name}: {error}", error.reason) from None
    finally:
        for warning in reader.warnings:
            log.warning("%s", warning)


class SitemapReader:
    """Reads one file from chunks of any size, in bounded memory.

    `feed` and `close` raise RequestError where the rest of the file cannot be read. What had to be forgiven collects
    in `warnings`, and with `strict` so does what a search engine would refuse. With `is_bare`, entries lack their
    extensions, which is quicker.
    """

    def __init__(self, name: str, base: str | None = None, strict: bool = False, is_bare: bool = False) -> None:
        self.name = name
        self.warnings: list[Note] = []
        self.count = 0  # of entries
        self.is_ours = False  # whether sitecomb wrote the file
        self._strict = StrictXml() if strict else None
        self._unlisted_warnings = 0

        # From bytes to text:
        self._layers = [_Gunzip() for _ in range(_MAX_GZIP_LAYERS)]
        self._size = 0
        self._head = b""  # held until the encoding is known
        self._decoder: webencodings.IncrementalDecoder | None = None

        # From text to entries:
        self._read: _TextReader = self._read_prologue  # replaced once the format is known
        self._unread = ""  # the prologue, and later a text sitemap's unfinished line
        self._line = 0  # of a text sitemap
        self._scanner: Scanner | None = None  # of XML
        self._entries = EntryReader(base, self._warn, is_bare)
        self._since_last_entry = 0  # tags or lines

    @property
    def is_blank(self) -> bool:
        """Whether nothing so far has shown what kind of file this is."""
        return self._read == self._read_prologue

    def feed(self, data: bytes) -> Iterator[list[SitemapEntry]]:
        """Read the next chunk, and yield the entries that it completes, in small batches."""
        pieces: Iterable[bytes] = (data[start : start + PIECE] for start in range(0, len(data), PIECE))
        for layer in self._layers:
            pieces = layer.feed(pieces)
        for piece in pieces:
            yield self._read_piece(piece, final=False)

    def close(self) -> Iterator[list[SitemapEntry]]:
        """Yield the last entries, and check that the file is whole."""
        yield self._read_piece(b"".join(layer.close() for layer in self._layers), final=True)
        if self._scanner and self._scanner.root_is_open:
            raise SitemapError("it ends before its closing tag", transient=True)

        if not self.count:
            self.warnings.append(Note(self.name, None, "this sitemap lists no URLs"))
        if self._unlisted_warnings:
            self.warnings.append(Note(self.name, None, f"{self._unlisted_warnings:,} more warnings"))
        if self._strict:
            self.warnings += self._breaches(self._strict)

    def _breaches(self, xml: StrictXml) -> Iterator[Note]:
        """How the file breaks the protocol."""
        if self._scanner and xml.fault:
            yield Note(self.name, xml.line, xml.fault, NoteKind.INVALID)
        if partial := self._entries.first_partial_url:
            yield Note(self.name, None, f"{partial[:100]!r} is not a whole URL", NoteKind.INVALID)
        if self.count > limits.SITEMAP_FILE_URLS or self._size > limits.SITEMAP_FILE_BYTES:
            size = f"it has {self.count:,} entries in {self._size / limits.MIB:,.1f} MB"
            yield Note(self.name, None, size, NoteKind.OVERSIZE)

    def _read_piece(self, piece: bytes, final: bool) -> list[SitemapEntry]:
        self._size += len(piece)
        if self._size > limits.SITEMAP_BYTES:
            raise SitemapError(f"it is larger than {limits.SITEMAP_BYTES // limits.MIB} MiB", Reason.TOO_LARGE)

        if self._decoder is None:
            piece = self._head = self._head + piece
            if not final and _awaits_declaration(piece):
                return []
            self._decoder = _decoder_for(piece)

        entries = list(filter(None, self._read(self._decoder.decode(piece, final), final)))
        if self._strict:
            self._strict.feed(piece, final)
        self._tally(entries, piece)
        return entries

    def _tally(self, entries: list[SitemapEntry], piece: bytes) -> None:
        """Count the entries, and refuse a file that goes on and on without one."""
        if entries:
            self.count += len(entries)
            self._since_last_entry = 0
            return

        self._since_last_entry += piece.count(b"<" if self._scanner else b"\n")
        most = limits.SITEMAP_TAGS_BETWEEN_ENTRIES
        if self._since_last_entry > most:
            raise SitemapError(f"{most:,} tags or lines in a row hold no entry", Reason.TOO_LARGE)

    def _read_prologue(self, text: str, final: bool) -> Iterable[SitemapEntry | None]:
        """Hold text back until it shows the format, and then hand all of it to that format's reader."""
        text = self._unread = self._unread + text
        is_markup = text.lstrip().startswith("<")
        for sign in _SIGN.finditer(text, 0, _MAX_PROLOGUE):
            if sign["html"]:
                raise SitemapError("it is an HTML page, not a sitemap: crawl its links instead", Reason.NO_SITEMAP)
            if sign["entity"]:
                raise SitemapError("it declares entities, which are never expanded")
            is_text = sign["text"] and not is_markup
            if sign["root"] or is_text:
                self._unread = ""
                self.is_ours = SIGNATURE in text[: sign.start()]
                self._read = self._read_lines if is_text else self._xml_reader(sign["root"].lower())
                return self._read(text, final)

        if final and _is_cut_short(text):
            raise SitemapError("it ends before its first entry", transient=True)
        if len(text) >= _MAX_PROLOGUE or (final and text.strip()):
            kind = "an HTML page or other markup" if is_markup else "neither XML nor a list of URLs"
            raise SitemapError(f"it is {kind}, not a sitemap: crawl its links instead", Reason.NO_SITEMAP)
        return ()

    def _xml_reader(self, root: str) -> _TextReader:
        names = _ENTRY_NAMES.get(root, ("url", "sitemap"))
        scanner = self._scanner = Scanner(root, names, self._warn)
        entries = self._entries
        if root == "urlset":
            return partial(self._read_url_set, scanner)

        def read(text: str, final: bool) -> Iterable[SitemapEntry | None]:
            nodes = scanner.feed(text, final)
            if "entry" in names:
                return (entries.from_atom(node, scanner.root) for node in nodes)
            if "item" in names:
                return map(entries.from_rss, nodes)
            return entries.from_xml(nodes)

        return read

    def _read_url_set(self, scanner: Scanner, text: str, final: bool) -> list[SitemapEntry]:
        """Read a text's whole entries in bulk if they allow that. The scanner reads the rest."""
        head, end, rest = text.partition(ENTRY_END)
        entries = list(self._entries.from_xml(scanner.feed(head + end)))

        middle, end, tail = rest.rpartition(ENTRY_END)
        whole = middle + end
        if scanner.is_between_entries and (usual := self._entries.from_usual(whole)):
            entries += usual
            scanner.skip(whole)
            rest = tail
        entries += self._entries.from_xml(scanner.feed(rest, final))
        return entries

    def _read_lines(self, text: str, final: bool) -> Iterator[SitemapEntry | None]:
        if final:
            text += "\n"
        *lines, rest = _LINE_END.split(self._unread + text)
        if len(rest) > limits.URL_LENGTH + 2:  # enough is kept for the line to be refused as too long
            rest = rest[: limits.URL_LENGTH + 1] + rest[-1]
        self._unread = rest

        for line in lines:
            self._line += 1
            if len(line) <= limits.URL_LENGTH:  # a longer one may have been cut, and must not pass once it is trimmed
                line = line.strip()
            if line and not line.startswith("#"):
                yield self._entries.from_line(line)

    def _warn(self, field: str, message: str) -> None:
        if len(self.warnings) >= _MAX_WARNINGS:
            self._unlisted_warnings += 1
            return
        line = self._scanner.line(field) if self._scanner else self._line
        self.warnings.append(Note(self.name, line, message))


class _Gunzip:
    """Undoes one layer of gzip if the data starts with gzip's magic number, and passes on anything else."""

    def __init__(self) -> None:
        self._head: bytes | None = b""  # None once enough has come to tell
        self._gzip: Decompressor | None = None
        self._size = 0

    def feed(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if self._head is not None:
                piece = self._head = self._head + piece
                if len(piece) < len(GZIP_MAGIC):
                    continue
                self._head = None
                self._gzip = Decompressor("gzip") if piece.startswith(GZIP_MAGIC) else None
            if self._gzip is None:
                yield piece
                continue

            self._size += len(piece)
            if self._size > limits.SITEMAP_BYTES:  # empty members would otherwise go on without end
                raise SitemapError("its compressed data is too large", Reason.TOO_LARGE)
            yield from self._gzip.feed(piece)

    def close(self) -> bytes:
        if self._gzip:
            self._gzip.close()
        return self._head or b""


def _awaits_declaration(head: bytes) -> bool:
    """Whether these first bytes may be the start of an XML declaration that is still arriving."""
    may_be_tag = head.lstrip()[:1] in (b"", b"<")
    return may_be_tag and b">" not in head and len(head) < _MAX_PROLOGUE


def _decoder_for(head: bytes) -> webencodings.IncrementalDecoder:
    declared = _DECLARED.match(head)
    encoding = declared and webencodings.lookup(declared[1].decode())
    return webencodings.IncrementalDecoder(encoding or "utf-8")


def _is_cut_short(prologue: str) -> bool:
    """Whether a file is XML that ends inside its declaration or its first tag."""
    prologue = prologue.strip()
    ends_in_a_tag = not prologue.endswith(">")
    return prologue.startswith("<?xml") and prologue.count(">") < 2 and ends_in_a_tag
