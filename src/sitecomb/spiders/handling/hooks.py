"""The functions that a program has beside its handlers, and hints about those that nothing will call."""

import inspect
import logging
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType

from msgspec import Struct

from sitecomb.model.errors import UsageError
from sitecomb.spiders.handling.functions import Function, check_parameters

log = logging.getLogger("sitecomb")

PARAMETERS = {
    "before_request": ("request",),
    "after_response": ("ctx",),
    "on_open": (),
    "on_close": ("summary",),
    "on_error": ("ctx", "error"),
    "on_item": ("item", "dataset"),
}
RESERVED = ("before_request", "after_response")  # the names of the other hooks may also be those of ordinary methods

# What other frameworks call by name, and what takes its place here.
_FOREIGN_NAMES = {
    "start": ("start_requests", "on_start"),
    "on_open": ("open_spider", "spider_opened", "opened", "from_crawler"),
    "on_close": ("closed", "close_spider", "spider_closed", "on_finished"),
    "on_error": ("errback", "process_exception", "failed_request_handler", "error_handler"),
    "on_item": ("process_item", "item_scraped", "on_result"),
    "before_request": ("process_request", "pre_navigation_hook"),
    "after_response": ("process_response",),
}
_OUR_NAME = {foreign: ours for ours, names in _FOREIGN_NAMES.items() for foreign in names}
# The attributes that Scrapy reads, and what takes their place here.
_FOREIGN_ATTRIBUTES = {
    "start_urls": "dispatch them in start(ctx)",
    "custom_settings": "set options = Options(...)",
    "download_delay": "set options = Options(delay=...)",
    "user_agent": "set options = Options(user_agent=...)",
    "allowed_domains": "set options = Options(include=...), since ctx.dispatch goes to any host",
    "handle_httpstatus_list": "use @schedule.handle_non_200(...)",
}


class UserHooks(Struct):
    """A program's functions for each hook, in the order in which they are called."""

    before_request: list[Function] = []
    after_response: list[Function] = []
    on_open: list[Function] = []
    on_close: list[Function] = []
    on_error: list[Function] = []
    on_item: list[Function] = []

    def of(self, hook: str) -> list[Function]:
        """The list of the hook that has this name."""
        functions: list[Function] = getattr(self, hook)
        return functions

    def check(self, owner: str) -> None:
        """Raise UsageError for a function that could not serve as its hook. `owner` is the spider's name."""
        for hook in PARAMETERS:
            for function in self.of(hook):
                check_hook(f"{owner}.{hook}", function, hook)


def check_hook(name: str, function: Function, hook: str) -> None:
    """Raise UsageError for a hook that could not be called, or whose body would never run."""
    check_parameters(name, function, PARAMETERS[hook])
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(f"{name} must not yield")


def is_hook(name: str, function: object, methods: Mapping[str, Function]) -> bool:
    """Whether a spider's member is meant as the hook of its name, and is no helper or page handler of that name."""
    if name in RESERVED:
        return True
    if not callable(function):
        return False
    try:
        check_parameters(name, function, PARAMETERS[name])
    except UsageError:
        return False
    could_take_a_page = len(PARAMETERS[name]) == 1
    return not (could_take_a_page and name in _names_used(methods))


def hint_at_unused(owner: str, methods: Mapping[str, Function], hooks: UserHooks, entries: Iterable[str]) -> None:
    """Warn of each method that looks like a hook, and that neither sitecomb nor another method will call."""
    doubtful = [name for name in methods if name in _OUR_NAME or (name in PARAMETERS and not hooks.of(name))]
    if not doubtful:
        return
    used = {*entries, *_names_used(methods)}
    for name in doubtful:
        if name not in used:
            ours = _OUR_NAME.get(name, name)
            parameters = ", ".join(PARAMETERS.get(ours, ["ctx"]))
            log.warning("Nothing will call %s of %s: sitecomb's hook is %s(%s).", name, owner, ours, parameters)


def hint_at_unread(spider: object, methods: Mapping[str, Function]) -> None:
    """Warn of each attribute that Scrapy would read, and that none of the spider's methods does."""
    for name in sorted(_FOREIGN_ATTRIBUTES.keys() & dir(spider)):
        if name not in methods and name not in _names_used(methods):
            log.warning("Nothing will read %s of %s: %s.", name, type(spider).__name__, _FOREIGN_ATTRIBUTES[name])


def _names_used(methods: Mapping[str, Function]) -> set[str]:
    """The names and strings in the methods' code. A method's own name does not count, since `super()` needs it."""
    used = set()
    for name, method in methods.items():
        if code := getattr(inspect.unwrap(method), "__code__", None):
            used |= set(_names_in(code)) - {name}
    return used


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_freevars)
    for constant in code.co_consts:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, CodeType):
            yield from _names_in(constant)
