"""How a check meets the audit: the hooks that it may override, and what it is given."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from functools import lru_cache
from sys import intern
from typing import Any

from msgspec import Struct

from sitecomb.formats.links.references import FoundLink
from sitecomb.model.response import PageRecord
from sitecomb.reports.audit.findings import Findings, Mention, Rule
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.parsing import Parser
from sitecomb.reports.readers import Reader
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import RunView
from sitecomb.store.sorter import Sorter
from sitecomb.store.values import Row

_NOT_REAL = (LeftOut.NOINDEX, LeftOut.NOT_CANONICAL, LeftOut.DUPLICATE, LeftOut.SOFT_404)


class AuditedPage(Struct, gc=False):
    """A stored HTML page that answered 200."""

    row: Row
    url: str
    record: PageRecord
    is_judged: bool  # see `AuditContext.judges`


class AuditContext:
    """What the checks of one audit share."""

    def __init__(self, view: RunView, rules: Mapping[str, Rule], resources: ExitStack, all_pages: bool) -> None:
        self._takes_all = all_pages
        self._resources = resources
        self.view = view
        self.rules = rules  # those that are switched on, by code
        self.eligibility = Eligibility(view, published=False)
        self.copies = self.eligibility.real_pages.copies
        self.parser = resources.enter_context(Parser(view.store))
        self.findings = Findings()
        self.mention = lru_cache(1024)(Mention)  # a page with several faults is held in memory once
        self.unchecked: Counter[str] = Counter()  # the site's URLs that were linked and not requested, by the cause
        self.unjudged: list[str] = []  # what this run cannot tell, and why
        self.traced: set[str] = set()  # the identities of the URLs whose inbound links go to `see_link`

    def judges(self, objection: Objection | None) -> bool:
        """Whether a page's own title and content are judged. By default, only those of the site's real pages are."""
        return objection is None or (self._takes_all and objection.reason in _NOT_REAL)

    def owns(self, url: str) -> bool:
        """Whether the URL is on the site, in the crawl's scope or not."""
        return self.view.run.job.owns(url, self.view.scope)

    def sorter(self, width: int) -> Sorter:
        """A sorter for what must be grouped across all pages. It is closed when the audit ends."""
        return self._resources.enter_context(Sorter(width))


class AuditCheck:
    """Looks for one family of faults.

    A subclass declares each `Rule` as a class attribute, overrides the hooks that it needs, and calls `self.report`.
    The hooks are called in the order in which they stand here. A check whose rules are all switched off is not made.
    """

    def __init__(self, audit: AuditContext) -> None:
        self.audit = audit
        self.view = audit.view

    @classmethod
    def rules(cls) -> list[Rule]:
        """The rules that the check declares."""
        return [value for value in vars(cls).values() if isinstance(value, Rule)]

    def is_on(self, rule: Rule) -> bool:
        """Whether the user wants the rule's findings. Ask before work that only this rule needs."""
        return rule.code in self.audit.rules

    def report(self, rule: Rule, url: str, detail: str, *pages: Mention) -> None:
        """Record a finding, with the pages that it concerns."""
        if self.is_on(rule):
            self.audit.findings.add(rule, url, detail, *pages)

    def report_link(self, rule: Rule, url: str, detail: str, page_url: str, link: FoundLink) -> None:
        """Record a page's link to a faulty URL."""
        if self.is_on(rule):
            self.audit.findings.add_link(rule, url, detail, Mention(page_url, intern(link.text)), link.place)

    def report_page(self, rule: Rule, url: str, detail: str) -> None:
        """Record a fault of a page's own. Pages that share it become one finding."""
        if self.is_on(rule):
            self.audit.findings.add_page(rule, self.audit.mention(url), detail)

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Hook: each URL that the run met, with why it does not belong in a sitemap, and its clicks from the start."""

    def after_rows(self) -> None:
        """Hook: every row has been seen. This is the last chance to add to `audit.traced`."""

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Hook: the function to run on this page's HTML, if any. It may run in another process."""
        return None

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Hook: each link to a URL whose identity is in `audit.traced`."""

    def see_page(self, page: AuditedPage, result: Any) -> None:
        """Hook: what this check's reader returned for the page."""

    def finish(self) -> None:
        """Hook: every page has been seen."""
