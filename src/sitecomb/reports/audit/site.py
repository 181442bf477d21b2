"""An audit from start to end: the crawl, the checks, and the result."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from sitecomb.fetch.network import Resolver
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import CHECKS_OF_OTHER_SITES, Check, Run
from sitecomb.model.scope import UrlFilter
from sitecomb.reports.audit.baseline import Baseline, mark_new, read_baseline
from sitecomb.reports.audit.check import AuditContext
from sitecomb.reports.audit.choosing import Choice, Codes, UserRule
from sitecomb.reports.audit.findings import Finding, Rule, Severity, in_order, narrowed, without
from sitecomb.reports.audit.locating import LineFinder
from sitecomb.reports.audit.overview import Overview
from sitecomb.reports.audit.passes import run_checks
from sitecomb.reports.link_graph import LinkGraph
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
    unchecked: dict[str, int] = {}  # how many of the site's URLs were linked and not requested, by the cause
    rules: dict[str, Rule] = {}  # the rules that were applied, by code
    has_baseline: bool = False

    def __repr__(self) -> str:
        """Short, since `asyncio.run` works out the repr of what it returns."""
        return f"<Audit {self.counts}>"

    @property
    def counts(self) -> dict[str, int]:
        """How many findings each code has."""
        return dict(Counter(finding.code for finding in self.findings))

    @property
    def caveat(self) -> str | None:
        """How many links went unchecked, in a sentence. Every report begins with it."""
        total = sum(self.unchecked.values())
        if not total:
            return None
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.unchecked.items())
        return f"{total:,} {'link' if total == 1 else 'links'} went unchecked: {causes}."

    @property
    def new_findings(self) -> list[Finding]:
        """The findings that the baseline does not have. With no baseline, that is all of them."""
        return [finding for finding in self.findings if finding.is_new]

    @property
    def totals(self) -> str:
        """How many findings each severity has, in a sentence. With a baseline, it counts the new ones."""
        counts = Counter(finding.severity for finding in self.new_findings)
        new = "new " if self.has_baseline else ""
        amounts = ", ".join(_plural(counts[level], f"{new}{level}") for level in Severity)
        sentence = f"{amounts if counts else f'No {new}findings'} in {_plural(self.overview.total, 'URL')}."
        known = len(self.findings) - counts.total()
        return f"{sentence} The baseline has {_plural(known, 'other finding')}." if known else sentence

    def groups(self, findings: Iterable[Finding]) -> list[tuple[Rule, list[Finding]]]:
        """Some of the audit's findings, in their order, grouped by their rule."""
        return [(self.rules[code], list(each)) for code, each in groupby(findings, attrgetter("code"))]

    def compare_with(self, baseline: Baseline) -> None:
        """Take an earlier audit's findings, or its .json or .jsonl file, as the baseline."""
        mark_new(self.findings, read_baseline(baseline), self.rules)
        self.has_baseline = True

    def fails(self, on: Severity | str = Severity.ERROR) -> bool:
        """Whether any new finding is that severe, or worse. With `"never"`, no finding is."""
        threshold = on if on == "never" else Severity(on)
        return any(finding.fails(threshold) for finding in self.findings)


async def audit_site(
    site: Site,
    options: Options | None = None,
    *,
    base_url: str | None = None,
    all_files: bool = False,
    all_pages: bool = False,
    external: bool = False,
    resources: bool = False,
    ignore: Codes = (),
    only: Codes = (),
    checks: Iterable[UserRule] = (),
    baseline: Baseline | None = None,
    force: bool = False,
    crawl: bool = True,
    run: int | None = None,
    on_progress: OnProgress = None,
    resolver: Resolver | None = None,
) -> Audit:
    """Crawl a site and find its faults, as `sitecomb audit` does.

    `site` is a URL, or a folder that is published at `base_url`. `external` also checks links to other sites, and
    `resources` the images, scripts and styles on other hosts. `all_pages` judges `noindex` pages, copies and
    soft 404s too. With `crawl=False` or a `run`, the audit is of a stored run.

    `ignore` and `only` choose rules by their codes or groups. `ignore=["broken-link:/old/**"]` drops a rule's findings
    at some URLs only. `checks` are your own rules: functions as `page_check` takes them, or files that hold some.

    `baseline` is as `Audit.compare_with` takes it. `force` accepts a collapsed run, so that later runs are compared
    with it.
    """
    choice = Choice(only, ignore, checks)
    earlier = None if baseline is None else read_baseline(baseline)
    is_wanted = {
        Check.OWN_LINKS: "broken-link" in choice.rules,
        Check.OWN_RESOURCES: "broken-resource" in choice.rules or "image-heavy" in choice.rules,
        Check.EXTERNAL: external,
        Check.RESOURCES: resources,
    }
    requested = tuple(check for check in is_wanted if is_wanted[check])
    plan = site_plan(site, options, base_url, checks=requested, all_files=all_files, resolver=resolver)
    filters = UrlFilter.of(plan.options.include, plan.options.exclude)

    def answer(store: Store, chosen: Run, basis: Basis) -> Audit:
        _check_requested(chosen, requested)
        view = RunView(store, chosen)
        weight_of = LinkGraph(view).weights()  # first, so that the graph and the findings are never in memory together
        with ExitStack() as stack:
            audit = AuditContext(view, choice.rules, stack, all_pages)
            overview = run_checks(audit, choice.checks(audit))

            findings = audit.findings.finish(choice.rules)
            _check_has_pages(basis, findings)
            if filters != chosen.job.filters:  # filters that are given after the crawl narrow the report
                findings = list(narrowed(findings, choice.rules, filters))
            findings = without(findings, choice.rules, choice.ignored_urls)
            if plan.folder:
                LineFinder(audit, plan.folder).locate(findings)

        findings = in_order(findings, choice.rules, weight_of)

        if audit.eligibility.real_pages.shares_noindex(basis.start):
            audit.unjudged.append(
                "each page's noindex, since the whole site has it and so is kept out of search engines"
            )

        files = unreached_files(store, chosen, plan.folder) if plan.folder and not chosen.settings.all_files else []
        if files:
            audit.unjudged.append(f"HTML files that nothing leads to, such as {files[0]}, which --all-files takes in")
        if shapes := basis.summary.skipped_shapes:
            others = f", and {_plural(len(shapes) - 1, 'other shape')}" if len(shapes) > 1 else ""
            audit.unjudged.append(f"{shapes[0]}{others}, which --exhaustive fetches")
        if basis.summary.is_stopped_by_nofollow:
            audit.unjudged.append("the pages behind the nofollow start page, which --ignore-nofollow takes in")
        return Audit(basis, findings, audit.unjudged, choice.ignored, overview, dict(audit.unchecked), choice.rules)

    found = await answer_from(plan, answer, crawl, run, on_progress, force)
    if earlier is not None:
        found.compare_with(earlier)
    return found


def _check_requested(run: Run, checks: Iterable[Check]) -> None:
    for check in checks:
        if check in CHECKS_OF_OTHER_SITES and check not in run.settings.checks:
            raise UsageError(f"run {run.id} was crawled without --{check}, which needs requests: crawl again")


def _check_has_pages(basis: Basis, findings: list[Finding]) -> None:
    """A run with no page gives an audit only if the cause is itself a finding."""
    if not basis.summary.ok and all(finding.code != "site-blocked" for finding in findings):
        problems = "; ".join(basis.summary.problems) or "no page is stored yet"
        raise SitecombError(f"there is nothing to audit: {problems}")


def _plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
