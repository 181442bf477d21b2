"""When a second process pays, and for which pages."""

import logging
import time
from collections import Counter

from sitecomb.formats.page import Page
from sitecomb.model.limits import KIB, MIB
from sitecomb.plugins.skimming.parent import SecondProcess, is_possible

log = logging.getLogger("sitecomb")

_SMALLEST = 2 * KIB  # a smaller page is quicker read than sent
_LARGEST = 2 * MIB  # so that two large trees are never held at once
_WINDOW, _BRISK_PAGES, _BRISK_BYTES = 0.1, 8, MIB  # in so many seconds, so much starts it
_MEMORY = 8  # pages of a handler, roughly


class Skimmer:
    """It only saves time. A page that it leaves alone is parsed on first use, to the same result."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()  # by handler: above 0 while most of its pages need a skim and no more
        self._may_start = is_possible()
        self._second: SecondProcess | None = None
        self._window_end, self._sizes = 0.0, list[int]()

    async def skim(self, page: Page, handler: str) -> None:
        if self._uses[handler] > 0 and _SMALLEST <= len(page.source) <= _LARGEST:
            if self._second:
                await self._second.skim(page)
            elif self._may_start:
                self._start_if_brisk(len(page.source))

    def learn(self, page: Page, handler: str) -> None:
        """From a page that has been handled."""
        step = -1 if page.is_searched else int(page.known_urls is not None)
        self._uses[handler] = max(-_MEMORY, min(_MEMORY, self._uses[handler] + step))

    async def close(self) -> None:
        if self._second:
            await self._second.close()

    def _start_if_brisk(self, size: int) -> None:
        if (now := time.monotonic()) > self._window_end:
            self._window_end, self._sizes = now + _WINDOW, []
        self._sizes.append(size)
        if len(self._sizes) >= _BRISK_PAGES and sum(self._sizes) >= _BRISK_BYTES:
            self._may_start = False
            try:
                self._second = SecondProcess()
            except OSError as error:
                log.debug("Going on without a second process: %s", error)
