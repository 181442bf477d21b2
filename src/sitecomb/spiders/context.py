"""What a handler is given."""

import logging
from collections.abc import Callable, Collection
from typing import Any

import msgspec

from sitecomb.engine.plan import Effects, Follow
from sitecomb.formats.page import Page
from sitecomb.model.errors import UsageError
from sitecomb.model.filters import Patterns, UrlFilter
from sitecomb.model.outcome import DEFAULT_DATASET, Item
from sitecomb.model.request import DEFAULT_PRIORITY, Request, checked_meta, checked_priority
from sitecomb.model.response import Response
from sitecomb.model.scope import EnqueueStrategy


class Context:
    """One answer. What a handler does through it takes effect only if the handler returns."""

    log = logging.getLogger("sitecomb.handler")

    def __init__(
        self, request: Request, response: Response, page: Page, effects: Effects, handlers: Collection[str]
    ) -> None:
        self.url = request.url
        self.request = request
        self.response = response
        self.page = page
        self._effects, self._handlers = effects, handlers

    def enqueue_links(
        self,
        selector: str | None = None,
        *,
        include: Patterns = None,
        exclude: Patterns = None,
        strategy: EnqueueStrategy | str | None = None,
        handler: Callable[..., Any] | None = None,
        meta: dict[str, Any] | None = None,
        priority: int = DEFAULT_PRIORITY,
    ) -> None:
        """Queue the page's links, or those that a CSS selector finds, for this handler or another.

        `include` and `exclude` narrow the crawl's own filters, and `strategy` replaces its scope.
        """
        name = self.request.handler if handler is None else getattr(handler, "__name__", "")
        if name not in self._handlers:
            raise UsageError(f"{handler!r} is not one of this crawler's handlers: decorate it with @crawler.handler")
        if self.response.is_html:
            follow = Follow(
                list(self.page.urls) if selector is None else self.page.urls_in(selector),
                name,
                UrlFilter.of(include, exclude),
                None if strategy is None else EnqueueStrategy(strategy),
                checked_meta(meta),
                checked_priority(priority),
            )
            self._effects.follows.append(follow)

    def save(self, item: Any, dataset: str = DEFAULT_DATASET) -> None:
        """Store a dict, a dataclass or a model. It is encoded now, so a bad one fails this request alone."""
        if not isinstance(dataset, str) or not dataset.isprintable() or not dataset:
            raise UsageError(f"{dataset!r} cannot be a dataset's name")
        try:
            json = msgspec.json.encode(item, enc_hook=_as_json_value).decode()
        except (TypeError, ValueError) as error:
            raise UsageError(f"cannot save this item: {error}") from None
        if not json.startswith("{"):
            raise UsageError(f"an item must be a dict, a dataclass or a model, not {type(item).__name__}")
        self._effects.items.append(Item(dataset, json))


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
