"""How the HTML that is made of a PDF is written, and recognised again."""

from collections.abc import Iterable
from html import escape

import turbohtml

_MARK = "data-sitecomb-pdf"
_PAGE = "data-page"


def document_html(title: str, pages: Iterable[str]) -> str:
    """A document with a `<section>` for the HTML of each page."""
    sections = (f'<section {_PAGE}="{number}">\n{page}\n</section>\n' for number, page in enumerate(pages, 1))
    return f"<!doctype html><html {_MARK}><meta charset=utf-8><title>{escape(title)}</title>\n{''.join(sections)}"


def is_pdf_text(document: turbohtml.Document) -> bool:
    """Whether a document was made of a PDF."""
    return next(document.iter_elements()).attr(_MARK) is not None


def page_number(element: turbohtml.Element) -> int | None:
    """The page of the PDF that an element is on, counted from 1."""
    section = element.closest(f"[{_PAGE}]")
    number = (section.attr(_PAGE) if section else None) or ""
    return int(number) if number.isdecimal() and len(number) < 10 else None
