"""The requests that a rendered page makes. Each goes through the downloader, and so past the check on addresses."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from msgspec import Struct

from sitecomb.engine.parts import Engine
from sitecomb.engine.retries import is_transient, retry_delay
from sitecomb.fetch.browser.traffic import TabResponse
from sitecomb.fetch.protocol import Reply
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, Request
from sitecomb.model.routes import without_route
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import target_of
from sitecomb.plugins.actions import ActionGuard

_CACHE_BYTES = 64 * limits.MIB
_CACHE_TIME = 600.0


class _Cached(Struct):
    loaded: TabResponse
    expires: float
    size: int


class StaticFiles:
    """Scripts and styles, which a site's pages share. Asking for them again would be slow and rude."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, _Cached] = OrderedDict()  # the least recently used first
        self._loading: dict[str, asyncio.Event] = {}
        self._size = 0

    async def get(self, key: str, load: Callable[[], Awaitable[TabResponse]]) -> TabResponse:
        """The file that is kept under this key, or else what `load` gives."""
        if first := self._loading.get(key):
            await first.wait()
        cached = self._files.get(key)
        if cached and cached.expires > time.monotonic():
            self._files.move_to_end(key)
            return cached.loaded

        done = self._loading[key] = asyncio.Event()
        try:
            loaded = await load()
            self._keep(key, loaded)
            return loaded
        finally:
            self._loading.pop(key, None)
            done.set()

    def _keep(self, key: str, loaded: TabResponse) -> None:
        headers = dict(loaded.headers)
        if loaded.status != 200 or "set-cookie" in headers or "no-store" in headers.get("cache-control", ""):
            return
        if expired := self._files.pop(key, None):
            self._size -= expired.size
        self._files[key] = _Cached(loaded, time.monotonic() + _CACHE_TIME, len(key) + len(loaded.body))
        self._size += self._files[key].size
        while self._size > _CACHE_BYTES:
            _, dropped = self._files.popitem(last=False)
            self._size -= dropped.size


class PageTraffic:
    """The `Traffic` of one page's tab."""

    def __init__(self, page: Request, policy: Policy, engine: Engine, actions: ActionGuard, files: StaticFiles) -> None:
        self.missed: list[str] = []  # what the page wanted of its own site, and did not get
        self.is_driven = False  # whether a handler has the tab
        self._url = without_route(page.url)
        self._session = page.session
        self._policy = policy
        self._engine = engine
        self._downloader = engine.downloader
        self._actions = actions
        self._files = files

    async def navigate(self, request: Request) -> TabResponse:
        """Fetch a document for the tab, subject to the scope, robots.txt and the throttle."""
        request.session = self._session
        is_reload = request.url == self._url and request.method == "GET" and not self.is_driven
        if not is_reload:
            await self._admit_document(request)
        async with self._downloader.open(request, self._policy, page=self._url) as reply:
            return await _read(reply)

    async def load(self, request: Request, is_static: bool) -> TabResponse:
        """Fetch anything but a document for the tab. `is_static` marks a script or a style, which may be cached."""
        request.session = self._session
        if refusal := self._actions.of_resource(request, self.is_driven):
            if refusal.detail:
                self._miss(request, refusal.detail)
            raise RequestError(refusal.reason, refusal.reason)
        if is_static and request.method == "GET":
            visitor = (self._session, self._downloader.is_named(self._url))
            key = f"{request.url} {request.headers.get('origin')} {visitor}"
            return await self._files.get(key, lambda: self._load(request))
        return await self._load(request)

    async def _admit_document(self, request: Request) -> None:
        url = request.url
        refusal = self._actions.of_navigation(request, self.is_driven)
        if reason := refusal.reason if refusal else self._engine.link_filter.judge(Request(url)).reason:
            raise RequestError(reason, reason)
        if not self._engine.run.job.ignore_robots:
            rules = await self._engine.robots.of(url)
            if not rules.allows(target_of(url)):
                raise RequestError(Reason.ROBOTS, Reason.ROBOTS)

    async def _load(self, request: Request) -> TabResponse:
        try:
            loaded = await self._load_patiently(request)
        except RequestError as error:
            self._miss(request, str(error))
            raise
        is_script = request.url.partition("?")[0].endswith((".js", ".mjs"))
        if is_transient(loaded.status) or (is_script and loaded.status >= 400):
            self._miss(request, f"the server answered {loaded.status}")
        return loaded

    async def _load_patiently(self, request: Request) -> TabResponse:
        """Load a request, and try once more if it is a GET to the page's own site that fails for the moment."""
        if self._is_own(request) and request.method == "GET":
            try:
                loaded = await self._load_once(request)
                if not is_transient(loaded.status):
                    return loaded
            except RequestError as error:
                if not error.transient:
                    raise
            await asyncio.sleep(retry_delay(1))
        return await self._load_once(request)

    async def _load_once(self, request: Request) -> TabResponse:
        async with self._downloader.open_for_page(request, self._policy, self._url) as reply:
            return await _read(reply)

    def _is_own(self, request: Request) -> bool:
        return domain_of(request.url) == domain_of(self._url)

    def _miss(self, request: Request, cause: str) -> None:
        if self._is_own(request):
            self.missed.append(f"{request.url.partition('?')[0]} ({cause})")


async def _read(reply: Reply) -> TabResponse:
    body = bytearray()
    async for chunk in reply.body:
        body += chunk
        limits.check_page_size(len(body))
    return TabResponse(reply.status, reply.headers.pairs, bytes(body))
