"""Tidying what the Markdown writer gives. It falls back on HTML wherever marks might not be read back exactly."""

import re
import unicodedata

# Code and escaped characters are matched only so that they are passed over.
_LITERAL = r"(?P<literal>\\.|(?P<ticks>`++).*?(?:(?<!`)(?P=ticks)(?!`)|\Z))"
_SPACE_ENTITY = re.compile(r"&#(?:160|8239|819[2-9]|820[0-2]|12288);[ \xa0]*+")
_SPACES_AND_BREAKS = re.compile(rf"(?:\\\n[ >]*+|{_SPACE_ENTITY.pattern})++|{_LITERAL}", re.DOTALL)
_EMPHASIS_TAG = re.compile(rf"{_LITERAL}|<(?P<closing>/?)(?P<tag>strong|em|del)>", re.DOTALL)
_BLANK_LINES = re.compile(rf"{_LITERAL}|\n(?: *\n){{2,}}", re.DOTALL)
_ANY_MARK = re.compile(r"\\.|\*\*|\*|~~")
_MARKS = {"strong": "**", "em": "*", "del": "~~"}


def tidy(markdown: str) -> str:
    """Write emphasis as marks and not as tags, and remove the entities of spaces and spare blank lines."""
    if "&#" in markdown:
        markdown = _SPACES_AND_BREAKS.sub(_plain_space, markdown)
    if any(f"</{tag}>" in markdown for tag in _MARKS):
        markdown = _without_tags(markdown)
    if "\n\n\n" in markdown:
        markdown = _BLANK_LINES.sub(lambda match: match["literal"] or "\n\n", markdown)
    return markdown.strip()


def _plain_space(match: re.Match[str]) -> str:
    if match["literal"]:
        return match[0]
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end() : match.end() + 1]
    if after in ("", "\n"):  # a line break with nothing after it would be read as a backslash
        return ""
    breaks = _SPACE_ENTITY.sub("", match[0])
    return breaks or (" " if before.strip() and after.strip() else "")


def _without_tags(markdown: str) -> str:
    pieces: list[str] = []
    openings: list[int] = []  # for each open tag, how many pieces lie before it
    position = 0
    for match in _EMPHASIS_TAG.finditer(markdown):
        if match["literal"]:
            continue
        if text := markdown[position : match.start()]:
            pieces.append(text)
        position = match.end()

        if not match["closing"]:
            openings.append(len(pieces))
        elif openings and openings[-1] < len(pieces):
            start = openings.pop()
            before = pieces[start - 1][-1] if start else ""
            after = _EMPHASIS_TAG.sub(r"\g<literal>", markdown[position : position + 40])[:1]
            pieces[start:] = [_emphasise("".join(pieces[start:]), _MARKS[match["tag"]], before, after)]
        elif openings:
            openings.pop()
    return "".join(pieces) + markdown[position:]


def _emphasise(text: str, mark: str, before: str, after: str) -> str:
    """Put marks around a text, inside its spaces. Where a reader would not take them for marks, leave them out."""
    words = text.strip()
    has_mark = mark in _ANY_MARK.findall(words)
    if not words or has_mark or "\n" in text:
        return text
    leading, _, trailing = text.partition(words)
    if _can_flank(words[0], leading or before) and _can_flank(words[-1], trailing or after):
        return f"{leading}{mark}{words}{mark}{trailing}"
    return text


def _can_flank(inside: str, outside: str) -> bool:
    """CommonMark's rule: a mark beside punctuation counts only if it has no letter on its other side."""
    if outside in ("*", "~") or inside == "\\":
        return False
    is_punctuation = unicodedata.category(inside)[0] in "PS"
    return not (is_punctuation and outside.isalnum())
