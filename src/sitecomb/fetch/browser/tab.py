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
from sitecomb.fetch.browser.traffic import Loaded, Traffic
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.request import HTTP_METHODS, Request
from sitecomb.model.urls import resolve

_WANTED = frozenset({"Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
_STATIC = frozenset({"Script", "Stylesheet"})
_OF_THE_WIRE = frozenset({"content-encoding", "content-length", "transfer-encoding", "connection", "alt-svc"})
_OURS = frozenset({"user-agent", "accept-encoding", "if-none-match", "if-modified-since", "host", "content-length"})
_AT_ONCE = 6
_RELOADS = 2
_STAY = Loaded(204, [], b"")  # which leaves a tab on its page


class Tab:
    def __init__(self, page: Page, session: CDPSession, frame: str) -> None:
        self.page, self._session, self._frame = page, session, frame
        self.uses, self.is_live = 0, False
        self.is_broken = asyncio.Event()
        self._traffic: Traffic | None = None
        self._document: Loaded | None = None  # until the tab has asked for it
        self._url, self._leads_to, self._reloads = "", "", 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._requests = self._documents = self._departures = 0
        self._answered_at = 0.0
        self._fault: BaseException | None = None
        session.on("Fetch.requestPaused", self._intercept)
        page.on("crash", lambda _: self.is_broken.set())
        page.on("close", lambda _: self.is_broken.set())
        page.on("popup", lambda popup: popup.close())

    @classmethod
    async def of(cls, page: Page) -> "Tab":
        session = await page.context.new_cdp_session(page)
        await session.send("Fetch.enable")
        tree = await session.send("Page.getFrameTree")
        return cls(page, session, tree["frameTree"]["frame"]["id"])

    async def show(self, url: str, document: Loaded, traffic: Traffic) -> None:
        self._url, self._document, self._traffic = url, document, traffic
        self._leads_to, self._reloads, self._fault = "", 0, None
        self.uses, self._departures = self.uses + 1, 0
        if error := (await self._send("Page.navigate", url=url)).get("errorText"):
            raise RequestError(f"the browser could not show it ({error})", Reason.BROWSER, transient=True)

    async def settle(self, seconds: float, wait_for: str | None = None) -> bool:
        """Returns whether the page came to rest within that time."""
        self._requests = 0
        if wait_for:
            await self._wait_for(wait_for, seconds)
        self._answered_at = time.monotonic()
        deadline = self._answered_at + seconds
        while (left := deadline - time.monotonic()) > 0 and not self._fault:
            before, ago = self._requests, time.monotonic() - self._answered_at
            is_quiet = await self._ask(f"settle({min(left, 0.5) * 1000}, {ago * 1000}, {self._departures})")
            if is_quiet and not self._tasks and self._requests == before:
                return True
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=min(left, 0.5))
        return False

    async def html(self) -> bytes:
        """Of the document as it stands. Where a script has tried to leave it, that is written as a meta refresh."""
        if self._fault:
            raise self._fault
        while (text := await self._ask(f"html({json.dumps(self._url)}, {json.dumps(self._leads_to)})")) is None:
            await asyncio.sleep(0.05)
        limits.check_page_size(len(body := str(text).encode(errors="replace")), "rendered, it")
        return body

    def put_down(self) -> None:
        """Its page may run on until the next replaces it, but is given nothing more."""
        self._traffic = None
        for task in self._tasks:
            task.cancel()

    async def _wait_for(self, selector: str, seconds: float) -> None:
        try:
            await self.page.wait_for_selector(selector, state="attached", timeout=seconds * 1000)
        except WaitedTooLongError:
            if not self._leads_to:
                raise RequestError(f"{selector} did not appear in {seconds:g} s", Reason.TIMEOUT, True) from None
        except Error as error:
            raise RequestError(f"cannot wait for {selector}: {first_line(error)}", Reason.BROWSER, True) from None

    async def _ask(self, call: str) -> Any:
        """None if the document was replaced meanwhile."""
        before = self._documents
        try:
            answer = await self._send(
                "Runtime.evaluate", expression=f"__sitecomb.{call}", awaitPromise=True, returnByValue=True
            )
        except RequestError as error:
            if self.is_broken.is_set() or (self._documents == before and "context" not in str(error)):
                raise
            return None
        if "exceptionDetails" in answer:
            raise RequestError("its scripts keep its document from being read", Reason.BROWSER, transient=True)
        return answer["result"].get("value")

    async def _send(self, method: str, **parameters: object) -> dict[str, Any]:
        """A tab that has crashed never answers."""
        sending = asyncio.ensure_future(self._session.send(method, parameters))
        breaking = asyncio.ensure_future(self.is_broken.wait())
        try:
            await asyncio.wait([sending, breaking], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                return sending.result()
            raise RequestError("its tab crashed, or the browser was closed", Reason.BROWSER, transient=True)
        except Error as error:
            raise RequestError(f"the browser failed: {first_line(error)}", Reason.BROWSER, transient=True) from None
        finally:
            sending.cancel()
            breaking.cancel()

    def _intercept(self, event: dict[str, Any]) -> None:
        task = asyncio.ensure_future(self._answer(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        try:
            loaded = await self._load(event)
        except RequestError:
            loaded = None
        except Exception as error:  # such as a host's pause, which is for the page's own request to deal with
            loaded, self._fault = None, error
        self._answered_at = time.monotonic()
        if loaded is None and event["resourceType"] == "Document":
            loaded = _STAY
        with suppress(Error):  # the page no longer wants it, or the tab is gone
            if loaded is None:
                await self._session.send(
                    "Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Failed"}
                )
                return
            headers = b"\0".join(
                f"{name}: {value}".encode("latin-1", "replace")
                for name, value in loaded.headers
                if name not in _OF_THE_WIRE
            )
            await self._session.send(
                "Fetch.fulfillRequest",
                {
                    "requestId": event["requestId"],
                    "responseCode": loaded.status,
                    "responsePhrase": "-",
                    "binaryResponseHeaders": b64encode(headers).decode(),
                    "body": b64encode(loaded.body).decode(),
                },
            )

    async def _load(self, event: dict[str, Any]) -> Loaded | None:
        kind, request = event["resourceType"], _request_of(event["request"])
        is_top = kind == "Document" and event["frameId"] == self._frame
        if self._document:  # anything else is from the page before
            document, self._document = (self._document, None) if is_top else (None, self._document)
            return document
        self._departures += is_top
        if not (request and self._traffic) or not (kind in _WANTED or kind == "Document"):
            return None
        if kind == "Other" and request.url.endswith(".ico"):
            return None
        self._requests += 1
        if self._requests > limits.REQUESTS_A_PAGE:
            return None
        if kind != "Document":
            async with self._turns:
                return await self._traffic.load(request, kind in _STATIC)
        if self.is_live or (is_top and request.url == self._url and self._reloads < _RELOADS):
            self._reloads += 1
            loaded = await self._traffic.navigate(request)
            if is_top:
                self._documents, self._departures = self._documents + 1, 0
            return loaded
        if is_top and request.method == "GET" and request.url != self._url:
            self._leads_to = self._leads_to or request.url
        return None


def _request_of(sent: dict[str, Any]) -> Request | None:
    if not (url := resolve(sent["url"])) or sent["method"] not in HTTP_METHODS:
        return None
    headers = {name.lower(): value for name, value in sent["headers"].items() if name.lower() not in _OURS}
    body = b"".join(b64decode(part.get("bytes", "")) for part in sent.get("postDataEntries", ()))
    has_body = body or sent["method"] in ("POST", "PUT", "PATCH")
    return Request(url, method=sent["method"], headers=headers, body=body if has_body else None, uses_jar=False)
