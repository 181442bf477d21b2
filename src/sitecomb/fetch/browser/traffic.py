"""What passes between a tab and the engine."""

from typing import Protocol

from msgspec import Struct

from sitecomb.model.request import Request


class TabResponse(Struct):
    """A whole response, as a tab is given it."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Traffic(Protocol):
    """Makes a tab's requests for it. Both methods raise RequestError for a request that fails or is not allowed."""

    async def navigate(self, request: Request) -> TabResponse:
        """Fetch a document, which is held to the scope, robots.txt and the throttle."""

    async def load(self, request: Request, is_static: bool) -> TabResponse:
        """Fetch anything but a document. `is_static` is true for a script or a style sheet."""
