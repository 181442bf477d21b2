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
    """Run it on a schedule: five fields, or six with seconds first. The time is this machine's unless `tz` is given."""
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
    """Do not fetch the same request again within this time. A failed one does not count."""
    if not isinstance(duration, timedelta | None):
        raise UsageError("age needs its unit, as in @schedule.age(days=1)")
    for part in (weeks, days, hours, minutes, seconds):
        check_number("age", part, float, 0)
    total = (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds
    return mark(age=total + (duration.total_seconds() if duration else 0))


@overload
def return_result(dataset: str = ...) -> Callable[[F], F]: ...
@overload
def return_result(dataset: F) -> F: ...
def return_result(dataset: Any = DEFAULT_DATASET) -> Any:
    """Save what it returns, or each thing in the list that it returns or that it yields."""
    return mark(dataset=DEFAULT_DATASET)(dataset) if callable(dataset) else mark(dataset=checked_dataset(dataset))


def failed_delay(seconds: float) -> Callable[[F], F]:
    """Wait this long before a failed request is tried again."""
    return mark(failed_delay=check_number("failed_delay", seconds, float, 0))


def retries(n: int) -> Callable[[F], F]:
    """Try a failed request again this many times."""
    return mark(retries=check_number("retries", n, int, 0))


def request_interval(seconds: float) -> Callable[[F], F]:
    """Leave at least this gap between its requests, on all hosts together."""
    return mark(interval=check_number("request_interval", seconds, float, 0))


@overload
def no_wait() -> Callable[[F], F]: ...
@overload
def no_wait(function: F, /) -> F: ...
def no_wait(function: Any = None, /) -> Any:
    """Leave no gap of ours between its requests. Crawl-delay and Retry-After still hold."""
    return _with_or_without_brackets(function, ignores_delay=True)


@overload
def handle_non_200(*codes: int) -> Callable[[F], F]: ...
@overload
def handle_non_200(function: F, /) -> F: ...
def handle_non_200(*codes: Any) -> Any:
    """Call it for these statuses too, or with none given for every final status."""
    if not codes or callable(codes[0]):
        return _with_or_without_brackets(next(iter(codes), None), any_status=True)
    if wrong := [code for code in codes if not isinstance(code, int) or not 200 <= code <= 999]:
        raise UsageError(f"{wrong[0]!r} is not a status: give them as in @schedule.handle_non_200(404, 410)")
    return mark(statuses=frozenset(codes))


def timeout(seconds: float) -> Callable[[F], F]:
    """The time that one of its requests may take."""
    return mark(timeout=check_number("timeout", seconds, float, 0.001))


@overload
def ignore_ssl_error() -> Callable[[F], F]: ...
@overload
def ignore_ssl_error(function: F, /) -> F: ...
def ignore_ssl_error(function: Any = None, /) -> Any:
    """Check no certificate, for its requests alone."""
    return _with_or_without_brackets(function, verify=False)


@overload
def render(*, wait_for: str | None = ...) -> Callable[[F], F]: ...
@overload
def render(function: F, /) -> F: ...
def render(function: Any = None, /, *, wait_for: str | None = None) -> Any:
    """Run its pages' scripts in a browser, and wait for a CSS selector to match if one is given."""
    if isinstance(function, str) or not isinstance(wait_for, str | None):
        raise UsageError('give the selector as in @schedule.render(wait_for=".price")')
    return _with_or_without_brackets(function, render=True, wait_for=wait_for)


def priority(n: int) -> Callable[[F], F]:
    """From 0 to 32, and by default 8. Among one host's requests, higher goes first."""
    return mark(priority=checked_priority(n))


def _with_or_without_brackets(function: Any, **values: Any) -> Any:
    return mark(**values) if function is None else mark(**values)(function)
