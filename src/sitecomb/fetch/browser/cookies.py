"""Keeping a browser's cookies and the crawl's the same."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from playwright.async_api import BrowserContext, Error

from sitecomb.fetch.cookies import CookieJars
from sitecomb.formats.cookies import Cookie
from sitecomb.model.response import SetCookie

_Key = tuple[str, str, str]  # name, domain and path


class SharedCookies:
    """Copies cookies between the crawl's jars and one browser."""

    def __init__(self, context: BrowserContext, jars: CookieJars) -> None:
        self._context = context
        self._jars = jars
        self._lock = asyncio.Lock()
        self._shared: dict[str, SetCookie] = {}  # by slot: those that both sides have seen
        self._in_browser: dict[_Key, Cookie] = {}  # as the browser last had them

    async def give(self) -> None:
        """Give the browser the crawl's cookies that it has not seen, and delete those that the crawl has evicted."""
        async with self._lock:
            for slot in self._shared.keys() - self._jars.all.keys():
                evicted = self._shared.pop(slot)
                if cookie := Cookie.set_by(evicted.header, evicted.url):
                    await self._add(cookie.deleted())

            new = [stored for slot, stored in self._jars.all.items() if self._shared.get(slot) is not stored]
            for stored in new:
                self._shared[stored.slot] = stored
                if cookie := Cookie.set_by(stored.header, stored.url):
                    await self._add(cookie)

    async def take(self) -> None:
        """Take the cookies that scripts have set, changed or deleted into the crawl's jars."""
        async with self._lock:
            now = {cookie.key: cookie for cookie in msgspec.convert(await self._context.cookies(), list[Cookie])}
            before = self._in_browser
            self._in_browser = now

            changed = [cookie for key, cookie in now.items() if key not in before or before[key].value != cookie.value]
            deleted = [cookie for key, cookie in before.items() if key not in now and not cookie.is_expired]
            for cookie in changed + [cookie.deleted() for cookie in deleted]:
                for stored in self._jars.note(cookie.url, [cookie.header]):
                    self._shared[stored.slot] = stored

    async def _add(self, cookie: Cookie) -> None:
        fields: Any = {name: value for name, value in msgspec.to_builtins(cookie).items() if value is not None}
        with suppress(Error):  # a browser passes over a cookie that breaks its rules
            await self._context.add_cookies([fields])
            self._in_browser[cookie.key] = cookie
