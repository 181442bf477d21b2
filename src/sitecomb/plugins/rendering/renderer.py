"""Rendering a page: choose whether it needs a tab, let it settle, and take its document."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress

from msgspec import Struct
from playwright.async_api import Error

from sitecomb.engine.downloader import PageHeldError
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.engine.retries import schedule_retry
from sitecomb.fetch.browser.pool import Browser, TabLease
from sitecomb.fetch.browser.traffic import TabResponse
from sitecomb.formats.outline import check_html
from sitecomb.formats.page import Page
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import PageRecord, Response
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.rendering.kinds import Kind, Kinds
from sitecomb.plugins.rendering.sessions import StoredSession
from sitecomb.plugins.rendering.traffic import PageTraffic, StaticFiles

_SETTLING_TIME = 10.0
_FORBIDS_SCRIPTS = re.compile(r"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", re.IGNORECASE)
_HASH_ROUTE = re.compile(rb'href="[^"#]*#[!/]/?\w')
_MOST_WARNINGS = 10
_NOT_FOR_THE_TAB = frozenset({"set-cookie", "content-disposition", "content-type"})


class KindNeedsBrowser(Struct):
    """An event: a browser has added to a page of this kind."""

    number: int


class LiveTab:
    """A page's tab, while the page settles and while its async handler runs. Its methods are for the worker's loop."""

    def __init__(self, lent: TabLease, response: Response, record: PageRecord, timeout: float) -> None:
        self.page = lent.tab.page
        self.loop = asyncio.get_running_loop()
        self.closing = AsyncExitStack()  # gives the tab back, once it has been handed to a handler
        self._lent = lent
        self._response = response
        self._record = record
        self._timeout = timeout

    @property
    def is_broken(self) -> bool:
        """Whether the tab has crashed or been closed."""
        return self._lent.tab.is_broken.is_set()

    async def settle(self, wait_for: str | None = None) -> bool:
        """Wait for the page to come to rest, and make its document the response's body. Returns whether it did."""
        seconds = self._timeout if wait_for else min(_SETTLING_TIME, self._timeout)
        try:
            async with asyncio.timeout(seconds + self._timeout):
                is_settled = await self._lent.tab.settle(seconds, wait_for)
                body = await self._lent.tab.html()
                await self._lent.cookies.take()
        except PageHeldError as error:
            raise RequestError(str(error), Reason.HTTP_STATUS, transient=True) from None
        except (TimeoutError, Error):
            raise RequestError("its tab hung, or the browser was closed", Reason.BROWSER, transient=True) from None

        check_html(body)
        self._response.body = body
        for answer in (self._response, self._record):
            answer.content_type = "text/html"
            answer.charset = "utf-8"
        self._record.size = len(body)
        self._record.rendered = True
        return is_settled

    async def close(self) -> None:
        """Take the cookies that the handler's clicks have got, and give the tab back."""
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._lent.cookies.take(), _SETTLING_TIME)
        await self.closing.aclose()


class Renderer(Plugin):
    """The engine fetches a document as ever, and a tab then runs its scripts."""

    def __init__(self, engine: Engine, browser: Browser, actions: ActionGuard) -> None:
        self._engine = engine
        self._browser = browser
        self._actions = actions
        self._mode = engine.run.job.render
        self._static_files = StaticFiles()
        self._warnings = 0
        self._has_met_routes = False
        notes = engine.store.runs.notes(engine.run.id)
        self._kinds = Kinds({int(note.message) for note in notes if note.kind is NoteKind.NEEDS_BROWSER})
        engine.frontier.subscribe(KindNeedsBrowser, lambda event: self._kinds.needing_browser.add(event.number))

    async def after_response(self, exchange: Exchange) -> None:
        """Make the response that of a browser, if its handler or its kind of page calls for one."""
        response = exchange.response
        record = exchange.record
        if not (response and record and response.is_html) or record.status != 200 or record.reuse:
            return
        if _FORBIDS_SCRIPTS.search(response.headers.get("content-security-policy", "")):
            return
        if exchange.policy.render or self._mode is True:
            await self._render(exchange, is_live=exchange.policy.is_async)
            return

        plain = exchange.page
        if not (self._mode and plain):
            return
        if kind := self._kinds.of(plain):
            record.kind = kind.number
            if await kind.wants_sample():
                await self._sample(exchange, kind, plain)

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Close the handler's tab. If the tab has failed it, the handler is not at fault, and is tried again."""
        tab = exchange.response.tab if exchange.response else None
        if tab is None:
            await proceed(exchange)
            return
        try:
            await proceed(exchange)
            if exchange.error and (tab.is_broken or isinstance(exchange.error, RequestError)):
                outcome = exchange.outcome
                outcome.reason = Reason.BROWSER
                if outcome.state is State.FAILED and schedule_retry(outcome, exchange.policy, self._retries):
                    outcome.body = None
        finally:
            await tab.close()

    async def on_idle(self) -> bool:
        """Fetch again the pages that were taken as they came, before their kind proved to need a browser."""
        kinds = self._kinds.needing_browser
        return bool(kinds) and self._engine.frontier.requeue(self._engine.store.requeue.plain, kinds) > 0

    @property
    def _retries(self) -> int:
        return self._engine.run.settings.retries

    async def _sample(self, exchange: Exchange, kind: Kind, plain: Page) -> None:
        has_gained = None
        try:
            await self._render(exchange, is_live=False)
            assert exchange.page
            has_gained = kind.needs_browser or self._kinds.has_gained(plain, exchange.page)
        finally:
            kind.sampled(has_gained)
        if has_gained and kind.number not in self._kinds.needing_browser:
            self._kinds.needing_browser.add(kind.number)
            self._engine.frontier.publish(KindNeedsBrowser(kind.number))
            exchange.outcome.notes.append(Note(plain.url, None, str(kind.number), NoteKind.NEEDS_BROWSER))

    async def _render(self, exchange: Exchange, is_live: bool) -> None:
        """Replace the response's body with the rendered document.

        With `is_live`, the tab stays open for the handler.
        """
        response = exchange.response
        assert response
        assert exchange.record
        timeout = exchange.policy.timeout or self._engine.run.settings.timeout
        traffic = PageTraffic(exchange.request, exchange.policy, self._engine, self._actions, self._static_files)

        async with AsyncExitStack() as closing:
            lent = await closing.enter_async_context(self._browser.lend(self._session_of(exchange)))
            live = LiveTab(lent, response, exchange.record, timeout)
            try:
                await asyncio.wait_for(lent.tab.show(response.url, _document(exchange, response), traffic), timeout)
            except TimeoutError:
                raise RequestError("its tab hung", Reason.BROWSER, transient=True) from None
            is_settled = await live.settle(exchange.policy.wait_for)
            lent.is_reusable = is_settled and not is_live
            lent.tab.is_live = is_live
            if is_live:
                traffic.is_driven = True
                live.closing = closing.pop_all()
                response.tab = live

        if warning := self._warning(response, traffic, is_settled):
            self._warnings += 1
            kind = NoteKind.RENDERING if self._warnings <= _MOST_WARNINGS else NoteKind.MORE_RENDERING
            exchange.outcome.notes.append(Note(response.url, None, warning, kind))

    def _session_of(self, exchange: Exchange) -> StoredSession | None:
        name = exchange.request.session
        return StoredSession(self._engine.store, self._engine.run.id, name) if name else None

    def _warning(self, response: Response, traffic: PageTraffic, is_settled: bool) -> str | None:
        if traffic.missed:
            return f"it was rendered without {traffic.missed[0]}"
        if not self._has_met_routes and _HASH_ROUTE.search(response.body or b""):
            self._has_met_routes = True
            return "it has links like #/page, which are all one URL: a handler can visit them with ctx.tab"
        if not is_settled:
            return "it was still busy when its time to settle was over, and was taken as it stood"
        return None


def _document(exchange: Exchange, response: Response) -> TabResponse:
    """The response that the tab is given. It names the charset, which a browser would guess from less of the page."""
    assert exchange.page
    charset = response.charset or exchange.page.encoding
    headers = [pair for pair in response.headers.pairs if pair[0] not in _NOT_FOR_THE_TAB]
    headers.append(("content-type", f"{response.content_type}; charset={charset}"))
    return TabResponse(200, headers, response.body or b"")
