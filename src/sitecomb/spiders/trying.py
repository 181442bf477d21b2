"""Trying a handler on a string of HTML, or looking at one page, with nothing stored."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import msgspec
from msgspec import Struct

from sitecomb.engine.exchange import Exchange, Handler, Work
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.pipeline import Pipeline
from sitecomb.engine.plugin import Hooks
from sitecomb.fetch.network import Resolver
from sitecomb.formats.directives import record_of_headers
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import RequestError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.outcome import Message, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import (
    MESSAGE_HANDLER,
    Lease,
    Policy,
    QueueType,
    Request,
    checked_meta,
    checked_session,
    new_call,
)
from sitecomb.model.response import Headers, Response
from sitecomb.model.run import Job, Run, Settings
from sitecomb.plugins.user_hooks import AfterResponse
from sitecomb.spiders.crawler import Crawler
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.functions import Function
from sitecomb.spiders.handling.invoking import Invoker, hooks_of
from sitecomb.spiders.handling.marks import Table
from sitecomb.spiders.one_page import fetch_exchange
from sitecomb.spiders.spider import Spider, table_of

_PROJECT = "test"


class Tried(Struct):
    """What a handler would have done."""

    items: list[dict[str, Any]]
    datasets: dict[str, list[dict[str, Any]]]
    requests: list[Request]  # dispatched, downloaded and enqueued; no scope is applied
    files: dict[str, bytes]
    messages: list[tuple[str, Any]]  # each project and payload
    counts: dict[str, int] = {}
    dropped: dict[str, int] = {}  # how many items `on_item` dropped for each reason
    retry_after: float | None = None  # set if it called `ctx.retry`, and 0 if it named no wait
    finish_reason: str | None = None


def try_handler(
    handler: Function,
    html: str | bytes | None = None,
    url: str = "https://example.com/",
    *,
    meta: dict[str, Any] | None = None,
    status: int = 200,
    content_type: str = "text/html",
    payload: Any = None,
    session: str | None = None,
    error: Exception | None = None,
    crawler: Crawler | None = None,
) -> Tried:
    """Call a handler on a string of HTML as a crawl would, and return what it did. Nothing is fetched or stored.

        tried = try_handler(News().detail, "<h1>Storm</h1>")
        assert tried.items[0]["title"] == "Storm"

    An error that the handler raises is raised here.

    Args:
        handler: A function, or a method of a spider's instance.
        html: The response's body. Without it, the handler is called with no page, as `start` is.
        url: The page's URL, against which links are resolved.
        meta: What the handler finds in `ctx.meta`.
        status: The response's status. The handler is called whatever it is.
        content_type: The response's media type.
        payload: The message for `on_message`.
        session: The session of the page's request.
        error: The error for `on_error`, if that is the handler.
        crawler: The function's crawler, if the function names other handlers or relies on its hooks.
    """
    table = _table_of(handler, crawler)
    name = table.name_of(handler)
    if html is not None or error:
        request = Request(parse_address(url).url, checked_meta(meta), handler=name, session=checked_session(session))
    elif name == MESSAGE_HANDLER:
        request = Message(_PROJECT, _PROJECT, _PROJECT, payload).as_call().request
    else:
        request = new_call(name).request

    pipeline = _pipeline_for(table, name, error)
    exchange = pipeline.exchange_for(Lease(0, 0, "", QueueType.BEGUN, 0, request))
    exchange.has_failed = error is not None
    if html is not None:
        _answer(exchange, html, status, content_type)
    outcome = _run_without_loop(pipeline.process(exchange))
    if retry := exchange.effects.retry:
        return Tried([], {}, [], {}, [], retry_after=retry.after or 0)
    if exchange.error:
        raise exchange.error
    if outcome.reason:  # an `after_response` hook has raised RequestError
        raise RequestError(outcome.detail or "", outcome.reason)
    return _tried(exchange)


async def fetch_context(url: str, options: Options | None = None, *, resolver: Resolver | None = None) -> Context:
    """What `sitecomb shell` opens: the context that a handler would get for a URL, whatever its status."""
    exchange = await fetch_exchange(url, options or Options(), resolver)
    return Context(exchange, Table({}, "the shell's handlers"), "shell")


def _table_of(handler: Function, crawler: Crawler | None) -> Table:
    owner = getattr(handler, "__self__", None)
    if isinstance(owner, Spider):
        return table_of(owner)
    name = getattr(handler, "__name__", "handler")
    first_parameter = getattr(getattr(handler, "__code__", None), "co_varnames", ())[:1]
    if owner is None and "self" in first_parameter:
        raise UsageError(f"give the method of an instance, as in try_handler(News().{name}, html)")
    functions = {name: handler, **(crawler.handlers if crawler else {})}
    return Table(functions, "the handlers of the crawler= given", crawler.table().hooks if crawler else None)


def _pipeline_for(table: Table, name: str, error: Exception | None) -> Pipeline:
    """Make a pipeline for one handler, with no network, no store and no scope."""
    options = Options(retries=0)
    run = Run(Job.of(options, []), Settings.of(options, []), [], time.time())
    invoker = Invoker(table, name, _PROJECT, _call_and_wait, more=[error] if error else [])
    plugins = [] if error else [AfterResponse(hooks_of(table, _PROJECT, _call_and_wait), retries=0)]
    return Pipeline(run, {name: Handler(invoker, Policy(any_status=True))}, LinkFilter(run.job, []), Hooks(plugins))


def _answer(exchange: Exchange, html: str | bytes, status: int, content_type: str) -> None:
    if not isinstance(html, str | bytes):
        raise UsageError(f"give the response's body as text or bytes, not as a {type(html).__name__}")
    headers = Headers([("content-type", content_type)])
    record = record_of_headers(status, headers, 0)
    body = html.encode() if isinstance(html, str) else html
    charset = "utf-8" if isinstance(html, str) else None
    response = Response(exchange.request.url, status, headers, body, content_type, charset, record.fetched_at)
    exchange.answer(response, record)
    exchange.is_snapshot = True


async def _call_and_wait(function: Callable[[], Work | None], afterwards: Callable[[], None] | None = None) -> None:
    """The `Caller` of a test. A plain function runs in the test's thread, and an async one on a loop of its own."""
    if work := function():
        with ThreadPoolExecutor(1) as elsewhere:  # the test may have a loop running
            elsewhere.submit(asyncio.run, work).result()
    if afterwards:
        afterwards()


def _run_without_loop(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """With no network, and with `_call_and_wait`, the pipeline never has to wait for an event loop."""
    try:
        work.send(None)
    except StopIteration as end:
        return cast(Outcome, end.value)
    raise AssertionError("the pipeline has waited")


def _tried(exchange: Exchange) -> Tried:
    outcome = exchange.outcome
    requests = [new.request for new in outcome.new_requests if new.reason in (None, Reason.OUT_OF_SCOPE)]
    messages = [(message.project, message.payload) for message in outcome.messages]
    tried = Tried([], {}, requests, exchange.effects.files, messages, finish_reason=outcome.finish_reason)
    for count in outcome.counts:
        totals = tried.dropped if count.is_drop else tried.counts
        totals[count.name] = totals.get(count.name, 0) + count.amount
    for item in outcome.items:
        fields = msgspec.json.decode(item.json)
        tried.items.append(fields)
        tried.datasets.setdefault(item.dataset, []).append(fields)
    return tried
