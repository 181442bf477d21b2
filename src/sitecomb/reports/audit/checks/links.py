"""Links that are broken or take a detour, with the pages that hold them."""

from msgspec import Struct

from sitecomb.formats import references
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, QueueType, Source, State
from sitecomb.model.run import Check
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.readers import Reader
from sitecomb.reports.real_pages import Objection
from sitecomb.reports.view import WAITING, fault_of, has_failing_robots, is_ok, location_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

# Other sites give robots these statuses, and show people the page.
_TURNED_AWAY = (401, 403, 405, 406, 429, 451, 999)


class _Fault(Struct):
    rule: Rule
    url: str
    detail: str


class LinkCheck(AuditCheck):
    """A faulty URL is a finding only if it is a start URL, or some page holds a link to it."""

    BROKEN = Rule(
        code="broken-link",
        severity=Severity.ERROR,
        title="Broken links",
        remedy="Correct or remove the link, or restore or redirect the page.",
    )
    BROKEN_EXTERNAL = Rule(
        code="broken-external-link",
        severity=Severity.ERROR,
        title="Broken links to other sites",
        remedy="Link to the page's new address, or remove the link.",
    )
    BROKEN_RESOURCE = Rule(
        code="broken-resource",
        severity=Severity.ERROR,
        title="Broken images, scripts and styles",
        remedy="Restore the file, or correct its address.",
    )
    LOOP = Rule(
        code="redirect-loop",
        severity=Severity.ERROR,
        title="Redirect loops",
        remedy="Make the last redirect lead to a page.",
    )
    CHAIN = Rule(
        code="redirect-chain",
        severity=Severity.WARNING,
        title="Redirect chains",
        remedy="Link to the final address, and redirect to it in one step.",
    )
    UNCHECKED = Rule(
        code="link-unchecked",
        severity=Severity.NOTICE,
        title="Links that could not be checked",
        remedy="Open the link in a browser.",
        is_doubt=True,
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._link_faults: dict[str, _Fault] = {}  # by identity
        self._resource_faults: dict[str, _Fault] = {}
        if self.view.run.settings.checks:
            for row in self.view.store.pages.rows(self.view.run.id, queue_type=QueueType.CHECK):
                self._see_checked_url(row)

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Remember the row's fault, if it has one."""
        works = row.state is State.DONE and is_ok(row.page)
        if works or row.state is State.SKIPPED:
            return
        if fault := self._fault(row, self.BROKEN):
            self._link_faults[identity(row.request.url)] = fault
            if row.request.source is Source.START and not row.request.redirects:
                self.report(fault.rule, fault.url, fault.detail)

    def after_rows(self) -> None:
        """Ask for the links to the faulty URLs."""
        self.audit.traced.update(self._link_faults)

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read what each page loads, if any resource is faulty."""
        return references.resources if self._resource_faults else None

    def see_link(self, target: str, link: Mention) -> None:
        """Report a link to a faulty URL."""
        if fault := self._link_faults.get(target):
            self.report(fault.rule, fault.url, fault.detail, link)

    def see_page(self, page: AuditedPage, result: dict[str, str]) -> None:
        """Report the faulty resources that the page loads."""
        for url, text in result.items():
            if fault := self._resource_faults.get(identity(url)):
                self.report(fault.rule, fault.url, fault.detail, Mention(page.url, text))

    def _see_checked_url(self, row: Row) -> None:
        """Remember the fault of a URL that was requested only for `--external` or `--resources`."""
        checks = self.view.run.settings.checks
        key = identity(row.request.url)
        is_internal = self.view.scope.admits(row.request.url)

        if Check.EXTERNAL in checks and not is_internal:
            fault = self._fault(row, self.BROKEN_EXTERNAL)
            if fault:
                self._link_faults[key] = fault

        # A site may choose to block its own files in robots.txt, and that casts no doubt on them.
        is_blocked_by_choice = is_internal and row.reason is Reason.ROBOTS
        if Check.RESOURCES in checks and not is_blocked_by_choice:
            fault = self._fault(row, self.BROKEN_RESOURCE)
            if fault:
                self._resource_faults[key] = fault

    def _fault(self, row: Row, if_broken: Rule) -> _Fault | None:
        url = row.request.url
        route = self.view.route(row)
        last = route[-1]
        if doubt := self._doubt(last):
            redirects_to_blocked = last is not row and last.reason is Reason.ROBOTS
            return None if redirects_to_blocked else _Fault(self.UNCHECKED, url, doubt)

        is_internal_link = if_broken is self.BROKEN
        trail = " → ".join(hop.request.url for hop in route)
        fault = fault_of(last)
        if not fault:
            is_chain = len(route) > 2 and route[1].request.handler != CHECK_HANDLER
            if is_internal_link and is_chain:
                return _Fault(self.CHAIN, url, f"{len(route) - 1} redirects: {trail}")
            return None
        if is_internal_link and location_of(last):
            return _Fault(self.LOOP, url, trail)
        return _Fault(if_broken, url, fault if last is row else f"it redirects to {last.request.url}: {fault}")

    def _doubt(self, row: Row) -> str | None:
        """Why a link check has not shown whether its URL works."""
        if row.request.handler != CHECK_HANDLER:
            return None
        if row.state in WAITING:
            return "its host asks for too long a wait between requests"

        status = row.page.status if row.page else None
        is_turned_away = status in _TURNED_AWAY and not self.view.scope.admits(row.request.url)
        if row.state is State.SKIPPED or has_failing_robots(row) or is_turned_away:
            return cause(row) or f"the server answered {status}"
        return None
