"""What passes between a tab and the engine."""

from typing import Protocol

from msgspec import Struct

from sitecomb.model.request import Request


class Loaded(Struct):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Traffic(Protocol):
    """Each raises RequestError for a request that fails or is not allowed."""

    async def navigate(self, request: Request) -> Loaded:
        """For a document, which is held to the scope, robots.txt and pacing."""

    async def load(self, request: Request, is_static: bool) -> Loaded:
        """For anything else. A script or a style `is_static`."""
