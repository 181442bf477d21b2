"""Reading the lines of a PDF with PDFium. A faulty file can hang or crash it, so this runs in a limited process."""

import ctypes
import math
import re
import statistics
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2
from msgspec import Struct
from pypdfium2 import raw

from sitecomb.formats.pdf.layout import Bookmark, Line, lay_out
from sitecomb.formats.pdf.markup import document_html
from sitecomb.model.limits import MIB, PAGE_BYTES

_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
# PDFium writes U+FFFE for a hyphen that ends a line, and no line break after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?\ufffe?")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\uffff]")
_MONOSPACED = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|typewriter|nimbusmon|sourcecode|tt\d|txtt")
_LOOSE_ACCENT = re.compile("[\xa8\xb4\u02c6][aeiouAEIOU]|\u02dc[anoANO]")  # TeX draws the accent, and then its letter
_COMBINING = {"\xa8": "\u0308", "\xb4": "\u0301", "\u02c6": "\u0302", "\u02dc": "\u0303"}
_LONGEST_TITLE = 300


class PdfText(Struct):
    """A PDF's title, and its text as an HTML document."""

    title: str
    html: bytes


def read_pdf(job: tuple[bytes, str]) -> PdfText | str:
    """The text of a PDF's bytes, or why there is none. The name beside them is the title if the PDF has no other."""
    data, name = job
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            stated_title = _stated_title(document)
            pages = [list(_lines(page)) for page in document]
            outline = list(_outline(document))
    except pypdfium2.PdfiumError as error:
        return "it is encrypted, and needs a password" if error.err_code in _LOCKED else "it is damaged"
    if not any(pages):
        return "it has no text, so it may be scanned"

    layout = lay_out(pages, outline)
    title = (stated_title or layout.title or name)[:_LONGEST_TITLE]
    html = document_html(title, layout.pages).encode(errors="replace")
    if len(html) > PAGE_BYTES:
        return f"its text is larger than {PAGE_BYTES // MIB} MiB"
    return PdfText(title, html)


def _stated_title(document: pypdfium2.PdfDocument) -> str:
    try:
        return _clean(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _outline(document: pypdfium2.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        target = entry.get_dest()
        page = target.get_index() if target else None
        if page is not None and page < len(document):
            with suppress(UnicodeDecodeError):
                yield Bookmark(entry.get_title(), entry.level + 1, page)


def _lines(page: pypdfium2.PdfPage) -> Iterator[Line]:
    with closing(page), closing(page.get_textpage()) as characters:
        text = characters.get_text_range(errors="replace")
        position = 0  # in the text as PDFium counts it, in UTF-16 units
        done = 0
        for found in _LINE.finditer(text):
            start = position + _units(text[done : found.start()])
            position = start + _units(found[0])
            done = found.end()
            if words := _clean(found[0].removesuffix("\ufffe")):
                line = _line(characters, words, start, position - 1, is_hyphenated=found[0].endswith("\ufffe"))
                line.text = _LOOSE_ACCENT.sub(_accented, words)
                yield line


def _line(characters: pypdfium2.PdfTextPage, text: str, start: int, end: int, is_hyphenated: bool) -> Line:
    """Measure a line by its first character, its last, and one in the middle."""
    first = raw.FPDFText_GetCharIndexFromTextIndex(characters, start)
    last = raw.FPDFText_GetCharIndexFromTextIndex(characters, end)
    middle = raw.FPDFText_GetCharIndexFromTextIndex(characters, start + _middle(text))
    left, baseline = _origin(characters, first)
    # Any one character may be a drop cap or a footnote's mark.
    size = statistics.median(_font_size(characters, index) for index in (first, middle, last))
    is_code = all(_is_monospaced(characters, index) for index in (first, middle, last))
    return Line(text, left, _origin(characters, last)[0], baseline, round(size, 1), is_hyphenated, is_code)


def _middle(text: str) -> int:
    """The index of a character near the middle that is no space. A space may be made up, and then has no font."""
    index = len(text) // 2
    return index + 1 if text[index] == " " else index


def _origin(characters: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    x = ctypes.c_double()
    y = ctypes.c_double()
    raw.FPDFText_GetCharOrigin(characters, index, x, y)
    return x.value, y.value


def _is_monospaced(characters: pypdfium2.PdfTextPage, index: int) -> bool:
    """This goes by the font's name, since few files set the flag that is meant for it."""
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(characters, index, name, len(name), None)
    return bool(_MONOSPACED.search(name.value))


def _font_size(characters: pypdfium2.PdfTextPage, index: int) -> float:
    """The size in points. Many programs choose a font of size 1, and scale it."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(characters, index, matrix)
    return abs(float(raw.FPDFText_GetFontSize(characters, index))) * math.hypot(matrix.c, matrix.d)


def _accented(found: re.Match[str]) -> str:
    accent = found[0][:1]
    letter = found[0][1:]
    return unicodedata.normalize("NFC", letter + _COMBINING[accent])


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _clean(text: str) -> str:
    return " ".join(_CONTROL.sub("", text).split())
