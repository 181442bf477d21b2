"""A program's own `before_request` and `after_response`."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.parts import Engine
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.engine.retries import check_status, fail_by_program
from sitecomb.model.errors import RequestError, UsageError
from sitecomb.model.options import HARMLESS_HEADERS, checked_headers
from sitecomb.model.request import PAGE_QUEUES, Request
from sitecomb.model.scope import EnqueueStrategy
from sitecomb.model.urls import origin_of
from sitecomb.plugins.logins.session import Session

log = logging.getLogger("sitecomb")

_ANY_STATUS = range(1000)
_CHOOSING_HEADERS = ("accept", "accept-language")
_CONDITIONS = {"if-none-match", "if-modified-since"}


class ProgramHooks(Struct):
    """The program's functions, made ready to be awaited on the worker's loop."""

    before_request: Sequence[Callable[[Request], Awaitable[None]]] = ()
    after_response: Sequence[Stage] = ()
    on_error: Sequence[Callable[[Exchange, Exception], Awaitable[None]]] = ()


class BeforeRequest(Plugin):
    """Lets the program change the headers of each attempt. They are sent, and never stored."""

    def __init__(self, engine: Engine, session: Session, hooks: ProgramHooks) -> None:
        self._hooks = hooks.before_request
        self._downloader = engine.downloader
        self._link_filter = engine.link_filter
        self._retries = engine.run.settings.retries
        self._spans_hosts = engine.run.job.scope in (EnqueueStrategy.ALL, EnqueueStrategy.SAME_DOMAIN)
        self._session = session
        self._has_warned = False
        session.is_logged_in = True  # a request is judged before the hook shows whether it adds a secret

    async def before_request(self, exchange: Exchange) -> None:
        """Have the hooks set the headers."""
        if exchange.lease.queue_type not in PAGE_QUEUES:
            return
        request = exchange.request
        before = exchange.headers or request.headers
        try:
            headers = await self._call_hooks(request, before)
        except RequestError:
            raise
        except Exception as error:
            fail_by_program(exchange, error, self._retries)
            exchange.end(exchange.outcome)
            return

        changed = {name for name, value in headers.items() if before.get(name) != value}
        secrets = changed - HARMLESS_HEADERS
        dropped = set()
        if secrets and self._was_led_away(request):
            self._warn(request)
            dropped |= secrets
        elif secrets:
            self._session.has_hook_secret = True
        if not changed.isdisjoint(_CHOOSING_HEADERS):  # the stored page may be another variant with the same ETag
            dropped |= _CONDITIONS - changed - request.headers.keys()
        exchange.headers = {name: value for name, value in headers.items() if name not in dropped}

    async def _call_hooks(self, request: Request, headers: dict[str, str]) -> dict[str, str]:
        """Return the headers that the hooks leave on a copy of the request."""
        draft = replace(request, headers=dict(headers), meta=dict(request.meta))
        for hook in self._hooks:
            await hook(draft)
        if (draft.url, draft.method, draft.body) != (request.url, request.method, request.body):
            raise UsageError("before_request may change only request.headers: dispatch another request instead")
        return checked_headers(draft.headers)

    def _was_led_away(self, request: Request) -> bool:
        """Whether the site, and not the user or the program, has chosen the request's origin."""
        if self._downloader.is_named(request.url):
            return False
        if request.redirects and origin_of(request.url) != origin_of(request.redirects[0]):
            return True
        # A narrow scope has an origin that nobody named only if a start URL has moved, or by a change of scheme.
        return not self._spans_hosts and self._link_filter.scope().admits(request.url)

    def _warn(self, request: Request) -> None:
        if not self._has_warned:
            self._has_warned = True
            origin = origin_of(request.url)
            log.warning("Secret headers from before_request are not sent to %s: start there if it needs them.", origin)


class AfterResponse(Plugin):
    """Shows the program each answer before its handler, errors too. A redirect or a download is no such answer."""

    def __init__(self, hooks: ProgramHooks, retries: int) -> None:
        self._hooks = hooks.after_response
        self._retries = retries

    async def before_request(self, exchange: Exchange) -> None:
        """Have the body of an error read too."""
        if exchange.lease.queue_type in PAGE_QUEUES and not exchange.request.save_as:
            exchange.wanted_statuses = _ANY_STATUS

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Call the hooks, and then the handler.

        A hook's RequestError counts as the request's own fault. Any other error counts as the handler's.
        """
        if response := exchange.response:
            try:
                for hook in self._hooks:
                    await hook(exchange)
            except RequestError:
                raise
            except Exception as error:
                fail_by_program(exchange, error, self._retries)  # the page is still kept, for a replay
            else:
                check_status(exchange, response.status, self._retries)
        await proceed(exchange)
