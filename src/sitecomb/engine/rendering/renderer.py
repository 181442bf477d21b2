"""The steps of a rendered page: choose whether it needs a tab, let it settle, and take its document."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress

from playwright.async_api import Error

from sitecomb.engine.answers import Answer
from sitecomb.engine.downloader import Downloader, PageHeldError
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.rendering.kinds import Kind, Kinds
from sitecomb.engine.rendering.traffic import Admission, PageTraffic, StaticFiles
from sitecomb.fetch.browser.pool import Browser, Lent
from sitecomb.fetch.browser.traffic import Loaded
from sitecomb.formats.outline import check_html
from sitecomb.formats.page import Page
from sitecomb.model.cluster import ClusterEvent
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.run import Run
from sitecomb.store.store import Store

_SETTLING_TIME = 10.0
_FORBIDS_SCRIPTS = re.compile(r"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", re.IGNORECASE)
_HASH_ROUTE = re.compile(rb'href="[^"#]*#[!/]/?\w')
_MOST_WARNINGS = 10
_NOT_FOR_THE_TAB = frozenset({"set-cookie", "content-disposition", "content-type"})


class LiveTab:
    """A page's tab while its async handler runs. Its methods are for the worker's loop."""

    def __init__(self, lent: Lent, answer: Answer, timeout: float) -> None:
        self._lent, self._answer, self._timeout = lent, answer, timeout
        self.closing = AsyncExitStack()  # gives the tab back, once it has been handed to a handler
        self.page, self.loop = lent.tab.page, asyncio.get_running_loop()

    @property
    def is_broken(self) -> bool:
        return self._lent.tab.is_broken.is_set()

    async def settle(self, wait_for: str | None = None) -> bool:
        """Wait for the page to come to rest, and make its document the answer's body. Returns whether it did."""
        tab, response, record = self._lent.tab, self._answer.response, self._answer.record
        seconds = self._timeout if wait_for else min(_SETTLING_TIME, self._timeout)
        try:
            async with asyncio.timeout(seconds + self._timeout):
                is_settled = await tab.settle(seconds, wait_for)
                response.body = await tab.html()
                await self._lent.cookies.take()
        except PageHeldError as error:
            raise RequestError(str(error), Reason.HTTP_STATUS, transient=True) from None
        except (TimeoutError, Error):
            raise RequestError("its tab hung, or the browser was closed", Reason.BROWSER, transient=True) from None
        check_html(response.body)
        response.charset, response.content_type = record.charset, record.content_type = "utf-8", "text/html"
        record.size, record.rendered = len(response.body), True
        return is_settled

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._lent.cookies.take(), _SETTLING_TIME)
        await self.closing.aclose()


class Renderer:
    def __init__(
        self,
        browser: Browser,
        store: Store,
        run: Run,
        downloader: Downloader,
        frontier: Frontier,
        admit: Admission,
    ) -> None:
        self._browser, self._store, self._run, self._downloader = browser, store, run, downloader
        self._frontier, self._admit, self._files, self._warnings = frontier, admit, StaticFiles(), 0
        self._has_met_routes = False
        notes = store.runs.notes(run.id)
        self.kinds = Kinds({int(note.message) for note in notes if note.kind is NoteKind.NEEDS_BROWSER})

    async def render(self, answer: Answer, policy: Policy) -> None:
        """Make the answer that of a browser, if its handler or its kind calls for one."""
        if _FORBIDS_SCRIPTS.search(answer.response.headers.get("content-security-policy", "")):
            return None
        if policy.render or self._run.job.render is True:
            return await self._render(answer, policy, is_live=policy.is_async)
        plain = answer.page = Page.of(answer.response)
        if (kind := self.kinds.of(plain)) is None:
            return None
        answer.record.kind = kind.number
        if await kind.wants_sample():
            await self._sample(answer, policy, kind, plain)
        return None

    async def _sample(self, answer: Answer, policy: Policy, kind: Kind, plain: Page) -> None:
        has_gained = None
        try:
            await self._render(answer, policy, is_live=False)
            answer.page = Page.of(answer.response)
            has_gained = kind.needs_browser or self.kinds.has_gained(plain, answer.page)
        finally:
            kind.sampled(has_gained)
        if has_gained and kind.number not in self.kinds.needy:
            self.kinds.needy.add(kind.number)
            self._frontier.publish(ClusterEvent(needy_kinds=[kind.number]))
            answer.notes.append(Note(plain.url, None, str(kind.number), NoteKind.NEEDS_BROWSER))

    async def _render(self, answer: Answer, policy: Policy, is_live: bool) -> None:
        response, timeout = answer.response, policy.timeout or self._run.settings.timeout
        traffic = PageTraffic(response.url, policy, self._downloader, self._files, self._admit)
        # A browser would guess the encoding from less of the page.
        charset = response.charset or (answer.page or Page.of(response)).encoding
        headers = [pair for pair in response.headers.pairs if pair[0] not in _NOT_FOR_THE_TAB]
        document = Loaded(
            200, [*headers, ("content-type", f"{response.content_type}; charset={charset}")], response.body or b""
        )
        async with AsyncExitStack() as closing:
            lent = await closing.enter_async_context(self._browser.lend())
            live = LiveTab(lent, answer, timeout)
            try:
                await asyncio.wait_for(lent.tab.show(response.url, document, traffic), timeout)
            except TimeoutError:
                raise RequestError("its tab hung", Reason.BROWSER, transient=True) from None
            is_settled = await live.settle(policy.wait_for)
            lent.is_reusable, lent.tab.is_live = is_settled and not is_live, is_live
            if is_live:
                traffic.is_driven = True
                response.tab, live.closing = live, closing.pop_all()
        if traffic.missed:
            self._note(answer, f"it was rendered without {traffic.missed[0]}")
        elif not self._has_met_routes and _HASH_ROUTE.search(response.body or b""):
            self._has_met_routes = True
            self._note(answer, "it has links like #/page, which are all one URL: a handler can visit them with ctx.tab")
        elif not is_settled:
            self._note(answer, "it was still busy when its time to settle was over, and was taken as it stood")

    def _note(self, answer: Answer, message: str) -> None:
        self._warnings += 1
        kind = NoteKind.RENDERING if self._warnings <= _MOST_WARNINGS else NoteKind.MORE_RENDERING
        answer.notes.append(Note(answer.response.url, None, message, kind))
