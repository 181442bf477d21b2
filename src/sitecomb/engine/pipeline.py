"""The stages that every request passes through, from its lease to its outcome."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from sitecomb.engine.exchange import Exchange, Follow, Handler
from sitecomb.engine.fetching import Fetching
from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plugin import Hooks, Stage
from sitecomb.engine.retries import HostNotReadyError, fail_by_program, outcome_of_error
from sitecomb.engine.sitemaps import outcome_of_unread
from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.directives import has_directives, note_headers, note_markup
from sitecomb.formats.robots import product_token
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, Lease, Policy, QueueType, State
from sitecomb.model.response import PageRecord, Response
from sitecomb.model.run import Run

_DEFAULT_POLICY = Policy()
_HANDLED_QUEUES = (*PAGE_QUEUES, QueueType.CALL)


class Pipeline:
    """Turns an exchange into an outcome. With no `fetching`, each exchange must come with its response."""

    def __init__(
        self,
        run: Run,
        handlers: Mapping[str, Handler],
        link_filter: LinkFilter,
        hooks: Hooks,
        fetching: Fetching | None = None,
    ) -> None:
        self._handlers = handlers
        self._link_filter = link_filter
        self._hooks = hooks
        self._fetching = fetching
        self._retries = run.settings.retries
        self._agent = product_token(run.settings.user_agent)
        self._selectors = ContentSelectors.of(run.settings)
        self._obeys_nofollow = run.job.obeys_nofollow
        self._call_wrapped_handler = _wrap_stage(self._call_handler, hooks.around_handler)

    def exchange_for(self, lease: Lease) -> Exchange:
        """Make the exchange for a lease, with the policy of the request's handler."""
        handler = self._handlers.get(lease.request.handler)
        return Exchange(lease, handler.policy if handler else _DEFAULT_POLICY, self._selectors)

    async def process(self, exchange: Exchange) -> Outcome:
        """Take one request through every stage, and return its outcome. The comments name each stage's hooks."""
        try:
            if fetching := self._fetching:
                try:
                    self._admit(exchange)  # admit
                    if exchange.needs_fetch:
                        await fetching.get_permission(exchange)  # robots.txt and the throttle, then before_request
                    if exchange.needs_fetch:
                        await fetching.fetch(exchange)  # on_headers, after_response
                finally:
                    fetching.release_slot(exchange)
            if not exchange.has_ended:
                await self._handle(exchange)  # around_handler
        except HostNotReadyError:
            exchange.put_back()
        except RequestError as error:
            self._fail(exchange, error)  # on_error

        if exchange.follows:
            self._filter_links(exchange)  # filter_links
        for hook in self._hooks.on_outcome:
            await hook(exchange)
        return exchange.outcome

    def _admit(self, exchange: Exchange) -> None:
        """End a request that is not to be made at all."""
        request = exchange.request
        if request.handler not in self._handlers and exchange.lease.queue_type in _HANDLED_QUEUES:
            detail = f"there is no handler {request.handler} any more: bring it back, and use `sitecomb retry`"
            exchange.end(Outcome(exchange.lease, State.FAILED, Reason.HANDLER, detail, tried=False))
        elif self._link_filter.is_site_file(request):
            exchange.skip(Reason.NOT_A_PAGE)
        for hook in self._hooks.admit:
            if not exchange.has_ended:
                hook(exchange)

    async def _handle(self, exchange: Exchange) -> None:
        """Call the handler inside the plug-ins' wrappers, apply its effects, and read the headers' directives."""
        await self._call_wrapped_handler(exchange)
        if exchange.has_ended:
            return
        if exchange.error is None:
            self._apply_effects(exchange)

        response = exchange.response
        record = exchange.record
        if response and record and has_directives(response.headers):
            named = note_headers(record, response, self._agent)
            if exchange.policy.links_only and exchange.policy.takes(record.status):
                exchange.follows.append(Follow(named, exchange.request.handler))

    async def _call_handler(self, exchange: Exchange) -> None:
        """Call the handler if it takes this response, or if the request fetches nothing. Then keep the page."""
        response = exchange.response
        body = response.body if response else None
        is_taken = response is None or (body is not None and exchange.policy.takes(response.status))
        if is_taken and exchange.error is None:
            try:
                await self._handlers[exchange.request.handler].function(exchange)
            except Exception as error:
                fail_by_program(exchange, error, self._retries)

        if response and exchange.record and body is not None:
            if response.body is not body:  # the handler has let its tab settle again
                exchange.record.content = None
            self._keep_page(exchange, response, exchange.record, is_taken)

    def _apply_effects(self, exchange: Exchange) -> None:
        effects = exchange.effects
        outcome = exchange.outcome
        outcome.items = effects.items
        outcome.messages = effects.messages
        outcome.counts = effects.counts
        outcome.finish_reason = effects.finish_reason
        outcome.notes += effects.notes
        outcome.new_requests += map(self._link_filter.judge_dispatched, effects.requests)
        exchange.follows = effects.follows + exchange.follows

    def _keep_page(self, exchange: Exchange, response: Response, record: PageRecord, is_taken: bool) -> None:
        """Record the directives in the page's markup, and have the body stored unless an earlier run stored it."""
        page = exchange.page if response.is_html else None
        outcome = exchange.outcome
        if page and not record.reuse:
            note_markup(record, page, self._agent)
        if (page or is_taken) and not record.content and outcome.state is not State.DELAYED:
            outcome.body = response.body
            outcome.links = page.known_urls if page and is_taken else []

    def _fail(self, exchange: Exchange, error: RequestError) -> None:
        outcome = outcome_of_error(exchange, error, self._retries)
        if exchange.lease.queue_type is QueueType.SITEMAP and outcome.state is not State.DELAYED:
            outcome = outcome_of_unread(exchange, error)
        exchange.end(outcome)
        for hook in self._hooks.on_error:
            hook(exchange, error)

    def _filter_links(self, exchange: Exchange) -> None:
        request = exchange.request
        links = [link for follow in exchange.follows for link in self._link_filter.new_links(request, follow)]
        if self._obeys_nofollow and exchange.record and exchange.record.nofollow:
            for link in links:
                if link.reason in (None, Reason.OUT_OF_SCOPE):  # a wider scope must not revive the link
                    link.reason = Reason.NOFOLLOW
                    link.detail = f"linked from {request.url}"
        else:
            for hook in self._hooks.filter_links:
                hook(exchange, links)
        exchange.outcome.new_requests += links


def _wrap_stage(stage: Stage, wrappers: Sequence[Callable[..., Awaitable[None]]]) -> Stage:
    """Wrap a stage in the `around_handler` hooks. The first wrapper is the outermost."""
    for wrapper in reversed(wrappers):
        stage = partial(wrapper, proceed=stage)
    return stage
