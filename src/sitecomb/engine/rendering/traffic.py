"""The requests that a rendered page makes. Each goes through the gateway, and so past the check on addresses."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from sitecomb.engine.downloader import Downloader
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.retries import is_transient, retry_delay
from sitecomb.engine.robots import RobotsCache
from sitecomb.fetch.browser.traffic import Loaded
from sitecomb.fetch.protocol import Reply
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import target_of

_CACHE_BYTES, _CACHE_TIME = 64 * limits.MIB, 600.0


class Admission:
    """What a tab may ask for. Each method raises RequestError for the rest."""

    def __init__(self, gate: LinkFilter, robots: RobotsCache | None) -> None:
        self._gate, self._robots = gate, robots

    async def document(self, request: Request, is_driven: bool) -> None:
        url = request.url
        if refusal := self._gate.actions.of_navigation(request, is_driven):
            raise RequestError(refusal.reason, refusal.reason)
        if reason := self._gate.rules.judge(Request(url)).reason:
            raise RequestError(reason, reason)
        if self._robots and not (await self._robots.of(url)).allows(target_of(url)):
            raise RequestError(Reason.ROBOTS, Reason.ROBOTS)

    def resource(self, request: Request, is_driven: bool) -> None:
        if refusal := self._gate.actions.of_resource(request, is_driven):
            raise RequestError(refusal.detail or refusal.reason, refusal.reason)


class StaticFiles:
    """Scripts and styles, which a site's pages share. Asking for them again would be slow and rude."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, tuple[float, Loaded]] = OrderedDict()
        self._loading: dict[str, asyncio.Event] = {}
        self._size = 0

    async def get(self, key: str, load: Callable[[], Awaitable[Loaded]]) -> Loaded:
        if first := self._loading.get(key):
            await first.wait()
        if key in self._files and self._files[key][0] > time.monotonic():
            self._files.move_to_end(key)
            return self._files[key][1]
        done = self._loading[key] = asyncio.Event()
        try:
            self._keep(key, loaded := await load())
            return loaded
        finally:
            self._loading.pop(key, None)
            done.set()

    def _keep(self, key: str, loaded: Loaded) -> None:
        headers = dict(loaded.headers)
        if loaded.status == 200 and "set-cookie" not in headers and "no-store" not in headers.get("cache-control", ""):
            self._size += len(loaded.body) - (len(self._files[key][1].body) if key in self._files else -len(key))
            self._files[key] = time.monotonic() + _CACHE_TIME, loaded
            while self._size > _CACHE_BYTES:
                oldest, (_, dropped) = self._files.popitem(last=False)
                self._size -= len(dropped.body) + len(oldest)


class PageTraffic:
    def __init__(self, url: str, policy: Policy, downloader: Downloader, files: StaticFiles, admit: Admission) -> None:
        self._url, self._policy, self._downloader, self._files, self._admit = url, policy, downloader, files, admit
        self.missed: list[str] = []  # what the page's own site failed to give it
        self.is_driven = False  # whether a handler has the tab

    async def navigate(self, request: Request) -> Loaded:
        if self.is_driven or request.url != self._url or request.method != "GET":  # it may always load itself again
            await self._admit.document(request, self.is_driven)
        async with self._downloader.open(request, self._policy, page=self._url) as reply:
            return await _read(reply)

    async def load(self, request: Request, is_static: bool) -> Loaded:
        try:
            self._admit.resource(request, self.is_driven)
        except RequestError as error:
            if error.reason is Reason.ACTION and domain_of(request.url) == domain_of(self._url):
                self.missed.append(f"{request.url.partition('?')[0]} ({error})")
            raise
        if is_static and request.method == "GET":
            key = f"{request.url} {request.headers.get('origin')} {self._downloader.vouches_for(self._url)}"
            return await self._files.get(key, lambda: self._load(request))
        return await self._load(request)

    async def _load(self, request: Request) -> Loaded:
        """What the page's own site fails to give for the moment is asked for once more."""
        is_own = domain_of(request.url) == domain_of(self._url)
        for is_last in (False, True) if is_own and request.method == "GET" else (True,):
            try:
                async with self._downloader.open_for_page(request, self._policy, self._url) as reply:
                    loaded = await _read(reply)
            except RequestError as error:
                if is_last or not error.transient:
                    self.missed += [f"{request.url.partition('?')[0]} ({error})"] * is_own
                    raise
            else:
                if is_last or not is_transient(loaded.status):
                    break
            await asyncio.sleep(retry_delay(1))
        is_script = request.url.partition("?")[0].endswith((".js", ".mjs"))
        if is_own and (is_transient(loaded.status) or (is_script and loaded.status >= 400)):
            self.missed.append(f"{request.url.partition('?')[0]} (the server answered {loaded.status})")
        return loaded


async def _read(reply: Reply) -> Loaded:
    body = bytearray()
    async for chunk in reply.body:
        body += chunk
        limits.check_page_size(len(body))
    return Loaded(reply.status, reply.headers.pairs, bytes(body))
