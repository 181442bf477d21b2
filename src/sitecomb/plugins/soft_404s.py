"""Learning what a site's "not found" page says, where the site seems to send that page with status 200."""

import secrets
from collections import Counter
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter

from sitecomb.engine.bodies import read_body
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import HostNotReadyError, is_transient
from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.page import Page
from sitecomb.formats.sameness import message_key
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Policy, Request
from sitecomb.model.urls import origin_of, target_of
from sitecomb.store.not_found import NotFoundPage, keep_not_found_page, not_found_pages
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.stored_pages import stored_page

_SEVERAL = 3
_SAMPLE_OF_A_TITLE = 8  # a "not found" page is among the smallest of its title
_SAMPLE_OF_A_HOST = 60
_PAGES_ONLY = Policy(links_only=True)


class NotFoundProbe(Plugin):
    """Asks a host once for a page that cannot exist, if several of its pages have given the same text.

    It works from the store when all else is done, so it costs nothing for each page, and a crash loses no evidence.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._store = engine.store
        self._run = engine.run

    async def on_idle(self) -> bool:
        """Probe each host that gives cause, and has not been probed in this run."""
        probed = not_found_pages(self._store, self._run.id)
        answers = {host: page for host, page in self._earlier_answers().items() if host not in probed}
        suspects = list(self._store.compare.sharing_a_title(self._run.id, _SEVERAL, _SAMPLE_OF_A_TITLE))
        for host, pages in groupby(suspects, itemgetter(0)):
            if host in probed:
                continue
            sample = [row_id for _, row_id in islice(pages, _SAMPLE_OF_A_HOST)]
            if url := self._page_with_common_text(sample):
                await self._engine.with_heartbeat(self._probe(origin_of(url), answers.pop(host, NotFoundPage())))
            self._engine.heartbeat()

        for host, page in answers.items():
            keep_not_found_page(self._store, self._run.id, f"http://{host}/", page)
        return False

    def _earlier_answers(self) -> dict[str, NotFoundPage]:
        """What the last run knew. It stands unless a probe says otherwise, or soft 404s would come and go."""
        runs = self._store.runs.before(self._run.id, RECENT_RUNS)
        last = next((run for run in runs if run.finished_at and run.task == self._run.task), None)
        pages = not_found_pages(self._store, last.id) if last else {}
        return {host: page for host, page in pages.items() if page.key != NO_CONTENT}

    def _page_with_common_text(self, row_ids: list[int]) -> str | None:
        """The URL of a page whose text several of these pages have."""
        counts = Counter[int]()
        for row in map(self._store.pages.row, row_ids):
            page = stored_page(self._store, row.request.url, row.page)
            key = message_key(page) if page else NO_CONTENT
            counts[key] += 1
            if key != NO_CONTENT and counts[key] >= _SEVERAL:
                return row.request.url
        return None

    async def _probe(self, origin: str, earlier: NotFoundPage) -> None:
        url = f"{origin}/sitecomb-not-found-{secrets.token_hex(8)}"
        answer = earlier
        with suppress(RequestError, HostNotReadyError):
            if await self._is_allowed(url):
                answer = await self._fetch(url)
        keep_not_found_page(self._store, self._run.id, url, answer)

    async def _is_allowed(self, url: str) -> bool:
        if self._run.job.ignore_robots:
            return True
        rules = await self._engine.robots.of(url)
        return rules.allows(target_of(url))

    async def _fetch(self, url: str) -> NotFoundPage:
        request = Request(url)
        async with self._engine.downloader.open(request) as reply:
            if is_transient(reply.status):
                raise RequestError(f"the server answered {reply.status}")
            if reply.status != 200:
                return NotFoundPage()
            response = await read_body(request, _PAGES_ONLY, reply, record_of_headers(reply.status, reply.headers, 0))

        if not response.is_html:
            return NotFoundPage()
        page = Page.of(response)
        return NotFoundPage(page.title, message_key(page))
