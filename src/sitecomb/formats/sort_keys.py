"""The forms in which a table's cells are sorted and searched."""

import re
import unicodedata
from urllib.parse import unquote

from sitecomb.formats.readable import readable

_ACCENTS = re.compile("[\u0300-\u036f]")
# A number with at most a currency or a unit beside it, as in `$1,299.00`, `EUR 5` or `1 299,50 kr`.
_AMOUNT = re.compile(
    r"(?:[A-Z]{0,3}[^\w\s.,-]{1,2}|[A-Z]{3})?\s?"
    r"(?P<whole>-?(?:[1-9]\d{0,2}(?:[.,'\s]\d{3})+|\d+))(?:[.,](?P<fraction>\d+))?"
    r"\D{0,5}"
)


def text_key(text: str) -> str:
    """The text with no case and no accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def address_key(text: str) -> str:
    """`text_key` for a text that may hold addresses. An address has the same key whether it is encoded or not."""
    return text_key(unquote(readable(text)))


def amount_in(text: str) -> float | None:
    """The number that a text such as a price stands for, or None if it says more than that."""
    found = _AMOUNT.fullmatch(text.strip())
    if not found:
        return None
    whole = re.sub(r"[^\d-]", "", found["whole"])
    return float(f"{whole}.{found['fraction'] or 0}")
