"""Asking again for pages that have answered, to tell what is wrong with a site from what is wrong with one page."""

from contextlib import suppress

from msgspec import Struct

from sitecomb.engine.bodies import read_body
from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin
from sitecomb.engine.redirects import redirect_target
from sitecomb.engine.retries import HostNotReadyError
from sitecomb.formats.directives import record_of_headers
from sitecomb.model.errors import RequestError
from sitecomb.model.request import Lease, Policy, QueueType, Request, Source
from sitecomb.model.response import Response
from sitecomb.model.urls import folder_of, host_of, origin_of, target_of
from sitecomb.plugins.actions import ActionGuard
from sitecomb.store.values import Row

_RECENT = 2  # how many of each folder's latest pages `near` gives
_SAMPLE = 20  # how many of each folder's pages are candidates
_DEFAULT_POLICY = Policy()


class ControlAnswer(Struct):
    """What a control page has answered."""

    response: Response
    target: str | None  # where it redirects


class ControlPages:
    """Asks again for pages that have answered a GET. The new answers are only looked at, and never stored.

    `sets_headers` is the plug-in by which a program adds its own headers, without which a control may be refused.
    """

    def __init__(self, engine: Engine, actions: ActionGuard, sets_headers: Plugin | None = None) -> None:
        self._store = engine.store
        self._run = engine.run.id
        self._downloader = engine.downloader
        self._throttle = engine.throttle
        self._robots = None if engine.run.job.ignore_robots else engine.robots
        self._actions = actions
        self._sets_headers = sets_headers

    def near(self, url: str) -> list[str]:
        """The site's first page, and the latest of the site and of this URL's folder. Any of them may be public."""
        site = f"{origin_of(url)}/"
        urls = self._store.pages.answered(self._run, site, 1, newest_first=False)
        for folder in (folder_of(url), site):
            urls += self._store.pages.answered(self._run, folder, _RECENT)
        return list(filter(self.only_reads, dict.fromkeys(urls)))

    def of_this_run(self, url: str) -> list[Row]:
        """Good pages of this run, the nearest to the URL first. The front page is last, since a cache may serve it."""
        rows = self._good_pages(self._run, [folder_of(url), f"{origin_of(url)}/"])
        return sorted(rows, key=lambda row: target_of(row.request.url) == "/")

    def of_last_run(self, url: str) -> list[Row]:
        """Good pages of the last run that got any from the URL's site, the front page first."""
        site = f"{origin_of(url)}/"
        run = self._store.health.last_good_run(self._run, site)
        return self._good_pages(run, [site]) if run else []

    async def ask(self, page: Request, like: Policy = _DEFAULT_POLICY) -> ControlAnswer:
        """Fetch a page with its own headers and session, and the time-out and certificate check of a policy.

        Raises RequestError or HostNotReadyError.
        """
        policy = Policy(links_only=True, timeout=like.timeout, verify=like.verify)
        url = page.url
        request = Request(url, headers=page.headers, session=page.session)
        with self._throttle.extra_slot(host_of(url)):
            request.headers = await self._headers_for(request, policy)
            async with self._downloader.open(request, policy) as reply:
                record = record_of_headers(reply.status, reply.headers, 0)
                return ControlAnswer(await read_body(request, policy, reply, record), redirect_target(url, reply))

    async def is_allowed(self, url: str, policy: Policy = _DEFAULT_POLICY) -> bool:
        """Whether robots.txt allows the URL. Raises RequestError or HostNotReadyError if that cannot be known."""
        if self._robots is None:
            return True
        rules = await self._robots.for_policy(policy).of(url)
        return rules.allows(target_of(url))

    async def may_follow(self, url: str, target: str) -> bool:
        """Whether a redirect stays on its origin, and leads where a crawl may go."""
        if origin_of(target) != origin_of(url) or not self.only_reads(target):
            return False
        with suppress(RequestError, HostNotReadyError):
            return await self.is_allowed(target)
        return False

    def _good_pages(self, run: int, folders: list[str]) -> list[Row]:
        numbers = [each for folder in folders for each in self._store.health.good_pages(run, folder, _SAMPLE)]
        rows = map(self._store.pages.row, dict.fromkeys(numbers))
        return [row for row in rows if self.only_reads(row.request.url) and not row.request.has_password]

    def only_reads(self, url: str) -> bool:
        """Whether the URL is safe to ask for again. A URL that the user named may act, and must not act twice."""
        return self._actions.of_request(Request(url, source=Source.LINK)) is None

    async def _headers_for(self, request: Request, policy: Policy) -> dict[str, str]:
        if self._sets_headers is None:
            return request.headers
        exchange = Exchange(Lease(0, 0, host_of(request.url), QueueType.BEGUN, 0, request), policy)
        await self._sets_headers.before_request(exchange)
        if exchange.has_ended:  # the program's hook has raised an error
            raise HostNotReadyError
        return exchange.headers or {}
