"""A program's own `before_request` and `after_response`."""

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
from sitecomb.model.urls import origin_of
from sitecomb.plugins.logins.session import Session

_ANY_STATUS = range(1000)


class ProgramHooks(Struct):
    """The program's functions, made ready to be awaited on the worker's loop."""

    before_request: Sequence[Callable[[Request], Awaitable[None]]] = ()
    after_response: Sequence[Stage] = ()


class BeforeRequest(Plugin):
    """Lets the program change the headers of each attempt. They are sent, and never stored."""

    def __init__(self, engine: Engine, session: Session, hooks: ProgramHooks) -> None:
        self._hooks = hooks.before_request
        self._downloader = engine.downloader
        self._retries = engine.run.settings.retries
        self._session = session

    async def before_request(self, exchange: Exchange) -> None:
        """Call the hooks with a copy of the request."""
        request = exchange.request
        if exchange.lease.queue_type not in PAGE_QUEUES:
            return
        headers = exchange.headers or request.headers
        draft = replace(request, headers=dict(headers), meta=dict(request.meta))
        try:
            for hook in self._hooks:
                await hook(draft)
            if (draft.url, draft.method, draft.body) != (request.url, request.method, request.body):
                raise UsageError("before_request may change only request.headers: dispatch another request instead")
            changed = checked_headers(draft.headers)
        except RequestError:
            raise
        except Exception as error:
            fail_by_program(exchange, error, self._retries)
            exchange.end(exchange.outcome)
            return

        secrets = {
            name for name, value in changed.items() if name not in HARMLESS_HEADERS and headers.get(name) != value
        }
        if self._has_left_origin(request):
            changed = {name: value for name, value in changed.items() if name not in secrets}
        elif secrets:
            self._session.is_logged_in = True
        exchange.headers = changed

    def _has_left_origin(self, request: Request) -> bool:
        """Whether redirects have led to an origin that the user did not name, which must not get the secrets."""
        if not request.redirects or self._downloader.is_named(request.url):
            return False
        return origin_of(request.url) != origin_of(request.redirects[0])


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
                fail_by_program(exchange, error, self._retries)
                exchange.end(exchange.outcome)
                return
            check_status(exchange, response.status, self._retries)
        await proceed(exchange)
