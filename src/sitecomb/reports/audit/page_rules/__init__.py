"""The rules that need only one page's markup. To add one, write a `@page_check` function in a file of this folder.

Each process of the pool imports them, so they import only `formats` and `model`.
"""

from collections.abc import Iterable

from sitecomb.formats.page import Page
from sitecomb.reports.audit.page_rules import body, head, security, structured_data
from sitecomb.reports.audit.page_rules.declaring import PageRule

PAGE_RULES = {
    each.rule.code: each
    for module in (security, structured_data, head, body)
    for each in vars(module).values()
    if isinstance(each, PageRule)
}


def page_faults(page: Page, codes: Iterable[str]) -> dict[str, list[str]]:
    """What each of these rules finds in the page. A rule that finds nothing is left out."""
    found = {code: PAGE_RULES[code](page) for code in codes}
    return {code: faults for code, faults in found.items() if faults}
