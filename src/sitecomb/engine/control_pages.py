"""Asking again for pages that have answered, to tell a lost login from a page that wants its own password."""

from sitecomb.engine.actions import ActionGuard
from sitecomb.engine.bodies import read_body
from sitecomb.engine.downloader import Downloader
from sitecomb.engine.redirects import redirect_target
from sitecomb.engine.robots import RobotsCache
from sitecomb.formats.directives import record_of_headers
from sitecomb.formats.login_pages import login_field
from sitecomb.formats.logins import is_login_url, login_place
from sitecomb.formats.page import Page
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.policy import Policy
from sitecomb.model.request import Request, Source
from sitecomb.model.urls import folder_of, origin_of, target_of
from sitecomb.store.store import Store

_RECENT = 2  # of each folder
_PAGES_ONLY = Policy(links_only=True)


class ControlPages:
    """Their answers are only looked at, and never stored."""

    def __init__(
        self, store: Store, run: int, downloader: Downloader, robots: RobotsCache | None, actions: ActionGuard
    ) -> None:
        self._store = store
        self._run = run
        self._downloader = downloader
        self._robots = robots
        self._actions = actions

    def near(self, url: str) -> list[str]:
        """The site's first page, and the latest of the site and of this URL's folder. Any of them may be public."""
        site = f"{origin_of(url)}/"
        pages = self._store.pages
        first = pages.answered(self._run, site, 1, newest_first=False)
        latest = [each for folder in (folder_of(url), site) for each in pages.answered(self._run, folder, _RECENT)]
        return [each for each in dict.fromkeys([*first, *latest]) if self._only_reads(each)]

    async def asks_for_login(self, url: str, forms: set[str]) -> bool:
        """Whether it now leads to a login page. `forms` are the places of those that are known."""
        try:
            for hop in range(limits.REDIRECT_HOPS):
                if hop and login_place(url) in forms:
                    return True
                target, page = await self._fetch(url)
                if not target:
                    return bool(hop and is_login_url(url)) or bool(page and login_field(page) is not None)
                if not await self.may_follow(url, target):
                    return is_login_url(target)
                url = target
        except RequestError:  # a site that is failing says nothing of the login
            pass
        return False

    async def may_follow(self, url: str, target: str) -> bool:
        """Whether a redirect stays on its origin, and leads where a crawl may go."""
        if origin_of(target) != origin_of(url) or not self._only_reads(target):
            return False
        return not self._robots or (await self._robots.of(target)).allows(target_of(target))

    def _only_reads(self, url: str) -> bool:
        """What the user has named may act, and must not do so twice."""
        return self._actions.of_request(Request(url, source=Source.LINK)) is None

    async def _fetch(self, url: str) -> tuple[str | None, Page | None]:
        """Where it redirects, or else its page."""
        request = Request(url)
        async with self._downloader.open(request) as reply:
            if target := redirect_target(url, reply):
                return target, None
            response = await read_body(request, _PAGES_ONLY, reply, record_of_headers(reply.status, reply.headers, 0))
        return None, Page.of(response) if response.is_html else None
