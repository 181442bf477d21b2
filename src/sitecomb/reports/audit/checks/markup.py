"""Running the rules that need only one page: the built-in ones of `page_rules/`, and the user's."""

from collections.abc import Sequence
from functools import partial

from sitecomb.formats.page import Page
from sitecomb.model.errors import SitecombError
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.findings import Rule
from sitecomb.reports.audit.page_rules import PAGE_RULES, page_faults
from sitecomb.reports.audit.page_rules.declaring import PageRule
from sitecomb.reports.readers import Reader


class MarkupCheck(AuditCheck):
    """Runs the built-in page rules that are switched on."""

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        codes = [code for code in PAGE_RULES if code in audit.rules]
        self._for_indexable = partial(page_faults, codes=codes)
        self._for_others = partial(page_faults, codes=[code for code in codes if PAGE_RULES[code].all_pages])

    @classmethod
    def rules(cls) -> list[Rule]:
        """The rules of `page_rules/`."""
        return [each.rule for each in PAGE_RULES.values()]

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read every page but one that only leads on to another."""
        if page.record.refresh:
            return None
        return self._for_indexable if page.is_judged else self._for_others

    def see_page(self, page: AuditedPage, result: dict[str, list[str]]) -> None:
        """Report what the rules found."""
        for code, faults in result.items():
            for fault in faults:
                self.report_page(self.audit.rules[code], page.url, fault)


class UserCheck(MarkupCheck):
    """Runs the user's own rules. They run in this process, once for each page, so they may keep state."""

    def __init__(self, audit: AuditContext, rules: Sequence[PageRule]) -> None:
        super().__init__(audit)
        self._rules = [each for each in rules if self.is_on(each.rule)]

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Nothing is left to the pool."""
        rules = [each for each in self._rules if each.all_pages or page.is_judged]
        if rules and (parsed := self.view.page(page.row)):
            self.see_page(page, {each.rule.code: _run(each, parsed) for each in rules})
        return None


def _run(rule: PageRule, page: Page) -> list[str]:
    try:
        return rule(page)
    except Exception as error:
        raise SitecombError(f"the check {rule.rule.code} failed on {page.url}: {error!r}") from error
