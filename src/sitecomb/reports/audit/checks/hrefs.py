"""Links that are never requested, since a browser cannot follow them."""

from sitecomb.formats.links.bad_hrefs import UNKNOWN_SCHEME, host_fault
from sitecomb.formats.links.references import FoundLink, bad_links
from sitecomb.model.reasons import Reason
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.readers import Reader
from sitecomb.reports.real_pages import Objection
from sitecomb.store.values import Row


class HrefCheck(AuditCheck):
    """A finding's URL is the href, as its pages wrote it, unless only its host is at fault."""

    INVALID = Rule(
        code="link-invalid",
        severity=Severity.ERROR,
        title="Links that a browser cannot follow",
        finds="An href such as `hhttp://…`, `http://host:80:80/`, `file:///C:/…` or `localhost:8000`",
        reason="A click on the link does nothing, or shows an error.",
        remedy="Correct the address, or remove the link.",
    )
    UNKNOWN = Rule(
        code="link-unknown-scheme",
        severity=Severity.NOTICE,
        title="Links with an unknown scheme",
        finds="An href for an uncommon app. `mailto:`, `tel:`, `whatsapp:` and their like are not reported",
        reason="The link does nothing for a visitor who lacks the app.",
        remedy="Correct the scheme, unless the link is for an app that your visitors have.",
        is_doubt=True,
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._host_faults: dict[str, str] = {}  # by the identity of the URL

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Ask for the links to a URL whose host cannot exist."""
        url = row.request.url
        if row.reason is Reason.OUT_OF_SCOPE and (fault := host_fault(url)):
            self._host_faults[identity(url)] = fault
            self.audit.traced.add(identity(url))

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Report a link to such a URL."""
        if fault := self._host_faults.get(link.target):
            self.report_link(self.INVALID, link.target, fault, page_url, link)

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read the pages on which the crawl met such an href."""
        return bad_links if page.record.bad_hrefs else None

    def see_page(self, page: AuditedPage, result: list[tuple[FoundLink, str]]) -> None:
        """Report each link with its fault."""
        for link, fault in result:
            rule = self.UNKNOWN if fault == UNKNOWN_SCHEME else self.INVALID
            self.report_link(rule, link.target, fault, page.url, link)
