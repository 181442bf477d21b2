"""All the text of a page, as a reader gets it."""

import re

import turbohtml

from sitecomb.formats.markdown.spacing import separate_pieces
from sitecomb.formats.repairs import repair
from sitecomb.formats.repairs.code import code_of

_EXPONENT = re.compile(r"[-+\N{MINUS SIGN}]?\d")


def page_text(document: turbohtml.Document) -> str:
    """The text with its layout, and with that of the menus and the footer. This changes the tree."""
    repair(document)
    for element in list(document.iter_elements(("select", "option", "sup", "pre"))):
        if element.tag == "select":
            element.insert(0, turbohtml.Text(" "))
        elif element.tag == "option":
            element.append(turbohtml.Element("br"))
        elif element.tag == "pre":
            element.set_text(code_of(element))
        elif _is_power(element):
            element.insert(0, turbohtml.Text("^"))
    separate_pieces(document)
    return document.to_text().strip()


def _is_power(raised: turbohtml.Element) -> bool:
    """Whether raised digits follow a number, which they would otherwise seem to be a part of."""
    before = raised.previous_sibling
    return before is not None and before.text[-1:].isdigit() and bool(_EXPONENT.match(raised.text))
