"""A page's passages, each with the place in the template that it fills."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from sitecomb.formats.frame.passages import Passage, Role


class Line(Struct, frozen=True, gc=False):
    """A passage in its context on one page."""

    passage: Passage
    place: str  # its slot, its kind and the template's heading above it, which all items of one list share
    is_vague: bool  # whether its place has neither a name nor a heading
    previous: str  # the text before it, which may be the label of a number

    @property
    def content(self) -> tuple[str, tuple[str, ...]]:
        """What a reader gets of it."""
        return self.passage.text, self.passage.targets


def lines_of(passages: Sequence[Passage], repeated: Container[int]) -> list[Line]:
    """Put each passage of a page in its context. `repeated` has the keys of the site's repeated blocks."""
    places = list(_places_of(passages, repeated))
    sizes = Counter(places)
    lines = []
    previous = ""
    for passage, place in zip(passages, places, strict=True):
        is_vague = place.endswith("\n") and "." not in passage.slot
        # With no heading and no name, only its length tells a list of related posts from the list on the home page.
        lines.append(Line(passage, f"{place}{sizes[place]}" if is_vague else place, is_vague, previous))
        previous = "" if passage.is_metadata else passage.text
    return lines


def _places_of(passages: Sequence[Passage], repeated: Container[int]) -> Iterator[str]:
    heading = ""
    for passage in passages:
        if passage.is_heading and not passage.is_link:
            heading = passage.text if passage.key in repeated else ""
        kind = "link" if passage.is_link else "media" if passage.role is Role.MEDIA else "text"
        yield f"{passage.slot}\n{kind}\n{heading}"
