"""An audit from start to end: one pass over a run's rows, and one over its pages."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from sitecomb.fetch.network import Resolver
from sitecomb.formats.content import fingerprint
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.request import SITEMAP_HANDLER, State
from sitecomb.model.run import Check, Run
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import identity, target_of
from sitecomb.reports.audit.findings import RULES, Finding, Findings, Severity
from sitecomb.reports.audit.fragments import FragmentCheck
from sitecomb.reports.audit.links import LinkCheck
from sitecomb.reports.audit.overview import Overview
from sitecomb.reports.audit.pages import PageCheck
from sitecomb.reports.audit.sitemaps import SitemapCheck
from sitecomb.reports.depths import Depths
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.sources import OnProgress, Site, answer_from
from sitecomb.reports.view import RunView
from sitecomb.spiders.checks import unreached_files
from sitecomb.spiders.site import site_plan
from sitecomb.store.sorter import Sorter
from sitecomb.store.store import Store
from sitecomb.store.summary import Basis


class Audit(Struct):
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
        """Whether any finding is that severe, or worse. `never` will do too."""
        threshold = None if on == "never" else Severity(on)
        return bool(threshold and any(finding.severity.reaches(threshold) for finding in self.findings))


async def audit_site(
    site: Site,
    options: Options | None = None,
    *,
    base_url: str | None = None,
    all_files: bool = False,
    external: bool = False,
    resources: bool = False,
    ignore: str | Iterable[str] = (),
    crawl: bool = True,
    run: int | None = None,
    on_progress: OnProgress = None,
    resolver: Resolver | None = None,
) -> Audit:
    """What `sitecomb audit` does. `site` is a URL, or a folder that is published at `base_url`."""
    ignored = _checked_codes(ignore)
    checks = (Check.EXTERNAL,) * external + (Check.RESOURCES,) * resources
    plan = site_plan(site, options, base_url, checks=checks, all_files=all_files, resolver=resolver)
    filters = UrlFilter.of(plan.options.include, plan.options.exclude)

    def answer(store: Store, chosen: Run, basis: Basis) -> Audit:
        if missing := [check for check in checks if check not in chosen.settings.checks]:
            raise UsageError(f"run {chosen.id} was crawled without --{missing[0]}, which needs requests: crawl again")
        if not basis.summary.ok:
            raise SitecombError(
                f"there is nothing to audit: {'; '.join(basis.summary.problems) or 'no page is stored yet'}"
            )
        audit = audit_run(RunView(store, chosen), basis)
        later = UrlFilter() if filters == chosen.job.filters else filters  # given after the crawl, they narrow it
        audit.findings = [each for each in audit.findings if each.code not in ignored and not later.objection(each.url)]
        audit.ignored = ignored
        if plan.folder and (files := unreached_files(store, chosen, plan.folder)):
            audit.unjudged.append(f"HTML files that nothing leads to, such as {files[0]}, which --all-files takes in")
        return audit

    return await answer_from(plan, answer, crawl, run, on_progress)


def audit_run(view: RunView, basis: Basis) -> Audit:
    store, run, findings, overview = view.store, view.run, Findings(), Overview()
    eligibility, depths = Eligibility(view), Depths(store, run)
    links, sitemaps = LinkCheck(view, findings), SitemapCheck(view, eligibility, findings)
    unlinked: list[str] = []
    with Sorter(4) as copies, Sorter(3) as places:
        pages, fragments = PageCheck(view, eligibility, findings, copies), FragmentCheck(view, findings, places)
        for row in store.pages.rows(run.id):
            objection, depth = eligibility.objection(row), depths.of(row.id)
            overview.see_row(row, depth)
            links.see_row(row)
            sitemaps.see_row(row, objection)
            if row.page and row.page.status == 200:
                pages.see_facts(row, row.page, is_indexable=not objection)
            if row.listed_in and depth is None and not objection:
                unlinked.append(row.request.url)
        if doubt := _doubt_about_orphans(view, overview, unlinked):
            sitemaps.unjudged += [f"orphans, since {doubt}"] if unlinked or view.run.job.max_depth is not None else []
            unlinked = []
        links.watched.update(map(identity, unlinked))
        for row in store.pages.rows(run.id, [State.DONE, State.FAILED]):
            facts = view.answer(row)
            if facts and facts.status == 200 and (page := view.page(row)):
                links.see_page(row, page, facts.refresh)
                if not facts.refresh:
                    fragments.see_page(row, page)
                if not eligibility.objection(row):
                    pages.see_content(row, facts, fingerprint(page.take_tree()))
        fragments.finish()
        pages.finish()
    sitemaps.finish(unlinked, links.inbound)
    overview.finish()
    return Audit(basis, findings.in_order(), sitemaps.unjudged, [], overview)


def _doubt_about_orphans(view: RunView, overview: Overview, unlinked: list[str]) -> str | None:
    if view.is_cut_short:
        return "a limit or a filter kept the crawl from some pages"
    # A page that answers 500 shows visitors no links either. Other failures pass.
    if any(not (row.page and row.page.status == 500) for row in view.unseen if row.request.handler != SITEMAP_HANDLER):
        return "the links of pages that failed are not known"
    has_home = "0" in overview.depths and all(target_of(url) != "/" for url in unlinked)
    return None if has_home else "the crawl did not begin at the home page"


def _checked_codes(codes: str | Iterable[str]) -> list[str]:
    names = " ".join([codes] if isinstance(codes, str) else codes).replace(",", " ").replace("_", "-").lower().split()
    if unknown := [name for name in names if name not in RULES]:
        raise UsageError(f"there is no code {unknown[0]!r}: choose from {', '.join(RULES)}")
    return list(dict.fromkeys(names))
