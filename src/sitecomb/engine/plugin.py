"""The one way in which an optional feature meets the engine."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from sitecomb.engine.exchange import Exchange
from sitecomb.fetch.protocol import Reply
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.request import NewRequest, Request
from sitecomb.store.store import Store

if TYPE_CHECKING:
    from sitecomb.engine.parts import Engine
    from sitecomb.engine.plan import Plan

Stage = Callable[[Exchange], Awaitable[None]]


class Plugin:
    """A plug-in overrides the hooks that it needs, and the others are never called.

    The hooks of an exchange come first, in the order in which they are called. Any of them up to `around_handler` may
    end the exchange, or raise RequestError to fail it.
    """

    def admit(self, exchange: Exchange) -> None:
        """Before robots.txt is consulted. It may skip the request."""

    async def before_request(self, exchange: Exchange) -> None:
        """When robots.txt and the throttle allow the request. It may answer the request, or set its headers."""

    def on_send(self, request: Request) -> None:
        """As a request with a body goes out, be it the crawl's or a rendered page's."""

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """For an answer that is no redirect and no error. It may take the body, by answering or ending the exchange."""

    async def after_response(self, exchange: Exchange) -> None:
        """When the body has been read. The request still has its slot of the host."""

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """In place of the handler, which `proceed` calls. Links that it adds to `exchange.follows` are filtered too."""

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """When the error has been given its outcome: a retry, a skip or a failure."""

    def wants(self, url: str) -> bool:
        """Whether a URL on the crawl's site is to be fetched whatever the folder, include patterns and depth limit."""
        return False

    def filter_links(self, exchange: Exchange, links: list[NewRequest]) -> None:
        """For the links that are new to the run. It may give a link a reason to be skipped."""

    async def on_outcome(self, exchange: Exchange) -> None:
        """Last, however the exchange has gone. It may still change the outcome."""

    def on_start(self) -> None:
        """Before a worker claims its first request."""

    def before_commit(self) -> None:
        """Before each batch of outcomes is stored."""

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """When a batch has been stored."""

    def on_heartbeat(self) -> None:
        """About four times a second, unless the crawl is paused."""

    async def on_idle(self) -> bool:
        """When nothing is left to do. It may queue more, and then returns True."""
        return False

    async def close(self) -> None:
        """When a worker has stored its last outcome, or has been stopped."""


class PluginSet:
    """The plug-ins of one crawl. This one has none."""

    def __init__(self, plan: "Plan") -> None:
        self.plan = plan

    @asynccontextmanager
    async def opened(self, store: Store) -> AsyncIterator[None]:
        """Around the whole crawl, from before its run is begun or resumed."""
        yield

    def for_worker(self, engine: "Engine") -> Iterable[Plugin]:
        """A process has one worker, and a new one whenever it has lost its database."""
        return ()


class Hooks:
    """For each hook, the methods of the plug-ins that have it, in the order of the plug-ins."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        plugins = list(plugins)

        def collect(hook: Callable[..., Any]) -> tuple[Callable[..., Any], ...]:
            name = hook.__name__
            return tuple(getattr(plugin, name) for plugin in plugins if getattr(type(plugin), name) is not hook)

        self.admit = collect(Plugin.admit)
        self.before_request = collect(Plugin.before_request)
        self.on_send = collect(Plugin.on_send)
        self.on_headers = collect(Plugin.on_headers)
        self.after_response = collect(Plugin.after_response)
        self.around_handler = collect(Plugin.around_handler)
        self.on_error = collect(Plugin.on_error)
        self.wants = collect(Plugin.wants)
        self.filter_links = collect(Plugin.filter_links)
        self.on_outcome = collect(Plugin.on_outcome)
        self.on_start = collect(Plugin.on_start)
        self.before_commit = collect(Plugin.before_commit)
        self.after_commit = collect(Plugin.after_commit)
        self.on_heartbeat = collect(Plugin.on_heartbeat)
        self.on_idle = collect(Plugin.on_idle)
        self.close = collect(Plugin.close)
