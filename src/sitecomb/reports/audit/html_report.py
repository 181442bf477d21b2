"""An audit as one HTML page that needs nothing else."""

import hashlib
import time
from base64 import b64encode
from collections import Counter
from importlib.resources import files
from typing import BinaryIO

from msgspec import Struct

from sitecomb.formats.readable import readable
from sitecomb.model.urls import origin_of, resolve, target_of
from sitecomb.model.version import __version__
from sitecomb.reports.audit.findings import Finding, Rule, Severity
from sitecomb.reports.audit.overview import PageLine
from sitecomb.reports.audit.site import Audit

_MOST_FINDINGS = 2000  # of one rule, that are drawn
_MOST_DRAWN = 25  # pages of one finding
_MOST_SEARCHED = 300_000  # pages of all findings together, that the filter can search without their being drawn
_DEEPEST_FOLDER = 12


class _Branch(Struct):
    """A site, folder or page in the report's tree."""

    name: str
    page: PageLine | None = None
    count: int = 0
    faulty: int = 0
    children: dict[str, "_Branch"] = {}


def write_html(audit: Audit, out: BinaryIO) -> None:
    """Write the report."""
    import jinja2  # slow to import, and only this format needs it

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    origins = Counter([origin_of(audit.basis.start), *(origin_of(page.url) for page in audit.overview.pages)])
    [(home, _)] = origins.most_common(1)
    environment.filters["short"] = lambda url: readable(url.removeprefix(home) if url.startswith(f"{home}/") else url)
    environment.filters["readable"] = readable
    environment.tests["web"] = lambda url: url.startswith("http") and resolve(url) is not None
    environment.filters["number"] = "{:,}".format

    script = _template("report.js")
    groups = audit.groups(audit.findings)
    most_searched = _pages_searched([finding for _, findings in groups for finding in findings[:_MOST_FINDINGS]])
    severities = Counter(finding.severity for finding in audit.findings)
    page = environment.from_string(_template("report.html")).stream(
        audit=audit,
        home=readable(home),
        groups=groups,
        most_findings=_MOST_FINDINGS,
        most_drawn=_MOST_DRAWN,
        most_searched=most_searched,
        unsearched=_unsearched(groups, most_searched),
        totals={severity: severities[severity] for severity in Severity},
        tree=_tree(audit),
        style=_template("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        date=time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(audit.basis.began)),
        version=__version__,
    )
    page.enable_buffering(500)
    out.writelines(piece.encode(errors="replace") for piece in page)


def _pages_searched(findings: list[Finding]) -> int:
    """How many pages of one finding the report can hold, so that it stays small enough for a browser."""
    most = _MOST_SEARCHED
    while most > _MOST_DRAWN and sum(min(most, len(finding.pages)) for finding in findings) > _MOST_SEARCHED:
        most //= 2
    return max(most, _MOST_DRAWN)


def _unsearched(groups: list[tuple[Rule, list[Finding]]], most_pages: int) -> str:
    """What the filter of findings cannot search, in words."""
    parts = []
    if left_out := sum(len(findings[_MOST_FINDINGS:]) for _, findings in groups):
        parts.append(f"{left_out:,} more findings")
    if any(len(finding.pages) > most_pages for _, findings in groups for finding in findings):
        parts.append(f"the pages of a finding after its first {most_pages:,}")
    return f"{' and '.join(parts)}, which the JSON and CSV reports hold" if parts else ""


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _tree(audit: Audit) -> _Branch:
    faulty = {finding.url for finding in audit.findings if finding.severity is Severity.ERROR}
    root = _Branch("")
    for page in audit.overview.pages:
        branch = root
        for name in _branch_names(page.url):
            if name not in branch.children:
                branch.children[name] = _Branch(name)
            branch = branch.children[name]
            branch.count += 1
            if page.url in faulty:
                branch.faulty += 1
        branch.page = page
    return root


def _branch_names(url: str) -> list[str]:
    """The way from the top of the tree to a URL: its site, its folders, and its own name if it has one."""
    path, mark, query = target_of(url).partition("?")
    *folders, last = path.split("/", _DEEPEST_FOLDER)[1:]
    names = [f"{name}/" for name in (origin_of(url), *folders)]
    leaf = last + mark + query
    return [*names, leaf] if leaf else names
