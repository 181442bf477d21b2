"""Differences in words, for people."""

import re
from collections.abc import Iterator, Sequence

from sitecomb.formats.changes.differences import Difference, unequal_runs
from sitecomb.formats.frame.lines import Line
from sitecomb.formats.frame.passages import Role

_CONTEXT = 4  # words on each side of those that differ
_FEWEST_WORDS = 1
_LONGEST_EXCERPT = 200  # characters
_GAP = "…"
# In scripts that have no spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef"
_WORD = re.compile(f"(?:[{_UNSPACED}]|[^\\s{_UNSPACED}]+)\\s*")


def excerpts(found: Sequence[Difference]) -> tuple[str, str]:
    """The old words and the new words, each with a little context. A long excerpt is cut short."""
    before: list[str] = []
    after: list[str] = []
    for difference in found:
        old, new = (_WORD.findall(" ".join(side) + " ") for side in _written(difference))
        if min(len(old), len(new)) <= _FEWEST_WORDS:  # a table cell, say, has no context of its own
            lead = _WORD.findall(difference.lines[0].previous + " ")
            old = lead + old
            new = lead + new
        for went, came in _with_context(old, new):
            before.append(_quoted(old, went))
            after.append(_quoted(new, came))
    return _shortened(before), _shortened(after)


def whole_text(found: Sequence[Difference]) -> str:
    """Every block that went, after `- `, and every block that came, after `+ `. An empty line parts the differences."""
    paragraphs = []
    for old, new in map(_written, found):
        paragraphs.append("\n".join([*(f"- {text}" for text in old), *(f"+ {text}" for text in new)]))
    return "\n\n".join(paragraphs)


def _written(difference: Difference) -> tuple[list[str], list[str]]:
    """Each side's lines as text. An address is shown only if the other side lacks it, or the words are the same."""
    old_targets = {target for line in difference.old for target in line.passage.targets}
    new_targets = {target for line in difference.new for target in line.passage.targets}
    has_same_words = [line.passage.text for line in difference.old] == [line.passage.text for line in difference.new]
    shared = set() if has_same_words and old_targets == new_targets else old_targets & new_targets
    return [_text_of(line, shared) for line in difference.old], [_text_of(line, shared) for line in difference.new]


def _text_of(line: Line, unshown: set[str]) -> str:
    passage = line.passage
    label = "Description:" if passage.role is Role.DESCRIPTION else ""
    targets = [f"<{target}>" for target in passage.targets if target not in unshown]
    return " ".join(filter(None, [label, passage.text, *targets]))


def _with_context(old: list[str], new: list[str]) -> Iterator[tuple[range, range]]:
    """The runs of words that differ, widened by their context, and joined where they then meet."""
    pending: tuple[range, range] | None = None
    for went, came in unequal_runs(old, new):
        went = range(max(went.start - _CONTEXT, 0), min(went.stop + _CONTEXT, len(old)))
        came = range(max(came.start - _CONTEXT, 0), min(came.stop + _CONTEXT, len(new)))
        if pending and went.start <= pending[0].stop:
            went = range(pending[0].start, went.stop)
            came = range(pending[1].start, came.stop)
        elif pending:
            yield pending
        pending = (went, came)
    if pending:
        yield pending


def _quoted(words: list[str], span: range) -> str:
    opening = _GAP if span.start > 0 else ""
    closing = _GAP if span.stop < len(words) else ""
    return opening + "".join(words[span.start : span.stop]).strip() + closing


def _shortened(pieces: list[str]) -> str:
    text = " | ".join(filter(None, pieces))
    return text if len(text) <= _LONGEST_EXCERPT else text[: _LONGEST_EXCERPT - 1] + _GAP
