"""Pages that a sitemap lists, and that no clicks lead to."""

from sitecomb.formats.links.references import FoundLink
from sitecomb.model.reasons import Reason
from sitecomb.model.request import SITEMAP_HANDLER
from sitecomb.model.urls import identity, target_of
from sitecomb.reports.audit.check import AuditCheck, AuditContext
from sitecomb.reports.audit.checks.unchecked import NOFOLLOW
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.real_pages import Objection
from sitecomb.reports.view import TRIED
from sitecomb.store.values import Row


class OrphanCheck(AuditCheck):
    """Orphans are reported only if the crawl saw every link that a visitor could, but those that the user left out."""

    ORPHAN = Rule(
        code="orphan",
        severity=Severity.WARNING,
        title="Orphans",
        finds="A page in the sitemap that no page links to",
        reason="Visitors cannot get to the page, and no link gives it weight.",
        remedy="Link to the page, or remove it from the sitemap.",
    )
    UNREACHABLE = Rule(
        code="unreachable",
        severity=Severity.NOTICE,
        title="Pages that no clicks lead to",
        finds="A page in the sitemap that is linked only from pages that no clicks lead to",
        reason="Visitors cannot get to the page.",
        remedy="Link to the page from one that visitors can reach.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._has_start_page = False
        self._filtered = 0
        self._unreached: list[str] = []
        self._inbound: dict[str, list[Mention]] = {}  # by the identity of an unreached page

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Collect the listed pages that have no depth."""
        if depth == 0 and row.state in TRIED:
            self._has_start_page = True
        if row.reason is Reason.FILTERED:
            self._filtered += 1
        if row.listed_in and depth is None and not objection:
            self._unreached.append(row.request.url)

    def after_rows(self) -> None:
        """Ask for the links to the unreached pages, or say why orphans cannot be judged."""
        if doubt := self._doubt():
            if self._unreached or self.view.run.job.max_depth is not None:
                self.audit.unjudged.append(f"orphans, since {doubt}")
            self._unreached = []
        self._inbound = {identity(url): [] for url in self._unreached}
        self.audit.traced.update(self._inbound)

    def see_link(self, page_url: str, link: FoundLink) -> None:
        """Remember a link to an unreached page from another page."""
        if link.target in self._inbound and link.target != identity(page_url):
            self._inbound[link.target].append(Mention(page_url, link.text))

    def finish(self) -> None:
        """Report each unreached page."""
        caveat = f", unless a page that your patterns left out does ({self._filtered:,} URLs)" if self._filtered else ""
        for url in self._unreached:
            if links := self._inbound[identity(url)]:
                self.report(self.UNREACHABLE, url, f"only pages that no clicks lead to link to it{caveat}", *links)
            else:
                self.report(self.ORPHAN, url, f"a sitemap lists it, and no page links to it{caveat}")

    def _doubt(self) -> str | None:
        if not self.view.went_to_the_end:
            return "a limit kept the crawl from some pages"
        if self.audit.unchecked[NOFOLLOW]:
            return "the links of nofollow pages were not followed"
        if any(map(_hides_links, self.view.unseen)):
            return "the links of pages that failed are not known"
        if any(shape.reason is Reason.NO_NEW_TEXT for shape in self.view.skipped_shapes.values()):
            return "the links of the filtered lists and calendars that were skipped are not known"
        is_home_unreached = any(target_of(url) == "/" for url in self._unreached)
        if is_home_unreached or not self._has_start_page:
            return "the crawl did not begin at the home page"
        return None


def _hides_links(failed: Row) -> bool:
    """A page that answers 500 shows visitors no links either. Other failures are transient."""
    is_server_error = failed.page is not None and failed.page.status == 500
    return failed.request.handler != SITEMAP_HANDLER and not is_server_error
