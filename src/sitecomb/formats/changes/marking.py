"""Marking the words in which one text differs from another, for a screen that shows the two side by side."""

import re

from sitecomb.formats.changes.differences import unequal_runs

_WORD = re.compile(r"[^\s\u3000-\u9fff]+|\S")  # in Chinese and Japanese, each character is a word
_LONGEST = 300  # characters
_LEAD_IN = 60  # characters that are kept before the first difference, if the text must be cut


def marked(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether the other text lacks it. A long text is cut around its first difference."""
    is_long = max(len(text), len(other)) > _LONGEST
    start = max(0, _shared_start(text, other) - _LEAD_IN) if is_long else 0
    text = _excerpt(text, start)
    words = list(_WORD.finditer(text))

    pieces = []
    position = 0
    for run, _ in unequal_runs([word[0] for word in words], _WORD.findall(_excerpt(other, start))):
        if run:
            first, last = words[run[0]].start(), words[run[-1]].end()
            pieces += [(text[position:first], False), (text[first:last], True)]
            position = last
    pieces.append((text[position:], False))
    return [piece for piece in pieces if piece[0]]


def _shared_start(text: str, other: str) -> int:
    shortest = min(len(text), len(other))
    return next((index for index in range(shortest) if text[index] != other[index]), shortest)


def _excerpt(text: str, start: int) -> str:
    opening = "…" if start else ""
    closing = "…" if len(text) > start + _LONGEST else ""
    return f"{opening}{text[start : start + _LONGEST]}{closing}"
