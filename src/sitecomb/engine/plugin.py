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
        """Called before robots.txt is consulted. The hook may skip the request."""

    async def before_request(self, exchange: Exchange) -> None:
        """Called once robots.txt and the throttle allow the request. The hook may answer it, or set its headers."""

    def on_send(self, request: Request) -> None:
        """Called as a request with a body is sent, whether by the crawl or by a rendered page."""

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Called before the body is read, unless the response is a redirect or its status fails the request.

        The hook may read the body itself, and must then answer or end the exchange.
        """

    async def after_response(self, exchange: Exchange) -> None:
        """Called when the body has been read. The request still holds its slot of the host."""

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Wrap the handler, which `await proceed(exchange)` calls. Links added to `exchange.follows` are filtered."""

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Called once a RequestError has become the exchange's outcome: a retry, a skip or a failure."""

    def wants(self, url: str) -> bool:
        """Whether a URL on the crawl's site is to be fetched whatever the folder, include patterns and depth limit."""
        return False

    def filter_links(self, exchange: Exchange, links: list[NewRequest]) -> None:
        """Called with a page's links that are new to the run. Set a link's `reason` to have the link skipped.

        The hook is not called for a nofollow page, whose links are all skipped already.
        """

    async def on_outcome(self, exchange: Exchange) -> None:
        """Called last, however the exchange went. The hook may still change the outcome."""

    async def on_failure(self, exchange: Exchange) -> None:
        """Called if the final outcome is a failure, even by a fault in a stage. The hook may add to the outcome."""

    def on_start(self) -> None:
        """Called before a worker claims its first request."""

    def before_commit(self) -> None:
        """Called before each batch of outcomes is stored, and also when the batch is empty."""

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Called when a batch has been stored, with the outcomes whose leases still held."""

    def on_heartbeat(self) -> None:
        """Called about four times a second, unless the crawl is paused."""

    async def on_idle(self) -> bool:
        """Called when nothing is left to do. A hook that queues more requests returns True."""
        return False

    async def close(self) -> None:
        """Called when a worker has stored its last outcome, or has been stopped."""


class PluginSet:
    """Supplies the plug-ins of one crawl. This base class supplies none."""

    def __init__(self, plan: "Plan") -> None:
        self.plan = plan

    @asynccontextmanager
    async def opened(self, store: Store) -> AsyncIterator[None]:
        """Hold what the plug-ins need for the whole crawl. It is entered before the run is begun or resumed."""
        yield

    def before_resume(self, store: Store, run: int) -> None:
        """Called before the requests that a run has left are worked on again, by that run or by a later one."""

    def for_worker(self, engine: "Engine") -> Iterable[Plugin]:
        """Make the plug-ins of a new worker. A process replaces its one worker whenever it loses its database."""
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
        self.on_failure = collect(Plugin.on_failure)
        self.on_start = collect(Plugin.on_start)
        self.before_commit = collect(Plugin.before_commit)
        self.after_commit = collect(Plugin.after_commit)
        self.on_heartbeat = collect(Plugin.on_heartbeat)
        self.on_idle = collect(Plugin.on_idle)
        self.close = collect(Plugin.close)
