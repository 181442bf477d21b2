"""Decorators for a Spider's methods and a Crawler's handlers. They stack in any order."""

from collections.abc import Callable
from datetime import timedelta, tzinfo
from typing import Any, TypeVar, overload

from sitecomb.model.errors import UsageError
from sitecomb.model.options import check_number
from sitecomb.model.outcome import DEFAULT_DATASET, checked_dataset
from sitecomb.model.request import checked_priority
from sitecomb.spiders.handling.marks import mark
from sitecomb.spiders.scheduling.cron import Cron

F = TypeVar("F", bound=Callable[..., Any])


def cron(expr: str, tz: str | tzinfo | None = None) -> Callable[[F], F]:
    """Call the handler on a schedule, with no page, as in `@schedule.cron("0 6 * * *")`.

    `expr` has five fields, or six with seconds first, or is a name like `@daily`. The time is this machine's unless
    `tz` names a zone, such as `Europe/Berlin`.
    """
    return mark(cron=Cron.parse(expr, tz))


def age(
    duration: timedelta | None = None,
    /,
    *,
    weeks: float = 0,
    days: float = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
) -> Callable[[F], F]:
    """Skip a request that succeeded within this time, in any run, as in `@schedule.age(days=7)`."""
    if not isinstance(duration, timedelta | None):
        raise UsageError("age needs its unit, as in @schedule.age(days=1)")
    for part in (weeks, days, hours, minutes, seconds):
        check_number("age", part, float, 0)

    total = (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds
    if duration:
        total += duration.total_seconds()
    return mark(age=total)


@overload
def return_result(dataset: str = ...) -> Callable[[F], F]: ...
@overload
def return_result(dataset: F) -> F: ...
def return_result(dataset: Any = DEFAULT_DATASET) -> Any:
    """Save what the handler returns as an item. If it yields items or returns a list, save each."""
    if callable(dataset):  # used without brackets
        return mark(dataset=DEFAULT_DATASET)(dataset)
    return mark(dataset=checked_dataset(dataset))


def failed_delay(seconds: float) -> Callable[[F], F]:
    """Wait this long before a failed request is tried again. An error that the handler raises is then retried too."""
    return mark(failed_delay=check_number("failed_delay", seconds, float, 0))


def retries(n: int) -> Callable[[F], F]:
    """Try a failed request again this many times. An error that the handler raises is then retried too."""
    return mark(retries=check_number("retries", n, int, 0))


def request_interval(seconds: float) -> Callable[[F], F]:
    """Leave at least this much time between the handler's requests, on all hosts together."""
    return mark(interval=check_number("request_interval", seconds, float, 0))


@overload
def no_wait() -> Callable[[F], F]: ...
@overload
def no_wait(function: F, /) -> F: ...
def no_wait(function: Any = None, /) -> Any:
    """Exempt the handler's requests from the `delay` option. Crawl-delay and Retry-After still hold."""
    return _with_or_without_brackets(function, ignores_delay=True)


@overload
def handle_non_200(*codes: int) -> Callable[[F], F]: ...
@overload
def handle_non_200(function: F, /) -> F: ...
def handle_non_200(*codes: Any) -> Any:
    """Call the handler for these statuses too. With none given, call it for any, after redirects and retries."""
    if not codes:
        return mark(any_status=True)
    if callable(codes[0]):  # used without brackets
        return mark(any_status=True)(codes[0])

    for code in codes:
        if not isinstance(code, int) or not 200 <= code <= 999:
            raise UsageError(f"{code!r} is not a status: give them as in @schedule.handle_non_200(404, 410)")
    return mark(statuses=frozenset(codes))


def timeout(seconds: float) -> Callable[[F], F]:
    """Limit the time that each of the handler's requests may take."""
    return mark(timeout=check_number("timeout", seconds, float, 0.001))


@overload
def ignore_ssl_error() -> Callable[[F], F]: ...
@overload
def ignore_ssl_error(function: F, /) -> F: ...
def ignore_ssl_error(function: Any = None, /) -> Any:
    """Check no TLS certificate for the handler's requests, or for the robots.txt that they go by."""
    return _with_or_without_brackets(function, verify=False)


@overload
def render(*, wait_for: str | None = ...) -> Callable[[F], F]: ...
@overload
def render(function: F, /) -> F: ...
def render(function: Any = None, /, *, wait_for: str | None = None) -> Any:
    """Run the scripts of the handler's pages in a browser. With `wait_for`, wait until that CSS selector matches."""
    if isinstance(function, str) or not isinstance(wait_for, str | None):
        raise UsageError('give the selector as in @schedule.render(wait_for=".price")')
    return _with_or_without_brackets(function, render=True, wait_for=wait_for)


def priority(n: int) -> Callable[[F], F]:
    """Give the handler's requests a priority from 0 to 32, in place of 8. Within a host, higher goes first."""
    return mark(priority=checked_priority(n))


def _with_or_without_brackets(function: Any, **values: Any) -> Any:
    return mark(**values) if function is None else mark(**values)(function)
