"""Asking again for a few pages that seem changed, to learn what varies by itself.

Somebody may have edited a page since the crawl fetched it. So only two answers in a row are learnt from.
"""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from sitecomb.engine.parts import Engine
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.formats.changes.differences import Difference, Snapshot, own_differences
from sitecomb.formats.changes.files import family_of, is_feed, is_resized, is_retagged
from sitecomb.formats.changes.learning import learn_from_refetch, may_vary_by_itself
from sitecomb.formats.changes.versions import read_version
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.page import Page
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Request
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity, public_form
from sitecomb.plugins.control_pages import ControlAnswer, ControlPages
from sitecomb.store.profiles import StoredSite

_MOST_REQUESTS = 16  # in a run
_MOST_FOR_A_PLACE = 3  # a short random list may come out the same once or twice
_MOST_REDIRECTS = 2
_FOR_A_REDIRECT = 3  # requests
_SECONDS = re.compile(r"\d:\d\d:\d\d|\b\d{10}\b")
_TICK = 1.1  # seconds, after which a clock that shows them must have moved


class Suspect(Struct):
    """A page that seems changed, with its last answer in an earlier run."""

    id: int
    request: Request
    old: PageRecord
    new: PageRecord
    earlier_run: int

    @property
    def is_file(self) -> bool:
        """Whether either answer is no HTML."""
        return not (self.old.is_html and self.new.is_html and self.old.content and self.new.content)


class Refetching:
    """Adds to the variations of the site's profile. The new answers are only looked at, and never stored."""

    def __init__(self, engine: Engine, controls: ControlPages, site: StoredSite, selectors: ContentSelectors) -> None:
        self._engine = engine
        self._controls = controls
        self._site = site
        self._variations = site.profile.variations
        self._selectors = selectors
        self._requests = 0
        self._asked = Counter[str]()  # by place, or by family of files

    async def try_redirects(self) -> None:
        """Learn which redirects lead somewhere else each time, as a link to a random page does."""
        store = self._engine.store
        for row in map(store.pages.row, store.history.sample_redirected_anew(self._engine.run.id, _MOST_REDIRECTS)):
            key = identity(row.request.url)
            targets = set()
            for _ in range(_FOR_A_REDIRECT):
                answer = None if key in self._variations.redirects else await self._fetch(row.request)
                if answer and answer.target:
                    targets.add(public_form(answer.target))
                if len(targets) > 1:
                    self._variations.redirects.add(key)

    async def try_suspects(self, suspects: list[Suspect]) -> None:
        """Ask again for those of the suspects whose differences may have needed no editor."""
        for suspect in suspects:
            if suspect.is_file and not is_feed(suspect.new):
                await self._try_file(suspect)

        pages = list(filter(_can_be_cleared, suspects))
        pages_changed_at = Counter(place for page in pages for place in _places(self._differences(page)))
        for page in pages:
            found = self._differences(page)  # again, since each answer may explain more
            is_shared = any(pages_changed_at[place] > 1 for place in _places(found))
            if is_shared or any(map(may_vary_by_itself, found)):
                await self._try_page(page, found)

    async def _try_file(self, suspect: Suspect) -> None:
        family = family_of(suspect.request.url, suspect.new)
        if is_resized(suspect.old, suspect.new) or family in self._variations.etags or not self._take_turn([family]):
            return
        first = await self._fetch_record(suspect)
        if first and is_retagged(suspect.new, first):
            second = await self._fetch_record(suspect)
            if second and is_retagged(first, second):
                self._variations.etags.add(family)

    async def _try_page(self, suspect: Suspect, found: list[Difference]) -> None:
        if not self._take_turn(_places(found)):
            return
        profile = self._site.profile
        shows_seconds = any(_SECONDS.search(line.passage.text) for difference in found for line in difference.new)
        pause = _TICK if shows_seconds else 0

        stored = self._site.snapshot(suspect.request.url, suspect.new)
        await asyncio.sleep(min(pause, stored.time + pause - time.time()))
        first = await self._fetch_page(suspect)
        if first and own_differences(stored, first, profile):
            await asyncio.sleep(pause)
            if second := await self._fetch_page(suspect):
                learn_from_refetch(first, second, profile)

    async def _fetch_record(self, suspect: Suspect) -> PageRecord | None:
        answer = await self._fetch(suspect.request)
        return record_of_headers(answer.response.status, answer.response.headers, 0) if answer else None

    async def _fetch_page(self, suspect: Suspect) -> Snapshot | None:
        """The page as it is now. None if it has another title, as a wall or a login page has."""
        answer = await self._fetch(suspect.request)
        if not (answer and answer.response.status == 200 and answer.response.is_html):
            return None
        page = Page.of(answer.response)
        if page.title != suspect.new.title:
            return None
        return Snapshot(read_version(page, self._selectors), answer.response.fetched_at)

    def _differences(self, suspect: Suspect) -> list[Difference]:
        url = suspect.request.url
        site = self._site
        return own_differences(site.snapshot(url, suspect.old), site.snapshot(url, suspect.new), site.profile)

    def _take_turn(self, places: Iterable[str]) -> bool:
        """Count a request for these places, unless each has had its share."""
        due = [place for place in places if self._asked[place] < _MOST_FOR_A_PLACE]
        self._asked.update(due)
        return bool(due)

    async def _fetch(self, request: Request) -> ControlAnswer | None:
        """A new answer. None if the request may not be made again, or if it fails."""
        handler = self._engine.plan.handlers.get(request.handler)
        is_plain = handler and handler.policy.links_only and not request.headers  # a program's request may act
        if not (is_plain and self._controls.only_reads(request.url)) or self._requests >= _MOST_REQUESTS:
            return None

        self._requests += 1
        with suppress(RequestError, HostNotReadyError):  # the page then stays changed
            return await self._controls.ask(request)
        return None


def _can_be_cleared(suspect: Suspect) -> bool:
    """Whether a plain request might show that the page has not changed."""
    return not suspect.is_file and not suspect.new.rendered and suspect.old.title == suspect.new.title


def _places(found: list[Difference]) -> set[str]:
    return {line.place for difference in found for line in difference.lines}
