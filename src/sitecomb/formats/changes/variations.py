"""What varies by itself on a site: random lists of links, counters, and tokens in addresses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sitecomb.formats.frame.lines import Line

_TOKEN = re.compile(r"(?=[a-z_-]*+\d)[\w-]{8,}", re.IGNORECASE)
_FIGURES = re.compile(r"\d+(?:[.,]\d+)*")
_PARAMETER = re.compile(r"(?<=[?&])([^=&#]*)=[^&#]*")
# These may hold still for an hour or a session, so that asking again would not show them.
_COUNT_OF_VISITS = re.compile(
    r"\n.*(?:#k? (?:views|visits|visitors|hits|online)\b|\b(?:views|visits|visitors|hits): #)", re.IGNORECASE
)
_CREDENTIAL = re.compile(r"\n(?:.*(?:nonce|token|csrf|xsrf|signature|expires)|sig|x-amz-.*)$", re.IGNORECASE)


class Variations(Struct):
    """What has been seen to differ when nobody had edited anything."""

    places: set[str] = set()  # whatever is in one of these may be replaced
    shuffled: set[str] = set()  # the places whose lines come in any order
    counters: set[str] = set()  # numbers and tokens, each known by its slot and the words around it
    parameters: set[str] = set()  # of links
    etags: set[str] = set()  # the families of files that get a new ETag with each request
    redirects: set[str] = set()  # the identities of URLs that lead to another page each time

    def __len__(self) -> int:
        return sum(len(getattr(self, name)) for name in self.__struct_fields__)

    def add(self, other: "Variations") -> None:
        """Take over all that another holds."""
        for name in self.__struct_fields__:
            getattr(self, name).update(getattr(other, name))

    def steady(self, lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
        """The lines without those that are replaced by themselves, and with the shuffled ones sorted.

        `others` are the lines of the other version. A link that has kept its text and changed its target was edited,
        if its place is too vague to say otherwise.
        """
        if not (self.places or self.shuffled):
            return list(lines)
        retargeted = _retargeted(lines, others)
        kept = [line for line in lines if line.place not in self.places or line.passage.text in retargeted]
        shuffled = [line for line in kept if line.place in self.shuffled]
        in_order = iter(sorted(shuffled, key=lambda line: line.content))
        return [next(in_order) if line.place in self.shuffled else line for line in kept]

    def explains_text(self, old: Line, new: Line) -> bool:
        """Whether two lines' texts differ only in counters."""
        counters = differing_counters(old, new)
        return counters is not None and all(map(_COUNT_OF_VISITS.search, counters - self.counters))

    def explains_targets(self, old: Line, new: Line) -> bool:
        """Whether two lines' targets differ only in parameters that vary."""
        parameters = differing_parameters(old, new)
        return parameters is not None and all(map(_CREDENTIAL.search, parameters - self.parameters))


def _retargeted(lines: Sequence[Line], others: Sequence[Line]) -> set[str]:
    """The texts that one link in a vague place has on each side, with other targets."""
    targets, other_targets = map(_targets_by_text, (lines, others))
    single = [text for text in targets if len(targets[text]) == len(other_targets.get(text, ())) == 1]
    return {text for text in single if targets[text] != other_targets[text]}


def _targets_by_text(lines: Sequence[Line]) -> dict[str, set[tuple[str, ...]]]:
    found = defaultdict(set)
    for line in lines:
        if line.is_vague and line.passage.is_link and line.passage.text:
            found[line.passage.text].add(line.passage.targets)
    return found


def differing_counters(old: Line, new: Line) -> set[str] | None:
    """The numbers and tokens in which two lines' texts differ. None if they differ in other words too."""
    old_words = old.passage.text.split()
    new_words = new.passage.text.split()
    if len(old_words) != len(new_words):
        return None

    words = [old.previous.rpartition(" ")[2], *old_words, ""]
    counters = set()
    for index, (was, now) in enumerate(zip(old_words, new_words, strict=True)):
        if was == now:
            continue
        if shape_of(was) != shape_of(now):
            return None
        counters.add(f"{old.passage.slot}\n{shape_of(' '.join(words[index : index + 3]))}")
    return counters


def differing_parameters(old: Line, new: Line) -> set[str] | None:
    """The parameters in whose values two lines' targets differ. None if they differ in more."""
    if list(_without_values(old)) != list(_without_values(new)):
        return None
    pairs = zip(_parameters(old), _parameters(new), strict=True)
    return {f"{old.passage.slot}\n{was[1]}" for was, now in pairs if was[0] != now[0]}


def shape_of(text: str) -> str:
    """The text with `#` in place of each number and token."""
    return _FIGURES.sub("#", _TOKEN.sub("#", text))


def _without_values(line: Line) -> Iterator[str]:
    return (_PARAMETER.sub(r"\1=", target) for target in line.passage.targets)


def _parameters(line: Line) -> Iterator[re.Match[str]]:
    return (match for target in line.passage.targets for match in _PARAMETER.finditer(target))
