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

_PAGES_A_TAB = 50
_PAGES_A_BROWSER = 2_000
_CLOSING_TIME = 5.0


class _Chromium:
    """One running browser."""

    def __init__(self, context: BrowserContext, jars: CookieJars) -> None:
        assert context.browser
        self.context = context
        self.cookies = SharedCookies(context, jars)
        self.idle_tabs: list[Tab] = []
        self.busy_tabs = 0
        self.pages = 0
        self.is_stuck = False
        self._browser = context.browser

    @property
    def is_spent(self) -> bool:
        return self.is_stuck or self.pages >= _PAGES_A_BROWSER or not self._browser.is_connected()

    async def free_tab(self) -> Tab:
        while self.idle_tabs:
            tab = self.idle_tabs.pop()
            if not tab.is_broken.is_set():
                return tab
        return await Tab.of(await self.context.new_page())

    async def close_if_idle(self) -> None:
        if not self.busy_tabs:
            await _try_closing(self._browser.close())


class TabLease:
    """A tab that is lent for one page. The borrower sets `is_reusable` if the tab can show another."""

    def __init__(self, tab: Tab, cookies: SharedCookies) -> None:
        self.tab = tab
        self.cookies = cookies
        self.is_reusable = False


class Browser:
    """Lends tabs, a limited number at a time, and replaces a Chromium that is worn out or has died."""

    def __init__(self, playwright: Playwright, options: Options, jars: CookieJars, login: Login) -> None:
        self._playwright = playwright
        self._options = options
        self._jars = jars
        self._login = login
        self._tab_limit = asyncio.Semaphore(options.tabs)
        self._starting = asyncio.Lock()
        self._current: _Chromium | None = None

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[TabLease]:
        """Wait for a free tab that has the crawl's cookies, and take it back afterwards."""
        async with self._tab_limit:
            chromium = await self.start()
            chromium.pages += 1
            chromium.busy_tabs += 1
            lent = None
            try:
                lent = await self._prepare(chromium)
                yield lent
            finally:
                chromium.busy_tabs -= 1
                await self._take_back(chromium, lent)

    async def start(self) -> _Chromium:
        """Return the running Chromium, after starting a new one if that is needed."""
        async with self._starting:
            if self._current is None or self._current.is_spent:
                spent = self._current
                self._current = None
                if spent:
                    await spent.close_if_idle()  # if it is still busy, its last tab closes it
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
            await _try_closing(browser.close())
            raise RequestError(f"the browser failed: {first_line(error)}", Reason.BROWSER, transient=True) from None
        return context

    async def _prepare(self, chromium: _Chromium) -> TabLease:
        try:
            async with asyncio.timeout(max(self._options.timeout, 30)):
                await chromium.cookies.give()
                return TabLease(await chromium.free_tab(), chromium.cookies)
        except (Error, TimeoutError):
            chromium.is_stuck = True
            raise RequestError("the browser gave no tab", Reason.BROWSER, transient=True) from None

    async def _take_back(self, chromium: _Chromium, lent: TabLease | None) -> None:
        if lent:
            tab = lent.tab
            tab.stop_serving()
            if lent.is_reusable and tab.uses < _PAGES_A_TAB:
                chromium.idle_tabs.append(tab)
            elif not await _try_closing(tab.page.close()):
                chromium.is_stuck = True
        if chromium is not self._current:
            await chromium.close_if_idle()


@asynccontextmanager
async def open_browser(options: Options, jars: CookieJars, login: Login) -> AsyncIterator[Browser]:
    """Start a browser. Playwright's own process ends every Chromium when this block ends, or when we die."""
    async with async_playwright() as playwright:
        browser = Browser(playwright, options, jars, login)
        await browser.start()
        yield browser


async def _try_closing(closing: Awaitable[None]) -> bool:
    """Wait a short time for a tab or a browser to close, and return whether it did."""
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(closing, _CLOSING_TIME)
        return True
    return False
