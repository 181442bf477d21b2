"""Making text fit to be shown to the user."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A message that begins with any other word may begin with the name of a host, a file or a method.
_OPENER = re.compile(
    "(a|an|the|this|that|these|there|it|its|no|none|nothing|only|each|every|another"
    "|run|give|write|type|cannot|workers|header|lost|keep) "
)
_NO_FULL_STOP = re.compile(r"[.!?]$|/|^$")  # after an address, it would read as a part of it


def printable(text: str) -> str:
    """Spell out control characters, so that crawled text cannot reach a terminal as an escape sequence."""
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", text)


def sentence(message: str) -> str:
    """A message with a capital letter and a full stop, where those alter no name or address in it."""
    if _OPENER.match(message):
        message = message[0].upper() + message[1:]
    last_word = message.rpartition(" ")[2]
    return message if _NO_FULL_STOP.search(last_word) else f"{message}."
