"""One tab: it is given a document, and each request that its scripts make is answered through `Traffic`."""

import asyncio
import json
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from playwright.async_api import TimeoutError as WaitedTooLongError

from sitecomb.fetch.browser.launch import first_line
from sitecomb.fetch.browser.traffic import TabResponse, Traffic
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import HTTP_METHODS, Request
from sitecomb.model.routes import without_route
from sitecomb.model.urls import resolve

# Chromium's resource types.
_WANTED_TYPES = frozenset({"Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
_STATIC_TYPES = frozenset({"Script", "Stylesheet"})

# Response headers that describe our connection and not the content, and request headers that are ours to set.
_WIRE_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding", "connection", "alt-svc"})
_OUR_HEADERS = frozenset(
    {"user-agent", "accept-encoding", "if-none-match", "if-modified-since", "host", "content-length"}
)

_REQUESTS_AT_ONCE = 6
_MAX_RELOADS = 2
_POLL_SECONDS = 0.5
_BUSY_WORKER_SECONDS = 0.05
_STAY = TabResponse(204, [], b"")  # as the answer to a navigation, it leaves the tab on its page


class Tab:
    """A browser tab whose every request is intercepted. It may leave its page only while `is_live`, for a handler."""

    def __init__(self, page: Page, session: CDPSession, frame: str) -> None:
        self.page = page
        self.uses = 0
        self.is_live = False
        self.is_broken = asyncio.Event()
        self._session = session
        self._top_frame = frame
        self._tasks: set[asyncio.Task[None]] = set()  # one for each request that is being answered
        self._request_limit = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._requests = 0  # since `settle` began
        self._documents = 0  # that have replaced one that the tab was given
        self._answered_at = 0.0

        # Of the page that is being shown:
        self._url = ""
        self._traffic: Traffic | None = None
        self._document: TabResponse | None = None  # until the tab has asked for it
        self._is_controlled = False  # we have scrolled or clicked, so an attempt to leave is no redirect
        self._leads_to = ""  # where a script first tried to go
        self._departures = 0  # attempts to leave the document
        self._reloads = 0
        self._fault: BaseException | None = None

        session.on("Fetch.requestPaused", self._intercept)
        page.on("crash", lambda _: self.is_broken.set())
        page.on("close", lambda _: self.is_broken.set())
        page.on("popup", lambda popup: popup.close())

    @classmethod
    async def of(cls, page: Page) -> "Tab":
        """Take over a new Playwright page."""
        session = await page.context.new_cdp_session(page)
        await session.send("Fetch.enable")
        tree = await session.send("Page.getFrameTree")
        return cls(page, session, tree["frameTree"]["frame"]["id"])

    async def show(self, url: str, document: TabResponse, traffic: Traffic) -> None:
        """Open a document that has been fetched already. `traffic` makes the requests of its scripts."""
        if "#" in url and self.uses:  # from the same document, a browser would only change the fragment
            await self._send("Page.navigate", url="about:blank")
        self.uses += 1
        self._url = without_route(url)
        self._traffic = traffic
        self._document = document
        self._is_controlled = False
        self._leads_to = ""
        self._departures = 0
        self._reloads = 0
        self._fault = None

        result = await self._send("Page.navigate", url=url)
        if error := result.get("errorText"):
            raise _browser_error(f"the browser could not show it ({error})")

    async def settle(self, seconds: float, wait_for: str | None = None) -> bool:
        """Wait for a selector to match, and then for the page to come to rest. Return whether it did in time."""
        self._requests = 0
        if wait_for and not await self.appears(wait_for, seconds):
            raise RequestError(f"{wait_for} did not appear in {seconds:g} s", Reason.TIMEOUT, transient=True)

        self._answered_at = time.monotonic()
        deadline = self._answered_at + seconds
        while not self._fault:
            patience = min(deadline - time.monotonic(), _POLL_SECONDS)
            if patience <= 0:
                break
            requests = self._requests
            idle = time.monotonic() - self._answered_at
            is_quiet = await self._ask(f"__sitecomb.settle({patience * 1000}, {idle * 1000}, {self._departures})")
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=patience)
            elif is_quiet and self._requests == requests and not await self._has_busy_worker(deadline):
                return True
        return False

    async def html(self) -> bytes:
        """The document as it stands. A script's attempt to leave it is written as a meta refresh."""
        if self._fault:
            raise self._fault
        while True:
            text = await self._ask(f"__sitecomb.html({json.dumps(self._url)}, {json.dumps(self._leads_to)})")
            if text is not None:
                break
            await asyncio.sleep(0.05)

        body = str(text).encode(errors="replace")
        limits.check_page_size(len(body), "rendered, it")
        return body

    async def control(self, function: str, *arguments: str) -> Any:
        """Call a function of controls.js, and return its result."""
        self._is_controlled = True
        return await self._ask(f"__sitecombControls.{function}(...{json.dumps(arguments)})")

    def stop_serving(self) -> None:
        """Answer no more requests of this page, whose scripts may run on until the next page replaces it."""
        self._traffic = None
        for task in self._tasks:
            task.cancel()

    async def appears(self, selector: str, seconds: float) -> bool:
        """Wait for a selector to match, and return whether it did in time. A page that tries to leave need not."""
        try:
            await self.page.wait_for_selector(selector, state="attached", timeout=seconds * 1000)
        except WaitedTooLongError:
            return bool(self._leads_to)
        except Error as error:
            raise _browser_error(f"cannot wait for {selector}: {first_line(error)}") from None
        return True

    async def _has_busy_worker(self, deadline: float) -> bool:
        """Whether a Web Worker was computing, which keeps it from answering. This waits until it has finished."""
        if not self.page.workers:
            return False
        began = time.monotonic()
        answers = asyncio.gather(*(worker.evaluate("0") for worker in self.page.workers), return_exceptions=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(answers, max(deadline - began, _POLL_SECONDS))
        return time.monotonic() - began >= _BUSY_WORKER_SECONDS

    async def _ask(self, call: str) -> Any:
        """Call a function of our scripts in the page. Return None if the document was replaced meanwhile."""
        before = self._documents
        try:
            answer = await self._send("Runtime.evaluate", expression=call, awaitPromise=True, returnByValue=True)
        except RequestError as error:
            is_replaced = self._documents != before or "context" in str(error)
            if self.is_broken.is_set() or not is_replaced:
                raise
            return None

        if "exceptionDetails" in answer:
            raise _browser_error("its scripts keep its document from being read")
        return answer["result"].get("value")

    async def _send(self, method: str, **parameters: object) -> dict[str, Any]:
        """Send a DevTools command. A tab that has crashed never answers, so this watches for a crash too."""
        sending = asyncio.ensure_future(self._session.send(method, parameters))
        breaking = asyncio.ensure_future(self.is_broken.wait())
        try:
            await asyncio.wait([sending, breaking], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                return sending.result()
            raise _browser_error("its tab crashed, or the browser was closed")
        except Error as error:
            raise _browser_error(f"the browser failed: {first_line(error)}") from None
        finally:
            sending.cancel()
            breaking.cancel()

    def _intercept(self, event: dict[str, Any]) -> None:
        task = asyncio.ensure_future(self._answer(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        loaded = None
        try:
            loaded = await self._load(event)
        except RequestError:
            pass
        except Exception as error:  # such as a host's pause, which the page's own request has to deal with
            self._fault = error
        self._answered_at = time.monotonic()

        if loaded is None and event["resourceType"] == "Document":
            loaded = _STAY
        request_id = event["requestId"]
        with suppress(Error):  # the page no longer wants the answer, or the tab is gone
            if loaded is None:
                await self._session.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Failed"})
            else:
                await self._session.send("Fetch.fulfillRequest", {"requestId": request_id, **_response_of(loaded)})

    async def _load(self, event: dict[str, Any]) -> TabResponse | None:
        """The response to an intercepted request, or None if the request is refused."""
        kind = event["resourceType"]
        request = _request_of(event["request"])
        is_top = kind == "Document" and event["frameId"] == self._top_frame

        if document := self._document:
            if not is_top:  # the request is still from the page before
                return None
            self._document = None
            return document

        if is_top:
            self._departures += 1
        if not request or not self._traffic:
            return None
        is_favicon = kind == "Other" and request.url.endswith(".ico")
        if kind not in _WANTED_TYPES or is_favicon:
            return None
        self._requests += 1
        if self._requests > limits.REQUESTS_A_PAGE:
            return None

        if kind == "Document":
            return await self._navigate(self._traffic, request, is_top)
        async with self._request_limit:
            return await self._traffic.load(request, kind in _STATIC_TYPES)

    async def _navigate(self, traffic: Traffic, request: Request, is_top: bool) -> TabResponse | None:
        """Let a live tab go anywhere, and any other only reload. Note where else a script tries to go."""
        is_reload = is_top and request.url == self._url
        may_reload = is_reload and self._reloads < _MAX_RELOADS and not self._is_controlled
        if self.is_live or may_reload:
            self._reloads += 1
            loaded = await traffic.navigate(request)
            if is_top:
                self._documents += 1
                self._departures = 0
            return loaded

        is_leaving = is_top and not is_reload
        if is_leaving and request.method == "GET" and not self._is_controlled:
            self._leads_to = self._leads_to or request.url
        return None


def _request_of(sent: dict[str, Any]) -> Request | None:
    """A DevTools request as one of ours, or None if it is not HTTP."""
    url = resolve(sent["url"])
    method = sent["method"]
    if not url or method not in HTTP_METHODS:
        return None

    headers = {name.lower(): value for name, value in sent["headers"].items() if name.lower() not in _OUR_HEADERS}
    body = b"".join(b64decode(part.get("bytes", "")) for part in sent.get("postDataEntries", ()))
    has_body = body or method in ("POST", "PUT", "PATCH")
    return Request(url, method=method, headers=headers, body=body if has_body else None, uses_jar=False)


def _response_of(loaded: TabResponse) -> dict[str, Any]:
    """A response as DevTools takes it."""
    lines = [f"{name}: {value}" for name, value in loaded.headers if name not in _WIRE_HEADERS]
    return {
        "responseCode": loaded.status,
        "responsePhrase": "-",
        "binaryResponseHeaders": b64encode("\0".join(lines).encode("latin-1", "replace")).decode(),
        "body": b64encode(loaded.body).decode(),
    }


def _browser_error(message: str) -> RequestError:
    return RequestError(message, Reason.BROWSER, transient=True)
