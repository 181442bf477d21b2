"""What the engine needs of a fetcher."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from sitecomb.model.request import Request
from sitecomb.model.response import Headers


class Reply(Struct):
    """An answer whose body has not been read yet. The body comes with its content codings undone."""

    status: int
    headers: Headers
    body: AsyncIterator[bytes]


class Fetcher(Protocol):
    def fetch(self, request: Request, headers: Mapping[str, str]) -> AbstractAsyncContextManager[Reply]:
        """Send one request, and raise RequestError if it fails.

        Redirects, retries, pacing, time-outs and size limits are the engine's work.
        """
