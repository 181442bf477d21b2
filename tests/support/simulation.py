"""A site with faults that come and go, which the real engine crawls in virtual time."""

import asyncio
import math
import random
import selectors
import threading
import time
from collections.abc import Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field

from sitecomb import Headers, Reply, RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.urls import target_of
from sitecomb.spiders.handling.bridge import Bridge
from tests.support.server import Answer, links, redirect, urlset

ORIGIN = "http://rough.test"
_TURN = 1e-5  # the seconds that one turn of the event loop takes
_EPOCH = 1.8e9


class VirtualTime(selectors.DefaultSelector):
    """A selector that moves the clock on instead of waiting."""

    now = 1000.0
    handlers_running = 0

    def select(self, timeout=None):
        """Let the time pass at once. It stands still for a program's handlers, which run in another thread."""
        if VirtualTime.handlers_running and timeout:
            return super().select(timeout)
        VirtualTime.now += max(_TURN, timeout or 0)
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__(VirtualTime())

    def run_in_executor(self, executor, function, *arguments):
        """Work at once, since the clock would run away from a thread."""
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


def _new_loop():
    """Only the worker's thread moves the clock."""
    return asyncio.new_event_loop() if threading.current_thread() is threading.main_thread() else _Loop()


def simulate(monkeypatch, site):
    """Make this process's crawls fetch from the site, in virtual time."""
    call = Bridge.call

    async def call_in_no_time(*arguments):
        VirtualTime.handlers_running += 1
        try:
            return await call(*arguments)
        finally:
            VirtualTime.handlers_running -= 1

    VirtualTime.now = 1000.0
    monkeypatch.setattr(Bridge, "call", call_in_no_time)
    monkeypatch.setattr(time, "monotonic", lambda: VirtualTime.now)
    monkeypatch.setattr(time, "time", lambda: _EPOCH + VirtualTime.now)
    monkeypatch.setattr("sitecomb.system.new_event_loop", _new_loop)
    monkeypatch.setattr("sitecomb.engine.plan.Plan.open_fetcher", lambda plan: nullcontext(site))
    monkeypatch.setattr("sitecomb.engine.retries.random", random.Random(0))
    return site


def let_pass(seconds):
    """Move the clock on between two crawls."""
    VirtualTime.now += seconds


REFUSED = "refused"
SILENT = "silent"


def browser_check(path):
    """A wall that answers 200, and says what it is."""
    token = f"{random.Random(path).getrandbits(64):x}"
    return Answer(links(f"/verify?from={path}", title="Just a moment...", text=f"Checking your browser. Ray {token}"))


def foreign_check(path):
    """A wall that answers 200, in words that sitecomb does not know."""
    return Answer(links(title="Einen Augenblick", text=f"Bitte warten Sie kurz, bevor {path} angezeigt wird."))


def detour(path):
    """A wall that sends every page to its own."""
    return browser_check(path) if path.startswith("/check") else redirect(f"/check?from={path}")


WALLS = {
    "401": Answer("who are you?", 401),
    "403": Answer("forbidden", 403),
    "browser check": browser_check,
    "foreign check": foreign_check,
    "detour": detour,
    "challenge": Answer("<p>wait", 403, {"cf-mitigated": "challenge"}),
    "challenge with 503": Answer("<p>wait", 503, {"cf-mitigated": "challenge"}),
}
OUTAGES = {
    REFUSED: REFUSED,
    SILENT: SILENT,
    "500": Answer(status=500),
    "502": Answer(status=502),
    "503": Answer(status=503),
    "maintenance": Answer(status=503, headers={"Retry-After": "10"}),
}


@dataclass
class Fault:
    """What every URL answers for `seconds`, from the moment when the site has given `after` more good pages."""

    answer: Answer | Callable | str
    after: int
    seconds: float = math.inf
    began: float = math.inf

    @property
    def ended(self):
        """When it was over."""
        return self.began + self.seconds


@dataclass
class RateLimit:
    """nginx's `limit_req` with `nodelay`."""

    rate: float
    burst: int = 0
    status: int = 503
    _excess: float = 0
    _last: float = -math.inf

    def admits(self, now):
        """Whether a request may pass now."""
        excess = max(0, self._excess - self.rate * (now - self._last) + 1)
        if excess > self.burst:
            return False
        self._excess = excess
        self._last = now
        return True


@dataclass
class Hit:
    """A request, and the status that it got."""

    time: float
    method: str
    path: str
    status: int | None = None


@dataclass
class RoughSite:
    """A `Fetcher` for a site whose `routes` are as in `Site`, or are given the request's headers if callable."""

    routes: dict = field(default_factory=dict)
    latency: float = 0.05
    limit: RateLimit | None = None
    faults: list = field(default_factory=list)
    hits: list = field(default_factory=list)
    url = f"{ORIGIN}/"

    def add_tree(self, size, with_sitemap=False):
        """Add so many pages, of which each links to five more."""
        paths = ["/", *(f"/p/{number}" for number in range(1, size))]
        for number, path in enumerate(paths):
            children = paths[5 * number + 1 : 5 * number + 6]
            self.routes[path] = links("/", *children, title=f"Page {number}", text=f"All about topic {number}.")
        if with_sitemap:
            self.routes["/sitemap.xml"] = Answer(urlset(*(ORIGIN + path for path in paths)), type="text/xml")
        return self

    def add_area(self, folder, size, answer):
        """Link the front page to so many pages that all give one answer."""
        paths = [f"/{folder}/{number}" for number in range(size)]
        self.routes["/"] += "".join(f'<a href="{path}">link</a>' for path in paths)
        self.routes.update(dict.fromkeys(paths, answer))

    def add_fault(self, answer, after, seconds=math.inf):
        """Schedule a fault, and return it."""
        self.faults.append(Fault(answer, after, seconds))
        return self.faults[-1]

    def hits_between(self, start, end):
        """The requests that came in that time."""
        return [hit for hit in self.hits if start <= hit.time < end]

    @asynccontextmanager
    async def fetch(self, request, headers):
        """Answer a request."""
        hit = Hit(time.monotonic(), request.method, target_of(request.url))
        self.hits.append(hit)
        answer = self._answer(hit, headers)
        if answer == REFUSED:
            raise RequestError("connection refused", Reason.NETWORK, transient=True)
        if answer == SILENT:
            await asyncio.Event().wait()

        hit.status = answer.status
        await asyncio.sleep(self.latency if answer.status < 500 else self.latency / 20)

        async def body():
            yield answer.body.encode() if answer.body else b""

        yield Reply(answer.status, Headers([("content-type", answer.type), *answer.headers.items()]), body())

    def _answer(self, hit, headers):
        for fault in self.faults:
            if fault.after <= 0:
                fault.began = min(fault.began, hit.time)
            if fault.began <= hit.time < fault.ended:
                return fault.answer(hit.path) if callable(fault.answer) else fault.answer
        if self.limit and not self.limit.admits(hit.time):
            return Answer(status=self.limit.status)

        route = self.routes.get(hit.path, self.routes.get("*", Answer("gone", 404)))
        route = route(headers) if callable(route) else route
        if isinstance(route, Answer) or route in (REFUSED, SILENT):
            return route
        for fault in self.faults:
            fault.after -= 1
        return Answer(route)
