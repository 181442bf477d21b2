"""Cookies that outlast a process, so that a run which is resumed is still logged in."""

import re

from sitecomb.engine.frontier import Frontier
from sitecomb.fetch.http import CookieJars
from sitecomb.model.response import SetCookie
from sitecomb.model.team import News
from sitecomb.model.urls import folder_of, origin_of
from sitecomb.store.protocol import Store

_PLACE = re.compile(r";\s*((?:path|domain)\s*=[^;]*)", re.IGNORECASE)


class KeptCookies:
    """A jar cannot be copied whole, so each header is stored with its URL, in place of the last for that cookie."""

    def __init__(self, store: Store, run: int, jars: CookieJars, frontier: Frontier) -> None:
        self._store, self._run, self._jars, self._frontier = store, run, jars, frontier
        self._new: dict[str, SetCookie] = {}
        jars.restore(store.cookies(run))

    def note(self, url: str, headers: list[str]) -> None:
        for header in headers:
            place = " ".join(_PLACE.findall(header)).lower()
            slot = f"{origin_of(url) if 'path' in place else folder_of(url)} {header.partition('=')[0].strip()} {place}"
            self._new.pop(slot, None)
            self._new[slot] = SetCookie(slot, url, header)

    def save(self) -> None:
        """Before a commit, so that no request is stored whose cookies are not."""
        if self._new:
            self._store.keep_cookies(self._run, list(self._new.values()))
            self._frontier.tell(News(cookies=list(self._new.values())))
            self._new = {}

    def hear(self, cookies: list[SetCookie]) -> None:
        self._jars.restore(cookies)
