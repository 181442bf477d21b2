"""The one way to the network: every request is paced, timed and given its headers here."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.plan import Plan
from sitecomb.engine.retries import (
    REJECTIONS,
    HostNotReadyError,
    is_hosts_fault,
    is_no_answer,
    is_transient,
    retry_after,
)
from sitecomb.engine.throttle import Throttle
from sitecomb.engine.turns import Turn, Turns
from sitecomb.fetch.protocol import Fetcher, Reply
from sitecomb.formats.logins import is_login
from sitecomb.model.errors import ProxyDownError, RequestError, ShortageError
from sitecomb.model.options import HARMLESS_HEADERS
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, Request
from sitecomb.model.routes import without_route
from sitecomb.model.scope import domain_of
from sitecomb.model.urls import host_of, origin_of, without_tls

log = logging.getLogger("sitecomb")

LONGEST_WAIT = 60.0  # if a host's pause is longer than this, its request goes back to the queue
_DEFAULT_POLICY = Policy()
_NOTICEABLE_PAUSE = 5.0
_PROXY_WAIT = 2.0
_SHORTAGE_WAIT = 0.5


class PageHeldError(Exception):
    """A host has asked for a pause while a page was loading from it. That counts as an attempt, since it may recur."""


class Unanswered(Struct, eq=False):
    """A request that has been sent, until its answer begins."""

    host: str
    request: Request
    deadline: asyncio.Timeout

    def cut_off(self) -> None:
        """Time the request out now, unless it may be changing something."""
        if self.request.method == "GET" and not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time())


class Downloader:
    """Sends requests at the throttle's pace, with the headers and cookies that their origins may get.

    `origins` are the origins that the user named. Only they get the headers that may be secrets. `on_pause` is given
    each host that asks for a pause, and the time of its end.
    """

    def __init__(
        self,
        plan: Plan,
        origins: Iterable[str],
        fetcher: Fetcher,
        throttle: Throttle,
        on_pause: Callable[[str, float], None],
    ) -> None:
        self.throttle = throttle
        self.on_send: Sequence[Callable[[Request], None]] = ()  # the plug-ins' hooks
        self.unanswered: set[Unanswered] = set()
        self._fetcher = fetcher
        self._turns = Turns(fetcher, throttle.ceiling)
        self._on_pause = on_pause
        self._timeout = plan.options.timeout
        self._has_secrets = plan.has_secrets
        self._jars = plan.access.jars

        self._all_headers = {"user-agent": plan.options.user_agent, **plan.options.headers}
        self._harmless_headers = {name: text for name, text in self._all_headers.items() if name in HARMLESS_HEADERS}
        self._named = dict.fromkeys(origins, self._all_headers)  # the headers of each origin
        for address in plan.addresses:
            if address.headers:
                origin = origin_of(address.url)
                if address.scheme_guessed and origin not in self._named:
                    origin = without_tls(origin)
                self._named[origin] = self._named.get(origin, self._all_headers) | dict(address.headers)
        self._jars.trust(self._named)

    def trust(self, origins: Sequence[str]) -> None:
        """Add to the origins that the user named."""
        self._named = dict.fromkeys(origins, self._all_headers) | self._named
        self._jars.trust(origins)

    def is_named(self, url: str) -> bool:
        """Whether the user named the URL's origin."""
        return origin_of(url) in self._named

    def withholds_headers(self, url: str) -> bool:
        """Whether the user gave secret headers which this URL does not get."""
        return self._has_secrets and not self.is_named(url)

    @asynccontextmanager
    async def open(
        self, request: Request, policy: Policy = _DEFAULT_POLICY, is_stream: bool = False, page: str | None = None
    ) -> AsyncIterator[Reply]:
        """Wait for the host's turn, and send the request. `page` is the rendered page that is leading its tab here.

        The time-out covers the whole answer, or for a stream each wait for more of it.
        """
        if "#" in request.url:
            request = replace(request, url=without_route(request.url))
        host = host_of(request.url)
        throttle = self.throttle
        timeout = policy.timeout or self._timeout
        headers = self._prepare(request, policy, page)
        turn = await self._wait_for_turn(request, host, policy)

        started = throttle.sending(host, policy.ignores_delay)
        handler_started = throttle.handlers.sending(request.handler) if policy.interval else None
        deadline = asyncio.timeout(timeout)
        sent = Unanswered(host, request, deadline)
        self.unanswered.add(sent)
        try:
            async with deadline, self._fetcher.fetch(request, headers) as reply:
                self.unanswered.remove(sent)
                self._adjust_pace(host, started, reply, policy)
                if handler_started:
                    throttle.handlers.answered(request.handler, handler_started)
                self._keep_cookies(request, reply)
                self._turns.note_answer()
                reply.deadline = deadline
                if is_stream:
                    reply.body = _with_timeout_per_chunk(deadline, timeout, reply.body)
                yield reply
        except TimeoutError:
            throttle.failed(host, started)
            raise _timed_out(min(timeout, math.ceil(time.monotonic() - started))) from None
        except RequestError as error:
            if is_no_answer(error):
                throttle.failed(host, started)
            raise
        except ProxyDownError as error:
            raise self._pause_for_proxy(host, error) from None
        except ShortageError as error:
            raise self._pause_for_shortage(host, error) from None
        finally:
            self.unanswered.discard(sent)
            self._turns.end(turn)
            throttle.ended(host)
            if handler_started:
                throttle.handlers.ended(request.handler)

    @asynccontextmanager
    async def open_for_page(self, request: Request, policy: Policy, page: str) -> AsyncIterator[Reply]:
        """Send a request that a rendered page makes. It is part of the page's own turn, so it waits for no delay."""
        host = host_of(request.url)
        timeout = policy.timeout or self._timeout
        headers = self._prepare(request, policy, page)
        turn = await self._turns.take(request, timeout, is_capped=False)

        started = time.monotonic()
        try:
            self._check_pause(host, page)
            async with asyncio.timeout(timeout), self._fetcher.fetch(request, headers) as reply:
                if reply.status in REJECTIONS:
                    self._adjust_pace(host, started, reply, _DEFAULT_POLICY)
                    self._check_pause(host, page)
                yield reply
        except TimeoutError:
            raise _timed_out(timeout) from None
        except ProxyDownError as error:
            raise self._pause_for_proxy(host_of(page), error) from None
        except ShortageError as error:
            raise self._pause_for_shortage(host_of(page), error) from None
        finally:
            self._turns.end(turn)

    async def _wait_for_turn(self, request: Request, host: str, policy: Policy) -> Turn:
        """Wait until the request has a turn at a moment when the throttle lets it go."""
        while True:
            while wait := self.throttle.wait(host, policy.ignores_delay):
                if self.throttle.pause_left(host) > LONGEST_WAIT:
                    raise HostNotReadyError
                await asyncio.sleep(wait)

            turn = await self._turns.take(request, policy.timeout or self._timeout)
            if not self.throttle.wait(host, policy.ignores_delay):
                return turn
            self._turns.end(turn)

    def _prepare(self, request: Request, policy: Policy, page: str | None) -> dict[str, str]:
        """Apply the policy to the request, call the `on_send` hooks, and return the headers to send."""
        request.verify = policy.verify
        if request.body:
            for hook in self.on_send:
                hook(request)
        ours = self._named.get(origin_of(request.url), self._harmless_headers)
        if request.session:  # it has only its own cookies
            ours = {name: text for name, text in ours.items() if name != "cookie"}
        if page is not None:
            return self._headers_for_page(request, ours, page)
        return ours | request.headers if request.headers else ours

    def _headers_for_page(self, request: Request, ours: dict[str, str], page: str) -> dict[str, str]:
        """Lay the browser's headers over ours. A page on another site cannot borrow the user's credentials."""
        if not self.is_named(page):
            ours = self._harmless_headers
        headers = ours | request.headers
        if "accept-language" in ours:
            headers["accept-language"] = ours["accept-language"]

        # A browser's cookies ignore ports, and the user's must not.
        is_other_port = self._jars.of(request.session).has_login and not self._jars.trusts(request.url)
        is_withheld = is_other_port and domain_of(request.url) == domain_of(page)
        browser_cookies = "" if is_withheld else request.headers.get("cookie", "")
        pairs = [pair.strip() for pair in f"{ours.get('cookie', '')};{browser_cookies}".split(";")]
        by_name = {pair.partition("=")[0]: pair for pair in pairs if pair}  # the browser's are newer
        headers.pop("cookie", None)
        if by_name:
            headers["cookie"] = "; ".join(by_name.values())
        return headers

    def _keep_cookies(self, request: Request, reply: Reply) -> None:
        cookies = reply.headers.get_all("set-cookie")
        if cookies and request.uses_jar:
            as_utf8 = (cookie.encode("latin-1", "replace").decode(errors="replace") for cookie in cookies)
            self._jars.of(request.session).note(request.url, as_utf8, answers_password=is_login(request))

    def _check_pause(self, host: str, page: str) -> None:
        """Raise if the host is paused.

        A pause on the page's own site retries the page, and any other loses one file.
        """
        pause = self.throttle.pause_left(host)
        if not pause:
            return
        if domain_of(f"http://{host}/") != domain_of(page):
            raise RequestError(f"{host} has asked for a pause")
        self.throttle.pause(host_of(page), pause)
        raise PageHeldError(f"{host} asked for a pause while it was rendered")

    def _pause_for_proxy(self, host: str, error: ProxyDownError) -> Exception:
        """Pause the host while the proxy is down, and return the error to raise."""
        self.throttle.pause(host, _PROXY_WAIT)
        return error if error.is_final else HostNotReadyError()

    def _pause_for_shortage(self, host: str, error: ShortageError) -> Exception:
        """Pause the host while this machine is short of something, and return the error to raise."""
        self._turns.note_shortage(error)
        self.throttle.pause(host, _SHORTAGE_WAIT)
        return HostNotReadyError()

    def _adjust_pace(self, host: str, started: float, reply: Reply, policy: Policy) -> None:
        status = reply.status
        pause = retry_after(reply.headers) if status >= 400 and is_transient(status) else None
        is_expected = status in policy.statuses and status != 429  # its handler has asked for this status
        if is_expected or not is_hosts_fault(status):
            self.throttle.answered(host, started)
        elif status in REJECTIONS:
            self.throttle.rejected(host, started)
        else:
            self.throttle.failed(host, started)

        if pause:
            if pause - self.throttle.pause_left(host) >= _NOTICEABLE_PAUSE:
                log.warning("%s asks for a pause of %.0f s (Retry-After).", host, pause)
            self.throttle.pause(host, pause)
            self._on_pause(host, time.time() + pause)


def _timed_out(timeout: float) -> RequestError:
    return RequestError(f"timed out after {timeout:g} s", Reason.TIMEOUT, transient=True)


async def _with_timeout_per_chunk(
    deadline: asyncio.Timeout, timeout: float, body: AsyncIterator[bytes]
) -> AsyncIterator[bytes]:
    async for chunk in body:
        deadline.reschedule(None)  # the reader's time is not the server's
        yield chunk
        deadline.reschedule(asyncio.get_running_loop().time() + timeout)
    deadline.reschedule(None)
