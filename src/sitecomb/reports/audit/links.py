"""Links that are broken or take a detour, with the pages that hold them."""

from collections import defaultdict

from msgspec import Struct

from sitecomb.formats import references
from sitecomb.formats.page import Page
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, QueueType, Source, State
from sitecomb.model.run import Check
from sitecomb.model.urls import identity
from sitecomb.reports.audit.findings import Findings, Mention
from sitecomb.reports.view import WAITING, RunView, fault_of, is_barred
from sitecomb.store.stored_pages import links_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

# Other sites answer so to robots, and show people the page.
_TURNED_AWAY = (401, 403, 405, 406, 429, 451, 999)


class _Fault(Struct):
    code: str
    url: str
    detail: str


class LinkCheck:
    """Give it every row, and then every page. A fault is found only where some page holds a link to it."""

    def __init__(self, view: RunView, findings: Findings) -> None:
        self._view, self._findings = view, findings
        self._of_links: dict[str, _Fault] = {}
        self._of_resources: dict[str, _Fault] = {}
        self.inbound: dict[str, list[Mention]] = defaultdict(list)
        self.watched: set[str] = set()  # pages whose inbound links are wanted
        if view.run.settings.checks:
            for row in view.store.pages.rows(view.run.id, queue_type=QueueType.CHECK):
                self._see_check(row)

    def see_row(self, row: Row) -> None:
        if row.state is State.SKIPPED or (row.page and row.page.status == 200 and row.state is State.DONE):
            return
        if fault := self._fault(row, "broken-link"):
            self._of_links[identity(row.request.url)] = fault
            if row.request.source is Source.START and not row.request.redirects:
                self._findings.add(fault.code, fault.url, fault.detail)

    def see_page(self, row: Row, page: Page, refresh: str | None) -> None:
        url = row.request.url
        links = links_of(self._view.store, row.id) if self._of_links or self.watched else []
        if wanted := [link for link in links if (key := identity(link)) in self._of_links or key in self.watched]:
            refreshes = [(identity(refresh), "(meta refresh)")] if refresh else []
            for key, text in references.links_to(page, wanted) + refreshes:
                if fault := self._of_links.get(key):
                    self._findings.add(fault.code, fault.url, fault.detail, Mention(url, text))
                if key in self.watched and key != identity(url):
                    self.inbound[key].append(Mention(url, text))
        if self._of_resources:
            for target, text in references.resources(page).items():
                if fault := self._of_resources.get(identity(target)):
                    self._findings.add(fault.code, fault.url, fault.detail, Mention(url, text))

    def _see_check(self, row: Row) -> None:
        checks, url = self._view.run.settings.checks, row.request.url
        is_ours = self._view.scope.admits(url)
        if Check.EXTERNAL in checks and not is_ours and (fault := self._fault(row, "broken-external-link")):
            self._of_links[identity(url)] = fault
        # What a site blocks of its own files is its choice, and no doubt about them.
        is_own_choice = is_ours and row.reason is Reason.ROBOTS
        if Check.RESOURCES in checks and not is_own_choice and (fault := self._fault(row, "broken-resource")):
            self._of_resources[identity(url)] = fault

    def _fault(self, row: Row, broken: str) -> _Fault | None:
        route, url = self._view.route(row), row.request.url
        last, trail = route[-1], " → ".join(each.request.url for each in route)
        if last.request.handler == CHECK_HANDLER and (doubt := self._doubt(last)):
            return _Fault("link-unchecked", url, doubt) if last.reason is not Reason.ROBOTS or last is row else None
        if not (fault := fault_of(last)):
            is_chain = len(route) > 2 and broken == "broken-link" and route[1].request.handler != CHECK_HANDLER
            return _Fault("redirect-chain", url, f"{len(route) - 1} redirects: {trail}") if is_chain else None
        if last.page and last.page.location and broken == "broken-link":
            return _Fault("redirect-loop", url, trail)
        return _Fault(broken, url, fault if last is row else f"it redirects to {last.request.url}: {fault}")

    def _doubt(self, check: Row) -> str | None:
        if check.state in WAITING:
            return "its host asks for too long a wait between requests"
        is_turned_away = (
            check.page and check.page.status in _TURNED_AWAY and not self._view.scope.admits(check.request.url)
        )
        if check.state is State.SKIPPED or is_barred(check) or is_turned_away:
            return cause(check) or f"the server answered {check.page and check.page.status}"
        return None
