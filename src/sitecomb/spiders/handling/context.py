"""What a handler is given."""

import copy
import logging
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, cast

import msgspec
from msgspec.structs import replace

from sitecomb.engine.exchange import Draft, Exchange, Follow, Retry
from sitecomb.formats.directives import refresh_header
from sitecomb.formats.forms import fill_form
from sitecomb.formats.page import Page
from sitecomb.model import limits
from sitecomb.model.errors import UsageError
from sitecomb.model.options import check_number
from sitecomb.model.outcome import DEFAULT_DATASET, Count, Message, checked_dataset
from sitecomb.model.request import DOWNLOADS_OF, Source, checked_meta, checked_priority, checked_session
from sitecomb.model.response import LiveTab, Response
from sitecomb.model.routes import route_of, without_route
from sitecomb.model.scope import EnqueueStrategy, Patterns, UrlFilter
from sitecomb.model.urls import origin_of, without_tls
from sitecomb.plugins.downloads import default_name
from sitecomb.spiders.handling.functions import Function
from sitecomb.spiders.handling.items import as_json, as_label
from sitecomb.spiders.handling.marks import Table
from sitecomb.spiders.handling.remote import Remote, on_loop
from sitecomb.spiders.handling.sending import fill_in, mark_again, new_request
from sitecomb.store.file_names import safe_name
from sitecomb.store.projects import folder_name

if TYPE_CHECKING:
    import playwright.async_api

_LARGEST_COUNT = 10**15  # sums must fit in 64 bits


class Context:
    """A handler's argument, `ctx`: the response, and the methods that queue requests and save results.

    What a handler queues, saves or sends takes effect only if the handler returns without an error. A spider's `start`,
    cron methods and `on_message` have no response, so `url`, `response` and `page` raise UsageError there.

    Attributes:
        request: A copy of the `Request` that is being handled.
        log: The logger for handlers, "sitecomb.handler".
    """

    log = logging.getLogger("sitecomb.handler")

    def __init__(self, exchange: Exchange, table: Table, project: str) -> None:
        self.request = replace(exchange.request)  # a copy, so that a handler's changes go nowhere
        self._exchange = exchange
        self._response = exchange.response
        self._effects = exchange.effects
        self._table = table
        self._project = project
        self._has_read_response = False

    @property
    def url(self) -> str:
        """The page's URL, after any redirects. `on_error` has it even if there is no response."""
        if self._exchange.has_failed:
            return self.request.url
        return (self._response or self.response).url

    @property
    def response(self) -> Response:
        """The HTTP response, with its status, headers and body."""
        if self._response is None and not self._is_call:
            raise UsageError(f"{self.request.url} got no response: in on_error, look at the error first")
        if self._response is None:
            raise UsageError(f"{self.request.handler} is not called for a page: fetch one with ctx.dispatch")
        self._has_read_response = True
        return self._response

    @property
    def page(self) -> Page:
        """The response as a document to search, as in `ctx.page.css_first("h1")`. It is parsed on first use."""
        response = self.response
        return self._exchange.page or Page.of(response)

    @property
    def tab(self) -> "playwright.async_api.Page":
        """The live Playwright page, for an async handler of a rendered page. It is closed when the handler returns."""
        live = self._live_tab()
        return cast("playwright.async_api.Page", Remote(live.page, live.loop))

    async def settle(self, wait_for: str | None = None) -> None:
        """After using `tab`, wait until it is at rest, and update `page` and `response` to what it now shows.

        `wait_for` is a selector that the page must match first.
        """
        if not self._can_skip_to_last_view:
            live = self._live_tab()
            await on_loop(live.settle(wait_for), live.loop)

    async def scroll(self, times: int = 20) -> None:
        """Scroll `tab` and its inner scrollers to the end and `settle`, until no more loads or `times` is reached."""
        if not self._can_skip_to_last_view:
            live = self._live_tab()
            await on_loop(live.scroll(times), live.loop)

    @property
    def meta(self) -> dict[str, Any]:
        """What was given as `meta` when the request was queued."""
        return {} if self._is_call else self.request.meta

    @property
    def fetched_at(self) -> datetime:
        """When the response was fetched, in UTC. A replay gives the original time."""
        return datetime.fromtimestamp(self.response.fetched_at, UTC)

    @property
    def sender(self) -> str | None:
        """In `on_message`, the project that sent the message. Elsewhere, None."""
        message = Message.of(self.request)
        return message.sender if message else None

    def enqueue_links(
        self,
        selector: str | None = None,
        *,
        include: Patterns = None,
        exclude: Patterns = None,
        strategy: EnqueueStrategy | str | None = None,
        handler: Function | str | None = None,
        meta: dict[str, Any] | None = None,
        priority: int | None = None,
    ) -> None:
        """Queue the page's links. A response that is not HTML has none.

            ctx.enqueue_links("a.product", handler=product)

        Args:
            selector: A CSS selector. Only the links in what it matches are queued.
            include: Patterns of which a link must match one. They narrow the crawl's own filters.
            exclude: Patterns that a link must not match.
            strategy: The scope for these links, such as "same-domain", in place of the crawl's.
            handler: The handler for the linked pages, or its name. The default is the current handler.
            meta: Values that the handler finds in `ctx.meta`. They must fit in JSON.
            priority: From 0 to 32, with higher ones fetched first. The default is the handler's priority.
        """
        name = self._table.name_of(self.request.handler if handler is None else handler)
        if self.response.is_html:
            follow = Follow(
                self._all_urls() if selector is None else self.page.urls_in(selector),
                name,
                UrlFilter.of(include, exclude),
                None if strategy is None else EnqueueStrategy(strategy),
                checked_meta(meta),
                self._priority(name, priority),
                is_chosen=selector is not None or bool(include),
            )
            self._effects.follows.append(follow)

    def dispatch(
        self,
        handler: Function | str,
        /,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        form: Any = None,
        json: Any = None,
        body: bytes | str | None = None,
        meta: dict[str, Any] | None = None,
        priority: int | None = None,
        session: str | None = None,
        again: bool = False,
    ) -> None:
        """Queue one request for a handler, on any host. Give at most one of `form`, `json` and `body`.

            ctx.dispatch(self.detail, "/items/1", meta={"category": "books"})

        Args:
            handler: The handler for the response, or its name.
            url: The URL. A relative URL is resolved against the page.
            method: The HTTP method. The default is POST if there is a body, and otherwise GET.
            headers: More headers for this request.
            form: Fields to send URL-encoded. In a GET they go in the query.
            json: A value to send as JSON.
            body: Bytes or text to send as they are.
            meta: Values that the handler finds in `ctx.meta`. They must fit in JSON.
            priority: From 0 to 32, with higher ones fetched first. The default is the handler's priority.
            session: The name of a visitor that has its own cookies, browser state and proxy. The default is the
                session of the current request, and "" is the crawl's own.
            again: Make the request even if the run has made it already, or its `age` is not over. Its default
                priority is one higher than the handler's.
        """
        name = self._table.name_of(handler)
        if request := new_request(self._exchange, url, name, self._priority(name, priority)):
            request.meta = checked_meta(meta)
            if session is not None:
                request.session = checked_session(session)
            if method or headers or form is not None or json is not None or body is not None:
                fill_in(request, method, {**request.headers, **(headers or {})}, form, json, body)
            if self._table.is_rendered(name):
                request.url = without_route(request.url) + route_of(url)
            if again:
                mark_again(request, self._exchange, goes_ahead=priority is None)
            self._effects.requests.append(request)

    def submit_form(
        self,
        handler: Function | str,
        values: Mapping[str, Any],
        selector: str | None = None,
        *,
        meta: dict[str, Any] | None = None,
        session: str | None = None,
        again: bool = False,
    ) -> None:
        """Fill in a form of the page with `values`, and queue its submission for `handler`.

        The form is the one that `selector` matches, or else the first with a field for each value. Other fields, hidden
        ones too, keep their values. Raises UsageError if the form would send a password to another origin.
        `meta`, `session` and `again` are as for `dispatch`.
        """
        form = fill_form(self.page, values, selector)
        origin = origin_of(self.url)
        if form.has_password and origin not in (origin_of(form.url), without_tls(origin_of(form.url))):
            raise UsageError(f"the form would send a password to {origin_of(form.url)}: dispatch it, if that is right")
        headers = {"origin": origin, "referer": self.url} if origin_of(form.url) == origin else {}
        self.dispatch(
            handler,
            form.url,
            method=form.method,
            form=form.fields,
            headers=headers,
            meta=meta,
            session=session,
            again=again,
        )
        self._effects.requests[-1].has_password = form.has_password

    def save(self, item: Any, dataset: str = DEFAULT_DATASET, *, key: Any = None) -> None:
        """Store an item in a dataset. The item is a dict, a dataclass or a model.

            ctx.save({"url": ctx.url, "price": 5}, "products", key="url")

        An item with a `key` replaces the earlier item with that key. The key is a field's name, a value, or a tuple of
        these.
        """
        if self._table.hooks.on_item:  # it is called later, and the handler may go on to change the item
            self._effects.drafts.append(Draft(copy.deepcopy(item), checked_dataset(dataset), key))
        else:
            self._effects.items.append(self._table.items.item_of(item, dataset, key))

    def count(self, name: str, amount: int = 1) -> None:
        """Add to one of the program's own figures, which the summary has as `counts`."""
        if not isinstance(amount, int) or abs(amount) > _LARGEST_COUNT:
            raise UsageError(f"a count grows by a whole number, not by {amount!r:.100}")
        self._effects.counts.append(Count(as_label(name), int(amount)))

    def retry(self, after: float | None = None) -> None:
        """Drop all that this handler does, and make its request again. That uses up one of the request's retries.

        `after` is the wait in seconds. The default is that of any other retry.
        """
        if self._exchange.has_failed:
            raise UsageError("this request has failed for good: to make it once more, dispatch it with again=True")
        self._effects.retry = Retry(None if after is None else check_number("after", after, float, 0))

    def finish(self, reason: str = "finished") -> None:
        """End the run as finished. Requests that are on their way are still handled, and the rest are skipped."""
        self._effects.finish_reason = as_label(reason)

    def save_file(self, name: str | os.PathLike[str], content: bytes | str) -> str:
        """Write a file in the project's `files` folder, and return the name that it has there."""
        if not isinstance(content, str | bytes | bytearray | memoryview):
            raise UsageError(f"a file's content must be bytes or text, not {type(content).__name__}")
        name = safe_name(name)
        self._effects.files[name] = content.encode(errors="replace") if isinstance(content, str) else bytes(content)
        return name

    def download_and_save_file(
        self, url: str, name: str | os.PathLike[str] | None = None, *, headers: Mapping[str, str] | None = None
    ) -> str | None:
        """Queue a download into the project's `files` folder, and return the name that the file will have there.

        The default name comes from the URL. Returns None for a link that is no HTTP URL, such as mailto:.
        """
        own = self._table.name_of(self.request.handler.removeprefix(DOWNLOADS_OF))
        request = new_request(self._exchange, url, DOWNLOADS_OF + own, self._priority(own, None))
        if request is None:
            return None
        fill_in(request, None, {**request.headers, **(headers or {})}, None, None, None)
        request.save_as = default_name(request) if name is None else safe_name(name)
        self._effects.requests.append(request)
        return request.save_as

    def send_message(self, project: str, payload: Any) -> None:
        """Have that project's spider called once with `on_message(ctx, payload)`, now or when it next runs."""
        if not isinstance(project, str):
            raise UsageError(f"a message goes to a project by its name, not to {project!r}")
        folder_name(project)
        json = as_json(payload, "send this payload")
        if len(json) > limits.MESSAGE_BYTES:
            raise UsageError(
                f"a message may be {limits.MESSAGE_BYTES // limits.MIB} MiB at most: save a file, and name it"
            )
        message_id = os.urandom(12).hex()
        self._effects.messages.append(Message(message_id, self._project, project, msgspec.json.decode(json)))

    def _all_urls(self) -> list[str]:
        """The page's URLs, with the target of any Refresh header."""
        refresh = refresh_header(self.response)
        return [*self.page.urls, *refresh.urls] if refresh else list(self.page.urls)

    @property
    def _is_call(self) -> bool:
        return self.request.source is Source.CALL

    @property
    def _can_skip_to_last_view(self) -> bool:
        """A snapshot is the page after its last scroll. A handler that has read it already wanted an earlier view."""
        return self._exchange.is_snapshot and not self._has_read_response

    def _live_tab(self) -> LiveTab:
        if self.response.tab is None:
            raise UsageError(
                "only an async handler has a tab, with render=True or @schedule.render(), and not in a replay"
            )
        return self.response.tab

    def _priority(self, handler: str, given: int | None) -> int:
        return self._table.marks[handler].policy.priority if given is None else checked_priority(given)
