"""Images, scripts, styles and other files that are broken or heavy, with the pages and stylesheets that load them."""

from collections.abc import Iterable
from operator import attrgetter
from sys import intern

from sitecomb.model.limits import KIB
from sitecomb.model.reasons import Reason
from sitecomb.model.request import QueueType
from sitecomb.model.run import Check
from sitecomb.model.urls import host_of, identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.checks.links import Fault, judge_route
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.readers import Reader
from sitecomb.reports.view import is_ok
from sitecomb.store.stored_pages import links_of
from sitecomb.store.values import Row

_HEAVIEST_IMAGE = 500 * KIB
_HOSTS_SHOWN = 3
_read_resources = attrgetter("resources")


class ResourceCheck(AuditCheck):
    """A faulty file is a finding only if a page or a stylesheet loads it."""

    BROKEN = Rule(
        code="broken-resource",
        severity=Severity.ERROR,
        title="Broken images, scripts and styles",
        finds="A file that a page or a stylesheet loads, and that answers 4xx or 5xx, or not at all",
        reason="The page is shown without the file.",
        remedy="Restore the file, or correct its address.",
    )
    HEAVY_IMAGE = Rule(
        code="image-heavy",
        severity=Severity.NOTICE,
        title="Heavy images",
        finds=f"An image of over {_HEAVIEST_IMAGE // KIB} KB",
        reason="The page is slow to load on a phone.",
        remedy="Scale the image to the size that is shown, or save it as WebP or AVIF.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._checks = self.view.run.settings.checks
        self._faults: dict[str, Fault] = {}  # by identity
        self._stylesheets: list[Row] = []
        self._unchecked_hosts: set[str] = set()
        self._has_unchecked_own = False
        if self._checks:
            for row in self.view.store.pages.rows(self.view.run.id, queue_type=QueueType.CHECK):
                self._see_checked_url(row)

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read what each page loads, unless all of it was checked and is sound."""
        return _read_resources if self._faults or Check.RESOURCES not in self._checks else None

    def see_page(self, page: AuditedPage, result: dict[str, str]) -> None:
        """Report the faulty files that the page loads."""
        self._see_loads(page.url, result.items())

    def finish(self) -> None:
        """Report the faulty files that stylesheets load, and say which files were not checked."""
        for row in self._stylesheets:
            self._see_loads(row.request.url, ((url, "url()") for url in links_of(self.view.store, row.id)))

        if self._has_unchecked_own:
            self.audit.unjudged.append("the site's images, scripts and styles, which this run did not check")
        if self._unchecked_hosts:
            hosts = sorted(self._unchecked_hosts)
            named = ", ".join(hosts[:_HOSTS_SHOWN]) + (", …" if len(hosts) > _HOSTS_SHOWN else "")
            self.audit.unjudged.append(f"files on other hosts ({named}), which are not checked without --resources")

    def _see_checked_url(self, row: Row) -> None:
        url = row.request.url
        # A site may choose to block its own files in robots.txt, and that casts no doubt on them.
        if row.reason is Reason.ROBOTS and self.audit.owns(url):
            return
        if fault := judge_route(self.audit, row, self.BROKEN):
            self._faults[identity(url)] = fault
        elif row.page and is_ok(row.page) and row.page.content:
            self._stylesheets.append(row)
        elif (size := _size_of_image(row)) > _HEAVIEST_IMAGE:
            self._faults[identity(url)] = Fault(self.HEAVY_IMAGE, url, f"it has {size // KIB:,} KB")

    def _see_loads(self, loader: str, loads: Iterable[tuple[str, str]]) -> None:
        for url, label in loads:
            if fault := self._faults.get(identity(url)):
                self.report(fault.rule, fault.url, fault.detail, Mention(loader, intern(label)))
            elif Check.RESOURCES in self._checks:
                continue
            elif not self.audit.owns(url):
                self._unchecked_hosts.add(host_of(url))
            elif not self.view.run.settings.checks_resources:
                self._has_unchecked_own = True


def _size_of_image(row: Row) -> int:
    if not row.page or not (row.page.content_type or "").startswith("image/"):
        return 0
    length = row.page.read_headers().get("content-length", "")
    return int(length) if length.isdecimal() else 0
