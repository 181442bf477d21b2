"""Finding an edit of the site's frame: a difference that is no page's own, and that most pages show."""

from collections import Counter
from collections.abc import Sequence

from sitecomb.formats.changes.differences import Difference, Snapshot, differences
from sitecomb.formats.changes.profile import FEWEST_PAGES, Profile
from sitecomb.formats.changes.variations import Line, shape_of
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
    agreeing = Counter(map(_exactly, found))

    edits = []
    shown: set[object] = set()
    for difference in found:
        slot = difference.lines[0].passage.slot
        pages = max(old_site.pages_with_slot[slot], new_site.pages_with_slot[slot])
        fewest = max(2, min(FEWEST_PAGES, len(pairs)), _NEARLY_ALL * pages)
        if agreeing[_exactly(difference)] < fewest:
            went = [line for line in difference.old if old_site.alone_has(line, new_site)]
            came = [line for line in difference.new if new_site.alone_has(line, old_site)]
            difference = Difference(went, came, is_own=False)

        blocks = {_roughly(line.passage) for line in difference.lines}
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
            self.pages_with_slot.update({passage.slot for passage in snapshot.version.passages})
            self._pages_with_block.update(set(map(_roughly, snapshot.version.passages)))

    def alone_has(self, line: Line, other: "_Site") -> bool:
        """Whether the line is on most pages that have its slot, and on no page of the other run."""
        block = _roughly(line.passage)
        if line.passage.is_link and self._fewest == 1:  # on a lone page, a menu changes as pages come and go
            return False
        fewest = max(self._fewest, self.pages_with_slot[line.passage.slot] / 2)
        return self._pages_with_block[block] >= fewest and not other._pages_with_block[block]


def _exactly(difference: Difference) -> tuple[object, ...]:
    return tuple(line.content for line in difference.old), tuple(line.content for line in difference.new)


def _roughly(passage: Passage) -> tuple[str, ...]:
    return shape_of(passage.text), *passage.targets
