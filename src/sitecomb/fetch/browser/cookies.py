"""Keeping a browser's cookies and the crawl's the same."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace
from playwright.async_api import BrowserContext, Error

from sitecomb.fetch.cookies import CookieJars
from sitecomb.formats.cookies import Cookie
from sitecomb.model.response import SetCookie

Place = tuple[str, str, str]


class SharedCookies:
    def __init__(self, context: BrowserContext, jars: CookieJars) -> None:
        self._context, self._jars, self._turn = context, jars, asyncio.Lock()
        self._given: dict[str, SetCookie] = {}  # by slot
        self._held: dict[Place, Cookie] = {}  # as the browser last had them

    async def give(self) -> None:
        async with self._turn:
            new = [each for slot, each in self._jars.all.items() if self._given.get(slot) is not each]
            for each in new:
                self._given[each.slot] = each
                if cookie := Cookie.set_by(each.header, each.url):
                    fields: Any = {
                        name: value for name, value in msgspec.to_builtins(cookie).items() if value is not None
                    }
                    with suppress(Error):  # as a browser passes over one that breaks its rules
                        await self._context.add_cookies([fields])
                        self._held[_place(cookie)] = cookie

    async def take(self) -> None:
        async with self._turn:
            now = {_place(each): each for each in msgspec.convert(await self._context.cookies(), list[Cookie])}
            gone = [
                replace(each, expires=1) for place, each in self._held.items() if place not in now and not each.is_over
            ]
            new = [
                each for place, each in now.items() if place not in self._held or self._held[place].value != each.value
            ]
            self._held = now
            for cookie in new + gone:
                self._given |= {each.slot: each for each in self._jars.note(cookie.url, [cookie.header])}


def _place(cookie: Cookie) -> Place:
    return cookie.name, cookie.domain.removeprefix("."), cookie.path
