"""A program's `on_error`: it is called for each request that has failed for good."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from sitecomb.engine.exchange import Exchange, Handler
from sitecomb.engine.parts import Engine
from sitecomb.engine.pipeline import Pipeline
from sitecomb.engine.plugin import Hooks, Plugin
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy, Source, State
from sitecomb.model.response import Response
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.calls import Calls, Messages
from sitecomb.plugins.downloads import Files
from sitecomb.plugins.poison_requests import MOST_CRASHES, PoisonRequests
from sitecomb.plugins.slow_handlers.plugin import SlowHandlers
from sitecomb.plugins.trying_again import TryingAgain
from sitecomb.plugins.user_hooks import ProgramHooks

# The plug-ins that guard a program's code, or carry out what it asks for. The others judge an answer.
_FOR_EFFECTS = (ActionGuard, TryingAgain, PoisonRequests, Calls, Messages, Files, SlowHandlers)
_ANY_ANSWER = Policy(any_status=True)


class Failures(Plugin):
    """Calls `on_error` as the handler of a second exchange, and adds that exchange's effects to the failure."""

    def __init__(self, engine: Engine, hooks: ProgramHooks, plugins: Sequence[Plugin]) -> None:
        self._engine = engine
        self._on_error = hooks.on_error
        self._hooks = Hooks(plugin for plugin in plugins if isinstance(plugin, _FOR_EFFECTS))
        self._errors: dict[Exchange, RequestError] = {}

    def on_error(self, exchange: Exchange, error: RequestError) -> None:
        """Keep the error, which may be of a class that the program has defined."""
        self._errors[exchange] = error

    async def on_outcome(self, exchange: Exchange) -> None:
        """Forget an error that has not failed its request."""
        if exchange.outcome.state is not State.FAILED:
            self._errors.pop(exchange, None)

    async def on_failure(self, exchange: Exchange) -> None:
        """Show the program the failure."""
        error = self._error_of(exchange)
        has_killed_on_error = (exchange.lease.crash_count or 0) > MOST_CRASHES
        if has_killed_on_error or exchange.request.source is Source.SITE:  # a search for sitemaps is not the program's
            return

        second = Exchange(exchange.lease, _ANY_ANSWER)
        second.has_failed = True
        second.response = _answer_to_show(exchange)
        second.record = exchange.record and replace(exchange.record)
        handlers = {exchange.request.handler: Handler(partial(self._call_hooks, error))}
        pipeline = Pipeline(self._engine.run, handlers, self._engine.link_filter, self._hooks)
        result = await pipeline.process(second)

        if result.state is State.DONE:
            _add_effects(exchange.outcome, result)
        elif result.state is State.QUEUED:  # it saves a file, which this worker cannot
            exchange.put_back()
        else:
            exchange.outcome.detail = f"{exchange.outcome.detail}\non_error failed too: {result.detail}"

    async def _call_hooks(self, error: Exception, exchange: Exchange) -> None:
        for hook in self._on_error:
            await hook(exchange, error)

    def _error_of(self, exchange: Exchange) -> Exception:
        """What the program's own code raised, or else a RequestError with the failure's reason."""
        outcome = exchange.outcome
        raised = self._errors.pop(exchange, None)
        if raised and raised.reason is outcome.reason:
            return raised
        if exchange.error and outcome.reason in (Reason.HANDLER, Reason.BROWSER):
            return exchange.error
        return RequestError((outcome.detail or "").partition("\n")[0], outcome.reason or Reason.UNREADABLE)


def _answer_to_show(exchange: Exchange) -> Response | None:
    """The server's last answer, if there was one. A body that was not read is empty, and a tab has been closed."""
    if response := exchange.response:
        return replace(response, body=response.body or b"", tab=None)
    if record := exchange.record:
        url = exchange.request.url
        return Response(url, record.status, record.read_headers(), b"", record.content_type, None, record.fetched_at)
    return None


def _add_effects(failure: Outcome, result: Outcome) -> None:
    failure.items = result.items
    failure.files = result.files
    failure.messages = result.messages
    failure.counts = result.counts
    failure.finish_reason = result.finish_reason
    failure.notes += result.notes
    failure.new_requests += result.new_requests
