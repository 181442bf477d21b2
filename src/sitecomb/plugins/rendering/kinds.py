"""`--render-auto`: learning from samples which kinds of page need a browser."""

import asyncio
import hashlib
import re
from collections import Counter, OrderedDict

from msgspec import Struct, field

from sitecomb.formats.page import Page
from sitecomb.formats.scripts import script_signs, words_of
from sitecomb.model.urls import host_of, target_of

_FIRST_SAMPLES = 3
# Pages between later samples.
_FIRST_INTERVAL = 10
_LONGEST_INTERVAL = 100
_MOST_KINDS = 100_000
_MOST_LINKS = 100_000


class Kind(Struct):
    """What the samples have shown of one kind of page."""

    number: int
    needs_browser: bool = False
    sampling: int = 0  # samples that are being rendered
    clean: int = 0  # samples to which the browser added nothing
    unsampled: int = 0  # pages since the last sample
    judged: asyncio.Event = field(default_factory=asyncio.Event)

    async def wants_sample(self) -> bool:
        """Whether to render this page. If so, the caller must call `sampled`. Waits for the kind's first samples."""
        while not self.needs_browser and self.clean < _FIRST_SAMPLES <= self.clean + self.sampling:
            self.judged.clear()
            await self.judged.wait()
        if self.needs_browser or self.unsampled >= self._interval():
            self.sampling += 1
            self.unsampled = 0
            return True
        self.unsampled += 1
        return False

    def sampled(self, has_gained: bool | None) -> None:
        """Record whether the browser added anything to a sample. `has_gained` is None if the sample failed."""
        self.sampling -= 1
        if has_gained:
            self.needs_browser = True
        elif has_gained is not None:
            self.clean += 1
        self.judged.set()

    def _interval(self) -> int:
        if self.clean < _FIRST_SAMPLES:
            return 0
        return min(_LONGEST_INTERVAL, _FIRST_INTERVAL << min(8, self.clean - _FIRST_SAMPLES))


class Kinds:
    """Pages are of one kind if they are alike in their host, the shape of their path, and their scripts."""

    def __init__(self, needing_browser: set[int]) -> None:
        self.needing_browser = needing_browser
        self._kinds: OrderedDict[int, Kind] = OrderedDict()
        self._gained_links: set[str] = set()

    def of(self, page: Page) -> Kind | None:
        """The page's kind, or None for a page with no script, which no browser would change."""
        signs = script_signs(page)
        if signs is None:
            return None
        description = repr((host_of(page.url), _shape(page.url), signs))
        number = int.from_bytes(hashlib.sha256(description.encode(errors="replace")).digest()[:7])

        kind = self._kinds.get(number) or self._kinds.setdefault(number, Kind(number))
        kind.needs_browser |= number in self.needing_browser
        if len(self._kinds) > _MOST_KINDS:
            self._kinds.popitem(last=False)
        return kind

    def has_gained(self, plain: Page, rendered: Page) -> bool:
        """Whether rendering added links or words, or changed the title. Links that other samples gained are a menu."""
        links = set(rendered.urls).difference(plain.urls, self._gained_links)
        if len(self._gained_links) < _MOST_LINKS:
            self._gained_links |= links
        if links or rendered.title != plain.title:
            return True
        return bool(Counter(words_of(rendered)) - Counter(words_of(plain)))


def _shape(url: str) -> tuple[str, int, bool]:
    """A URL's first folder less any numbers, its depth, and whether it has a query."""
    path, _, query = target_of(url).partition("?")
    first, *deeper = path.split("/")[1:]
    folder = re.sub(r"\d+", "0", first) if deeper else ""
    return folder, len(deeper), bool(query)
