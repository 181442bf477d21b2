"""`sitecomb audit`: report a site's faults."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, introduce, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.options import Options
from sitecomb.model.run import RunState
from sitecomb.reports.audit.checks import RULES
from sitecomb.reports.audit.findings import Finding, Severity
from sitecomb.reports.audit.output import check_audit_output, write_audit
from sitecomb.reports.audit.site import Audit, audit_site

_SHOWN = 5  # findings of each code


@click.command()
@click.argument("site", metavar="URL_OR_FOLDER")
@click.option(
    "-o", "--output", "outputs", multiple=True, metavar="FILE", help="A .html, .json, .jsonl or .csv file, or -."
)
@click.option("--base-url", metavar="URL", help="Where the folder is published.")
@click.option("--external", is_flag=True, help="Check links to other sites too.")
@click.option("--resources", is_flag=True, help="Check images, scripts and styles too.")
@click.option(
    "--fail-on",
    type=click.Choice([*(level.value for level in Severity), "never"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding this severe.",
)
@click.option("--ignore", multiple=True, metavar="CODE", help="Leave out the findings with this code.")
@options.reporting
def audit(site: str, outputs: tuple[str, ...], fail_on: str, quiet: bool, **chosen: Any) -> int:
    """Crawl a site, or read its folder, and report its faults."""
    for output in outputs:
        check_audit_output(output)

    crawling = options.take(Options, chosen)
    found = run_blocking(audit_site(site, crawling, on_progress=progress_shower(quiet), **chosen))
    if not quiet:
        terminal.say(*introduce(found.basis))

    is_failure = found.fails(fail_on)
    for output in sorted(outputs, key=lambda output: output == "-"):  # files first, in case the pipe closes
        with terminal.stopping_at_closed_pipe():
            write_audit(found, output)

    if is_failure or not quiet:
        print_findings = terminal.say if "-" in outputs else terminal.show
        with terminal.stopping_at_closed_pipe():
            print_findings("\n".join(_describe(found)))
    if not quiet:
        _say_where_the_rest_is(found, outputs)

    # Pages that fail are findings here, so only a crawl that could not end is a failure of the job.
    summary = found.basis.summary
    if summary.state is RunState.UNFINISHED:
        return conclude(summary)
    return 1 if is_failure else 0


def _say_where_the_rest_is(found: Audit, outputs: tuple[str, ...]) -> None:
    if files := ", ".join(output for output in outputs if output != "-"):
        terminal.say(f"Wrote {files}.")
    elif not outputs and any(count > _SHOWN for count in found.counts.values()):
        terminal.say("For every finding, add --no-crawl -o report.html")


def _describe(found: Audit) -> list[str]:
    lines = []
    for code, findings in groupby(found.findings, lambda finding: finding.code):
        lines += ["", *_describe_group(code, list(findings))]

    lines.append("")
    lines += [f"Not judged: {what}." for what in found.unjudged]

    counts = Counter(finding.severity for finding in found.findings)
    totals = ", ".join(plural(counts[level], level) for level in Severity) if counts else "No findings"
    lines.append(f"{totals} in {plural(found.overview.total, 'URL')}.")
    return lines


def _describe_group(code: str, findings: list[Finding]) -> Iterator[str]:
    rule = RULES[code]
    yield f"{rule.severity.upper()} {code} ({len(findings):,}): {rule.remedy}"
    for finding in findings[:_SHOWN]:
        yield f"  {finding.url}: {finding.detail}"
        if finding.pages:
            yield f"    {_describe_pages(finding)}"
    if len(findings) > _SHOWN:
        yield f"  and {len(findings) - _SHOWN:,} more"


def _describe_pages(finding: Finding) -> str:
    """The first page that a finding concerns, and how many others there are."""
    first = finding.pages[0]
    line = f"also {first.url}" if finding.code.endswith("duplicate") else f"on {first.url}"
    if first.text:
        line += f' as "{first.text}"'

    others = len({page.url for page in finding.pages}) - 1
    if others:
        line += f", and {others:,} more"
    return line
