"""The browser and its tabs. Both are replaced now and then, which is what bounds their memory."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, Error, Playwright, async_playwright

from sitecomb.fetch.browser.cookies import SharedCookies
from sitecomb.fetch.browser.launch import first_line, launch
from sitecomb.fetch.browser.tab import Tab
from sitecomb.fetch.cookies import CookieJars
from sitecomb.formats.cookies import Login
from sitecomb.model.errors import RequestError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason

_PAGES_A_TAB, _PAGES_A_BROWSER = 50, 2_000
_CLOSING_TIME = 5.0


class _Chromium:
    def __init__(self, context: BrowserContext, jars: CookieJars) -> None:
        assert context.browser
        self.context, self.browser, self.cookies = context, context.browser, SharedCookies(context, jars)
        self.idle: list[Tab] = []
        self.pages = self.busy = 0
        self.is_stuck = False

    @property
    def is_spent(self) -> bool:
        return self.is_stuck or self.pages >= _PAGES_A_BROWSER or not self.browser.is_connected()


class Lent:
    """A tab, for one page."""

    def __init__(self, tab: Tab, cookies: SharedCookies) -> None:
        self.tab, self.cookies = tab, cookies
        self.is_reusable = False


class Browser:
    def __init__(self, playwright: Playwright, options: Options, jars: CookieJars, login: Login) -> None:
        self._playwright, self._options, self._jars, self._login = playwright, options, jars, login
        self._turns, self._starting = asyncio.Semaphore(options.tabs), asyncio.Lock()
        self._current: _Chromium | None = None

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Lent]:
        async with self._turns:
            chromium, lent = await self.start(), None
            chromium.pages += 1
            chromium.busy += 1
            try:
                lent = await self._prepare(chromium)
                yield lent
            finally:
                chromium.busy -= 1
                await self._take_back(chromium, lent)

    async def start(self) -> _Chromium:
        async with self._starting:
            if self._current is None or self._current.is_spent:
                spent, self._current = self._current, None  # if it is still busy, its last tab closes it
                if spent and not spent.busy:
                    await _closed(spent.browser.close())
                self._current = _Chromium(await self._new_context(), self._jars)
            return self._current

    async def _new_context(self) -> BrowserContext:
        browser = await launch(self._playwright, self._options.browser)
        state: Any = {"cookies": [], "origins": self._login.origins} if self._login.origins else None
        try:
            context = await browser.new_context(
                user_agent=self._options.user_agent,
                service_workers="block",
                accept_downloads=False,
                storage_state=state,
            )
            await context.add_init_script((files(__package__) / "watch.js").read_text("utf-8"))
        except Error as error:
            await _closed(browser.close())
            raise RequestError(f"the browser failed: {first_line(error)}", Reason.BROWSER, transient=True) from None
        return context

    async def _prepare(self, chromium: _Chromium) -> Lent:
        try:
            async with asyncio.timeout(max(self._options.timeout, 30)):
                await chromium.cookies.give()
                while chromium.idle:
                    if not (tab := chromium.idle.pop()).is_broken.is_set():
                        return Lent(tab, chromium.cookies)
                return Lent(await Tab.of(await chromium.context.new_page()), chromium.cookies)
        except (Error, TimeoutError):
            chromium.is_stuck = True
            raise RequestError("the browser gave no tab", Reason.BROWSER, transient=True) from None

    async def _take_back(self, chromium: _Chromium, lent: Lent | None) -> None:
        if lent:
            lent.tab.put_down()
            if lent.is_reusable and lent.tab.uses < _PAGES_A_TAB:
                chromium.idle.append(lent.tab)
            elif not await _closed(lent.tab.page.close()):
                chromium.is_stuck = True
        if chromium is not self._current and not chromium.busy:
            await _closed(chromium.browser.close())


@asynccontextmanager
async def open_browser(options: Options, jars: CookieJars, login: Login) -> AsyncIterator[Browser]:
    """Playwright's own process ends every browser when we stop it, and when we die."""
    async with async_playwright() as playwright:
        browser = Browser(playwright, options, jars, login)
        await browser.start()
        yield browser


async def _closed(closing: Awaitable[None]) -> bool:
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(closing, _CLOSING_TIME)
        return True
    return False
