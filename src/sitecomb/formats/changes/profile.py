"""What is known of a site's pages as a whole, and how it is learnt from a sample of them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct, field

from sitecomb.formats.changes.variations import Variations
from sitecomb.formats.changes.versions import Version
from sitecomb.formats.frame.passages import Passage, Role
from sitecomb.formats.frame.zones import Zone

FEWEST_PAGES = 3  # on fewer, a repeated block may be chance
_SMALLEST_TEMPLATE = 0.05  # of the sample
_COMMON_ALTERNATIVE = 0.1  # of the pages that have its slot
_MOST_KEYS = 20_000  # in each set. Beyond that, only the latest run's are kept


class Profile(Struct):
    """What a project's runs have shown of its site. Blocks are known by their passages' keys."""

    repeated: set[int] = set()  # the blocks that most pages of a template have had, in any run
    frame: set[int] = set()  # those of them that Markdown leaves out
    recurring: set[int] = set()  # the blocks that two pages have had. None of them joins `frame` later
    particular: set[str] = set()  # the slots beside the content in which each page has something else
    variations: Variations = field(default_factory=Variations)
    most_pages: int = 0  # of any run so far
    runs: dict[int, int] = {}  # the runs that were learnt from, each with its count of pages then

    def learn(self, sample: Iterable[Version], page_count: int) -> None:
        """Add what a sample of a run's pages shows. `page_count` is the size of the whole run.

        A block that has once been left in the Markdown stays there, so that one new page changes no other page.
        """
        if page_count > 2 * self.most_pages:  # the earlier runs saw too little of the site to bind this one
            self.recurring = set()
        self.most_pages = max(self.most_pages, page_count)

        census = _Census(sample)
        alternatives = census.alternatives()
        repeated = census.repeated() - alternatives
        self.frame = _joined(self.frame, repeated - census.with_rivals() - self.recurring)
        self.repeated = _joined(self.repeated - alternatives, repeated)
        self.recurring = _joined(self.recurring, census.recurring())
        self.particular |= census.particular()


def _joined(old: set[int], new: set[int]) -> set[int]:
    both = old | new
    return both if len(both) <= _MOST_KEYS else new


class _Census:
    """On which pages of a sample each block and each slot occurs. A slot stands for the template that has it."""

    def __init__(self, sample: Iterable[Version]) -> None:
        self._pages_with_key: dict[int, set[int]] = defaultdict(set)
        self._pages_with_slot: dict[str, set[int]] = defaultdict(set)
        self._slot_of: dict[int, str] = {}
        self._crowded_slots: set[str] = set()  # those that hold several blocks of one page
        self._slots_beside: set[str] = set()
        self._outlines: list[int] = []
        for version in sample:
            self._add(version)

    def repeated(self) -> set[int]:
        """The blocks that are on at least half of the pages that have their slot."""
        fewest = max(FEWEST_PAGES, _SMALLEST_TEMPLATE * len(self._outlines))
        has_outlines = len(set(self._outlines)) >= FEWEST_PAGES

        def distinct(pages: set[int]) -> int:
            """Pages with the same headings may be versions of one page, so they count once."""
            return len({self._outlines[page] for page in pages}) if has_outlines else len(pages)

        return {
            key
            for key, pages in self._pages_with_key.items()
            if 2 * len(pages) >= len(self._pages_with_slot[self._slot_of[key]]) and distinct(pages) >= fewest
        }

    def recurring(self) -> set[int]:
        """The blocks that are on more than one page."""
        return {key for key, pages in self._pages_with_key.items() if len(pages) > 1}

    def with_rivals(self) -> set[int]:
        """The blocks whose slot holds something else on some pages, as "In stock" has "Sold out"."""
        return self._contested_among(self._slot_of)

    def alternatives(self) -> set[int]:
        """The blocks whose slot holds something else on many pages. To go from one to another is a change."""

        def is_common(key: int) -> bool:
            pages_with_slot = len(self._pages_with_slot[self._slot_of[key]])
            return len(self._pages_with_key[key]) >= max(2, _COMMON_ALTERNATIVE * pages_with_slot)

        return self._contested_among(filter(is_common, self._slot_of))

    def particular(self) -> set[str]:
        """The slots beside the content in which most pages have a block that no other page has."""
        pages_with_own: dict[str, set[int]] = defaultdict(set)
        for key, pages in self._pages_with_key.items():
            if len(pages) == 1:
                pages_with_own[self._slot_of[key]] |= pages
        return {
            slot
            for slot in self._slots_beside
            if len(pages_with_own[slot]) >= max(FEWEST_PAGES, len(self._pages_with_slot[slot]) / 2)
        }

    def _contested_among(self, keys: Iterable[int]) -> set[int]:
        """Those of the blocks that share a slot with another of them, where no page has two."""
        keys_in_slot = defaultdict(list)
        for key in keys:
            keys_in_slot[self._slot_of[key]].append(key)
        contested = (keys for slot, keys in keys_in_slot.items() if len(keys) > 1 and slot not in self._crowded_slots)
        return {key for keys in contested for key in keys}

    def _add(self, version: Version) -> None:
        page = len(self._outlines)
        self._outlines.append(hash(tuple(each.text for each in version.passages if each.is_heading)))
        for passage in filter(_is_worth_counting, version.passages + version.heading_links):
            slot = passage.slot
            if page in self._pages_with_slot[slot]:
                self._crowded_slots.add(slot)
            if passage.zone is Zone.BESIDE:
                self._slots_beside.add(slot)
            self._pages_with_slot[slot].add(page)
            self._pages_with_key[passage.key].add(page)
            self._slot_of[passage.key] = slot


def _is_worth_counting(passage: Passage) -> bool:
    """Menus need no learning, and tables and code are never frame. They are most of the blocks of many sites."""
    is_menu = passage.zone is Zone.FRAME and passage.is_link
    return not is_menu and passage.role is not Role.DATA
