"""Tidying what the Markdown writer gives. It falls back on HTML wherever marks might not be read back exactly."""

import re
import unicodedata

_FENCED = re.compile(r"(```(`*+).*?```\2)", re.DOTALL)
# Inline code and escaped characters are matched only so that they are passed over.
LITERAL = r"(?P<literal>\\.|(?P<ticks>`++).*?(?:(?<!`)(?P=ticks)(?!`)|\Z))"
_SPACE_ENTITIES = re.compile(rf"{LITERAL}|(?:&#(?:160|8239|819[2-9]|820[0-2]|12288);[ \xa0]*+)++")
_EMPHASIS_TAG = re.compile(rf"{LITERAL}|<(?P<closing>/?)(?P<tag>strong|em|del)>")
_ANY_MARK = re.compile(r"\\.|\*\*|\*|~~")
_MARKS = {"strong": "**", "em": "*", "del": "~~"}

# These begin with plain characters, which makes the search through a whole page quick.
_ANY_TAG = re.compile("</?(?:strong|em|del)>")
_LINE_BREAKS = re.compile(r"\\(?<!\\\\)\n[ >]*+(?:\\\n[ >]*+)*+")
_BLANK_LINES = re.compile(r"\n\n\n+")


def tidy(markdown: str) -> str:
    """Write emphasis as marks and not as tags, and remove the entities of spaces and spare blank lines."""
    pieces = _FENCED.split(markdown)  # prose, a code block and the extra ticks of its fence, in turns
    del pieces[2::3]
    pieces[::2] = map(_tidy_prose, pieces[::2])
    return "".join(pieces).strip()


def _tidy_prose(prose: str) -> str:
    if "&#" in prose:
        lines = prose.split("\n")
        prose = "\n".join([_SPACE_ENTITIES.sub(_plain_space, line) if "&#" in line else line for line in lines])
    if _ANY_TAG.search(prose):
        lines = prose.split("\n")
        prose = "\n".join([_without_tags(line) if "<" in line else line for line in lines])
    prose = _LINE_BREAKS.sub(_unless_last, prose)
    return _BLANK_LINES.sub("\n\n", prose)


def _unless_last(breaks: re.Match[str]) -> str:
    """A line break with nothing after it would be read as a backslash."""
    is_last = breaks.string[breaks.end() : breaks.end() + 1] in ("", "\n")
    return breaks[0].replace("\\", "") if is_last else breaks[0]


def _plain_space(match: re.Match[str]) -> str:
    if match["literal"]:
        return match[0]
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end() : match.end() + 1]
    return " " if before.strip() and after.strip() else ""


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
    if not words or has_mark:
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
