"""The rules of a migration, and how they judge one old URL."""

from collections.abc import Mapping

from sitecomb.formats.user_files.redirect_map import Move
from sitecomb.model import limits
from sitecomb.model.addresses import parse_address
from sitecomb.model.response import TEMPORARY_REDIRECTS
from sitecomb.model.urls import identity, without_tls
from sitecomb.reports.audit.checks.links import LinkCheck
from sitecomb.reports.audit.findings import Findings, Mention, Rule, Severity
from sitecomb.reports.real_pages import LeftOut, RealPages
from sitecomb.reports.view import TRIED, RunView, fault_of, location_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

BROKEN = Rule(
    code="old-url-broken",
    severity=Severity.ERROR,
    title="Old URLs that lead to no page",
    finds="An old URL that ends in a 404, another error or a loop",
    reason="Visitors meet an error, and search engines drop the page with its links.",
    remedy="Redirect the old URL to a page that works.",
)
WRONG_TARGET = Rule(
    code="wrong-target",
    severity=Severity.ERROR,
    title="Old URLs that lead to the wrong page",
    finds="An old URL that misses its target, does not redirect, or should be gone and is not",
    reason="Visitors and search engines do not arrive at the page that replaces the old one.",
    remedy="Correct the redirect, or the list.",
)
UNCHECKED = Rule(
    code="old-url-unchecked",
    severity=Severity.ERROR,
    title="Old URLs that were not followed to their end",
    finds="An old URL that robots.txt or a limit kept the audit from following to its end",
    reason="Nothing shows that they work. A search engine cannot see a redirect that robots.txt forbids either.",
    remedy="Allow the URL in robots.txt, or audit again with --ignore-robots and no page limit.",
    is_doubt=True,
)
TEMPORARY = Rule(
    code="move-not-permanent",
    severity=Severity.WARNING,
    title="Temporary redirects of old URLs",
    finds="An old URL that is redirected with 302, 303 or 307",
    reason="Search engines may keep the old URL in their results.",
    remedy="Answer 301 or 308.",
    is_of_pages=True,
)
NOINDEX = Rule(
    code="target-noindex",
    severity=Severity.WARNING,
    title="Old URLs that lead to a noindex page",
    finds="An old URL that leads to a `noindex` page",
    reason="Search engines drop the old URL, and do not list the new one.",
    remedy="Remove the noindex before the site goes live.",
    is_of_pages=True,
)
MOVE_RULES = {rule.code: rule for rule in (BROKEN, WRONG_TARGET, UNCHECKED, LinkCheck.CHAIN, TEMPORARY, NOINDEX)}

_GONE = (404, 410)


class MoveJudge:
    """Judges old URLs by a run that has requested them and their targets. It fills `findings`."""

    def __init__(self, view: RunView, rules: Mapping[str, Rule]) -> None:
        self._view = view
        self._rules = rules
        self._real_pages = RealPages(view)
        self.findings = Findings()

    def see(self, move: Move) -> None:
        """Report the move's error, or else its warnings."""
        route = self._route(move.old)
        url = route[0].request.url if route else parse_address(move.old).url
        if error := self._error(move, route):
            rule, detail = error
            self._report(rule, url, detail)
        elif not move.is_gone:
            self._see_working(url, route)

    def _error(self, move: Move, route: list[Row]) -> tuple[Rule, str] | None:
        if not route:
            return UNCHECKED, "the run did not request it"
        last = route[-1]
        arrival = f"it redirects to {last.request.url}: " if len(route) > 1 else ""

        if move.is_gone and last.page and last.page.status in _GONE:
            return None
        if fault := self._fault(last):
            return BROKEN, arrival + fault
        if move.is_gone and last.page:
            return WRONG_TARGET, f"{arrival}it answers {last.page.status}, and should be gone"
        if move.target and (last.page or len(route) > 1) and not self._reaches(route, move.target):
            went = f"redirects to {last.request.url}" if len(route) > 1 else "does not redirect"
            return WRONG_TARGET, f"it {went}, and should lead to {parse_address(move.target).url}"
        if last.state not in TRIED or not last.page:
            return UNCHECKED, arrival + (cause(last) or "it is still queued")
        return None

    def _fault(self, last: Row) -> str | None:
        if fault := fault_of(last):
            return fault
        if last.page and last.page.refresh and len(self._route(last.request.url)) > limits.REDIRECT_HOPS:
            return "its redirects never end"
        objection = self._real_pages.objection(last)
        return objection.detail if objection and objection.reason is LeftOut.SOFT_404 else None

    def _reaches(self, route: list[Row], target: str) -> bool:
        """Whether the route passes the target, or ends where the target does but for a slash, www or https."""
        target_urls = [hop.request.url for hop in self._route(target)] or [parse_address(target).url]
        expected, arrived = target_urls[0], target_urls[-1]
        passed = {identity(hop.request.url) for hop in route}
        return identity(expected) in passed or (identity(arrived) in passed and _bare(arrived) == _bare(expected))

    def _see_working(self, url: str, route: list[Row]) -> None:
        *hops, last = route
        if len(hops) > 1:
            trail = " → ".join(hop.request.url for hop in route)
            self._report(LinkCheck.CHAIN, url, f"{len(hops)} redirects: {trail}")
        for hop in hops:
            if hop.page and hop.page.status in TEMPORARY_REDIRECTS:
                self._report(TEMPORARY, url, f"it is redirected with {hop.page.status}")
        if last.page and last.page.noindex:
            self._report(NOINDEX, url, "the page that it leads to asks not to be indexed")

    def _route(self, written: str) -> list[Row]:
        """The URL's row and those that it redirects to, by HTTP or by a meta refresh. Empty if it has no row."""
        address = parse_address(written)
        row = self._view.look_up(address.url)
        if row is None and address.scheme_guessed:
            row = self._view.look_up(without_tls(address.url))

        route: list[Row] = []
        while row and len(route) <= limits.REDIRECT_HOPS:
            route += self._view.route(row)
            record = route[-1].page
            refresh = record.refresh if record and not location_of(route[-1]) else None
            row = self._view.look_up(refresh) if refresh else None
        return route

    def _report(self, rule: Rule, url: str, detail: str) -> None:
        if rule.code not in self._rules:
            return
        if rule.is_of_pages:
            self.findings.add_page(rule, Mention(url), detail)
        else:
            self.findings.add(rule, url, detail)


def _bare(url: str) -> str:
    return identity(url).partition("//")[2].removeprefix("www.").removesuffix("/")
