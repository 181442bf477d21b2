"""The one sitemap reader. It tells formats apart by content, never by name or type."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator

import webencodings

from sitecomb.formats.compression import GZIP_MAGIC, PIECE, Decompressor
from sitecomb.formats.sitemap.fields import EntryReader
from sitecomb.formats.sitemap.markup import Scanner
from sitecomb.formats.sitemap.strict import SIGNATURE, StrictXml
from sitecomb.model import limits
from sitecomb.model.addresses import parse_address
from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import RequestError, SitemapError
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason

log = logging.getLogger("sitecomb")

_MAX_WARNINGS = 20
_MAX_GZIP_LAYERS = 3
_MAX_PROLOGUE = 256 * limits.KIB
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


class SitemapReader:
    """Reads one file from chunks of any size, in bounded memory.

    `feed` and `close` yield entries in small batches, and raise RequestError where the rest of the
    file cannot be read. What had to be forgiven collects in `warnings`, and with `strict` so does
    what a search engine would refuse. With `is_bare`, nobody wants the extensions, and entries may lack them.
    """

    def __init__(self, name: str, base: str | None = None, strict: bool = False, is_bare: bool = False) -> None:
        self.name, self._is_bare = name, is_bare
        self._strict = StrictXml() if strict else None
        self.warnings: list[Note] = []
        self.count = 0
        self.is_ours = False
        self._unlisted_warnings = 0
        self._entries = EntryReader(base, self._warn)
        self._layers = [_Gunzip() for _ in range(_MAX_GZIP_LAYERS)]
        self._size = self._fruitless = 0
        self._head = b""
        self._decoder: webencodings.IncrementalDecoder | None = None
        self._text = ""  # not yet read: the prologue, and later a text sitemap's unfinished line
        self._line = 0
        self._scanner: Scanner | None = None
        self._read: Callable[[str, bool], Iterable[SitemapEntry | None]] = self._read_prologue

    @property
    def is_blank(self) -> bool:
        return self._read == self._read_prologue

    def feed(self, data: bytes) -> Iterator[list[SitemapEntry]]:
        pieces: Iterable[bytes] = (data[start : start + PIECE] for start in range(0, len(data), PIECE))
        for layer in self._layers:
            pieces = layer.feed(pieces)
        for piece in pieces:
            yield self._read_piece(piece, final=False)

    def close(self) -> Iterator[list[SitemapEntry]]:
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
        if self._scanner and xml.fault:
            yield Note(self.name, xml.line, xml.fault, NoteKind.INVALID)
        if partial := self._entries.url_reader.first_partial:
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
            if piece.lstrip()[:1] in b"<" and b">" not in piece and len(piece) < _MAX_PROLOGUE and not final:
                return []  # the XML declaration is still arriving
            declared = _DECLARED.match(piece)
            label = declared and webencodings.lookup(declared[1].decode())
            self._decoder = webencodings.IncrementalDecoder(label or "utf-8")
        entries = list(filter(None, self._read(self._decoder.decode(piece, final), final)))
        if self._strict:
            self._strict.feed(piece, final)
        self.count += len(entries)
        self._fruitless = 0 if entries else self._fruitless + piece.count(b"<" if self._scanner else b"\n")
        if self._fruitless > limits.SITEMAP_TAGS_BETWEEN_ENTRIES:
            most = limits.SITEMAP_TAGS_BETWEEN_ENTRIES
            raise SitemapError(f"{most:,} tags or lines in a row hold no entry", Reason.TOO_LARGE)
        return entries

    def _read_prologue(self, text: str, final: bool) -> Iterable[SitemapEntry | None]:
        text = self._text = self._text + text
        is_markup = text.lstrip().startswith("<")
        for sign in _SIGN.finditer(text, 0, _MAX_PROLOGUE):
            if sign["html"]:
                message = "it is an HTML page, not a sitemap: crawl its links instead"
                raise SitemapError(message, Reason.NO_SITEMAP)
            if sign["entity"]:
                raise SitemapError("it declares entities, which are never expanded")
            if sign["root"] or (sign["text"] and not is_markup):
                self._text, self.is_ours = "", SIGNATURE in text[: sign.start()]
                self._read = self._xml_reader(sign["root"].lower()) if sign["root"] else self._read_lines
                return self._read(text, final)
        if len(text) >= _MAX_PROLOGUE or (final and text.strip()):
            if final and text.lstrip().startswith("<?xml") and text.count(">") < 2 and not text.rstrip().endswith(">"):
                raise SitemapError("it ends before its first entry", transient=True)
            kind = "an HTML page or other markup" if is_markup else "neither XML nor a list of URLs"
            raise SitemapError(f"it is {kind}, not a sitemap: crawl its links instead", Reason.NO_SITEMAP)
        return ()

    def _xml_reader(self, root: str) -> Callable[[str, bool], Iterable[SitemapEntry | None]]:
        names = {"feed": ("entry",), "rss": ("item",), "rdf": ("item",)}.get(root, ("url", "sitemap"))
        scanner = self._scanner = Scanner(root, names, self._warn, self._is_bare)
        if root == "feed":
            return lambda text, final: (self._entries.entry(node, scanner.root) for node in scanner.feed(text, final))
        if "item" in names:
            return lambda text, final: map(self._entries.item, scanner.feed(text, final))
        return lambda text, final: self._entries.urls(scanner.feed(text, final))

    def _read_lines(self, text: str, final: bool) -> Iterator[SitemapEntry | None]:
        *lines, rest = _LINE_END.split(self._text + text + ("\n" if final else ""))
        if len(rest) > limits.URL_LENGTH + 2:  # enough is kept for it to be refused as too long
            rest = rest[: limits.URL_LENGTH + 1] + rest[-1]
        self._text = rest
        for line in lines:
            self._line += 1
            if (line := line.strip() if len(line) <= limits.URL_LENGTH else line) and not line.startswith("#"):
                yield self._entries.line(line)

    def _warn(self, field: str, message: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(Note(self.name, self._scanner.line(field) if self._scanner else self._line, message))
        else:
            self._unlisted_warnings += 1


class _Gunzip:
    """Undoes one layer of gzip if the data starts with its mark, and passes on anything else."""

    def __init__(self) -> None:
        self._head: bytes | None = b""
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


def parse_sitemap(data: bytes | str, url: str | None = None) -> list[SitemapEntry]:
    """The entries of one file, with no network. `url` is where it came from, for relative entries.

    Damaged entries are logged and left out. A file that cannot be read to its end raises SitemapError.
    """
    reader = SitemapReader(url or "sitemap", url and parse_address(url).url)
    if isinstance(data, str):
        data = data.removeprefix("\ufeff").encode("utf-8-sig", "replace")  # the mark outranks a declaration
    try:
        return [entry for batches in (reader.feed(data), reader.close()) for batch in batches for entry in batch]
    except RequestError as error:
        raise SitemapError(f"{reader.name}: {error}", error.reason) from None
    finally:
        for warning in reader.warnings:
            log.warning("%s", warning)
