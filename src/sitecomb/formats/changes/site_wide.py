"""Finding an edit of the site's frame: a difference that is no page's own, and that most pages show."""

from collections import Counter
from collections.abc import Sequence

from sitecomb.formats.changes.differences import Difference, Snapshot, differences, unequal_runs
from sitecomb.formats.changes.profile import FEWEST_PAGES, Profile
from sitecomb.formats.changes.variations import shape_of
from sitecomb.formats.frame.lines import Line
from sitecomb.formats.frame.passages import Passage

_NEARLY_ALL = 0.9


def frame_differences(pairs: Sequence[tuple[Snapshot, Snapshot]], profile: Profile) -> list[Difference]:
    """The edits of the frame, each once, that the old and new versions of a sample of pages show.

    A block has been edited if it has left the site or come to it, on half of the pages that have its slot. Where only
    numbers or the order differ, nearly all those pages must agree, since counters and random lists differ so too.
    """
    old_site = _Site([old for old, _ in pairs])
    new_site = _Site([new for _, new in pairs])
    found = [each for old, new in pairs for each in differences(old, new, profile) if not each.is_own]
    agreeing = Counter(map(_edit_of, found))

    edits = []
    shown: set[object] = set()
    for difference in found:
        slot = difference.lines[0].passage.slot
        pages = max(old_site.pages_with_slot[slot], new_site.pages_with_slot[slot])
        fewest = max(2, min(FEWEST_PAGES, len(pairs)), _NEARLY_ALL * pages)
        if agreeing[_edit_of(difference)] < fewest:
            went = [line for line in difference.old if old_site.alone_has(line, new_site)]
            came = [line for line in difference.new if new_site.alone_has(line, old_site)]
            difference = Difference(went, came, is_own=False)

        blocks = {shape_of(line.passage.text) for line in difference.lines}
        if not blocks <= shown:
            shown |= blocks
            edits.append(difference)
    return edits


class _Site:
    """On how many pages of one run's sample each slot and each block occurs."""

    def __init__(self, snapshots: list[Snapshot]) -> None:
        self.pages_with_slot = Counter[str]()
        self._pages_with_block = Counter[tuple[str, ...]]()
        self._fewest = min(FEWEST_PAGES, len(snapshots))
        for snapshot in snapshots:
            passages = snapshot.version.passages
            self.pages_with_slot.update({passage.slot for passage in passages})
            self._pages_with_block.update({form for passage in passages for form in _forms_of(passage)})

    def alone_has(self, line: Line, other: "_Site") -> bool:
        """Whether the line is on most pages that have its slot, and on no page of the other run."""
        if line.passage.is_link and self._fewest == 1:  # on a lone page, a menu changes as pages come and go
            return False
        fewest = max(self._fewest, self.pages_with_slot[line.passage.slot] / 2)
        forms = _forms_of(line.passage)
        return any(self._pages_with_block[form] >= fewest and not other._pages_with_block[form] for form in forms)


def _edit_of(difference: Difference) -> tuple[tuple[str, ...], ...]:
    """The words and targets that went and came, without those around them, which may be each page's own."""
    old, new = (
        [word for line in lines for word in (*line.passage.text.split(), *line.passage.targets)]
        for lines in (difference.old, difference.new)
    )
    runs = list(unequal_runs(old, new))
    went = tuple(old[index] for indexes, _ in runs for index in indexes)
    came = tuple(new[index] for _, indexes in runs for index in indexes)
    return went, came


def _forms_of(passage: Passage) -> tuple[tuple[str, ...], ...]:
    """A block whatever its numbers, with its targets and without them. A footer may link to each page's source."""
    shape = shape_of(passage.text)
    return (shape,), (shape, *passage.targets)
