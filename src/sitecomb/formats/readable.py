"""Addresses as a browser shows them."""

import re
from urllib.parse import unquote

_ESCAPED_LETTERS = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)
_PUNYCODE = re.compile(r"xn--[a-z0-9-]+")


def readable(text: str) -> str:
    """The text with the letters of its addresses decoded. What is invisible, or no UTF-8, stays escaped."""

    def decode_escapes(found: re.Match[str]) -> str:
        letters = unquote(found[0], errors="surrogateescape")
        return letters if letters.isprintable() else found[0]

    def decode_label(found: re.Match[str]) -> str:
        try:
            return found[0].encode().decode("idna")
        except UnicodeError:
            return found[0]

    return _PUNYCODE.sub(decode_label, _ESCAPED_LETTERS.sub(decode_escapes, text))
