"""Learning what varies by itself: from two fetches of one page, or from many pages of two runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sitecomb.formats.changes.differences import Difference, Snapshot, differences
from sitecomb.formats.changes.profile import Profile
from sitecomb.formats.changes.variations import differing_counters, differing_parameters
from sitecomb.formats.frame.lines import Line, lines_of
from sitecomb.formats.frame.zones import Zone

FEWEST_REDRAWN = 5  # pages, before a list that is new on most of them counts as varying by itself


def learn_from_refetch(first: Snapshot, again: Snapshot, profile: Profile) -> None:
    """Add to the profile's variations all that differs between two fetches in a row, as far as it can be told apart.

    A place is never learnt if it also holds text that stayed, since edits of such text would then be missed.
    """
    variations = profile.variations
    found = [each for each in differences(first, again, profile) if each.lines[0].passage.zone is not Zone.FRAME]
    replaced = [each for each in found if not _learn_details(each, profile)]

    went = _by_place(line for each in replaced for line in each.old)
    came = _by_place(line for each in replaced for line in each.new)
    steady = _steady_lines(first, replaced, profile)
    if all(line.passage.is_metadata for line in steady):  # it is another page altogether
        return

    protected = {line.place for line in steady if _is_own_text(line, profile)} - _places_in_teasers(replaced)
    for place in went.keys() & came.keys():
        if went[place] == came[place]:
            variations.shuffled.add(place)
        elif place not in protected:
            variations.places.add(place)


def learn_from_runs(pairs: Iterable[tuple[Snapshot, Snapshot]], profile: Profile) -> None:
    """Add the lists of links that were drawn anew on most pages, each in its own way, while the text around stayed.

    Asking again cannot find these on a site with a page cache, or in a browser.
    """
    pages_with: Counter[str] = Counter()
    draws: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    for old, new in pairs:
        pages_with.update({line.place for line in lines_of(old.version.passages, profile.repeated)})
        lists = [each for each in differences(old, new, profile) if each.is_own and _is_list_of_links(each)]
        for place, draw in _redrawn(old, lists, profile).items():
            draws[place].add(draw)

    for place, distinct in draws.items():
        if len(distinct) >= max(FEWEST_REDRAWN, pages_with[place] / 2):
            profile.variations.places.add(place)


def may_vary_by_itself(difference: Difference) -> bool:
    """Whether the difference is of a kind that often needs no editor: in links, in media or in numbers."""
    if any(line.passage.is_link or not line.passage.text for line in difference.lines):
        return True
    return any(differing_counters(old, new) is not None for old, new in difference.pairs)


def _learn_details(difference: Difference, profile: Profile) -> bool:
    """Learn the counters and parameters of a difference, and return whether they are all there is to it."""
    details = [(old, differing_counters(old, new), differing_parameters(old, new)) for old, new in difference.pairs]
    for line, counters, parameters in details:
        if counters is None or parameters is None:
            return False
        if line.passage.is_link and counters and parameters:  # "Post 7" at ?p=7 has given way to another post
            return False

    for _, counters, parameters in details:
        profile.variations.counters.update(counters or ())
        profile.variations.parameters.update(parameters or ())
    return bool(details)


def _redrawn(old: Snapshot, lists: list[Difference], profile: Profile) -> dict[str, tuple[object, ...]]:
    """The new texts in each place where links gave way to others, unless those places are most of the page."""
    went = _by_place(line for each in lists for line in each.old)
    came = _by_place(line for each in lists for line in each.new)
    texts = {place: sorted(text for text, _ in lines.elements()) for place, lines in came.items()}
    places = {
        place
        for place in went.keys() & came.keys()
        if not any(texts[place]) or texts[place] != sorted(text for text, _ in went[place].elements())
    }

    lines = [line for line in lines_of(old.version.passages, profile.repeated) if line.passage.zone is Zone.OWN]
    in_lists = sum(len(line.passage.text) for line in lines if line.place in places)
    around = sum(len(line.passage.text) for line in lines if line.place not in places and _is_own_text(line, profile))
    return {place: tuple(came[place]) for place in places} if around > in_lists else {}


def _is_list_of_links(difference: Difference) -> bool:
    return any(line.passage.is_link for line in difference.lines)


def _places_in_teasers(found: list[Difference]) -> set[str]:
    """The places of the texts that came and went with links, in a named element of their own.

    Such a text may stay by chance, when the same teaser is drawn twice.
    """
    lines = (line for each in filter(_is_list_of_links, found) for line in each.lines)
    slots_of_links = {line.passage.slot for each in found for line in each.lines if line.passage.is_link}
    holders = {step for slot in slots_of_links for step in slot.split()[-2:] if "." in step or step == "li"}
    return {line.place for line in lines if holders.intersection(line.passage.slot.split()[-2:])}


def _steady_lines(snapshot: Snapshot, found: list[Difference], profile: Profile) -> list[Line]:
    went = {line for each in found for line in each.old}
    lines = lines_of(snapshot.version.passages, profile.repeated)
    return [line for line in lines if line not in went and line.passage.zone is not Zone.FRAME]


def _is_own_text(line: Line, profile: Profile) -> bool:
    passage = line.passage
    return not passage.is_link and not passage.is_metadata and passage.key not in profile.repeated


def _by_place(lines: Iterable[Line]) -> dict[str, Counter[tuple[str, tuple[str, ...]]]]:
    found: dict[str, Counter[tuple[str, tuple[str, ...]]]] = defaultdict(Counter)
    for line in lines:
        found[line.place][line.content] += 1
    return found
