"""Learning what a site's "not found" page says, where the site seems to send that page with status 200."""

import secrets
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter

from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.retries import HostNotReadyError, is_transient
from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.page import Page
from sitecomb.formats.sameness import message_key, message_title, says_missing
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Request
from sitecomb.model.response import Response
from sitecomb.model.urls import origin_of
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.store.not_found import NotFoundPage, keep_not_found_page, not_found_pages
from sitecomb.store.projects import RECENT_RUNS
from sitecomb.store.stored_pages import stored_page

_SEVERAL = 3
_SAMPLE_OF_A_TITLE = 8  # a "not found" page is among the smallest of its title
_SAMPLE_OF_A_HOST = 60
_MOST_HOPS = 3


class NotFoundProbe(Plugin):
    """Asks a host once for a page that cannot exist, if several of its pages have given the same text.

    It works from the store when all else is done, so it costs nothing for each page, and a crash loses no evidence.
    """

    def __init__(self, engine: Engine, controls: ControlPages) -> None:
        self._controls = controls
        self._engine = engine
        self._store = engine.store
        self._run = engine.run

    async def on_idle(self) -> bool:
        """Probe each host that gives cause, and has not been probed in this run."""
        probed = not_found_pages(self._store, self._run.id)
        answers = {host: page for host, page in self._earlier_answers().items() if host not in probed}
        for host, sample in self._samples().items():
            if host in probed:
                continue
            if url := self._page_with_common_text(sample):
                await self._engine.with_heartbeat(self._probe(origin_of(url), answers.pop(host, NotFoundPage())))
            self._engine.heartbeat()

        for host, page in answers.items():
            keep_not_found_page(self._store, self._run.id, f"http://{host}/", page)
        return False

    def _samples(self) -> dict[str, list[int]]:
        """The ids of each host's small pages that share a title with others, apart from any echo of their URLs."""
        samples = {}
        smallest = self._store.compare.smallest_pages(self._run.id, _SAMPLE_OF_A_HOST, _SAMPLE_OF_A_TITLE, _SEVERAL)
        for host, pages in groupby(smallest, itemgetter(0)):
            by_title = defaultdict(list)
            for _, row_id, url, title in pages:
                by_title[message_title(title, url)].append(row_id)
            shared = [ids[:_SAMPLE_OF_A_TITLE] for ids in by_title.values() if len(ids) >= _SEVERAL]
            if shared:
                samples[host] = list(chain.from_iterable(shared))[:_SAMPLE_OF_A_HOST]
        return samples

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
        name = f"sitecomb-not-found-{secrets.token_hex(8)}"
        url = f"{origin}/{name}"
        answer = earlier
        with suppress(RequestError, HostNotReadyError):
            if await self._controls.is_allowed(url):
                answer = _not_found_page(await self._final_response(url), name)
        keep_not_found_page(self._store, self._run.id, url, answer)

    async def _final_response(self, url: str) -> Response:
        """Follow the redirects that stay on the site, such as one that adds a slash or a language."""
        answer = await self._controls.ask(Request(url))
        for _ in range(_MOST_HOPS):
            if not (answer.target and await self._controls.may_follow(url, answer.target)):
                break
            answer = await self._controls.ask(Request(answer.target))
        if is_transient(answer.response.status):
            raise RequestError(f"the server answered {answer.response.status}")
        return answer.response


def _not_found_page(response: Response, name: str) -> NotFoundPage:
    """A redirect to another page may lead to the front page or a login, so that page must say that it is missing."""
    if response.status != 200 or not response.is_html:
        return NotFoundPage()
    page = Page.of(response)
    is_same_page = name in response.url.partition("?")[0]
    if not (is_same_page or says_missing(page.title or "")):
        return NotFoundPage()
    return NotFoundPage(message_title(page.title, page.url), message_key(page))
