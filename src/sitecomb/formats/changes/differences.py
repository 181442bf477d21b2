"""Comparing two versions of a page: what differs, and whether it is the page's own."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from sitecomb.formats.changes.clocks import differ_by_the_clock
from sitecomb.formats.changes.profile import Profile
from sitecomb.formats.changes.versions import Version
from sitecomb.formats.frame.edges import frame_among, site_names_among
from sitecomb.formats.frame.lines import Line, lines_of
from sitecomb.formats.frame.zones import Zone

T = TypeVar("T")

_MOST_ALIGNED = 4_000  # lines or words on one side. Aligning more may take quadratic time


class Snapshot(Struct):
    """A version of a page, and when it was fetched."""

    version: Version
    time: float


class Difference(Struct):
    """Neighbouring lines that went, and the lines that came in their place."""

    old: list[Line]
    new: list[Line]
    is_own: bool  # or else it lies in the frame

    @property
    def lines(self) -> list[Line]:
        """The lines of both sides."""
        return self.old + self.new

    @property
    def pairs(self) -> list[tuple[Line, Line]]:
        """Each old line with the new line in its place. Empty unless both sides have as many."""
        return list(zip(self.old, self.new, strict=True)) if len(self.old) == len(self.new) else []


def differences(old: Snapshot, new: Snapshot, profile: Profile) -> list[Difference]:
    """All that differs between two versions, but for what varies by itself. The page's own zone comes first."""
    if old.version.is_lost or new.version.is_lost:
        return []
    old_lines = lines_of(old.version.passages, profile.repeated)
    new_lines = lines_of(new.version.passages, profile.repeated)

    def is_unedited(was: Line, now: Line) -> bool:
        variations = profile.variations
        if not variations.explains_targets(was, now):
            return False
        if variations.explains_text(was, now):
            return True
        return differ_by_the_clock(was.passage.text, old.time, now.passage.text, new.time)

    old_steady = profile.variations.steady(old_lines, new_lines)
    new_steady = profile.variations.steady(new_lines, old_lines)
    found = []
    for zone in Zone:
        before = _Side(old.version, old_steady, zone, profile)
        after = _Side(new.version, new_steady, zone, profile)
        for went, came in unequal_runs(before.contents, after.contents):
            if len(went) == len(came):
                pairs = zip(went, came, strict=True)
                edited = [pair for pair in pairs if not is_unedited(before.lines[pair[0]], after.lines[pair[1]])]
                difference = _difference(before, [was for was, _ in edited], after, [now for _, now in edited])
            else:
                difference = _difference(before, went, after, came)
            if _reading(difference.old) != _reading(difference.new):
                found.append(difference)
    return _without_moves_between_zones(found)


def own_differences(old: Snapshot, new: Snapshot, profile: Profile) -> list[Difference]:
    """The differences that make a page a changed page."""
    return [difference for difference in differences(old, new, profile) if difference.is_own]


def unequal_runs(old: Sequence[T], new: Sequence[T]) -> Iterator[tuple[range, range]]:
    """The indexes of each run of `old` that `new` lacks, with those of the run that `new` has in its place."""
    shortest = min(len(old), len(new))
    start = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((count for count in range(shortest - start) if old[~count] != new[~count]), shortest - start)
    old_rest = range(start, len(old) - tail)
    new_rest = range(start, len(new) - tail)
    if not old_rest and not new_rest:
        return

    is_long = max(len(old_rest), len(new_rest)) > _MOST_ALIGNED
    if is_long:
        yield old_rest, new_rest
        return
    matcher = SequenceMatcher(None, old[start : old_rest.stop], new[start : new_rest.stop])
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation != "equal":
            yield old_rest[old_start:old_end], new_rest[new_start:new_end]


class _Side:
    """The steady lines of one zone of one version."""

    def __init__(self, version: Version, lines: list[Line], zone: Zone, profile: Profile) -> None:
        self.lines = [line for line in lines if line.passage.zone is zone]
        self.contents = [line.content for line in self.lines]
        self._zone = zone
        self._profile = profile
        self._is_chosen = version.is_chosen

    def has_own(self, indexes: Sequence[int]) -> bool:
        """Whether any of these lines is the page's own."""
        if self._zone is Zone.FRAME:
            return False
        if self._is_chosen:
            return bool(indexes)

        if self._zone is Zone.OWN:
            return any(index not in self._frame for index in indexes)

        profile = self._profile
        passages = [self.lines[index].passage for index in indexes]
        if any(passage.is_link for passage in passages):  # the text is then that of teasers
            return False
        return any(each.slot in profile.particular and each.key not in profile.repeated for each in passages)

    def frame_by_key(self, indexes: Sequence[int]) -> dict[int, int]:
        """Those of the indexes whose lines are frame within the page's own zone, by their keys."""
        if self._is_chosen or self._zone is not Zone.OWN:
            return {}
        return {self.lines[index].passage.key: index for index in indexes if index in self._frame}

    @cached_property
    def _frame(self) -> set[int]:
        """The indexes of the frame, with the site's name, all repeated links, and a trail above the heading."""
        repeated = self._profile.repeated
        passages = [line.passage for line in self.lines]
        links = [index for index, passage in enumerate(passages) if passage.is_link]
        frame = frame_among(passages, repeated) | site_names_among(passages, repeated)
        frame.update(index for index in links if passages[index].key in repeated)

        own = [index for index, each in enumerate(passages) if index not in frame and not each.is_metadata]
        top = next((index for index in own if passages[index].is_heading or not passages[index].is_link), None)
        if top is not None and passages[top].is_heading:
            frame.update(index for index in links if index < top and len(passages[index].targets) > 1)
        return frame


def _difference(before: _Side, went: Sequence[int], after: _Side, came: Sequence[int]) -> Difference:
    is_own = before.has_own(went) or after.has_own(came)
    if is_own:
        # A block of the frame may differ only in the page's address, as "Retrieved from" does after each edit.
        old_frame = before.frame_by_key(went)
        new_frame = after.frame_by_key(came)
        for key in old_frame.keys() & new_frame.keys():
            went = [index for index in went if index != old_frame[key]]
            came = [index for index in came if index != new_frame[key]]
    return Difference([before.lines[index] for index in went], [after.lines[index] for index in came], is_own)


def _reading(lines: list[Line]) -> tuple[str, list[str]]:
    """What the lines say, however they are spaced and split into blocks."""
    text = "".join(line.passage.text for line in lines)
    return text.replace(" ", ""), [target for line in lines for target in line.passage.targets]


def _without_moves_between_zones(found: list[Difference]) -> list[Difference]:
    """Leave out what only a new template has moved into the page's own zone, or out of it."""
    elsewhere = [each for each in found if each.lines[0].passage.zone is not Zone.OWN]
    went = {line.content for each in elsewhere for line in each.old}
    came = {line.content for each in elsewhere for line in each.new}

    def has_only_moved(difference: Difference) -> bool:
        has_left = all(line.content in came for line in difference.old)
        has_entered = all(line.content in went for line in difference.new)
        return difference.is_own and has_left and has_entered

    return [each for each in found if not has_only_moved(each)]
