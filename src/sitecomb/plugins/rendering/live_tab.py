"""A page's tab, from which the rendered document is taken."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error

from sitecomb.engine.downloader import PageHeldError
from sitecomb.fetch.browser.pool import TabLease
from sitecomb.formats.links.routes import marked_for_routes
from sitecomb.formats.outline import check_html
from sitecomb.model.errors import RequestError
from sitecomb.model.reasons import Reason
from sitecomb.model.response import PageRecord, Response

_SETTLING_TIME = 10.0


class LiveTab:
    """A page's tab, while the page settles and while its async handler runs. Its methods are for the worker's loop."""

    def __init__(self, lent: TabLease, response: Response, record: PageRecord, timeout: float) -> None:
        self.page = lent.tab.page
        self.loop = asyncio.get_running_loop()
        self.closing = AsyncExitStack()  # gives the tab back, once it has been handed to a handler
        self.is_settled = False  # whether the page came to rest when it was last waited for
        self._lent = lent
        self._response = response
        self._record = record
        self._timeout = timeout

    @property
    def is_broken(self) -> bool:
        """Whether the tab has crashed or been closed."""
        return self._lent.tab.is_broken.is_set()

    async def settle(self, wait_for: str | None = None) -> bool:
        """Wait for the page to come to rest, and make its document the response's body. Returns whether it did."""
        seconds = self._timeout if wait_for else min(_SETTLING_TIME, self._timeout)
        async with self._watched(seconds):
            self.is_settled = await self._lent.tab.settle(seconds, wait_for)
            body = marked_for_routes(await self._lent.tab.html())
            await self._lent.cookies.take()

        check_html(body)
        self._response.body = body
        for answer in (self._response, self._record):
            answer.content_type = "text/html"
            answer.charset = "utf-8"
        self._record.size = len(body)
        self._record.rendered = True
        return self.is_settled

    async def appears(self, selector: str) -> bool:
        """Wait for a selector to match, and return whether it did within the time-out."""
        return await self._lent.tab.appears(selector, self._timeout)

    async def scroll(self, times: int) -> bool:
        """Scroll to the end and settle, until that loads no more. Returns whether the end came within `times`."""
        for _ in range(times):
            if not await self.control("scroll"):
                return True
            await self.settle()
        return False

    async def control(self, function: str, *arguments: str) -> Any:
        """Call a function of controls.js in the page, and return its result."""
        async with self._watched(_SETTLING_TIME):
            return await self._lent.tab.control(function, *arguments)

    async def close(self) -> None:
        """Take the cookies that the handler's clicks have got, and give the tab back."""
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._lent.cookies.take(), _SETTLING_TIME)
        await self.closing.aclose()

    @asynccontextmanager
    async def _watched(self, seconds: float = 0) -> AsyncIterator[None]:
        """Turn a tab's failure into a RequestError, also if it hangs for the time-out beyond `seconds`."""
        try:
            async with asyncio.timeout(seconds + self._timeout):
                yield
        except PageHeldError as error:
            raise RequestError(str(error), Reason.HTTP_STATUS, transient=True) from None
        except (TimeoutError, Error):
            raise RequestError("its tab hung, or the browser was closed", Reason.BROWSER, transient=True) from None
