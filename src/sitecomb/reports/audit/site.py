"""An audit from start to end: the crawl, the checks, and the result."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack

from msgspec import Struct

from sitecomb.fetch.network import Resolver
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import Check, Run
from sitecomb.model.scope import UrlFilter
from sitecomb.reports.audit.check import AuditContext
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.audit.findings import Finding, Severity
from sitecomb.reports.audit.overview import Overview
from sitecomb.reports.audit.passes import run_checks
from sitecomb.reports.sources import OnProgress, Site, answer_from
from sitecomb.reports.view import RunView
from sitecomb.spiders.site import site_plan
from sitecomb.spiders.unreached_files import unreached_files
from sitecomb.store.store import Store
from sitecomb.store.summary import Basis


class Audit(Struct):
    """The faults of a site, as `audit_site` found them. `write_audit` writes them to a file."""

    basis: Basis
    findings: list[Finding]  # the worst first
    unjudged: list[str]  # what this run cannot tell, and why
    ignored: list[str]
    overview: Overview

    def __repr__(self) -> str:
        """Short, since `asyncio.run` works out the repr of what it returns."""
        return f"<Audit {self.counts}>"

    @property
    def counts(self) -> dict[str, int]:
        """How many findings each code has."""
        return dict(Counter(finding.code for finding in self.findings))

    def fails(self, on: Severity | str = Severity.ERROR) -> bool:
        """Whether any finding is that severe, or worse. With `"never"`, no finding is."""
        if on == "never":
            return False
        threshold = Severity(on)
        return any(finding.severity.reaches(threshold) for finding in self.findings)


async def audit_site(
    site: Site,
    options: Options | None = None,
    *,
    base_url: str | None = None,
    all_files: bool = False,
    all_pages: bool = False,
    external: bool = False,
    resources: bool = False,
    ignore: str | Iterable[str] = (),
    crawl: bool = True,
    run: int | None = None,
    on_progress: OnProgress = None,
    resolver: Resolver | None = None,
) -> Audit:
    """Crawl a site and find its faults, as `sitecomb audit` does.

    `site` is a URL, or a folder that is published at `base_url`. `external` also checks links to other sites, and
    `resources` images, scripts and styles. `ignore` leaves out the findings with those codes. With `crawl=False`
    or a `run`, the audit is of a stored run. `all_pages` judges `noindex` pages, copies and soft 404s too.
    """
    ignored = _checked_codes(ignore)
    is_wanted = {Check.EXTERNAL: external, Check.RESOURCES: resources}
    checks = tuple(check for check in is_wanted if is_wanted[check])
    plan = site_plan(site, options, base_url, checks=checks, all_files=all_files, resolver=resolver)
    filters = UrlFilter.of(plan.options.include, plan.options.exclude)

    def answer(store: Store, chosen: Run, basis: Basis) -> Audit:
        _check_auditable(chosen, basis, checks)
        with ExitStack() as stack:
            audit = AuditContext(RunView(store, chosen), stack, all_pages)
            overview = run_checks(audit)

        findings = [finding for finding in audit.findings.in_order(RULES) if finding.code not in ignored]
        if filters != chosen.job.filters:  # filters that are given after the crawl narrow the report
            findings = [finding for finding in findings if not filters.objection(finding.url)]

        if audit.eligibility.real_pages.shares_noindex(basis.start):
            audit.unjudged.append("noindex, since the whole site has it and so is kept out of search engines")

        files = unreached_files(store, chosen, plan.folder) if plan.folder else []
        if files:
            audit.unjudged.append(f"HTML files that nothing leads to, such as {files[0]}, which --all-files takes in")
        return Audit(basis, findings, audit.unjudged, ignored, overview)

    return await answer_from(plan, answer, crawl, run, on_progress)


def _check_auditable(run: Run, basis: Basis, checks: Iterable[Check]) -> None:
    for check in checks:
        if check not in run.settings.checks:
            raise UsageError(f"run {run.id} was crawled without --{check}, which needs requests: crawl again")
    if not basis.summary.ok:
        problems = "; ".join(basis.summary.problems) or "no page is stored yet"
        raise SitecombError(f"there is nothing to audit: {problems}")


def _checked_codes(codes: str | Iterable[str]) -> list[str]:
    text = codes if isinstance(codes, str) else " ".join(codes)
    names = text.replace(",", " ").replace("_", "-").lower().split()
    for name in names:
        if name not in RULES:
            raise UsageError(f"there is no code {name!r}: choose from {', '.join(RULES)}")
    return list(dict.fromkeys(names))
