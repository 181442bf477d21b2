"""Rendering a page: choose whether it needs a tab, let it settle, and take its document."""

import asyncio
import re
from contextlib import AsyncExitStack

from msgspec import Struct

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.engine.retries import schedule_retry
from sitecomb.fetch.browser.pool import Browser
from sitecomb.fetch.browser.traffic import TabResponse
from sitecomb.formats.page import Page
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import Response
from sitecomb.model.routes import route_of
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.rendering.kinds import Kind, Kinds
from sitecomb.plugins.rendering.live_tab import LiveTab
from sitecomb.plugins.rendering.sessions import StoredSession
from sitecomb.plugins.rendering.traffic import PageTraffic, StaticFiles
from sitecomb.plugins.rendering.visiting import Visit

_FORBIDS_SCRIPTS = re.compile(r"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", re.IGNORECASE)
_MOST_WARNINGS = 10
_WARNINGS_A_PAGE = 3
_NOT_FOR_THE_TAB = frozenset({"set-cookie", "content-disposition", "content-type"})


class KindNeedsBrowser(Struct):
    """An event: a browser has added to a page of this kind."""

    number: int


class Renderer(Plugin):
    """The engine fetches a document as ever, and a tab then runs its scripts."""

    def __init__(self, engine: Engine, browser: Browser, actions: ActionGuard) -> None:
        self._engine = engine
        self._browser = browser
        self._actions = actions
        self._mode = engine.run.job.render
        self._static_files = StaticFiles()
        self._warnings = 0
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
        if route_of(response.url):
            await self._render(exchange, is_live=False)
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
            warnings = await self._visit(live, exchange.policy.wait_for)
            lent.is_reusable = live.is_settled and not is_live
            lent.tab.is_live = is_live
            if is_live:
                traffic.is_driven = True
                live.closing = closing.pop_all()
                response.tab = live

        if traffic.missed:
            warnings.insert(0, f"it was rendered without {traffic.missed[0]}")
        if warnings:
            self._warnings += 1
            kind = NoteKind.RENDERING if self._warnings <= _MOST_WARNINGS else NoteKind.MORE_RENDERING
            exchange.outcome.notes.append(Note(response.url, None, "; ".join(warnings[:_WARNINGS_A_PAGE]), kind))

    def _session_of(self, exchange: Exchange) -> StoredSession | None:
        name = exchange.request.session
        return StoredSession(self._engine.store, self._engine.run.id, name) if name else None

    async def _visit(self, live: LiveTab, wait_for: str | None) -> list[str]:
        """Wait, scroll and click as the job asks, and return the warnings. `wait_for` is the handler's own selector."""
        job = self._engine.run.job
        warnings = []
        if job.wait_for and not wait_for and not await live.appears(job.wait_for):
            warnings.append(f"{job.wait_for} did not appear in time, and the page was taken as it stood")
        await live.settle(wait_for)

        visit = Visit(live, self._actions)
        await visit.see_all(job.click, job.scroll)
        warnings += visit.warnings
        if not live.is_settled:
            warnings.append("it had not settled: it was still busy when its time was over, and was taken as it stood")
        return warnings


def _document(exchange: Exchange, response: Response) -> TabResponse:
    """The response that the tab is given. It names the charset, which a browser would guess from less of the page."""
    assert exchange.page
    charset = response.charset or exchange.page.encoding
    headers = [pair for pair in response.headers.pairs if pair[0] not in _NOT_FOR_THE_TAB]
    headers.append(("content-type", f"{response.content_type}; charset={charset}"))
    return TabResponse(200, headers, response.body or b"")
