"""Links that are broken or go round in circles, with the pages that hold them."""

from msgspec import Struct

from sitecomb.engine.robots import UNREADABLE
from sitecomb.fetch.certificates import NO_INTERMEDIATE
from sitecomb.formats.links.references import FoundLink
from sitecomb.formats.walls import challenge_header
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, QueueType, Source, State
from sitecomb.model.run import Check
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.real_pages import Objection
from sitecomb.reports.view import WAITING, fault_of, has_failing_robots, has_unanswered_lookup, is_ok, location_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

# Other sites give robots these statuses, and show people the page.
_TURNED_AWAY = (400, 401, 402, 403, 405, 406, 412, 418, 429, 451, 503, 999)
# The crawl gave up on such a page, and a browser may not.
_OUR_OWN_FAILURES = (Reason.BLOCKED, Reason.TOO_LARGE, Reason.BROWSER, Reason.KILLS_WORKER, Reason.LOGGED_OUT)
# A check that was skipped for one of these was never meant to be made.
_NOT_ASKED = (Reason.OUT_OF_SCOPE, Reason.NOT_A_PAGE)


class Fault(Struct):
    """What is wrong with a URL, whatever leads to it."""

    rule: Rule
    url: str
    detail: str


class LinkCheck(AuditCheck):
    """A faulty URL is a finding only if it is a start URL, or some page holds a link to it."""

    BROKEN = Rule(
        code="broken-link",
        severity=Severity.ERROR,
        title="Broken links",
        finds="A linked URL or a start URL of the site that answers 4xx or 5xx, or not at all, also after redirects",
        reason="Visitors and search engines meet an error.",
        remedy="Correct or remove the link, or restore or redirect the page.",
    )
    BROKEN_EXTERNAL = Rule(
        code="broken-external-link",
        severity=Severity.ERROR,
        title="Broken links to other sites",
        finds="With `--external`, a link to another site that answers 4xx or 5xx, or not at all",
        reason="Visitors meet an error.",
        remedy="Link to the page's new address, or remove the link.",
    )
    LOOP = Rule(
        code="redirect-loop",
        severity=Severity.ERROR,
        title="Redirect loops",
        finds="Redirects that come back to themselves, or go on past 10 hops",
        reason="The page can never be reached.",
        remedy="Make the last redirect lead to a page.",
    )
    CHAIN = Rule(
        code="redirect-chain",
        severity=Severity.WARNING,
        title="Redirect chains",
        finds="A URL that takes two redirects or more",
        reason="Each hop delays visitors, and Google gives up after ten.",
        remedy="Link to the final address, and redirect to it in one step.",
    )
    UNCHECKED = Rule(
        code="link-unchecked",
        severity=Severity.NOTICE,
        title="Links that could not be checked",
        finds="Another site's URL that may well work in a browser, or a page that the crawl gave up on",
        reason="The site would not tell a robot whether the link works.",
        remedy="Open the link in a browser.",
        is_doubt=True,
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._faults: dict[str, Fault] = {}  # by identity
        if self.view.run.settings.checks:
            for row in self.view.store.pages.rows(self.view.run.id, queue_type=QueueType.CHECK):
                self._see_checked_url(row)

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Remember the row's fault, if it has one."""
        works = row.state is State.DONE and is_ok(row.page)
        if works or row.state is State.SKIPPED:
            return
        if fault := judge_route(self.audit, row, self.BROKEN):
            self._faults[identity(row.request.url)] = fault
            if row.request.source is Source.START and not row.request.redirects:
                self.report(fault.rule, fault.url, fault.detail)

    def after_rows(self) -> None:
        """Ask for the links to the faulty URLs."""
        self.audit.traced.update(key for key, fault in self._faults.items() if self.is_on(fault.rule))

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Report a link to a faulty URL."""
        if fault := self._faults.get(link.target):
            self.report_link(fault.rule, fault.url, fault.detail, page_url, link)

    def _see_checked_url(self, row: Row) -> None:
        """Remember the fault of a URL outside the crawl's scope."""
        url = row.request.url
        is_own = self.audit.owns(url)
        is_asked = is_own or Check.EXTERNAL in self.view.run.settings.checks
        if self.view.scope.admits(url) or not is_asked:
            return
        if fault := judge_route(self.audit, row, self.BROKEN if is_own else self.BROKEN_EXTERNAL):
            self._faults[identity(url)] = fault


def judge_route(audit: AuditContext, row: Row, if_broken: Rule) -> Fault | None:
    """What is wrong with a URL or with where its redirects lead. None if it works."""
    url = row.request.url
    route = audit.view.route(row)
    last = route[-1]
    if doubt := _doubt(audit, last):
        redirects_to_blocked = last is not row and last.reason is Reason.ROBOTS
        return None if redirects_to_blocked else Fault(LinkCheck.UNCHECKED, url, doubt)

    is_internal_link = if_broken is LinkCheck.BROKEN
    trail = " → ".join(hop.request.url for hop in route)
    fault = fault_of(last)
    if not fault:
        is_chain = len(route) > 2 and audit.owns(route[1].request.url)
        if is_internal_link and is_chain:
            return Fault(LinkCheck.CHAIN, url, f"{len(route) - 1} redirects: {trail}")
        return None
    if is_internal_link and location_of(last):
        return Fault(LinkCheck.LOOP, url, trail)
    return Fault(if_broken, url, fault if last is row else f"it redirects to {last.request.url}: {fault}")


def _doubt(audit: AuditContext, row: Row) -> str | None:
    """Why a link check has not shown whether its URL works."""
    if has_unanswered_lookup(row) or row.reason in _OUR_OWN_FAILURES:
        return (cause(row) or "").removeprefix(UNREADABLE)
    if row.page and row.page.status >= 400 and (header := challenge_header(row.page.read_headers())):
        return f"a firewall answered with a challenge ({header})"
    if row.request.handler != CHECK_HANDLER or row.reason in _NOT_ASKED:
        return None
    if row.state in WAITING:
        return "its host asks for too long a wait between requests"
    if NO_INTERMEDIATE in (row.detail or "") and not audit.owns(row.request.url):
        return f"{NO_INTERMEDIATE}, which most browsers fetch themselves"

    status = row.page.status if row.page else None
    is_turned_away = status in _TURNED_AWAY and not audit.view.scope.admits(row.request.url)
    if row.state is State.SKIPPED or has_failing_robots(row) or is_turned_away:
        return cause(row) or f"the server answered {status}"
    return None
