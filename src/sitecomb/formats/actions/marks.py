"""A quick search of a page's source for what marks a link as one that acts."""

import re

# An attribute such as data-method, hx-delete or data-confirm. Starting with a literal makes the search quick.
_MARKING_ATTRIBUTE = re.compile(rb"-(?=[mvcpdMVCPD])(?i:(?:method|verb)\s*=|confirm|(?<=hx-)[pd])")
# The word "confirm" in an attribute's name, in a class or in an onclick, and not in the page's text.
_CONFIRM_IN_TAG = re.compile(
    rb"""confirm (?=(?:ation|delete|action|link)?[^a-z])
    (?: (?<=[_:]confirm) | [\w.-]*+\s*= | (?<=[\s"'=]confirm)[^<>]{0,2000}+> )""",
    re.VERBOSE,
)
_CONFIRM_ON_CLICK = re.compile(rb"""onclick\s*=\s*(?:"[^"]{0,2000}|'[^']{0,2000}|[^\s>]{0,2000})confirm""")


def may_have_marks(source: bytes | str) -> bool:
    """Whether a link of the page may name a method or ask to confirm. This is much quicker than a parse."""
    source = source.encode(errors="replace") if isinstance(source, str) else source
    source = source.replace(b"\0", b"")  # which UTF-16 has between letters
    if _MARKING_ATTRIBUTE.search(source):
        return True
    if b"onfirm" not in source:  # a script must write "confirm" or "Confirm"
        return False
    source = source.lower()
    return bool(_CONFIRM_IN_TAG.search(source) or _CONFIRM_ON_CLICK.search(source))
