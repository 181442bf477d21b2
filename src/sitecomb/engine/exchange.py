"""What passes through the pipeline: one attempt at one request, and what its handler does."""

import operator
from collections.abc import Awaitable, Callable, Container, Coroutine
from typing import Any

from msgspec import Struct

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.page import Page
from sitecomb.model.outcome import Count, Item, Message, Note, Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import DEFAULT_PRIORITY, Lease, Policy, Request, State
from sitecomb.model.response import PageRecord, Response
from sitecomb.model.scope import EnqueueStrategy, UrlFilter

Work = Coroutine[Any, Any, None]  # what is left to be awaited of an async function


class Follow(Struct):
    """Links that a handler wants queued. They stay strings until they are known to be new."""

    urls: list[str]
    handler: str
    filters: UrlFilter = UrlFilter()
    strategy: EnqueueStrategy | None = None
    meta: dict[str, Any] = {}
    priority: int = DEFAULT_PRIORITY
    is_chosen: bool = False  # a selector or an include pattern picked the links


class Draft(Struct):
    """What a handler has saved, while it waits for the program's `on_item`."""

    item: Any
    dataset: str
    key: Any


class Retry(Struct):
    """A handler's wish for another attempt, after so many seconds or else after the usual wait."""

    after: float | None


class Effects(Struct):
    """What a handler has asked for. None of it happens unless the handler returns."""

    follows: list[Follow] = []
    items: list[Item] = []
    requests: list[Request] = []
    files: dict[str, bytes] = {}
    messages: list[Message] = []
    notes: list[Note] = []
    times_again: dict[str, int] = {}  # how often each URL is among the requests with `again`
    drafts: list[Draft] = []
    counts: list[Count] = []
    finish_reason: str | None = None
    retry: Retry | None = None  # if this is set, none of the rest happens


class Handler(Struct, frozen=True):
    """A function that is given each exchange of its requests, and adds to the exchange's `effects`."""

    function: Callable[["Exchange"], Awaitable[None]]
    policy: Policy = Policy()


class Exchange:
    """One attempt at a request. Each stage of the pipeline, and each plug-in, reads it and adds to it."""

    def __init__(self, lease: Lease, policy: Policy, selectors: ContentSelectors = NO_SELECTORS) -> None:
        self.lease = lease
        self.request = lease.request
        self.policy = policy

        # How the request is fetched.
        self.needs_fetch = True
        self.headers: dict[str, str] | None = None  # sent in place of the request's own, and never stored
        self.is_stream = False  # the time-out is for each piece of the body, and not for all of it
        self.wanted_statuses: Container[int] = ()  # error statuses that a plug-in will judge itself

        # What came back. A spider's tick or message has no record and no response.
        self.record: PageRecord | None = None
        self.response: Response | None = None
        self.earlier: PageRecord | None = None  # what the same visitor got in the last run
        self.load_stored_page: Callable[[], Page | None] | None = None  # set if the body was not downloaded again
        self.is_snapshot = False  # in a replay or a test: the body stands for what a tab showed last

        # A user's handler is begun through this, in the user's thread.
        self.run_handler: Callable[[Callable[[], Work | None]], Work | None] = operator.call

        # The results.
        self.effects = Effects()
        self.follows: list[Follow] = []
        self.error: Exception | None = None  # what the program's own code raised
        self.outcome = Outcome(lease, State.DONE)
        self.has_ended = False  # the outcome is final, and no handler is to be called
        self.has_failed = False  # the request has failed already, and this exchange only calls `on_error`

        self._selectors = selectors
        self._page: Page | None = None
        self._page_source: bytes | None = None

    @property
    def page(self) -> Page | None:
        """The response's body as a page, whatever its type. It is parsed on first use."""
        response = self.response
        if response is None or response.body is None:
            return None
        if self._page_source is not response.body:  # rendering replaces the body
            self._page = Page.of(response)
            self._page.selectors = self._selectors
            self._page_source = response.body
        return self._page

    def html_page(self) -> Page | None:
        """The page if it is HTML, from the store if its body was not downloaded again."""
        if self.response and self.response.is_html:
            return self.page
        return self.load_stored_page() if self.load_stored_page else None

    def answer(self, response: Response, record: PageRecord) -> None:
        """Give the exchange its response, from the network or from the store."""
        self.response = response
        self.record = record
        self.outcome.page = record
        self.needs_fetch = False

    def end(self, outcome: Outcome) -> None:
        """Set the final outcome. The request is then neither fetched nor handled."""
        self.outcome = outcome
        self.follows = []
        self.needs_fetch = False
        self.has_ended = True

    def skip(self, reason: Reason, detail: str | None = None) -> None:
        """End the exchange as skipped, without counting an attempt."""
        self.end(Outcome(self.lease, State.SKIPPED, reason, detail, tried=False))

    def put_back(self) -> None:
        """Return the request to the queue, without counting an attempt."""
        self.end(Outcome(self.lease, State.QUEUED, tried=False))
