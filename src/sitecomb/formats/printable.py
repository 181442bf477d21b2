"""Making text fit to be shown to the user."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters, so that crawled text cannot reach a terminal as an escape sequence."""
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", text)


def sentence(message: str) -> str:
    """An error's message with a capital letter and a full stop."""
    return f"{message[:1].upper()}{message[1:]}."
