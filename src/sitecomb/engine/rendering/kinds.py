"""Learning which kinds of page need a browser, from samples."""

import asyncio
import hashlib
import re
from collections import Counter, OrderedDict

from msgspec import Struct, field

from sitecomb.formats.page import Page
from sitecomb.formats.scripts import script_signs, words_of
from sitecomb.model.urls import host_of, target_of

_SAMPLES = 3
_FIRST_GAP, _LONGEST_GAP = 10, 100  # pages between later samples
_MOST_KINDS = _MOST_LINKS = 100_000


class Kind(Struct):
    number: int
    needs_browser: bool = False
    sampling: int = 0
    clean: int = 0  # samples to which the browser added nothing
    unsampled: int = 0  # pages since the last of them
    judged: asyncio.Event = field(default_factory=asyncio.Event)

    async def wants_sample(self) -> bool:
        """The first samples of a kind are waited for. Whoever is told yes must call `sampled`."""
        while not self.needs_browser and self.clean < _SAMPLES <= self.clean + self.sampling:
            self.judged.clear()
            await self.judged.wait()
        gap = min(_LONGEST_GAP, _FIRST_GAP << min(8, self.clean - _SAMPLES)) if self.clean >= _SAMPLES else 0
        if self.needs_browser or self.unsampled >= gap:
            self.sampling, self.unsampled = self.sampling + 1, 0
            return True
        self.unsampled += 1
        return False

    def sampled(self, has_gained: bool | None) -> None:
        """With None for a sample that failed."""
        self.sampling -= 1
        self.clean += has_gained is False
        self.needs_browser |= bool(has_gained)
        self.judged.set()


class Kinds:
    """Pages are of one kind if they are alike in their host, the shape of their path, and their scripts."""

    def __init__(self, needy: set[int]) -> None:
        self.needy = needy
        self._kinds: OrderedDict[int, Kind] = OrderedDict()
        self._gained_links: set[str] = set()

    def of(self, page: Page) -> Kind | None:
        """None for a page with no script, which no browser would change."""
        if (signs := script_signs(page)) is None:
            return None
        path, _, query = target_of(page.url).partition("?")
        first, *deeper = path.split("/")[1:]
        shape = re.sub(r"\d+", "0", first) if deeper else "", len(deeper), bool(query)
        digest = hashlib.sha256(repr((host_of(page.url), shape, signs)).encode(errors="replace")).digest()
        number = int.from_bytes(digest[:7])
        kind = self._kinds.get(number) or self._kinds.setdefault(number, Kind(number))
        kind.needs_browser |= number in self.needy
        if len(self._kinds) > _MOST_KINDS:
            self._kinds.popitem(last=False)
        return kind

    def has_gained(self, plain: Page, rendered: Page) -> bool:
        """Links that other samples gained too are a menu, and have been found by now."""
        links = set(rendered.urls).difference(plain.urls, self._gained_links)
        if len(self._gained_links) < _MOST_LINKS:
            self._gained_links |= links
        return (
            bool(links) or rendered.title != plain.title or bool(Counter(words_of(rendered)) - Counter(words_of(plain)))
        )
