"""Links within the site that work, and lead to an address that is not the page's own."""

from sitecomb.formats.links.references import FoundLink
from sitecomb.model.request import State
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.urls import hostname_of, identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.real_pages import LeftOut, Objection
from sitecomb.reports.view import is_ok
from sitecomb.store.values import Row


class DetourCheck(AuditCheck):
    """A link that the site marks nofollow is no advice to search engines, so it is passed over."""

    INSECURE = Rule(
        code="link-to-http",
        severity=Severity.WARNING,
        title="Links to the site by http",
        finds="A link by `http:` to a site that is served by https",
        reason="The request can be read and changed on its way, and Google prefers the https address.",
        remedy="Link to the https address.",
    )
    REDIRECT = Rule(
        code="link-to-redirect",
        severity=Severity.NOTICE,
        title="Links to redirects",
        finds="A link to a permanent redirect",
        reason="Each click costs a request more.",
        remedy="Link to the final address.",
    )
    NOT_CANONICAL = Rule(
        code="link-to-non-canonical",
        severity=Severity.NOTICE,
        title="Links to copies",
        finds="A link to a page whose canonical link names another page",
        reason="Google counts links as votes for which address is canonical.",
        remedy="Link to the canonical address.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._detours: dict[str, tuple[Rule, str, str]] = {}  # by identity: the rule, the URL and the detail
        origins = audit.eligibility.origins
        secure = [origin for origin in origins if origin.startswith("https:")]
        self._secure_hosts = {hostname_of(f"{origin}/") for origin in secure} if len(secure) == len(origins) else set()

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Remember a URL that is a detour."""
        url = row.request.url
        if url.startswith("http:") and hostname_of(url) in self._secure_hosts:
            self._note(self.INSECURE, url, "the site is served by https")
        elif row.state is not State.DONE or not objection or not objection.instead:
            return
        elif objection.reason is LeftOut.REDIRECT and self._is_one_lasting_hop(row):
            self._note(self.REDIRECT, url, objection.detail)
        elif objection.reason is LeftOut.NOT_CANONICAL and self.audit.eligibility.is_own(objection.instead):
            self._note(self.NOT_CANONICAL, url, objection.detail)

    def after_rows(self) -> None:
        """Ask for the links to the detours."""
        self.audit.traced.update(self._detours)

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Report a link to a detour."""
        is_advice = not link.is_nofollow and link.target != identity(page_url)
        if is_advice and link.target in self._detours:
            self.report_link(*self._detours[link.target], page_url, link)

    def _note(self, rule: Rule, url: str, detail: str) -> None:
        if self.is_on(rule):
            self._detours[identity(url)] = (rule, url, detail)

    def _is_one_lasting_hop(self, row: Row) -> bool:
        """Chains and dead ends have their own findings, and a temporary redirect is meant to be linked to."""
        route = self.view.route(row)
        is_temporary = row.page is not None and row.page.status in TEMPORARY_REDIRECTS
        return len(route) == 2 and is_ok(route[1].page) and not is_temporary
