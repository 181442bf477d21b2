"""Small PDFs, written by hand."""

import io
import zlib

import pypdf

from tests.support.server import Answer

_FONTS = "/Font << /text << /Subtype /Type1 /BaseFont /Helvetica >> /code << /Subtype /Type1 /BaseFont /Courier >> >>"


def line(text, y, size=10, font="text", x=72):
    """What draws a line of text."""
    return f"BT /{font} {size} Tf {x} {y} Td <{text.encode('latin-1').hex()}> Tj ET\n"


def pdf(*pages):
    """A PDF with a page for each string of drawing operators."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode()]
    for page in pages:
        stream = zlib.compress(page.encode())
        head = f"/Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << {_FONTS} >>"
        objects.append(f"<< {head} /Contents {len(objects) + 2} 0 R >>".encode())
        objects.append(b"<< /Filter /FlateDecode /Length %d >>\nstream\n%b\nendstream" % (len(stream), stream))

    data = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    return data + table + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))


def guide(second_page="Water the roses daily."):
    """Two pages, with a heading on the first."""
    first = line("Garden guide", 700, size=20) + line("Plant the tulips in autumn.", 650)
    return pdf(first, line(second_page, 700))


def encrypted(data, password):
    """The PDF, locked. With an empty password, anyone may open it."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    writer.encrypt(password, "owner")
    out = io.BytesIO()
    writer.write(out)
    return out.getvalue()


def with_outline(data, chapter, section):
    """The PDF with a bookmark for its second page, and another beneath that."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    parent = writer.add_outline_item(title=chapter, page_number=1)
    writer.add_outline_item(title=section, page_number=1, parent=parent)
    out = io.BytesIO()
    writer.write(out)
    return out.getvalue()


def served(data, **more):
    """An answer with a PDF."""
    return Answer(data, **{"type": "application/pdf", **more})
