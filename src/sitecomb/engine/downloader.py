"""The one way to the network: every request is paced, timed and given its headers here."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager

from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import is_transient, retry_after
from sitecomb.engine.throttle import HandlerThrottle, Throttle
from sitecomb.fetch.protocol import Fetcher, Reply
from sitecomb.model.errors import ProxyDownError, RequestError
from sitecomb.model.options import HARMLESS_HEADERS
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Request
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import host_of, origin_of, without_tls

log = logging.getLogger("sitecomb")

_PLAIN = Policy()
_NOTICEABLE_PAUSE = 5.0
_PROXY_WAIT = 2.0


class NotYetError(Exception):
    """The host is resting. The request goes back to the queue, and no attempt is counted."""


class PageHeldError(Exception):
    """The same for what a page loads. That counts as an attempt, since it may happen every time."""


class Downloader:
    def __init__(
        self,
        plan: Plan,
        origins: Iterable[str],
        fetcher: Fetcher,
        throttle: Throttle,
        on_pause: Callable[[str, float], None],
    ) -> None:
        """`origins` are those that the user named. Only they get the headers that may be secrets."""
        options = plan.options
        self._fetcher, self._throttle, self._on_pause, self._timeout = fetcher, throttle, on_pause, options.timeout
        everything = {"user-agent": options.user_agent, **options.headers}
        self._headers = {name: value for name, value in everything.items() if name in HARMLESS_HEADERS}
        self._everything, self._named = everything, dict.fromkeys(origins, everything)
        self.handlers = HandlerThrottle({name: each.policy for name, each in plan.handlers.items()}, time.monotonic)
        for address in (address for address in plan.addresses if address.headers):
            origin = origin_of(address.url)
            if address.scheme_guessed and origin not in self._named:
                origin = without_tls(origin)
            self._named[origin] = self._named.get(origin, everything) | dict(address.headers)
        self._jars = plan.access.jars
        self._jars.name(self._named)
        self.on_body: Callable[[Request], None] = lambda request: None
        self._has_secrets = plan.has_secrets

    def name(self, origins: Sequence[str]) -> None:
        self._named = dict.fromkeys(origins, self._everything) | self._named
        self._jars.name(origins)

    def vouches_for(self, url: str) -> bool:
        return origin_of(url) in self._named

    def withholds_headers(self, url: str) -> bool:
        return self._has_secrets and origin_of(url) not in self._named

    @asynccontextmanager
    async def open(
        self,
        request: Request,
        policy: Policy = _PLAIN,
        stream: bool = False,
        conditions: dict[str, str] | None = None,
        page: str | None = None,
    ) -> AsyncIterator[Reply]:
        """The time-out covers the whole answer, or with `stream` each wait for more of it.

        `page` is the rendered page that is leading its tab here.
        """
        host, throttle, timeout = host_of(request.url), self._throttle, policy.timeout or self._timeout
        while wait := throttle.wait(host, policy.ignores_delay):
            await asyncio.sleep(wait)
        headers = self._prepare(request, policy, page)
        headers = headers | conditions if conditions else headers
        started = throttle.sending(host, policy.ignores_delay)
        spaced = policy.interval and self.handlers.sending(request.handler)
        try:
            async with asyncio.timeout(timeout) as deadline, self._fetcher.fetch(request, headers) as reply:
                self._heed(host, started, reply)
                if (cookies := reply.headers.get_all("set-cookie")) and request.uses_jar:
                    self._jars.note(
                        request.url, (each.encode("latin-1", "replace").decode(errors="replace") for each in cookies)
                    )
                if spaced:
                    self.handlers.answered(request.handler, spaced)
                if stream:
                    reply.body = _extending(deadline, timeout, reply.body)
                yield reply
        except TimeoutError:
            throttle.overloaded(host, started)
            raise RequestError(f"timed out after {timeout:g} s", Reason.TIMEOUT, transient=True) from None
        except ProxyDownError as error:
            raise self._await_proxy(host, error) from None
        finally:
            throttle.sent(host)
            if spaced:
                self.handlers.sent(request.handler)

    @asynccontextmanager
    async def open_for_page(self, request: Request, policy: Policy, page: str) -> AsyncIterator[Reply]:
        """For what a rendered page loads. That is part of the page's own turn, so it waits for no gap."""
        host, timeout, started = host_of(request.url), policy.timeout or self._timeout, time.monotonic()
        if self._throttle.pause_left(host):
            raise self._paused(host, page)
        headers = self._prepare(request, policy, page)
        try:
            async with asyncio.timeout(timeout), self._fetcher.fetch(request, headers) as reply:
                if reply.status in (429, 503):
                    self._heed(host, started, reply)
                    if self._throttle.pause_left(host):
                        raise self._paused(host, page)
                yield reply
        except TimeoutError:
            raise RequestError(f"timed out after {timeout:g} s", Reason.TIMEOUT, transient=True) from None
        except ProxyDownError as error:
            raise self._await_proxy(host_of(page), error) from None

    def _prepare(self, request: Request, policy: Policy, page: str | None) -> dict[str, str]:
        """Returns its headers. A page on another site cannot borrow the user's credentials."""
        request.verify = policy.verify
        if request.body:
            self.on_body(request)
        headers = self._named.get(origin_of(request.url), self._headers)
        if page is None:
            return headers | request.headers if request.headers else headers
        ours, own = headers if self.vouches_for(page) else self._headers, dict(request.headers)
        if self._jars.has_login and not self._jars.trusts(request.url) and domain_of(request.url) == domain_of(page):
            own.pop("cookie", None)  # a browser's cookies ignore ports
        pairs = filter(None, map(str.strip, f"{ours.get('cookie', '')};{own.get('cookie', '')}".split(";")))
        cookie = "; ".join({pair.partition("=")[0]: pair for pair in pairs}.values())  # the browser's are newer
        language = {name: value for name, value in ours.items() if name == "accept-language"}
        return ours | own | language | ({"cookie": cookie} if cookie else {})

    def _paused(self, host: str, page: str) -> Exception:
        """A page is tried again if its own site has asked for a pause, and does without what another has."""
        if domain_of(f"http://{host}/") != domain_of(page):
            return RequestError(f"{host} has asked for a pause")
        self._throttle.pause(host_of(page), self._throttle.pause_left(host))
        return PageHeldError(f"{host} asked for a pause while it was rendered")

    def _await_proxy(self, host: str, error: ProxyDownError) -> Exception:
        self._throttle.pause(host, _PROXY_WAIT)
        return error if error.is_final else NotYetError()

    def _heed(self, host: str, started: float, reply: Reply) -> None:
        seconds = retry_after(reply.headers) if is_transient(reply.status) else None
        if reply.status in (429, 503):
            self._throttle.overloaded(host, started, back_off=reply.status == 429 and not seconds)
        else:
            self._throttle.answered(host, started)
        if seconds:
            if seconds - self._throttle.pause_left(host) >= _NOTICEABLE_PAUSE:
                log.warning("%s asks for a pause of %.0f s (Retry-After).", host, seconds)
            self._throttle.pause(host, seconds)
            self._on_pause(host, time.time() + seconds)


async def _extending(deadline: asyncio.Timeout, timeout: float, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for chunk in body:
        deadline.reschedule(None)  # the reader's time is not the server's
        yield chunk
        deadline.reschedule(asyncio.get_running_loop().time() + timeout)
    deadline.reschedule(None)
