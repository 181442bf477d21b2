"""Trying a handler on a string of HTML, or looking at one page, with nothing stored."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import time
from typing import Any

import msgspec
from msgspec import Struct

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.plan import Effects, Handler, Plan
from sitecomb.fetch.network import Resolver
from sitecomb.formats.page import Page
from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.outcome import Message
from sitecomb.model.policy import Policy
from sitecomb.model.request import MESSAGE_HANDLER, Request, checked_meta, new_call
from sitecomb.model.response import Headers, Response
from sitecomb.spiders.crawler import Crawler
from sitecomb.spiders.handling.context import Context
from sitecomb.spiders.handling.invoking import Invoker
from sitecomb.spiders.handling.marks import Function, Table
from sitecomb.spiders.queue import as_starts
from sitecomb.spiders.spider import Spider, table_of
from sitecomb.store.projects import open_scratch_store
from sitecomb.store.summary import summarise


class Tried(Struct):
    """What a handler would have done."""

    items: list[dict[str, Any]]
    datasets: dict[str, list[dict[str, Any]]]
    requests: list[Request]  # dispatched, downloaded and enqueued; no scope is applied
    files: dict[str, bytes]
    messages: list[tuple[str, Any]]  # each project and payload


def try_handler(
    handler: Function,
    html: str | bytes | None = None,
    url: str = "https://example.com/",
    *,
    meta: dict[str, Any] | None = None,
    status: int = 200,
    content_type: str = "text/html",
    payload: Any = None,
    crawler: Crawler | None = None,
) -> Tried:
    """Call a spider's method, such as `News().detail`, or a function. Its errors are raised.

    With no `html` it is called as `start` is, or `on_message` with `payload`. Give the `crawler` of a function
    that names other handlers.
    """
    owner, name = getattr(handler, "__self__", None), getattr(handler, "__name__", "handler")
    if isinstance(owner, Spider):
        table = table_of(owner)
    elif "self" in getattr(getattr(handler, "__code__", None), "co_varnames", ())[:1] and owner is None:
        raise UsageError(f"give the method of an instance, as in try_handler(News().{name}, html)")
    else:
        table = Table({name: handler, **(crawler.handlers if crawler else {})}, "the handlers of the crawler= given")
    name, effects = table.name_of(handler), Effects()
    request, response, page = new_call(name).request, None, None
    if name == MESSAGE_HANDLER:
        request = Message("test", "test", "test", payload).as_call().request
    if html is not None:
        request = Request(parse_address(url).url, checked_meta(meta), handler=name)
        body, charset = (html.encode(), "utf-8") if isinstance(html, str) else (html, None)
        response = Response(
            request.url, status, Headers([("content-type", content_type)]), body, content_type, charset, time()
        )
        page = Page.of(response)
    if work := Invoker(table, name)(Context(request, response, page, effects, table, "test")):
        with ThreadPoolExecutor(1) as elsewhere:  # the caller may have a loop running
            elsewhere.submit(asyncio.run, work).result()
    return _tried(request, effects)


def _tried(request: Request, effects: Effects) -> Tried:
    tried = Tried([], {}, list(effects.requests), effects.files, [(m.project, m.payload) for m in effects.messages])
    for item in effects.items:
        tried.items.append(msgspec.json.decode(item.json))
        tried.datasets.setdefault(item.dataset, []).append(tried.items[-1])
    for follow in effects.follows:
        urls = (url for url in follow.urls if not follow.filters.objection(url))
        tried.requests += [follow.request_for(url, request) for url in urls]
    return tried


async def fetch_context(url: str, options: Options | None = None, *, resolver: Resolver | None = None) -> Context:
    """What `sitecomb shell` opens: the context that a handler would get for a URL, whatever its status."""
    contexts = []

    async def keep(request: Request, response: Response | None, page: Page | None) -> Effects:
        contexts.append(
            Context(request, response, page, Effects(), Table({"shell": keep}, "the shell's handlers"), "shell")
        )
        return Effects()

    handlers = {"shell": Handler(keep, Policy(any_status=True))}
    plan = Plan(options=options or Options(), starts=as_starts(url), handlers=handlers, resolver=resolver)
    with open_scratch_store() as store:
        problems = summarise(store, await Crawl(plan, store).drive()).problems
    if not contexts:
        raise SitecombError("; ".join(problems))
    return contexts[0]
