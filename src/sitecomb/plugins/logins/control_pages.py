"""Asking again for pages that have answered, to tell a lost login from a page that wants its own password."""

from contextlib import suppress

from sitecomb.engine.downloader import read_body
from sitecomb.engine.parts import Engine
from sitecomb.engine.redirects import redirect_target
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import is_login_url, login_place
from sitecomb.formats.page import Page
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Policy, Request, Source
from sitecomb.model.urls import folder_of, origin_of, target_of
from sitecomb.plugins.actions import ActionGuard

_RECENT = 2  # how many of each folder's latest pages are asked for
_PAGES_ONLY = Policy(links_only=True)


class ControlPages:
    """Asks again for pages that have answered before. The new answers are only looked at, and never stored."""

    def __init__(self, engine: Engine, actions: ActionGuard) -> None:
        self._pages = engine.store.pages
        self._run = engine.run.id
        self._downloader = engine.downloader
        self._robots = None if engine.run.job.ignore_robots else engine.robots
        self._actions = actions

    def near(self, url: str) -> list[str]:
        """The site's first page, and the latest of the site and of this URL's folder. Any of them may be public."""
        site = f"{origin_of(url)}/"
        urls = self._pages.answered(self._run, site, 1, newest_first=False)
        for folder in (folder_of(url), site):
            urls += self._pages.answered(self._run, folder, _RECENT)
        return list(filter(self._only_reads, dict.fromkeys(urls)))

    async def asks_for_login(self, url: str, forms: set[str]) -> bool:
        """Whether the URL now leads to a login page. `forms` are the places of the known login pages."""
        with suppress(RequestError, HostNotReadyError):  # a site that is failing says nothing of the login
            for hop in range(limits.REDIRECT_HOPS):
                target, page = await self._fetch(url)
                if not target:
                    has_form = page is not None and login_field(page) is not None
                    return has_form or (hop > 0 and is_login_url(url))
                if login_place(target) in forms:
                    return True
                if not await self.may_follow(url, target):
                    return is_login_url(target)
                url = target
        return False

    async def may_follow(self, url: str, target: str) -> bool:
        """Whether a redirect stays on its origin, and leads where a crawl may go."""
        if origin_of(target) != origin_of(url) or not self._only_reads(target):
            return False
        if self._robots is None:
            return True
        with suppress(RequestError, HostNotReadyError):
            return (await self._robots.of(target)).allows(target_of(target))
        return False

    def _only_reads(self, url: str) -> bool:
        """Whether the URL is safe to ask for again. A URL that the user named may act, and must not act twice."""
        return self._actions.of_request(Request(url, source=Source.LINK)) is None

    async def _fetch(self, url: str) -> tuple[str | None, Page | None]:
        """Fetch a URL, and return the target of its redirect or refresh, and its page."""
        request = Request(url)
        async with self._downloader.open(request) as reply:
            if target := redirect_target(url, reply):
                return target, None
            response = await read_body(request, _PAGES_ONLY, reply, record_of_headers(reply.status, reply.headers, 0))
        if not response.is_html:
            return None, None
        page = Page.of(response)
        return page.refresh, page
