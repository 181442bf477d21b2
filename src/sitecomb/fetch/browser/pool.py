"""The browser and its tabs. Both are replaced now and then, which is what bounds their memory."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, Protocol

import msgspec
from playwright.async_api import Browser as PlaywrightBrowser
from playwright.async_api import BrowserContext, Error, Playwright, async_playwright

from sitecomb.fetch.browser.cookies import SharedCookies
from sitecomb.fetch.browser.launch import first_line, launch
from sitecomb.fetch.browser.tab import Tab
from sitecomb.fetch.cookies import CookieJars
from sitecomb.formats.cookies import Login
from sitecomb.model.errors import RequestError
from sitecomb.model.limits import MIB
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason

log = logging.getLogger("sitecomb")

_PAGES_A_TAB = 50
_PAGES_A_BROWSER = 2_000
_PROFILES_A_BROWSER = 100
_CLOSING_TIME = 5.0
_LARGEST_STORAGE = 5 * MIB  # with IndexedDB. It is read after each page


class BrowserSession(Protocol):
    """A named session, and where its local storage and IndexedDB are kept, as a list of Playwright's origins."""

    name: str

    def load(self) -> list[Any]:
        """The storage as it was last saved."""

    def save(self, origins: list[Any]) -> None:
        """Keep the storage."""


class _Profile:
    """The cookies and the storage of one session, or of the crawl itself. Profiles share nothing."""

    def __init__(self, context: BrowserContext, jars: CookieJars, origins: list[Any]) -> None:
        self.context = context
        self.cookies = SharedCookies(context, jars)
        self.origins = origins  # its storage, as it was last given or saved
        self._keeps_databases = True

    async def save_storage(self, session: BrowserSession) -> None:
        origins = await self._read_storage()
        is_too_much = origins is None or len(msgspec.json.encode(origins)) > _LARGEST_STORAGE
        if is_too_much and self._keeps_databases:
            self._keeps_databases = False
            origins = await self._read_storage()
            if origins is not None:
                log.warning("The IndexedDB of the session %s is not kept: it is large or unreadable.", session.name)

        if origins is not None and origins != self.origins:
            session.save(origins)
            self.origins = origins

    async def _read_storage(self) -> list[Any] | None:
        with suppress(Error, TimeoutError):  # a browser that has failed has failed its page too
            state = await asyncio.wait_for(self.context.storage_state(indexed_db=self._keeps_databases), _CLOSING_TIME)
            return state["origins"]
        return None


class _Chromium:
    """One running browser."""

    def __init__(self, browser: PlaywrightBrowser) -> None:
        self.browser = browser
        self.profiles: dict[str | None, _Profile] = {}  # by session
        self.idle_tabs: list[Tab] = []
        self.busy_tabs = 0
        self.pages = 0
        self.is_stuck = False

    @property
    def is_spent(self) -> bool:
        is_worn = self.pages >= _PAGES_A_BROWSER or len(self.browser.contexts) > _PROFILES_A_BROWSER
        return self.is_stuck or is_worn or not self.browser.is_connected()

    async def free_tab(self, profile: _Profile) -> Tab:
        self.idle_tabs = [tab for tab in self.idle_tabs if not tab.is_broken.is_set()]
        for tab in reversed(self.idle_tabs):
            if tab.page.context is profile.context:
                self.idle_tabs.remove(tab)
                return tab
        if self.idle_tabs:  # another profile's tab makes room
            await _try_closing(self.idle_tabs.pop(0).page.close())
        return await Tab.of(await profile.context.new_page())

    async def close_if_idle(self) -> None:
        if not self.busy_tabs:
            await _try_closing(self.browser.close())


class TabLease:
    """A tab that is lent for one page. The borrower sets `is_reusable` if the tab can show another."""

    def __init__(self, tab: Tab, profile: _Profile) -> None:
        self.tab = tab
        self.profile = profile
        self.cookies = profile.cookies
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
    async def lend(self, session: BrowserSession | None = None) -> AsyncIterator[TabLease]:
        """Wait for a free tab that has the cookies of the session or the crawl, and take it back afterwards."""
        async with self._tab_limit:
            chromium = await self.start()
            chromium.pages += 1
            chromium.busy_tabs += 1
            lent = None
            try:
                lent = await self._prepare(chromium, session)
                yield lent
                if session:
                    await lent.profile.save_storage(session)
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
                self._current = _Chromium(await launch(self._playwright, self._options.browser))
            return self._current

    async def _profile(self, chromium: _Chromium, session: BrowserSession | None) -> _Profile:
        """The session's profile. It is made anew if another worker has changed the session's storage."""
        name = session.name if session else None
        async with self._starting:
            origins = session.load() if session else self._login.origins
            profile = chromium.profiles.get(name)
            if profile is None or profile.origins != origins:
                context = await self._new_context(chromium, origins)
                profile = chromium.profiles[name] = _Profile(context, self._jars.of(name), origins)
            return profile

    async def _new_context(self, chromium: _Chromium, origins: list[Any]) -> BrowserContext:
        """Make a context whose storage holds `origins`, in Playwright's form."""
        context = await chromium.browser.new_context(
            user_agent=self._options.user_agent,
            service_workers="block",
            accept_downloads=False,
            storage_state={"cookies": [], "origins": origins} if origins else None,
        )
        for script in ("watch.js", "controls.js"):
            await context.add_init_script((files(__package__) / script).read_text("utf-8"))
        return context

    async def _prepare(self, chromium: _Chromium, session: BrowserSession | None) -> TabLease:
        try:
            async with asyncio.timeout(max(self._options.timeout, 30)):
                profile = await self._profile(chromium, session)
                await profile.cookies.give()
                return TabLease(await chromium.free_tab(profile), profile)
        except (Error, TimeoutError) as error:
            chromium.is_stuck = True
            cause = first_line(error) if isinstance(error, Error) else "it timed out"
            raise RequestError(f"the browser gave no tab: {cause}", Reason.BROWSER, transient=True) from None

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
