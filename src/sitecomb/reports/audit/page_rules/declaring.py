"""Declaring a check of one page as a plain function. Users declare theirs in the same way."""

import inspect
from collections.abc import Callable, Iterable
from itertools import islice

from msgspec import Struct

from sitecomb.formats.page import Page
from sitecomb.reports.audit.findings import Rule, Severity

PageFunction = Callable[[Page], str | Iterable[str] | None]

_MOST_FAULTS = 20  # of one rule on one page
_LONGEST_FAULT = 300


class PageRule(Struct, frozen=True):
    """A rule, and the function that finds its faults in a page."""

    rule: Rule
    function: PageFunction
    all_pages: bool = False

    def __call__(self, page: Page) -> list[str]:
        """What is wrong with the page, in words."""
        found = self.function(page)
        if not found:
            return []
        faults = [found] if isinstance(found, str) else dict.fromkeys(found)
        return [str(fault)[:_LONGEST_FAULT] for fault in islice(faults, _MOST_FAULTS)]


def page_check(
    severity: Severity | str = Severity.WARNING,
    *,
    finds: str = "",
    reason: str = "",
    remedy: str = "",
    all_pages: bool = False,
) -> Callable[[PageFunction], PageRule]:
    """Make an audit check of a function that takes a `Page`, and returns or yields what is wrong with it.

        @page_check("error", remedy="Put the price back.")
        def price_missing(page):
            if "/shop/" in page.url and not page.css_first(".price"):
                return "it shows no price"

    The function's name gives the code, `price-missing`, and the first line of its docstring the title.
    `finds` says what the check reports, `reason` why that matters, and `remedy` what to do.
    The function sees the pages that can be indexed, or with `all_pages` every page that answered 200.
    """

    def declare(function: PageFunction) -> PageRule:
        code = function.__name__.strip("_<>").replace("_", "-").lower()
        summary = (inspect.getdoc(function) or code).splitlines()[0]
        title = summary.removesuffix(".")
        rule = Rule(
            code=code,
            severity=Severity(severity),
            title=title,
            finds=finds,
            reason=reason,
            remedy=remedy,
            is_of_pages=True,
        )
        return PageRule(rule, function, all_pages)

    return declare
