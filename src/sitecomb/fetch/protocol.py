"""What the engine needs of a fetcher."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from sitecomb.model.request import Request
from sitecomb.model.response import Headers


class Reply(Struct):
    """What a `Fetcher` yields: a response whose status and headers have come, and whose body is still to be read.

    `body` is an async iterator of chunks, with gzip and any other content coding undone. It may be left unread.
    """

    status: int
    headers: Headers
    body: AsyncIterator[bytes]
    deadline: asyncio.Timeout | None = None  # the request's time-out, which the engine fills in
    certificate: Callable[[], bytes] | None = None  # gives the server's certificate in DER, if the answer came by TLS


class Fetcher(Protocol):
    """Sends a crawl's requests. Give your own as `Crawler(fetcher=...)` to use another HTTP client, or canned pages.

    Redirects, retries, pacing, time-outs and size limits stay with the engine. The check on private addresses is
    part of the built-in fetcher, so your own goes without it.

        class Canned:
            @asynccontextmanager
            async def fetch(self, request, headers):
                async def body():
                    yield b"<title>Hello</title>"

                yield Reply(200, Headers([("content-type", "text/html")]), body())
    """

    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        """Send one request with these headers, and follow no redirect. Raise RequestError if it fails.

        The request has the `url`, `method` and `body` to send, and `verify` for whether to check the certificate.
        """


class Locator(ABC):
    """A built-in fetcher, which knows where its requests go."""

    @abstractmethod
    async def locate(self, request: Request, timeout: float) -> str | None:
        """Look up the request's host ahead of `fetch`, and name the server. None if there is none, or it is unknown."""
