"""Links that are never requested, since a browser cannot follow them."""

from sitecomb.formats.links.bad_hrefs import UNKNOWN_SCHEME
from sitecomb.formats.links.references import FoundLink, bad_links
from sitecomb.reports.audit.check import AuditCheck, AuditedPage
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.readers import Reader


class HrefCheck(AuditCheck):
    """A finding's URL is the href, as its pages wrote it."""

    INVALID = Rule(
        code="link-invalid",
        severity=Severity.ERROR,
        title="Links that a browser cannot follow",
        reason="A click on the link does nothing, or shows an error.",
        remedy="Correct the address, or remove the link.",
    )
    UNKNOWN = Rule(
        code="link-unknown-scheme",
        severity=Severity.NOTICE,
        title="Links with an unknown scheme",
        reason="The link does nothing for a visitor who lacks the app.",
        remedy="Correct the scheme, unless the link is for an app that your visitors have.",
        is_doubt=True,
    )

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read the pages on which the crawl met such an href."""
        return bad_links if page.record.bad_hrefs else None

    def see_page(self, page: AuditedPage, result: list[tuple[FoundLink, str]]) -> None:
        """Report each link with its fault."""
        for link, fault in result:
            rule = self.UNKNOWN if fault == UNKNOWN_SCHEME else self.INVALID
            self.report_link(rule, link.target, fault, page.url, link)
