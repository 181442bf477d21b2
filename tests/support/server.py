"""A web site on loopback that can misbehave, and that logs what it was asked."""

import asyncio
import contextlib
import inspect
import threading
import time
from dataclasses import dataclass, field


@dataclass
class Answer:
    """A response, which the site sends after `delay` seconds."""

    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html"
    delay: float = 0

    def encode(self):
        """The bytes on the wire."""
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Length": len(body), **({"Content-Type": self.type} if self.type else {}), **self.headers}
        lines = [f"HTTP/1.1 {self.status} X", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode("latin-1") + body


@dataclass
class Hit:
    """A request that the site received. `at_once` counts those then open, including this one."""

    path: str
    headers: dict
    time: float
    connection: int
    at_once: int
    method: str
    body: bytes
    peer: str


class Site:
    """`site[path] = route`, where a route is a body, an Answer, a list of them for successive requests
    (the last repeats), a function of the Hit that returns one, or a coroutine function that is given
    the connection to write to. `site["*"]` takes every other path.
    """

    def __init__(self, address="127.0.0.1", tls=None, port=0):
        self.routes = {}
        self.hits = []
        self._at_once = 0
        self._connections = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        listening = asyncio.start_server(self._serve, address, port, ssl=tls, backlog=512)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.port = self._server.sockets[0].getsockname()[1]
        self.host = f"{address}:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        self.url = f"{self.origin}/"

    def __setitem__(self, path, route):
        self.routes[path] = route

    def __call__(self, path):
        """The URL of a path."""
        return self.origin + path

    def update(self, routes):
        """Add several routes."""
        self.routes.update(routes)

    def paths(self):
        """The path of every request so far."""
        return [hit.path for hit in self.hits]

    def page_hits(self):
        """The requests so far, without those for robots.txt, sitemaps and a page that cannot exist."""
        return [hit for hit in self.hits if not hit.path.startswith(("/robots.txt", "/sitemap", "/sitecomb-not-found"))]

    def pages(self):
        """The paths of `page_hits`."""
        return [hit.path for hit in self.page_hits()]

    def times(self, path):
        """When this path was requested, by the monotonic clock."""
        return [hit.time for hit in self.hits if hit.path == path]

    def close(self):
        """Stop listening, and drop every connection."""

        async def shut():
            self._server.close()
            await asyncio.sleep(0)
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(shut(), self._loop).result(10)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _serve(self, reader, writer):
        self._connections += 1
        connection = self._connections
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            while (first := await reader.readexactly(1)).isalpha():  # a TLS hello is hung up on
                start, *lines = (first + await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines if line)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                self._at_once += 1
                method, path, _ = start.split()
                hit = Hit(
                    path,
                    headers,
                    time.monotonic(),
                    connection,
                    self._at_once,
                    method,
                    body,
                    writer.get_extra_info("peername")[0],
                )
                self.hits.append(hit)
                try:
                    if not await self._answer(hit, writer):
                        return
                finally:
                    self._at_once -= 1

    async def _answer(self, hit, writer):
        route = self.routes.get(hit.path, self.routes.get("*"))
        if isinstance(route, list):
            route = route.pop(0) if len(route) > 1 else route[0]
        if callable(route) and not inspect.iscoroutinefunction(route):
            route = route(hit)
        if inspect.iscoroutinefunction(route):
            await route(writer)
            await writer.drain()
            return False

        if route is None:
            route = Answer("gone", 404)
        answer = route if isinstance(route, Answer) else Answer(route)
        if answer.delay:
            await asyncio.sleep(answer.delay)
        writer.write(answer.encode())
        await writer.drain()
        return True


def links(*hrefs, title="", text=""):
    """A page with these links."""
    return f"<title>{title}</title><p>{text}</p>" + "".join(f'<a href="{href}">link</a>' for href in hrefs)


def redirect(location, status=302, **headers):
    """A redirect to this location."""
    return Answer(status=status, headers={"Location": location, **headers})


def robots(rules):
    """A robots.txt with these rules for every crawler."""
    return Answer(f"User-agent: *\n{rules}\n", type="text/plain")


def urlset(*locs):
    """A sitemap of these URLs."""
    entries = "".join(f"<url><loc>{loc}</loc></url>" for loc in locs)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def index(*locs):
    """An index of these sitemaps."""
    entries = "".join(f"<sitemap><loc>{loc}</loc></sitemap>" for loc in locs)
    return f'<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</sitemapindex>'


def raw(data):
    """A route that sends these bytes and hangs up."""

    async def send(writer):
        writer.write(data)

    return send


def held(release, first=b"", rest=b""):
    """A route that sends `first`, and `rest` only once the threading.Event is set."""

    async def send(writer):
        writer.write(first)
        for _ in range(3000):
            if release.is_set():
                break
            await asyncio.sleep(0.01)
        writer.write(rest)

    return send


OPEN_ENDED = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/html\r\n\r\n"
